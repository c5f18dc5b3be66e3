// What became of the revisions that an answer cited.

import { h } from "../dom.js";
import { secondsBetween, span } from "../format.js";
import { badge, historyLink, time } from "./common.js";

const TONES = { current: "good", corrected: "warn", "access-changed": "warn", deleted: "bad", erased: "bad" };

export const lookBack = ({ as_of }) => as_of && h("span.small", badge("plain", "look back"), " to ", time(as_of));

export function fates({ citations, generated_at, as_of }) {
  const revisions = new Map(
    citations.map((cited) => [JSON.stringify([cited.source, cited.id, cited.revision]), cited]),
  );
  const later = (event) => span(Math.max(secondsBetween(as_of ?? generated_at, event.at), 0));
  const sequel = (event) => `${event.kind} ${later(event)} ${as_of ? "after that moment" : "later"}`;
  const item = (cited) =>
    h(
      "li",
      badge(TONES[cited.fate], cited.fate),
      historyLink(cited),
      h("span.muted", [`revision ${cited.revision}`, ...cited.later.map(sequel)].join(" · ")),
    );
  return revisions.size > 0 && h("ul.fates", [...revisions.values()].map(item));
}
