// An earlier response beside today. The service compares the two with the access of whoever asked, and logs nothing.

import { path, post } from "../api.js";
import { h } from "../dom.js";
import { count, fieldLabel, shown } from "../format.js";
import { plainly } from "../reasons.js";
import { packed } from "../routes.js";
import { withTables } from "../text/tables.js";
import { awaiting, badge, facts, folded, historyLink, notice, time } from "./common.js";
import { editionLine } from "./editions.js";
import { answerText, statusBadge, titleOf } from "./evidence.js";
import { passageSides, remark, sides } from "./sides.js";

const CHANGES = {
  edited: ["warn", "edited"],
  withdrawn: ["bad", "withdrawn"],
  expired: ["bad", "outside its validity", "It is outside its period of validity."],
  superseded: [
    "bad",
    "no longer in force",
    "Another document has replaced it or its words, or it is marked as not in force.",
  ],
  outranked: ["warn", "better evidence", "It has better evidence than what was cited."],
  answerable: ["good", "now answerable", "It has something to say that was not there then."],
};
const WITHDRAWALS = { deleted: "It was deleted.", erased: "It was erased." };
const MAX_CHARS = 6000;
const LEADING = 3;

export const changeBadge = (change) => badge(...CHANGES[change]);

/** The fields with which a link shows what the record's asker saw, as far as this caller may. */
export function seenIn(record, caller) {
  return { q: record.query, as_of: record.now, principals: caller.can("delegate") ? packed(record.principals) : null };
}

/** `holding` is what to say if it is current. */
export function thenAndNow(record, caller, holding) {
  return awaiting(post(path`answers/${record.answer_id}/compare`), ({ state, changes, today }) => {
    if (state === "current") return holding;
    if (state === "unconfirmed") {
      const doubt = "A source is stale, a newer revision is on its way, or the question can no longer be asked again.";
      return notice("warn", "It is unconfirmed", `Nothing that it cited is known to differ now. ${doubt}`);
    }
    return h(
      "section.stack",
      h("h2", "It no longer holds"),
      changes.map((change) => citation(record, change, caller)),
      today && answers(record, today, caller),
    );
  });
}

function citation(record, change, caller) {
  const isOurs = ({ source, id }) => source === change.source && id === change.id;
  const cited = record.citations.filter(isOurs);
  const header = h(
    "header",
    changeBadge(change.change),
    change.title && h("strong", { dir: "auto" }, change.title),
    historyLink({ ...change, path: change.path ?? cited[0]?.path }),
  );
  if (change.change === "edited") return h("div.stack", header, edits(change));
  const meaning = CHANGES[change.change][2] ?? WITHDRAWALS[cited[0]?.fate] ?? "Whoever asked may no longer read it.";
  const edition = change.edition && editionLine(change, { principals: seenIn(record, caller).principals });
  const now =
    change.change === "superseded" && edition ? edition : [remark(meaning), change.change !== "expired" && edition];
  const items = record.evidence.filter(
    (item) => isOurs(item) && (!record.answer || cited.some(({ passage_id }) => passage_id === item.passage_id)),
  );
  const then = items.map(({ text }) => withTables(text.length > MAX_CHARS ? `${text.slice(0, MAX_CHARS)}…` : text));
  return h("div.stack", header, then.length > 0 ? sides(["Cited then", then], ["Now", now]) : now);
}

function edits({ fields, passages, more_passages, freshness }) {
  const now = freshness?.state === "stale" ? "Last seen, and stale" : "Now";
  const values = (side, tag) =>
    facts(fields.map((field) => [fieldLabel(field.name), field[side] === null ? "none" : h(tag, shown(field[side]))]));
  const [cited, others] = [true, false].map((wanted) => passages.filter((each) => each.cited === wanted));
  const elsewhere = others.map((each) => passageSides(each, "Then", now));
  const isExplained = cited.length + fields.length > 0;
  return [
    fields.length > 0 && sides(["Served then", values("before", "del")], [now, values("after", "ins")]),
    cited.map((each) => passageSides(each, "Cited then", now)),
    !isExplained &&
      remark("Something around the cited words has changed, or they cannot be compared. See its history."),
    isExplained && others.length > 0 ? folded(`${count(others.length, "other change")} in it`, elsewhere) : elsewhere,
    more_passages > 0 && remark(`And ${count(more_passages, "more change")}, which its history shows.`),
  ];
}

function answers(record, today, caller) {
  const from = seenIn(record, caller);
  const said = (each, from) => {
    if (each.answer) return answerText(each, from);
    if (each.status !== "evidence-ready")
      return h("p", statusBadge(each.status), " ", each.reason && plainly(each.reason));
    const titles = [...new Set(each.evidence.map(titleOf))].slice(0, LEADING);
    return h("p", { dir: "auto" }, `${count(each.evidence.length, "passage")}, led by: ${titles.join("; ")}`);
  };
  const noun = record.kind === "answer" ? "Answer" : "Found";
  const whose = h("p.muted.small", "Worked out for this page, with the access of whoever asked.");
  return sides(
    [[`${noun} at `, time(record.generated_at)], said(record, from)],
    [`${noun} today`, [said(today, { ...from, as_of: null }), whose]],
  );
}
