import { get, post } from "../api.js";
import { fill, h } from "../dom.js";
import { count, percent, secondsBetween, span } from "../format.js";
import { action, awaiting, badge, failure, outsideLink, pageHead, table, time } from "../parts/common.js";
import { delaysChart } from "../parts/delays.js";

const REFRESH_MS = 5000;

export function sourcesView(_, caller) {
  const outcome = h("div.outcome", { role: "status" });
  const page = awaiting(get("status"), render);

  function render(status) {
    const sources = Object.entries(status.sources);
    const subtitle = [
      `${count(sources.length, "source")} · ledger at ${status.ledger.position} · `,
      time(status.generated_at),
    ];
    return [
      pageHead("Sources", subtitle, outsideLink(status.dashboard_url, "Ray dashboard")),
      outcome,
      sources.map(([name, source]) => sourceCard(name, source, status.generated_at, controls(name, source))),
      sources.length === 0 &&
        h("div.empty", h("h2", "No sources yet"), h("p", "Declare one in the configuration file.")),
    ];
  }

  function controls(name, source) {
    const button = (label, verb, describe) => {
      const work = async () => {
        const result = await post(`sources/${name}/${verb}`, {});
        await refresh();
        return h("p.notice.plain", `${name}: ${describe(result)}`);
      };
      return action(label, outcome, work, { id: `${verb}-${name}` });
    };
    return (
      caller.can("writer") && [
        source.quarantined_count > 0 && button("Retry quarantined", "retry", describeRetry),
        source.kind !== "push" && button("Scan now", "sync", describeScan),
      ]
    );
  }

  /** Keeps what the user has opened and focused. */
  async function refresh() {
    const content = await get("status").then(render, failure);
    const opened = [...page.querySelectorAll("details[open]")].map(({ id }) => id);
    const focused = document.activeElement.id;
    fill(page, content);
    for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
    document.getElementById(focused)?.focus({ preventScroll: true });
  }

  const timer = setInterval(() => {
    const inUse = !getSelection().isCollapsed || page.querySelector(":focus-visible:not([id]), [aria-disabled]");
    if (!page.isConnected) clearInterval(timer);
    else if (!document.hidden && !inUse) refresh();
  }, REFRESH_MS);
  return page;
}

function describeRetry({ retried, quarantined }) {
  return `retried ${count(retried, "document")}; ${quarantined} still quarantined.`;
}

function describeScan({ complete, reason, listed, added, changed, removed }) {
  return complete ? `${listed} listed, ${added} added, ${changed} changed, ${removed} removed.` : reason;
}

function sourceCard(name, source, now, controls) {
  const problems = [source.last_error, source.watermark_held, source.canary?.error].filter(Boolean);
  return h(
    "section.card.source",
    h("header", h("h2", name), health(source), h("span.muted", description(source)), h("div.links", controls)),
    problems.map((problem) => h("p.problem", problem)),
    h("div.source-body", h("dl.tiles", tiles(source, now)), delaysChart(source.delays)),
    source.quarantined_count > 0 && quarantine(name, source),
  );
}

function description({ kind, class: freshnessClass, documents, passages }) {
  return [kind, freshnessClass, count(documents, "document"), count(passages, "passage")].join(" · ");
}

function health({ late_stage, stale, last_error, slo, scanning }) {
  const breached = slo.state === "breached" || slo.access.state === "breached";
  const faults = [
    stale && "stale",
    late_stage && `late: ${late_stage}`,
    last_error && "failing",
    breached && "objective breached",
  ];
  const badges = faults.filter(Boolean).map((fault) => badge("bad", fault));
  return badges.length ? badges : badge("good", scanning ? "scanning" : "healthy");
}

function tiles({ staleness_s, max_staleness_s, stale, slo, coverage, vectors_pending, canary }, now) {
  const tile = (name, value, detail, bad) =>
    h("div", h("dt", name), h(bad ? "dd.bad" : "dd", value), h("dd.small", detail));
  const limit = max_staleness_s === null ? "never stale" : `stale after ${span(max_staleness_s)}`;
  const canaryAge = canary ? `${span(secondsBetween(canary.at, now))} ago` : "not run yet";
  return [
    tile("Watermark", staleness_s === null ? "none" : `${span(staleness_s)} ago`, limit, stale),
    tile("Served within (p99)", span(slo.p99), `objective ${span(slo.budget_s)}`, slo.state === "breached"),
    tile(
      "Coverage",
      percent(coverage),
      `${count(vectors_pending, "vector")} pending`,
      coverage !== null && coverage < 1,
    ),
    tile("Canary", canary ? (canary.ok ? "passed" : "failed") : "–", canaryAge, canary && !canary.ok),
  ];
}

function quarantine(name, { quarantined, quarantined_count }) {
  return h(
    "details",
    { id: `quarantine-${name}` },
    h("summary", { id: `quarantined-${name}` }, `${count(quarantined_count, "document")} in quarantine`),
    table(
      "Quarantined documents",
      ["Document", "Reason"],
      quarantined.map(({ id, reason }) => [id, reason]),
    ),
  );
}
