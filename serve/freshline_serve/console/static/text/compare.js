// Marking the words in which two texts differ. Which texts belong together is for the service to say.

import { h } from "../dom.js";
import { withTables } from "./tables.js";
import { isWord, segments } from "./words.js";

const MAX_CELLS = 4_000_000;

/**
 * Both texts, with `del` and `ins` around the words that are in only one. `lost` and `gained` are the sentences that
 * the service found to differ: nothing outside them is marked, since it may only have come from the next passage.
 */
export function differences({ before, after, lost = [before], gained = [after] }) {
  const [a, b] = [wordsOf(before, lost), wordsOf(after, gained)];
  const worth = (word) => (isWord(word) ? 4 : 1);
  const pairs = shared(...[a, b].map((side) => side.map(({ word }) => word)), worth);
  // Sentences that have only changed their places are marked whole.
  const kept = pairs.length === a.length && pairs.length === b.length ? [] : pairs;
  const side = (text, words, tag, index) => {
    const same = new Set(kept.map((pair) => pair[index]));
    return marked(
      text,
      words.filter((_, place) => !same.has(place)),
      tag,
    );
  };
  return [side(before, a, "del", 0), side(after, b, "ins", 1)];
}

/** Two documents' paragraphs as `{before, after, same}`, in their order. */
export function aligned(before, after) {
  const [a, b] = [before, after].map((text) => text.split(/\f|\n\s*\n/).flatMap((each) => each.trim() || []));
  const flat = (paragraphs) => paragraphs.map((each) => each.replace(/\s+/g, " "));
  const rows = [];
  let [i, j] = [0, 0];
  for (const [nextI, nextJ] of [...shared(flat(a), flat(b), (each) => each.length), [a.length, b.length]]) {
    const [lost, gained] = [a.slice(i, nextI), b.slice(j, nextJ)];
    if (lost.length === gained.length) rows.push(...lost.map((each, at) => ({ before: each, after: gained[at] })));
    else rows.push({ before: lost.join("\n\n"), after: gained.join("\n\n") });
    if (nextI < a.length) rows.push({ before: a[nextI], after: b[nextJ], same: true });
    [i, j] = [nextI + 1, nextJ + 1];
  }
  return rows;
}

/** The words of these pieces of a text, each with its place. All of them, if a piece is spaced otherwise there. */
function wordsOf(text, pieces) {
  let end = 0;
  const words = [];
  for (const piece of pieces) {
    if ((end = text.indexOf(piece, end)) < 0) return wordsOf(text, [text]);
    for (const word of segments(piece)) words.push({ word, start: end, end: (end += word.length) });
  }
  return words;
}

/** The places of the weightiest common subsequence. Where the lists are too long, just that of their ends. */
function shared(a, b, worth) {
  let [head, tail] = [0, 0];
  while (head < Math.min(a.length, b.length) && a[head] === b[head]) head++;
  const isLong = (a.length - head) * (b.length - head) > MAX_CELLS;
  while (isLong && head + tail < Math.min(a.length, b.length) && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  const [rows, columns] = [a.length - head - tail, b.length - head - tail];
  const pairs = Array.from({ length: head }, (_, place) => [place, place]);
  if (rows * columns <= MAX_CELLS) {
    const best = Array.from({ length: rows + 1 }, () => new Uint32Array(columns + 1));
    for (let i = rows - 1; i >= 0; i--) {
      const gain = worth(a[head + i]);
      for (let j = columns - 1; j >= 0; j--) {
        best[i][j] = a[head + i] === b[head + j] ? best[i + 1][j + 1] + gain : Math.max(best[i + 1][j], best[i][j + 1]);
      }
    }
    for (let i = 0, j = 0; i < rows && j < columns;) {
      if (a[head + i] === b[head + j]) pairs.push([head + i++, head + j++]);
      else if (best[i + 1][j] >= best[i][j + 1]) i++;
      else j++;
    }
  }
  for (let left = tail; left > 0; left--) pairs.push([a.length - left, b.length - left]);
  return pairs;
}

function marked(text, words, tag) {
  const runs = [];
  for (const { start, end } of words) {
    if (runs.at(-1)?.[1] === start) runs.at(-1)[1] = end;
    else runs.push([start, end]);
  }
  return withTables(text, (from, to) => {
    const parts = [];
    for (const run of runs) {
      const [start, end] = [Math.max(run[0], from), Math.min(run[1], to)];
      if (!text.slice(start, Math.max(start, end)).trim()) continue;
      parts.push(text.slice(from, start), h(tag, text.slice(start, end)));
      from = end;
    }
    return [...parts, text.slice(from, to)];
  });
}
