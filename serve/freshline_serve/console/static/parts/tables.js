// Tables, and the links between their pages.

import { h } from "../dom.js";
import { figure } from "../format.js";
import { link } from "./common.js";

const PAGE_ROWS = 50;

/** A heading is text, or a `th` of the caller's making. */
export function table(label, headings, rows) {
  const heading = (each) => (each instanceof HTMLTableCellElement ? each : h("th", { scope: "col" }, each));
  const row = (cells) =>
    h(
      "tr",
      cells.map((cell) => h("td", cell)),
    );
  return scroller(label, h("table", h("thead", h("tr", headings.map(heading))), h("tbody", rows.map(row))));
}

/** The keyboard can reach it, to scroll what does not fit. */
export function scroller(label, content) {
  return h("div.scroller", { tabindex: "0", role: "group", "aria-label": label }, content);
}

/** `previous` and `next` are the fields of those pages' addresses, where there are such pages. */
export function pager(page, position, previous, next) {
  return h(
    "div.pager",
    h("span.muted", position),
    previous && link(page, previous, "Previous"),
    next && link(page, next, "Next"),
  );
}

/** A list that came whole, a page at a time. */
export function paged(page, fields, items, render) {
  const last = Math.max(1, Math.ceil(items.length / PAGE_ROWS));
  const number = pageNumber(fields.page, last);
  const first = (number - 1) * PAGE_ROWS;
  const part = items.slice(first, first + PAGE_ROWS);
  const to = (other) => other >= 1 && other <= last && { ...fields, page: other };
  const position = `${figure(first + 1)}–${figure(first + part.length)} of ${figure(items.length)}`;
  return [render(part), last > 1 && pager(page, position, to(number - 1), to(number + 1))];
}

export function pageNumber(given, last) {
  return Math.min(Math.max(parseInt(given) || 1, 1), last);
}
