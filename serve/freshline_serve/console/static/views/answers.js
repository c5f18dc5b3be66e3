import { get } from "../api.js";
import { h } from "../dom.js";
import { awaiting, empty, link, pageHead, time } from "../parts/common.js";
import { statusBadge } from "../parts/evidence.js";
import { fates } from "../parts/fates.js";
import { besideFields, checkbox, hidden, pageForm, timeField } from "../parts/forms.js";
import { audience, everyKindBox, gather, headline } from "../parts/records.js";

const PAGE_SIZE = 25;

export function answersView(fields) {
  const { source, id, since, until } = fields;
  const period = [timeField("Since", "since", since), timeField("Until", "until", until)];
  const presentBox = checkbox("Leave out looks back", { name: "present", checked: Boolean(fields.present) });
  const form = pageForm(
    "answers",
    [hidden("source", source), hidden("id", id)],
    h("div.fields", period, everyKindBox(fields), presentBox, h("button.primary", "Show")),
  );
  const read = async (cursor) => {
    const { answers, next_cursor } = await get("answers", { source, id, since, until, cursor, limit: PAGE_SIZE });
    return [answers, next_cursor];
  };
  const list = ([answers, cursor]) => [
    answers.length > 0
      ? h("ol.card.answers", answers.map(entry))
      : empty(cursor ? "None this recent" : "No answers match"),
    cursor && h("p", link("answers", { ...fields, cursor }, "Older answers")),
  ];
  return [
    id
      ? pageHead("Answers", `Those that cited ${source}/${id}.`, link("history", { source, id }, "History"))
      : pageHead("Answers", "Who was told what, and what has happened to each citation since."),
    form,
    awaiting(gather(fields, read), list, besideFields(form)),
  ];
}

function entry(answer) {
  const title = h("h2", { dir: "auto" }, link("record", { id: answer.answer_id }, headline(answer)));
  return h(
    "li",
    h("header", title, statusBadge(answer.status), h("span.muted.small", time(answer.generated_at))),
    audience(answer),
    fates(answer),
  );
}
