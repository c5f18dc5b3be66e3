// A long document in parts, since a browser cannot lay out ten million characters at once.

const PART_CHARS = 150_000;
const TABLE_HEAD = /^.*\|.*\r?\n[ \t|:]*-[-|: \t]*\r?\n/;

/** `[start, end]` of each part. It ends at a page, a paragraph, a line or a word: the best that is near. */
export function partsOf(text) {
  const parts = [];
  let start = 0;
  while (text.length - start > PART_CHARS) {
    const from = start + PART_CHARS / 2;
    const near = text.slice(from, start + PART_CHARS);
    const seam = ["\f", "\n\n", "\n", " "].find((each) => near.includes(each)) ?? "";
    parts.push([start, (start = from + near.lastIndexOf(seam) + seam.length)]);
  }
  return [...parts, [start, text.length]];
}

/** What a part that begins at `start` needs in front of it: the fence that is open there, or its table's header. */
export function leadIn(text, start) {
  const page = text.slice(text.lastIndexOf("\f", start - 1) + 1, start);
  const fences = page.match(/^ {0,3}(?:```+|~~~+)/gm) ?? [];
  if (fences.length % 2) return `${fences.at(-1)}\n`;
  const block = page.slice(page.lastIndexOf("\n\n") + 1).trimStart();
  return block.match(TABLE_HEAD)?.[0] ?? "";
}
