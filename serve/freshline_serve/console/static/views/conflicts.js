import { get } from "../api.js";
import { h } from "../dom.js";
import { count, documentName, figure } from "../format.js";
import { awaiting, badge, empty, link, pageHead } from "../parts/common.js";
import { compareLink } from "../parts/editions.js";
import { besideFields, field, pageForm } from "../parts/forms.js";
import { paged } from "../parts/tables.js";
import { unpacked } from "../routes.js";

const MOST = 1000;
// A name, what the two documents are to each other, and the remedy.
const KINDS = {
  unordered: [
    "no clear order",
    "differs from",
    "Nothing says which is in force. Mark one as superseded, or delete it.",
  ],
  behind: ["behind", "repeats text that has been replaced in", "Bring the first up to date."],
};

export function conflictsView(fields, caller) {
  const sources = field("Sources", { name: "source", value: fields.source, placeholder: "all" });
  const form = pageForm("conflicts", h("div.fields", sources, h("button.primary", "Show")));
  const list = ({ conflicts, total }) => {
    if (total === 0)
      return empty("Nothing to tidy", "No editions were found that lack an order, and no copies that are behind.");
    const rows = (part) =>
      h(
        "ol.card.answers",
        part.map((conflict) => entry(conflict, caller)),
      );
    const cut = total > conflicts.length ? `, of which these are the ${figure(conflicts.length)} most cited` : "";
    return [h("h2", `${count(total, "conflict")}${cut}`), paged("conflicts", fields, conflicts, rows)];
  };
  return [
    pageHead("Conflicts", "Editions with no clear order, and copies that are behind. The most cited come first."),
    form,
    awaiting(get("conflicts", { source: unpacked(fields.source), limit: MOST }), list, besideFields(form)),
  ];
}

function entry({ kind, documents: [one, other] }, caller) {
  const [name, relation, remedy] = KINDS[kind];
  const party = (item) => {
    const { source, id, cited } = item;
    const times = `cited ${count(cited, "time")}`;
    const answers =
      cited > 0 && caller.canEverywhere("auditor") && link("answers", { source, id, present: "on" }, times);
    return h(
      "span",
      link("document", { source, id }, documentName(item)),
      h("span.muted.small", " (", answers || times, ")"),
    );
  };
  return h(
    "li",
    h("p.row", badge("warn", name), party(one), h("span.muted", relation), party(other)),
    h("p.small", h("span.muted", remedy), " ", compareLink(one, other, {})),
  );
}
