// Lists of records. Every listing and every reading leaves one too, and those are shown only on request.

import { h } from "../dom.js";
import { badge, time } from "./common.js";
import { checkbox } from "./forms.js";

const ENOUGH = 10;
const MAX_PAGES = 8;
const UNASKED = { listing: "A listing", document: "A reading of a document", changes: "A list of changes" };

export function headline({ query, kind }) {
  if (kind in UNASKED) return query ? `${UNASKED[kind]}: ${query}` : UNASKED[kind];
  return query || "(no query on record)";
}

export const askerOf = ({ person, token_name, token_id }) =>
  person ?? (token_name ? `${token_name} (token ${token_id})` : `token ${token_id}`);

/** Who was told, and whether of the past. */
export function audience(record) {
  const { kind, principals, as_of } = record;
  const verb = { answer: "Answered for", search: "Searched by" }[kind] ?? "Shown to";
  return h(
    "span.row.small",
    h("span.muted", `${verb} ${askerOf(record)}`, principals.length > 0 && `, as ${principals.join(", ")}`),
    as_of && h("span", badge("plain", "look back"), " to ", time(as_of)),
  );
}

export const everyKindBox = ({ all }) =>
  checkbox("Include listings and readings", { name: "all", checked: Boolean(all) });

/** Reads on until it has a few to show. `read` takes a cursor and gives `[records, next cursor]`, as this does. */
export async function gather({ cursor, all, present }, read) {
  const found = [];
  let pages = 0;
  do {
    let records;
    [records, cursor] = await read(cursor);
    found.push(...records.filter(({ kind, as_of }) => (all || !(kind in UNASKED)) && !(present && as_of)));
  } while (cursor && found.length < ENOUGH && ++pages < MAX_PAGES);
  return [found, cursor];
}
