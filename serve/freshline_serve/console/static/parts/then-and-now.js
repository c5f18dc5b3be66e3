// An earlier response beside today: the text that it cited, then and now, and what the question gets now.
// Today is read with `as_of`, which any auditor may use, and which keeps these readings from becoming outdated in turn.

import { ask, get, path, serviceNow } from "../api.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { packed } from "../routes.js";
import { counterpart, differences } from "../text/compare.js";
import { awaiting, badge, historyLink, link, plainly, time } from "./common.js";
import { answerText, passageHref, statusBadge, titleOf } from "./evidence.js";

const CHANGES = {
  edited: ["warn", "edited"],
  withdrawn: ["bad", "withdrawn", "It was deleted, or whoever asked may no longer read it."],
  expired: ["bad", "expired", "Its period of validity has ended."],
  superseded: ["bad", "no longer in force"],
  outranked: ["warn", "better evidence"],
  answerable: ["good", "now answerable"],
};
const MAX_COMPARED = 10;
const MAX_CHARS = 6000;

export const changeBadge = (change) => badge(...CHANGES[change]);

/** The fields with which a link shows what the record's asker saw, as far as this caller may. */
export function seenIn(record, caller) {
  return { q: record.query, as_of: record.now, principals: caller.can("delegate") ? packed(record.principals) : null };
}

export function thenAndNow(record, changes, caller) {
  const today = { as_of: serviceNow(), principals: caller.can("delegate") ? record.principals : undefined };
  const rest = changes.length - MAX_COMPARED;
  return [
    changes.slice(0, MAX_COMPARED).map((change) => citation(record, change, today, caller)),
    rest > 0 && h("p.muted", `And ${count(rest, "other document")}.`),
    record.query && awaiting(askAgain(record, today), (response) => answers(record, response, caller)),
  ];
}

function sides(then, now, [thenTitle, nowTitle] = ["Cited then", "Now"]) {
  const side = (title, content) => h("div", h("p.label", title), content);
  return h("div.sides", side(thenTitle, then), side(nowTitle, now));
}

const quoted = (content) => h("p.passage", { dir: "auto" }, content);
const remark = (words) => h("p.muted", words);

function citation(record, { source, id, change }, today, caller) {
  const ids = record.citations
    .filter((each) => each.source === source && each.id === id)
    .map((each) => each.passage_id);
  const served = record.evidence.filter((item) => item.source === source && item.id === id);
  const items = record.answer ? served.filter((item) => ids.includes(item.passage_id)) : served;
  const then = items[0] && h("a", { href: passageHref(items[0], seenIn(record, caller)) }, titleOf(items[0]));
  const header = h(
    "header",
    changeBadge(change),
    then ?? historyLink({ source, id }),
    then && link("history", { source, id }, "History"),
  );
  if (items.length === 0) return h("div.stack", header);
  const gone = (words) => items.map((item) => sides(quoted(item.text.slice(0, MAX_CHARS)), remark(words)));
  const compare = ({ document, reason }) => (document ? compared(items, document.text) : gone(plainly(reason)));
  const meaning = CHANGES[change][2];
  const absent = (error) => gone(error.status === 404 ? CHANGES.withdrawn[2] : plainly(error.message));
  if (meaning) return h("div.stack", header, gone(meaning));
  if (change !== "edited") return h("div.stack", header);
  return h("div.stack", header, awaiting(get(path`sources/${source}/document`, { id, ...today }), compare, absent));
}

function compared(items, text) {
  const changed = items.filter((item) => !text.includes(item.text));
  return (changed.length ? changed : items).map((item) => {
    const then = item.text.slice(0, MAX_CHARS);
    const now = counterpart(then, text);
    if (now === null) return sides(quoted(then), remark("The document no longer has anything like it."));
    if (now === then) return sides(quoted(then), remark("These words are the same. The history shows what changed."));
    return sides(...differences(then, now).map(quoted));
  });
}

function askAgain({ query, request }, today) {
  const { sources, filters, group_by, max_staleness_s, min_relevance, valid_at_us } = request;
  const valid_at = valid_at_us ? new Date(valid_at_us / 1000).toISOString() : undefined;
  return ask("answer", { query, sources, filters, group_by, max_staleness_s, min_relevance, valid_at, ...today });
}

function answers(record, response, caller) {
  const from = seenIn(record, caller);
  const said = (each, from) => {
    if (each.answer) return answerText(each, from);
    if (each.status !== "evidence-ready")
      return h("p", statusBadge(each.status), " ", each.reason && plainly(each.reason));
    return remark(`A search, which returned ${count(each.evidence.length, "passage")}.`);
  };
  const isOwn = !caller.can("delegate") && record.principals.toSorted().join() !== caller.principals.toSorted().join();
  const now = [
    said(response, { ...from, as_of: null }),
    isOwn && h("p.muted.small", "With your own access: asking on another's behalf needs the delegate role."),
  ];
  return sides(said(record, from), now, [["Answer at ", time(record.generated_at)], "Answer today"]);
}
