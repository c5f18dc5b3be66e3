// What a search, a listing or a reading covers: sources, filters, whose eyes, and which time.

import { ask } from "../api.js";
import { h } from "../dom.js";
import { BUILT_IN, filtersOf, unpackConditions } from "../filters.js";
import { packed, unpacked } from "../routes.js";
import { folded, link, notice, time } from "./common.js";
import { conditionsEditor } from "./conditions.js";
import { field, timeShortcuts, valuesOf } from "./forms.js";
import { picker } from "./picker.js";

const SHORTCUTS = [
  ["Now", 0],
  ["−5 min", 300],
  ["−1 h", 3600],
  ["−1 day", 86400],
];
const NARROWING = ["sources", "where", "principals", "as_of", "editions"];

/** The part of an address that links carry from page to page. */
export const viewpoint = ({ as_of, principals }) => ({ as_of, principals });

/** Of an address that someone else has shared, what this caller may use, and a notice if that is not all. */
export function usableBy(caller, { as_of, principals, ...fields }) {
  const [looksBack, delegates] = ["auditor", "delegate"].map((role) => caller.can(role));
  const unmet = [
    as_of &&
      !looksBack && ["This address looks back to ", time(as_of), ". Only an auditor can, so this is the present."],
    principals && !delegates && `This address asks on behalf of ${principals}. This is what you may read yourself.`,
  ];
  return [
    { ...fields, ...(as_of && looksBack && { as_of }), ...(principals && delegates && { principals }) },
    unmet.some(Boolean) && notice("plain", "Shown with your own access", ...unmet),
  ];
}

/** An address's fields as those of a request. */
export function scopeOf({ sources, principals, as_of, where, title }, conditions = unpackConditions(where)) {
  const filters = filtersOf(conditions, title?.trim());
  return { sources: unpacked(sources), principals: unpacked(principals), as_of, filters };
}

/** The metadata fields of the named sources, or of all. */
export function fieldsOf(catalogue, sources) {
  const chosen = catalogue.filter(({ name }) => !sources || sources.includes(name));
  return [...new Set(chosen.flatMap(({ fields }) => fields))].filter((name) => !BUILT_IN.includes(name));
}

export function sourcePicker(chosen, catalogue) {
  const options = async () => (await catalogue()).map(({ name }) => name);
  return picker({ label: "Sources", name: "sources", chosen: unpacked(chosen), options, pack: packed, none: "All" });
}

/** `catalogue` fetches the sources, once a list needs them. */
export function scopeControls(fields, caller, catalogue, ...more) {
  const typed = () => scopeOf(valuesOf(row.closest("form")), []);
  const names = async () => [...fieldsOf(await catalogue().catch(() => []), typed().sources), ...BUILT_IN];
  const suggest = async (name) => {
    const { facets } = await ask("search", { ...typed(), as_of: fields.as_of, k: 1, facets: [name] });
    return facets[name].map(({ value }) => value);
  };
  const row = h("div.fields", sourcePicker(fields.sources, catalogue), more, viewpointControls(fields, caller));
  const options = folded(
    "Sources, filters and more",
    row,
    conditionsEditor(unpackConditions(fields.where), names, suggest),
  );
  options.classList.add("scope");
  // On a phone they would push the results off the screen.
  options.open = !matchMedia("(max-width: 720px)").matches || NARROWING.some((name) => fields[name]);
  return options;
}

export function viewpointControls({ principals, as_of }, caller) {
  const behalf = { name: "principals", value: principals, placeholder: "user:…, group:…" };
  return [
    caller.can("delegate") && field("On behalf of", behalf),
    caller.can("auditor") && timeShortcuts("As of", "as_of", as_of, SHORTCUTS),
  ];
}

/** The service does not say whether a document is absent or forbidden, so neither does this. */
export function unreadable({ source, id, as_of }, caller) {
  return notice(
    "warn",
    "It cannot be shown",
    `This access does not include ${source}/${id}, or there ${as_of ? "was no such document in effect then" : "is no such document in effect"}.`,
    caller.can("auditor") && link("history", { source, id }, "Its history says which"),
  );
}

export function lookingBack(moment) {
  const words = ["This is what the service held at ", time(moment), ", under the access rules of that moment."];
  return moment && notice("plain", "Looking back", words);
}
