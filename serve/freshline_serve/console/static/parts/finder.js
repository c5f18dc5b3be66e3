// Finding a document by its title, path or id, whatever its state. It takes an auditor or an admin.

import { get } from "../api.js";
import { h } from "../dom.js";
import { awaiting, badge, empty, link } from "./common.js";
import { besideFields, field, pageForm } from "./forms.js";
import { table } from "./tables.js";

const STATES = {
  indexed: ["plain", "indexed"],
  pending: ["warn", "being read"],
  quarantined: ["bad", "quarantined"],
  deleted: ["bad", "deleted"],
};
const OF_ERASED = "An erased one is known only by its source and its whole id.";

export const stateBadge = ({ state }) => badge(...STATES[state]);

const isCalled = ({ id, path, title }, name) =>
  [id, path, title].some((each) => each?.toLowerCase() === name.toLowerCase());

/** The first page that has any. */
async function find(name, source, cursor) {
  const found = await get("documents", { name, source, cursor });
  return found.documents.length === 0 && found.next_cursor ? find(name, source, found.next_cursor) : found;
}

/**
 * For a page about one document: its form, and the place for what `render` makes of the document. An address with an
 * `id` names the document, and one with a `name` has what was typed, which several may match.
 */
export function documentChooser(page, fields, verb, render) {
  const { source, id, name, cursor } = fields;
  const form = pageForm(
    page,
    h(
      "div.fields",
      field("Title, path or id", { name: "name", value: name ?? id, required: true, "data-focus": !(name || id) }),
      field("Source", { name: "source", value: source, placeholder: "any" }),
      h("button.primary", verb),
    ),
  );

  async function load() {
    if (source && id) return render({ source, id });
    const typed = { source: source?.trim(), id: (name ?? id).trim() };
    const found = await find(typed.id, typed.source, cursor);
    const list = () => choices(found, page, fields);
    if (cursor) return list();
    // One that merely has the words may not be the one that was meant.
    if (found.documents.some((each) => isCalled(each, typed.id)))
      return found.documents.length === 1 && !found.next_cursor ? render(found.documents[0]) : list();
    // An erased one is not found, but its id still leads to its erasure.
    const orList = (error) => (error.status === 404 ? list() : Promise.reject(error));
    return typed.source ? render(typed).catch(orList) : list();
  }

  return [form, (name || id) && awaiting(load(), (content) => content, besideFields(form))];
}

function choices({ documents, next_cursor }, page, fields) {
  if (documents.length === 0)
    return fields.cursor ? empty("No other document matches") : empty("No document matches", OF_ERASED);
  const row = (each) => [
    link(page, { source: each.source, id: each.id }, each.title ?? each.path ?? each.id),
    each.source,
    each.path ?? "–",
    each.id,
    stateBadge(each),
  ];
  return h(
    "section.card.listing",
    h("h2", "Which document?"),
    table("Documents", ["Title", "Source", "Path", "Id", "State"], documents.map(row)),
    next_cursor && h("p.small", link(page, { ...fields, cursor: next_cursor }, "Look for more")),
  );
}
