// A listing's facets, each value a link that adds or removes its filter.

import { h } from "../dom.js";
import { packConditions } from "../filters.js";
import { fieldLabel, figure } from "../format.js";
import { href } from "../routes.js";
import { folded } from "./common.js";

const AT_FIRST = 6;
const AT_MOST = 100;

export const chosenIn = (conditions, name) =>
  conditions.filter(([field, operator]) => field === name && operator === "is");

/** `address` has the fields that the links keep. */
export function facetPanels(facets, total, conditions, address) {
  const panels = Object.entries(facets).map(([name, values]) => {
    const chosen = chosenIn(conditions, name);
    const conditionOn = ({ value }) => chosen.find((condition) => condition[2] === String(value));

    function item(facet) {
      const held = conditionOn(facet);
      const next = held
        ? conditions.filter((each) => each !== held)
        : [...conditions, [name, "is", String(facet.value)]];
      const to = { href: href("browse", { ...address, where: packConditions(next) }), "aria-current": held && "true" };
      return h("li", h("a", to, h("span", { dir: "auto" }, String(facet.value)), h("span.muted", figure(facet.count))));
    }

    // A field narrows nothing if all documents agree on it, and is no facet if no two do.
    const narrows = values.some(({ count }) => count < total) && values[0].count > 1;
    if (!narrows && chosen.length === 0) return null;
    const items = values
      .toSorted((a, b) => !conditionOn(a) - !conditionOn(b))
      .slice(0, AT_MOST)
      .map(item);
    const rest = items.splice(AT_FIRST);
    const more = rest.length > 0 && folded(`${rest.length} more`, h("ul", rest));
    return h("section.facet", h("h2.label", fieldLabel(name)), h("ul", items), more);
  });
  return panels.some(Boolean) && h("div.card.facets", { role: "group", "aria-label": "Facets" }, panels);
}
