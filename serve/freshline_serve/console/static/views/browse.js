import { ask } from "../api.js";
import { h } from "../dom.js";
import { unpackConditions } from "../filters.js";
import { count, fieldLabel, figure, shown } from "../format.js";
import { awaiting, badge, empty, link, time } from "../parts/common.js";
import { editionBadges } from "../parts/editions.js";
import { abstention, titleOf } from "../parts/evidence.js";
import { chosenIn, facetPanels } from "../parts/facets.js";
import { besideFields, hidden, input, pageForm } from "../parts/forms.js";
import { picker } from "../parts/picker.js";
import { fieldsOf, lookingBack, scopeControls, scopeOf, viewpoint } from "../parts/scope.js";
import { pager, table } from "../parts/tables.js";
import { parsedList, unpacked } from "../routes.js";
import { highlighter } from "../text/words.js";

const PAGE_ROWS = 25;
const MAX_FACETS = 20;
const COLUMNS_AT_FIRST = 3;
const SHORT_VALUE = 40;

export function browseView(fields, caller) {
  const catalogue = caller.catalogue(unpacked(fields.principals));
  const names = catalogue.then((sources) => fieldsOf(sources, unpacked(fields.sources)));
  const isBlank = Object.keys(fields).length === 0;
  const title = { type: "search", name: "title", value: fields.title, "data-focus": isBlank, "aria-label": "Title" };
  const columns = { label: "Columns", name: "columns", none: "Automatic", pack: JSON.stringify };
  const form = pageForm(
    "browse",
    h("div.query", input({ ...title, placeholder: "Find a document by its title" }), h("button.primary", "Show")),
    scopeControls(
      fields,
      caller,
      () => catalogue,
      picker({ ...columns, chosen: parsedList(fields.columns), options: () => names }),
    ),
    hidden("sort", fields.sort),
  );
  const render = ([response, all]) => listing(response, all, fields, caller);
  const loaded = names.then(async (all) => [await load(fields, all), all]);
  return [h("h1.unseen", "Browse"), form, awaiting(loaded, render, besideFields(form))];
}

/** A facet in which something is chosen is counted without that choice, so that its other values stay on offer. */
async function load(fields, names) {
  const conditions = unpackConditions(fields.where);
  const filtered = conditions.map(([name]) => name).filter((name) => names.includes(name));
  const facets = [...new Set(["$type", ...filtered, ...names])].slice(0, MAX_FACETS);
  const request = {
    k: PAGE_ROWS,
    sort: [fields.sort ?? "$title"],
    cursor: trailOf(fields).at(-1),
    count: true,
    facets,
  };
  const widened = (name) => {
    const chosen = chosenIn(conditions, name);
    const others = conditions.filter((each) => !chosen.includes(each));
    return chosen.length ? ask("search", { ...scopeOf(fields, others), k: 1, facets: [name] }) : [];
  };
  const responses = await Promise.all([ask("search", { ...scopeOf(fields), ...request }), ...facets.flatMap(widened)]);
  return { ...responses[0], facets: Object.assign({}, ...responses.map((each) => each.facets)) };
}

/** The cursors of the pages up to this one. */
const trailOf = (fields) => fields.pages?.split("-") ?? [];

function listing(response, names, fields, caller) {
  const { pages, ...firstPage } = fields;
  const facets = facetPanels(response.facets, response.total, unpackConditions(fields.where), firstPage);
  const nothing = () =>
    response.status === "no-relevant-evidence" ? empty("No document matches") : abstention(response, caller);
  const isEmpty = response.evidence.length + response.withheld.length === 0;
  const content = isEmpty ? nothing() : page(response, names, firstPage, trailOf(fields), caller);
  const results = h("div.stack", lookingBack(response.as_of), content);
  return facets ? h("div.split", results, h("div", facets)) : results;
}

function page({ evidence, withheld, total, next_cursor }, names, fields, trail, caller) {
  const columns = fields.columns ? parsedList(fields.columns) : usefulColumns(evidence, names);
  // Sorting and turning pages keep the columns, which would otherwise follow the rows.
  const address = { ...fields, columns: JSON.stringify(columns) };
  const to = (cursors) => ({ ...address, pages: cursors.join("-") });
  const [previous, next] = [trail.length > 0 && to(trail.slice(0, -1)), next_cursor && to([...trail, next_cursor])];
  const [first, size] = [trail.length * PAGE_ROWS, evidence.length + withheld.length];
  const stale = withheld.length > 0 && `, and on this page ${figure(withheld.length)} too stale to read`;
  return h(
    "section.card.listing",
    h("h2", { tabindex: "-1", "data-focus": true }, count(total, "document"), stale),
    documents([...evidence, ...withheld], columns, address, caller),
    (previous || next) && pager("browse", `${figure(first + 1)}–${figure(first + size)}`, previous, next),
  );
}

/** The fields that most of these documents have, and in which they differ briefly. */
function usefulColumns(evidence, names) {
  const worth = (name) => {
    const values = evidence
      .map((item) => shown(valueOf(item, name)))
      .filter((value, row) => value !== evidence[row].title);
    const short = values.filter((value) => value && value.length <= SHORT_VALUE);
    return short.length * (new Set(short).size > 1 ? 1 : 0.5);
  };
  const ranked = names
    .map((name) => [name, worth(name)])
    .filter(([, value]) => value > 0 && value >= evidence.length / 4);
  return ranked
    .toSorted((a, b) => b[1] - a[1])
    .slice(0, COLUMNS_AT_FIRST)
    .map(([name]) => name);
}

/** `a.b` reaches into an object, and into each object of a list. */
function valueOf({ metadata = {} }, name) {
  if (Object.hasOwn(metadata, name)) return metadata[name];
  const step = (values, key) => values.flatMap((value) => (value && Object.hasOwn(value, key) ? value[key] : []));
  return name.split(".").reduce(step, [metadata]);
}

/** One that is withheld as stale has only its names. */
function documents(items, columns, address, caller) {
  const sorted = address.sort ?? "$title";
  const heading = (name) => {
    const order = (sorted === name && "ascending") || (sorted === `-${name}` && "descending");
    const sort = order === "ascending" ? `-${name}` : name;
    return h("th", { scope: "col", "aria-sort": order }, link("browse", { ...address, sort }, fieldLabel(name)));
  };
  const decorate = highlighter(address.title);
  const audits = caller.can("auditor");
  const row = (item) => [
    h(
      "div",
      link("document", { source: item.source, id: item.id, ...viewpoint(address) }, decorate(titleOf(item))),
      h(
        "div.muted.row",
        item.source,
        item.edition && editionBadges(item.edition),
        item.freshness?.state !== "fresh" && badge("bad", "stale"),
      ),
    ),
    ...columns.map((name) => h("span.clipped", shown(valueOf(item, name)))),
    item.freshness ? time(item.freshness.changed_at) : "",
    ...(audits ? [link("history", { source: item.source, id: item.id }, "History")] : []),
  ];
  const headings = [...["$title", ...columns, "$changed_at"].map(heading), ...(audits ? ["Timeline"] : [])];
  return table("Documents", headings, items.map(row));
}
