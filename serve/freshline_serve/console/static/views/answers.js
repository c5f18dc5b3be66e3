import { get } from "../api.js";
import { h } from "../dom.js";
import { fromField } from "../format.js";
import { awaiting, field, pageForm, pageHead, time, timeField } from "../parts/common.js";
import { statusBadge } from "../parts/evidence.js";
import { fates } from "../parts/fates.js";
import { href } from "../routes.js";

const PAGE_SIZE = 25;

export function answersView(fields) {
  return [
    pageHead("Answers", "What was served, and what has happened to each citation since."),
    pageForm(
      "answers",
      h(
        "div.fields",
        field("Cited source", { name: "source", value: fields.source, placeholder: "any" }),
        field("Cited document id", { name: "id", value: fields.id, placeholder: "any" }),
        timeField("Since", "since", fields.since),
        timeField("Until", "until", fields.until),
        h("button.primary", "Show"),
      ),
    ),
    awaiting(load(fields), (page) => list(page, fields)),
  ];
}

async function load({ source, id, since, until, cursor }) {
  return get("answers", { source, id, since: fromField(since), until: fromField(until), cursor, limit: PAGE_SIZE });
}

function list({ answers, next_cursor }, fields) {
  if (answers.length === 0) return h("div.empty", h("h2", "No answers match"));
  return [
    h("ol.card.answers", answers.map(entry)),
    next_cursor !== null && h("a", { href: href("answers", { ...fields, cursor: next_cursor }) }, "Older answers"),
  ];
}

function entry(answer) {
  const query = answer.query || "(no query on record)";
  const link = h("a", { href: href("record", { id: answer.answer_id }), dir: "auto" }, query);
  return h(
    "li",
    h("header", h("h2", link), statusBadge(answer.status), h("span.muted.small", time(answer.generated_at))),
    fates(answer),
  );
}
