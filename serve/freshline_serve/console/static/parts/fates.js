// What became of the revisions that an answer cited.

import { h } from "../dom.js";
import { secondsBetween, span } from "../format.js";
import { badge, historyLink } from "./common.js";

const TONES = { current: "good", corrected: "warn", "access-changed": "warn", deleted: "bad", erased: "bad" };

export function fates({ citations, generated_at }) {
  const revisions = new Map(
    citations.map((cited) => [JSON.stringify([cited.source, cited.id, cited.revision]), cited]),
  );
  const sequel = (event) => `${event.kind} ${span(secondsBetween(generated_at, event.at))} later`;
  const item = (cited) =>
    h(
      "li",
      badge(TONES[cited.fate], cited.fate),
      historyLink(cited),
      h("span.muted", [`revision ${cited.revision}`, ...cited.later.map(sequel)].join(" · ")),
    );
  return revisions.size > 0 && h("ul.fates", [...revisions.values()].map(item));
}
