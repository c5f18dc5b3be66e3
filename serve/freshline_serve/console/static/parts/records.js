// Lists of records. Every listing and every reading leaves one too, and those are shown only on request.

import { checkbox } from "./forms.js";

const ENOUGH = 10;
const MAX_PAGES = 8;
const UNASKED = { listing: "A listing", document: "A reading of a document", changes: "A list of changes" };

export const headline = ({ query, kind }) => query || (UNASKED[kind] ?? "(no query on record)");
export const everyKindBox = ({ all }) =>
  checkbox("Include listings and readings", { name: "all", checked: Boolean(all) });

/** Reads on until it has a few to show. `read` takes a cursor and gives `[records, next cursor]`, as this does. */
export async function gather({ cursor, all }, read) {
  const found = [];
  let pages = 0;
  do {
    let records;
    [records, cursor] = await read(cursor);
    found.push(...records.filter(({ kind }) => all || !(kind in UNASKED)));
  } while (cursor && found.length < ENOUGH && ++pages < MAX_PAGES);
  return [found, cursor];
}
