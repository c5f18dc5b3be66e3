// Addresses of pages. They live in the fragment, which browsers never send, so queries stay out of every log.

import { queryString } from "./api.js";

export function href(page, fields = {}) {
  const query = String(queryString(fields));
  return query ? `#/${page}?${query}` : `#/${page}`;
}

export function current() {
  const [page, query] = location.hash.replace(/^#\/?/, "").split("?");
  return { page, fields: Object.fromEntries(new URLSearchParams(query)) };
}

/** Going to the present address shows the page afresh. */
export function go(page, fields) {
  const before = location.href;
  location.hash = href(page, fields);
  if (location.href === before) dispatchEvent(new Event("hashchange"));
}
