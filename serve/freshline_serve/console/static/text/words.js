// Marking a query's words. It is a reading aid, and says nothing about how a passage was ranked.

import { h } from "../dom.js";

const SEGMENTER = new Intl.Segmenter(undefined, { granularity: "word" });
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;
const COMMON = new Set(
  `about and are can could does for from had has have how into many may much not should that the their there this was
  were what when where which who why will with would you your`.split(/\s+/),
);

export const segments = (text) => Array.from(SEGMENTER.segment(text), ({ segment }) => segment);
export const isWord = (segment) => /[\p{L}\p{N}]/u.test(segment);

/** A function from text to that text with the query's words marked. */
export function highlighter(query) {
  const words = segments(query?.toLowerCase() ?? "").filter(isTelling);
  if (words.length === 0) return (text) => text;
  const pattern = new RegExp(`(${words.slice(0, 32).map(patternOf).join("|")})`, "giu");
  return (text) => text.split(pattern).map((part, index) => (index % 2 ? h("mark", part) : part));
}

function isTelling(word) {
  return isWord(word) && !COMMON.has(word) && word.length >= (UNSPACED.test(word) || /\d/.test(word) ? 2 : 3);
}

function patternOf(word) {
  const escaped = word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  if (UNSPACED.test(word)) return escaped;
  const inflected = word.length < 4 ? `${escaped}s?` : `${escaped.replace(/s$/, "")}\\p{L}{0,3}`;
  return `(?<![\\p{L}\\p{N}])${inflected}(?![\\p{L}\\p{N}])`;
}
