// What a search, a listing or a reading covers: sources, filters, whose eyes, and which time.

import { ask } from "../api.js";
import { h } from "../dom.js";
import { BUILT_IN, filtersOf, unpackConditions } from "../filters.js";
import { toField } from "../format.js";
import { packed, unpacked } from "../routes.js";
import { notice, time } from "./common.js";
import { conditionsEditor } from "./conditions.js";
import { field, timeField, valuesOf } from "./forms.js";
import { picker } from "./picker.js";

const SHORTCUTS = [
  ["Now", 0],
  ["−5 min", 300],
  ["−1 h", 3600],
  ["−1 day", 86400],
];

/** The part of an address that links carry from page to page. */
export const viewpoint = ({ as_of, principals }) => ({ as_of, principals });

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
  return [row, conditionsEditor(unpackConditions(fields.where), names, suggest)];
}

export function viewpointControls({ principals, as_of }, caller) {
  const behalf = { name: "principals", value: principals, placeholder: "user:…, group:…" };
  return [caller.can("delegate") && field("On behalf of", behalf), caller.can("auditor") && timeControl(as_of)];
}

export function lookingBack(moment) {
  const words = ["This is what the service held at ", time(moment), ", under the access rules of that moment."];
  return moment && notice("plain", "Looking back", words);
}

function timeControl(value) {
  const asOf = timeField("As of", "as_of", value);
  const clock = asOf.querySelector("input");
  const shortcut = ([label, seconds]) => {
    const onclick = () => {
      clock.value = seconds ? toField(Date.now() - seconds * 1000) : "";
      clock.dispatchEvent(new Event("input"));
      if (clock.form.checkValidity()) clock.form.requestSubmit();
    };
    return h("button", { type: "button", onclick }, label);
  };
  return [asOf, h("div.shortcuts", { role: "group", "aria-label": "Set the time" }, SHORTCUTS.map(shortcut))];
}
