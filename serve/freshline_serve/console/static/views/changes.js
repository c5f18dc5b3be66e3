import { ask } from "../api.js";
import { h } from "../dom.js";
import { unpacked } from "../routes.js";
import { differences } from "../text/compare.js";
import { awaiting, badge, empty, link, pageHead, plainly, time } from "../parts/common.js";
import { abstention, freshnessBadges, titleOf, withheld } from "../parts/evidence.js";
import { besideFields, field, pageForm, timeField } from "../parts/forms.js";
import { sourcePicker } from "../parts/scope.js";

const PAGE_SIZE = 20;
const TONES = { added: "good", edited: "warn", removed: "bad" };
const HIDDEN = "Earlier text, which you may not see.";

export function changesView(fields, caller) {
  const { q, since, until, cursor } = fields;
  const [sources, principals] = [fields.sources, fields.principals].map(unpacked);
  const behalf = { name: "principals", value: fields.principals, placeholder: "user:…, group:…" };
  const form = pageForm(
    "changes",
    h(
      "div.fields",
      field("About", { type: "search", name: "q", value: q }),
      timeField("Since", "since", since),
      timeField("Until", "until", until),
      sourcePicker(fields.sources, () => caller.catalogue(principals)),
      caller.can("delegate") && field("On behalf of", behalf),
    ),
    h("div.row", h("button.primary", "Show")),
  );
  const response = ask("changes", { query: q, since, until, sources, principals, cursor, limit: PAGE_SIZE });
  const subtitle = q ? "The most relevant first." : "The newest first.";
  return [pageHead("Changes", subtitle), form, awaiting(response, (page) => list(page, fields), besideFields(form))];
}

function list(page, fields) {
  const isQuiet = page.status === "no-relevant-evidence";
  return [
    isQuiet ? empty("No changes", plainly(page.reason)) : page.status !== "evidence-ready" && abstention(page),
    page.changes.map((change) => entry(change, fields)),
    page.withheld.length > 0 && withheld(page),
    page.next_cursor && h("p", link("changes", { ...fields, cursor: page.next_cursor }, "More changes")),
  ];
}

function entry(change, { principals }) {
  const { source, id, kind, before, after } = change;
  const [then, now] = before && after ? differences(before, after) : [before, after];
  const side = (title, text) =>
    h("div", h("p.label", title), text ? h("p.passage", { dir: "auto" }, text) : h("p.muted", HIDDEN));
  return h(
    "article.card.stack",
    h("h2", { dir: "auto" }, link("document", { source, id, principals }, titleOf(change))),
    h(
      "div.row",
      badge(TONES[kind], kind),
      kind !== "removed" && !change.current && badge("plain", "replaced since"),
      change.current && freshnessBadges(change),
      h("span.muted.small", time(change.at), change.heading && ` · ${change.heading}`),
    ),
    h("div.sides", kind !== "added" && side("Before", then), kind !== "removed" && side("After", now)),
  );
}
