// What became of a passage: the part of a later text that is most like it, and the words that differ.

import { h } from "../dom.js";
import { isWord, segments } from "./words.js";

const MAX_CELLS = 4_000_000;
const MIN_LIKENESS = 0.3;
const LINE_REACH = 400;
const WORD = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[\p{L}\p{N}]+/gu;

/** The lines of `text` that share the most words with `passage`, or null if none shares many. */
export function counterpart(passage, text) {
  if (text.includes(passage)) return passage;
  const spare = new Map();
  const wanted = passage.match(WORD) ?? [];
  const adjust = (word, by) => spare.set(word, (spare.get(word) ?? 0) + by).get(word);
  for (const word of wanted) adjust(word, 1);
  // A window a little longer than the passage slides along, and counts the passage's words that it holds.
  const size = Math.ceil(wanted.length * 1.25);
  let [held, shared, seen, best] = [[], 0, 0, { shared: 0 }];
  for (const { 0: word, index } of text.matchAll(WORD)) {
    seen++;
    if (!spare.has(word)) continue;
    held.push({ word, index, seen });
    if (adjust(word, -1) >= 0) shared++;
    // It lets go of a word that is too far back, or that it holds again further on.
    while (held[0].seen <= seen - size || spare.get(held[0].word) < 0) {
      if (adjust(held.shift().word, 1) > 0) shared--;
    }
    const length = index - held[0].index;
    if (shared > best.shared || (shared === best.shared && length < best.length)) {
      best = { shared, length, start: held[0].index, end: index + word.length };
    }
  }
  if (best.shared === 0 || best.shared < wanted.length * MIN_LIKENESS) return null;
  const start = Math.max(text.lastIndexOf("\n", best.start) + 1, best.start - LINE_REACH);
  const end = Math.min(text.indexOf("\n", best.end) >>> 0, best.end + LINE_REACH);
  return text.slice(start, end).trim();
}

/** Both texts, with `del` and `ins` around what is in only one. Long texts are left unmarked. */
export function differences(then, now) {
  const [a, b] = [segments(then), segments(now)];
  if (a.length * b.length > MAX_CELLS) return [then, now];
  // The longest common subsequence, in which a word counts for more than the spaces around it.
  const best = Array.from({ length: a.length + 1 }, () => new Uint32Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    const worth = isWord(a[i]) ? 4 : 1;
    for (let j = b.length - 1; j >= 0; j--) {
      best[i][j] = a[i] === b[j] ? best[i + 1][j + 1] + worth : Math.max(best[i + 1][j], best[i][j + 1]);
    }
  }
  const [before, after] = [[], []];
  const differ = (side, tag, word) => (side.at(-1)?.localName ? side.at(-1).append(word) : side.push(h(tag, word)));
  for (let i = 0, j = 0; i < a.length || j < b.length;) {
    if (a[i] === b[j]) {
      before.push(a[i++]);
      after.push(b[j++]);
    } else if (j === b.length || (i < a.length && best[i + 1][j] >= best[i][j + 1])) differ(before, "del", a[i++]);
    else differ(after, "ins", b[j++]);
  }
  return [before, after];
}
