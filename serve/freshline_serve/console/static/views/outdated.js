import { get, path } from "../api.js";
import { h } from "../dom.js";
import { awaiting, empty, link, notice, pageHead, time } from "../parts/common.js";
import { pageForm } from "../parts/forms.js";
import { audience, everyKindBox, gather, headline } from "../parts/records.js";
import { changeBadge, thenAndNow } from "../parts/then-and-now.js";

const PAGE_SIZE = 12;
const REMARK = "An answer appears here when what it cited is edited, withdrawn or superseded, or expires.";

export function outdatedView(fields, caller) {
  const list = ([records, cursor]) => [
    records.map((record, index) => entry(record, index === 0, caller)),
    records.length === 0 && empty(cursor || fields.cursor ? "None in this stretch" : "No answer is outdated", REMARK),
    cursor && h("p", link("outdated", { ...fields, cursor }, "Older changes")),
  ];
  const form = pageForm("outdated", h("div.row", everyKindBox(fields), h("button", "Show")));
  const subtitle = "Answers whose citations have changed, the latest change first.";
  return [pageHead("Outdated answers", subtitle), form, awaiting(gather(fields, read), list)];
}

/** The feed names no question, so each entry is joined with its record, unless that is past its retention. */
async function read(cursor) {
  const { answers, next_cursor } = await get("outdated", { newest: true, cursor, limit: PAGE_SIZE });
  const joined = (change) =>
    get(path`answers/${change.answer_id}`).then(
      (record) => ({ ...record, ...change }),
      (error) => (error.status === 404 ? [] : Promise.reject(error)),
    );
  return [(await Promise.all(answers.map(joined))).flat(), answers.length === PAGE_SIZE ? next_cursor : null];
}

/** Asking a question again costs a search, so it waits until its entry is opened. */
function entry(record, open, caller) {
  const kinds = [...new Set(record.changes.map(({ change }) => change))];
  const title = h("h2", { dir: "auto" }, headline(record));
  const summary = h("summary", title, kinds.map(changeBadge), h("span.muted.small", "Changed ", time(record.at)));
  const details = h("details.card.outdated", { open }, summary);
  const more = h("p.row.small", audience(record), link("record", { id: record.answer_id }, "Open its record"));
  const holding = notice("good", "It holds again", "What it rests on is now as it was.");
  const unfold = () => details.append(h("div.stack", thenAndNow(record, caller, holding), more));
  details.addEventListener("toggle", unfold, { once: true });
  return details;
}
