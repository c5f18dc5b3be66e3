// Naming a passage in an address, and finding it again. The name holds none of its text, yet survives edits around it.

const BASE = 65599;

/** `START-LENGTH-HASH`. The evidence's text ends with the passage, after a table's header where it needs one. */
export function passageName({ text, location: { start, end } }) {
  if (!(end > start)) return undefined;
  const passage = [...text].slice(start - end).join("");
  let hash = 0;
  for (let at = 0; at < passage.length; at++) hash = (Math.imul(hash, BASE) + passage.charCodeAt(at)) | 0;
  return [start, passage.length, hash >>> 0].join("-");
}

/** Of the places that have the passage, the nearest to where it was, as `[start, end]` in UTF-16 units; or null. */
export function findPassage(text, name) {
  const [wasAt, length, wanted] = name.split("-").map(Number);
  if (!(length > 0 && length <= text.length)) return null;
  let weight = 1;
  for (let step = 0; step < length; step++) weight = Math.imul(weight, BASE);
  let [hash, points, best, distance] = [0, 0, null, Infinity];
  for (let end = 1; end <= text.length; end++) {
    const start = end - length;
    const left = start > 0 ? text.charCodeAt(start - 1) : 0;
    hash = (Math.imul(hash, BASE) + text.charCodeAt(end - 1) - Math.imul(left, weight)) | 0;
    // The service counts code points, of which a low surrogate is only the second half.
    if (start > 0 && (left & 0xfc00) !== 0xdc00) points++;
    if (start >= 0 && hash >>> 0 === wanted && Math.abs(points - wasAt) < distance) {
      [best, distance] = [[start, end], Math.abs(points - wasAt)];
    }
  }
  return best;
}
