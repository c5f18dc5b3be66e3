// The service's reasons, for someone at the console. The causes stay. A remedy that names a field of the API or a
// command is put in the console's terms, or left out.

import { sentence } from "./format.js";

const WORDINGS = [
  [/, or (lower `min_relevance`|see `freshline status`|follow any `next_cursor`)| \(see `dropped`\)/, ""],
  [/^raise `budget_ms`.*/, "try again, or ask about fewer sources"],
  [/^there was nothing in scope at `as_of` that this caller may see/, "there was nothing then that you may read"],
  [/, and it reaches back only/, ", and a look back reaches only"],
  [/^there is nothing in scope that this caller may see/, "no document here is open to you"],
  [/^check the token's principals and sources.*/, "if one should be, ask whoever gave you your access"],
  [/, or check the token's principals and sources/, ""],
  [/this caller may see/, "you may read"],
  [
    /^held: the listing would remove (\d+ of \d+ documents)/,
    "$1 are missing, and stay stale until their removal is confirmed",
  ],
  [/^`as_of`/, "that time"],
  [/, or have the source set to `originals: readers`/, " instead"],
  [/^send \S+ a heartbeat$/, "the program that sends it has not reported since"],
  [/^run `freshline sync \S+`$/, "no scan has confirmed it since"],
  [/run `freshline sync SOURCE --force`( to accept that order)?$/, "whoever runs the service can accept it with a forced sync"],
  [/`freshline sync SOURCE --force`(?= drops)/, "a forced sync, by whoever runs the service,"],
];
const FOR_PROGRAMS = /`(freshline |GET |valid_at`)/;

/** One of the service's messages as a sentence. */
export function plainly(message) {
  const reworded = (clause) => WORDINGS.reduce((text, wording) => text.replace(...wording), clause);
  const clauses = message.split("; ").map(reworded);
  const kept = clauses.filter((clause, place) => place === 0 || !FOR_PROGRAMS.test(clause)).join("; ");
  return sentence(kept.replaceAll("`", "")).replace(/(?<![.?!;])$/, ".");
}
