import { ask } from "../api.js";
import { h } from "../dom.js";
import { plainly } from "../reasons.js";
import { unpacked } from "../routes.js";
import { withTables } from "../text/tables.js";
import { awaiting, badge, empty, link, notice, pageHead, time } from "../parts/common.js";
import { editionBadges, editionLine } from "../parts/editions.js";
import { abstention, freshnessBadges, titleOf, withheld } from "../parts/evidence.js";
import { besideFields, field, hidden, pageForm, timeField, timeShortcuts } from "../parts/forms.js";
import { sourcePicker } from "../parts/scope.js";
import { passageSides, sides } from "../parts/sides.js";

const PAGE_SIZE = 20;
const TONES = { added: "good", edited: "warn", removed: "bad" };
const PERIODS = [
  ["1 day", 86400],
  ["7 days", 7 * 86400],
  ["30 days", 30 * 86400],
];

export function changesView(fields, caller) {
  const { q, id, since, until, cursor } = fields;
  const [sources, principals] = [fields.sources, fields.principals].map(unpacked);
  const behalf = { name: "principals", value: fields.principals, placeholder: "user:…, group:…" };
  const form = pageForm(
    "changes",
    h(
      "div.fields",
      field("About", { type: "search", name: "q", value: q }),
      timeShortcuts("Since", "since", since, PERIODS),
      timeField("Until", "until", until),
      sourcePicker(fields.sources, () => caller.catalogue(principals)),
      caller.can("delegate") && field("On behalf of", behalf),
    ),
    h(
      "div.row",
      hidden("id", id),
      h("button.primary", "Show"),
      id && link("changes", { since, until }, "Show all documents"),
    ),
  );
  const filters = id && { $id: id };
  const response = ask("changes", { query: q, since, until, sources, filters, principals, cursor, limit: PAGE_SIZE });
  const subtitle = [id && `Of ${id}. `, q ? "The most relevant first." : "The newest first."];
  const render = (page) => list(page, fields, caller);
  return [pageHead("Changes", subtitle), form, awaiting(response, render, besideFields(form))];
}

function list(page, fields, caller) {
  const isQuiet = page.status === "no-relevant-evidence";
  const isCut = page.changes.length > 0 && page.degraded.includes("depth");
  return [
    isQuiet ? empty("No changes", page.reason && plainly(page.reason)) : abstention(page, caller),
    isCut && notice("plain", "Older changes were left unread", "Choose a shorter period, or fewer sources."),
    page.changes.map((change) => entry(change, fields)),
    withheld(page, caller),
    page.next_cursor && h("p", link("changes", { ...fields, cursor: page.next_cursor }, "More changes")),
  ];
}

function entry(change, { principals }) {
  const { source, id, kind, after } = change;
  return h(
    "article.card.stack",
    h("h2", { dir: "auto" }, link("document", { source, id, principals }, titleOf(change))),
    h(
      "div.row",
      badge(TONES[kind], kind),
      kind !== "removed" && !change.current && badge("plain", "replaced since"),
      change.current ? freshnessBadges(change) : editionBadges(change.edition),
      h("span.muted.small", source, " · ", time(change.at), change.heading && ` · ${change.heading}`),
    ),
    editionLine(change, { principals }),
    kind === "added" && after ? sides(["Added", withTables(after)]) : passageSides(change, "Before", "After"),
  );
}
