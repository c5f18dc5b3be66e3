// A response's answer, and its evidence or its abstention.

import { h } from "../dom.js";
import { count, documentName, span, stamp } from "../format.js";
import { plainly } from "../reasons.js";
import { href } from "../routes.js";
import { layOut } from "../text/layout.js";
import { passageName } from "../text/passages.js";
import { withTables } from "../text/tables.js";
import { highlighter } from "../text/words.js";
import { badge, facts, folded, historyLink, link, notice, outsideLink, panel, time } from "./common.js";
import { disagreementNotice, editionBadges, editionLine, inForceBadge } from "./editions.js";

const ABSTENTIONS = {
  "stale-evidence": ["The best evidence is too stale to serve", "Weaker passages are not passed off in its place."],
  "no-authorized-evidence": ["There is nothing here that you may read"],
  "no-relevant-evidence": ["Nothing relevant was found"],
  "budget-exceeded": ["The search ran out of time"],
};
const STATUSES = {
  "evidence-ready": "found",
  "stale-evidence": "too stale",
  "no-authorized-evidence": "nothing allowed",
  "no-relevant-evidence": "nothing relevant",
  "budget-exceeded": "out of time",
};
const DATING = /(?<=last observed at )(\d\d:\d\d) UTC on (\d{4}-\d\d-\d\d)/g;
const DROPPED = {
  uncited: "cites nothing",
  figure: "a figure is not in the evidence",
  name: "a name is not in the evidence",
  unsupported: "the evidence does not say so",
  unchecked: "could not be checked",
};

export const titleOf = (item) => item.title ?? item.path ?? item.id;
export const statusBadge = (status) => badge(status === "evidence-ready" ? "good" : "warn", STATUSES[status] ?? status);

/** The address of a document, at a passage. `from` has the query, and the viewpoint to keep. */
function passageHref(item, from) {
  return href("document", { source: item.source, id: item.id, passage: passageName(item), ...from });
}

export function findings(response, from, caller) {
  const decorate = highlighter(response.corrected_query ?? from.q);
  return [
    abstention(response, caller),
    disagreementNotice(response, from),
    response.evidence.map((item) => evidenceCard(item, response.evidence, decorate, from, caller)),
    withheld(response, caller),
  ];
}

export function abstention({ status, reason, withheld = [] }, caller) {
  if (status === "evidence-ready") return reason && notice("plain", "Please note", plainly(reason));
  const [title, remark] = ABSTENTIONS[status] ?? [status];
  const sources = [...new Set(withheld.map(({ source }) => source))];
  return notice("warn", title, reason && plainly(reason), remark, sources.length > 0 && whoCanMend(sources, caller));
}

function whoCanMend(sources, caller) {
  if (!caller.can("operator")) return `Whoever runs ${sources.join(" and ")} can bring it up to date.`;
  return h(
    "span.row",
    sources.map((name) => link("source", { name }, `See what is wrong with ${name}`)),
  );
}

export function withheld({ withheld }, caller) {
  const row = (item) => [
    caller.can("auditor") ? historyLink(item) : documentName(item),
    `last confirmed ${span(item.staleness_s)} earlier`,
  ];
  return (
    withheld.length > 0 && panel(`${count(withheld.length, "document")} withheld as stale`, facts(withheld.map(row)))
  );
}

/** Each `[n]` opens the document at the passage that it cites. */
export function answerText({ answer, evidence }, from) {
  const marker = (part) => {
    const cited = answer.citations.find(({ number }) => part === `[${number}]`);
    const same = (item) => ["source", "id", "passage_id"].every((key) => item[key] === cited[key]);
    const item = cited && evidence.find(same);
    if (!item) return part;
    const name = `Citation ${cited.number}: ${titleOf(item)}`;
    return h("a.number", { href: passageHref(item, from), "aria-label": name, title: name }, cited.number);
  };
  const text = answer.text.replace(DATING, (_, clock, day) => stamp(`${day}T${clock}Z`).replace(/:00 /, " "));
  return withTables(text, (start, end) =>
    text
      .slice(start, end)
      .split(/(\[\d+\])/)
      .map(marker),
  );
}

export function answerCard(response, from) {
  const { answer } = response;
  if (!answer) return null;
  const maker = answer.generator === "extractive" ? "quoted" : `written by ${answer.generator}`;
  const sure = answer.confidence == null ? "" : ` · confidence ${Math.round(answer.confidence * 100)}%`;
  return h(
    "section.card.answer",
    h("h2.label", "Answer"),
    answerText(response, from),
    h("p.muted.small", "Known to hold as of ", time(answer.holds_as_of), ` · ${maker}${sure}`),
  );
}

/** What the language model wrote and the evidence does not bear out. */
export function droppedClaims({ dropped }) {
  if (!dropped?.length) return null;
  const claim = ({ text, reason }) => h("p", { dir: "auto" }, badge("warn", DROPPED[reason] ?? reason), " ", text);
  return folded(`${count(dropped.length, "sentence")} dropped, which may be false`, ...dropped.map(claim));
}

export function freshnessBadges({ freshness, ocr, edition }) {
  return [
    editionBadges(edition),
    ocr && badge("plain", "read from a scan"),
    freshness.update_pending && badge("warn", "update pending"),
    badge(freshness.state === "fresh" ? "good" : "bad", `${freshness.state} · ${span(freshness.staleness_s)}`),
  ];
}

export function timesOf({ freshness, valid_from, valid_until }) {
  return [
    ["Changed at source", time(freshness.changed_at)],
    ["Corrected", time(freshness.corrected_at, null)],
    ["Observed", time(freshness.observed_at)],
    ["Searchable", time(freshness.indexed_at)],
    ["Last confirmed", time(freshness.confirmed_at)],
    ["Valid from", time(valid_from, null)],
    ["Valid until", time(valid_until, null)],
  ];
}

export function identityOf(item) {
  return [
    ["Id", item.id],
    ["Path", item.path !== item.id && item.path],
    ["Revision", item.revision_label ?? item.revision],
    ["Also in", item.copies?.map(({ source, id }) => `${source}/${id}`).join(", ") || null],
    ["Digest", h("code", item.digest)],
  ];
}

function evidenceCard(item, all, decorate, from, caller) {
  const { source, id, location } = item;
  const place = [source, location.heading !== item.title && location.heading, location.page && `page ${location.page}`];
  return h(
    "article.card.evidence",
    h(
      "header",
      h("span.number", all.indexOf(item) + 1),
      h("h2", { dir: "auto" }, h("a", { href: passageHref(item, from) }, decorate(titleOf(item)))),
      inForceBadge(item, all),
      freshnessBadges(item),
    ),
    h("p.muted.small", place.filter(Boolean).join(" › ")),
    editionLine(item, from),
    layOut(item.text, { name: id, decorate }),
    h(
      "footer",
      folded("Details", facts([...timesOf(item), ...identityOf(item)], "columns")),
      h(
        "div.links",
        outsideLink(item.uri, "At its source"),
        caller.can("auditor") && link("history", { source, id }, "History"),
      ),
    ),
  );
}
