// What became of the passages that a response cited.

import { h } from "../dom.js";
import { secondsBetween, span } from "../format.js";
import { badge, historyLink } from "./common.js";

// Only a check can say that a response holds, so no fate is shown as good news.
const FATES = {
  current: ["plain", "cited text unchanged"],
  corrected: ["warn", "corrected"],
  "access-changed": ["plain", "access changed"],
  expired: ["bad", "outside its validity"],
  deleted: ["bad", "deleted"],
  erased: ["bad", "erased"],
};
const EVENTS = { committed: "new revision", tombstone: "deleted", "access-changed": "access changed" };

export function fates({ citations, generated_at, as_of }) {
  const revisions = new Map(
    citations.map((cited) => [JSON.stringify([cited.source, cited.id, cited.revision, cited.fate]), cited]),
  );
  const sequel = ({ kind, at }) => {
    const seconds = secondsBetween(as_of ?? generated_at, at);
    const when = seconds > 0 ? `${span(seconds)} ${as_of ? "after that moment" : "later"}` : "while it was under way";
    return `${EVENTS[kind] ?? kind} ${when}`;
  };
  const item = (cited) =>
    h(
      "li",
      badge(...FATES[cited.fate]),
      historyLink(cited),
      h("span.muted", [`revision ${cited.revision}`, ...cited.later.map(sequel)].join(" · ")),
    );
  return revisions.size > 0 && h("ul.fates", [...revisions.values()].map(item));
}
