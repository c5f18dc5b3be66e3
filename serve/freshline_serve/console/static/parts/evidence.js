// A response: its evidence or its abstention, and what it rests on.

import { h } from "../dom.js";
import { label, secondsBetween, sentence, span } from "../format.js";
import { href } from "../routes.js";
import { badge, facts, notice, outsideLink, panel, time } from "./common.js";

const ABSTENTIONS = {
  "stale-evidence": ["The best evidence is too stale to serve", "Weaker passages are not passed off in its place."],
  "no-authorized-evidence": ["There is nothing here that you may read"],
  "no-relevant-evidence": ["Nothing relevant was found"],
  "budget-exceeded": ["The search ran out of time"],
};

export function statusBadge(status) {
  return badge(status === "evidence-ready" ? "good" : "warn", status);
}

export function findings(response, query, caller) {
  return [
    response.status !== "evidence-ready" && abstention(response),
    response.evidence.map((item, index) => evidenceCard(item, index + 1, response.generated_at, query, caller)),
    response.withheld?.length > 0 && panel("Withheld as stale", facts(response.withheld.map(withheld))),
  ];
}

export function watermarksPanel(watermarks, now) {
  const age = (moment) => (moment ? `${span(Math.max(0, secondsBetween(moment, now)))} earlier` : "never");
  const rows = Object.entries(watermarks).map(([source, moment]) => [
    source,
    h("span", { title: moment }, age(moment)),
  ]);
  return rows.length > 0 && panel("Sources complete as of", facts(rows));
}

export function timingsPanel(timings) {
  const longest = Math.max(...Object.values(timings));
  const bar = ([stage, ms]) => [
    h("span.muted", label(stage)),
    h("span.meter", h("i", { style: { width: `${(100 * ms) / longest}%` } })),
    h("span", span(ms / 1000)),
  ];
  return longest > 0 && panel("Time spent", h("div.timings", Object.entries(timings).map(bar)));
}

function abstention({ status, reason }) {
  const [title, remark] = ABSTENTIONS[status] ?? [status];
  return notice("warn", title, reason && `${sentence(reason)}.`, remark);
}

function withheld(item) {
  return [`${item.source}/${item.id}`, `last confirmed ${span(item.staleness_s)} earlier`];
}

function evidenceCard(item, number, generatedAt, query, caller) {
  const { freshness, location } = item;
  const title = item.title ?? item.id;
  const place = [location.heading !== title && location.heading, location.page && `page ${location.page}`];
  return h(
    "article.card.evidence",
    { id: `evidence-${number}`, tabindex: "-1" },
    h(
      "header",
      h("span.number", number),
      h(
        "h2",
        { dir: "auto" },
        title,
        place.filter(Boolean).map((part) => h("span.muted", ` › ${part}`)),
      ),
      freshness.update_pending && badge("warn", "update pending"),
      badge(freshness.state === "fresh" ? "good" : "bad", `${freshness.state} · ${span(freshness.staleness_s)}`),
    ),
    h("p.passage", { dir: "auto" }, highlighted(item.text, query)),
    h(
      "footer",
      facts(provenance(item, generatedAt), "columns"),
      h(
        "div.links",
        outsideLink(item.uri, "Open"),
        caller.can("auditor") && h("a", { href: href("history", { source: item.source, id: item.id }) }, "History"),
      ),
    ),
  );
}

function provenance(item, generatedAt) {
  return [
    ["Source", `${item.source}/${item.id}`],
    ["Revision", item.revision_label ?? item.revision],
    ["Confirmed", time(item.freshness.confirmed_at)],
    ["Generated", time(generatedAt)],
    ["Valid until", item.valid_until && time(item.valid_until)],
  ];
}

/** Marks the query's longer words. It is a reading aid, and says nothing about how the passage was ranked. */
function highlighted(text, query) {
  const words = query?.match(/[\p{L}\p{N}]{4,}/gu)?.slice(0, 32);
  if (!words) return text;
  const pattern = new RegExp(`(?<![\\p{L}\\p{N}])((?:${words.join("|")})\\p{L}{0,3})(?!\\p{L})`, "giu");
  return text.split(pattern).map((part, index) => (index % 2 ? h("mark", part) : part));
}
