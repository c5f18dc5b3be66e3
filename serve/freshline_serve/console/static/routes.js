// Addresses of pages. They live in the fragment, which browsers never send, so queries stay out of every log.

import { queryString } from "./api.js";

export function href(page, fields = {}) {
  const query = String(queryString(fields));
  return query ? `#/${page}?${query}` : `#/${page}`;
}

export function current() {
  const [, page, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)/s);
  const given = [...new URLSearchParams(query)].filter(([, value]) => value);
  return { page, fields: Object.fromEntries(given) };
}

/** Going to the present address shows the page afresh. */
export function go(page, fields) {
  const before = location.href;
  location.hash = href(page, fields);
  if (location.href === before) dispatchEvent(new Event("hashchange"));
}

/** Several values in one field. A comma inside a principal, as in `group:cn=staff,ou=uk`, does not end it. */
export const packed = (values) => values.join(", ");

export function unpacked(text) {
  return text?.trim() ? text.split(/,\s+|,(?=[\w-]+:|$)/).flatMap((item) => item.trim() || []) : undefined;
}

/** A list that may hold any text travels as JSON. */
export function parsedList(text = "[]") {
  try {
    return [...JSON.parse(text)];
  } catch {
    throw new Error("This address is damaged. It may have been cut short when it was copied.");
  }
}
