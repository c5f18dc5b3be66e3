import { path, post } from "../api.js";
import { h } from "../dom.js";
import { count, percent, secondsBetween, span } from "../format.js";
import { empty, facts, link, notice, pageHead, panel, plainly, time } from "../parts/common.js";
import { delaysChart } from "../parts/delays.js";
import { action, outcomePlace } from "../parts/forms.js";
import { health, load, watermarkAge } from "../parts/health.js";
import { live } from "../parts/live.js";
import { unservedFiles } from "../parts/remedies.js";
import { scanSummary, sync } from "../parts/scans.js";

export function sourceView({ name = "" }, caller) {
  const outcome = outcomePlace();
  const button = (label, work) => action(label, outcome, () => work(name).finally(refresh));
  // They outlive each refresh, so that one stays busy while the page shows its work going on.
  const syncButton = caller.can("writer") && button("Sync now", sync);
  const retryButton = caller.can("writer") && button("Retry them", retry);

  const [page, refresh] = live(({ sources, generated_at }) => {
    if (!Object.hasOwn(sources, name)) return [pageHead(name || "Source"), outcome, empty("There is no such source")];
    const source = sources[name];
    const { kind, documents, passages } = source;
    const description = [kind, source.class, count(documents, "document"), count(passages, "passage")].join(" · ");
    const problems = [source.last_error, source.watermark_held, source.canary?.error, ...source.warnings].filter(Boolean);
    return [
      pageHead(
        name,
        description,
        caller.can("reader") && link("browse", { sources: name }, "Browse"),
        kind !== "push" && syncButton,
      ),
      outcome,
      h(
        "section.card.source",
        health(source),
        problems.map((problem) => h("p.problem", plainly(problem))),
        source.access_limit_s && h("p.small", `Its permissions lapse if unconfirmed for ${span(source.access_limit_s)}.`),
        source.progress && load(source.progress),
        h("div.source-body", h("dl.tiles", tiles(source, generated_at)), delaysChart(source.delays)),
      ),
      unservedFiles(source, retryButton),
      source.last_scan && lastScan(source.last_scan),
    ];
  });
  return page;
}

async function retry(name) {
  const { retried, quarantined } = await post(path`sources/${name}/retry`, {});
  return notice(
    quarantined ? "warn" : "good",
    `Retried ${count(retried, "document")}`,
    `${quarantined} still quarantined.`,
  );
}

function tiles(source, now) {
  const { max_staleness_s, stale, slo, coverage, vectors_pending, canary } = source;
  const tile = (name, value, detail, bad) =>
    h("div", h("dt", name), h(bad ? "dd.bad" : "dd", value), h("dd.small", detail));
  const limit = max_staleness_s === null ? "never stale" : `stale after ${span(max_staleness_s)}`;
  const canaryAge = canary ? `${span(secondsBetween(canary.at, now))} ago` : "not run yet";
  return [
    tile("Confirmed", watermarkAge(source), limit, stale),
    tile("Served within (p99)", span(slo.p99), `objective ${span(slo.budget_s)}`, slo.state === "breached"),
    tile("Coverage", percent(coverage), `${count(vectors_pending, "vector")} pending`, source.quarantined_count > 0),
    tile("Canary", canary ? (canary.ok ? "passed" : "failed") : "–", canaryAge, canary && !canary.ok),
  ];
}

function lastScan(scan) {
  const rows = [
    ["Started", time(scan.started_at)],
    ["Ended", time(scan.ended_at)],
    ["Found", scanSummary(scan)],
  ];
  return panel("Last scan", facts(rows, "columns"));
}
