// Text that is shown as it is written, but for its tables: an answer, or one side of a comparison.

import { h } from "../dom.js";
import { scroller } from "../parts/tables.js";

// Two rows or more. In an answer, the first follows a quotation mark, and the last is followed by one.
const ROWS = /(?<=^|“)(?:\|.*\|[ \t]*\r?\n)+\|.*\|(?=[ \t]*$|”)/gm;
const CELL = /(?<=\|)(?:\\.|[^|\\])*(?=\|)/g;
const RULE = /^[|:\s]*-[-|:\s]*$/;

/** `render` takes a start and an end in the text, and gives what to show of that stretch. */
export function withTables(text, render = (start, end) => text.slice(start, end)) {
  const parts = [];
  let at = 0;
  for (const { 0: rows, index } of text.matchAll(ROWS)) {
    const [opens, closes] = [text[index - 1] === "“", text[index + rows.length] === "”"];
    parts.push(render(at, index - opens), table(rows, index, render));
    at = index + rows.length + closes;
  }
  return h("div.passage", { dir: "auto" }, parts, render(at, text.length));
}

function table(text, offset, render) {
  const lines = [...text.matchAll(/.+/g)];
  const hasHead = RULE.test(lines[1][0]);
  const row = ({ 0: line, index }, place) => {
    const cell = ({ 0: words, index: within }) => {
      const start = offset + index + within + words.length - words.trimStart().length;
      return h(hasHead && place === 0 && words.trim() ? "th" : "td", render(start, start + words.trim().length));
    };
    return !(hasHead && place === 1) && h("tr", [...line.matchAll(CELL)].map(cell));
  };
  return h("div.prose", scroller("Table", h("table", h("tbody", lines.map(row)))));
}
