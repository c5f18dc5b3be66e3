// Two states of something, side by side.

import { h } from "../dom.js";
import { differences } from "../text/compare.js";
import { withTables } from "../text/tables.js";

const HIDDEN = "Earlier text, which you may not see.";

export const remark = (words) => h("p.muted", words);

/** Each side is a title and its content. */
export function sides(...pairs) {
  return h(
    "div.sides",
    pairs.map(([title, content]) => h("div", h("p.label", title), content)),
  );
}

/** One of the service's differences between two revisions. */
export function passageSides(difference, beforeTitle, afterTitle) {
  const { kind, before, after } = difference;
  const alone = (text, isNone, words) => (text ? withTables(text) : remark(isNone ? words : HIDDEN));
  const [then, now] =
    before && after
      ? differences(difference)
      : [alone(before, kind === "added", "It was not there."), alone(after, kind === "removed", "It was removed.")];
  return sides([beforeTitle, then], [afterTitle, now]);
}
