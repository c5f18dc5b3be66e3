import { path, post } from "../api.js";
import { h } from "../dom.js";
import { ago, count, figure, percent, secondsBetween, size, span } from "../format.js";
import { badge, empty, facts, link, notice, pageHead, panel, time } from "../parts/common.js";
import { delaysChart } from "../parts/delays.js";
import { action, outcomePlace } from "../parts/forms.js";
import { health, load, problemsOf, watermarkAge } from "../parts/health.js";
import { live } from "../parts/live.js";
import { unservedFiles } from "../parts/remedies.js";
import { scanSummary, sync } from "../parts/scans.js";
import { table } from "../parts/tables.js";
import { plainly } from "../reasons.js";

const HELD = "If they are meant to go, press Sync now and confirm. If not, put them back.";
const HELD_FOR_WRITERS = "If they are meant to go, someone with the writer role can sync the source and confirm it.";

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
    const problems = [...problemsOf(source), ...source.warnings.map(plainly)];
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
        problems.map((problem) => h("p.problem", problem)),
        source.last_scan?.held > 0 && h("p.small", syncButton ? HELD : HELD_FOR_WRITERS),
        source.access_limit_s &&
          h("p.small", `Its permissions lapse if unconfirmed for ${span(source.access_limit_s)}.`),
        source.progress && load(source.progress),
        h("div.source-body", h("dl.tiles", tiles(source, generated_at)), delaysChart(source.delays)),
      ),
      stream(source, generated_at),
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
  const canaryAge = canary ? ago(secondsBetween(canary.at, now)) : "not run yet";
  // A change that is overdue counts with the time that it has waited so far.
  const served =
    slo.p99 === null ? "–" : `${slo.unserved > 0 && slo.p99 > slo.budget_s ? "over " : ""}${span(slo.p99)}`;
  const objective = [
    `objective ${span(slo.budget_s)}`,
    slo.unserved > 0 && `${count(slo.unserved, "change")} not served`,
  ];
  return [
    tile("Confirmed", watermarkAge(source), limit, stale),
    tile("Time to serve (p99)", served, objective.filter(Boolean).join(" · "), slo.state === "breached"),
    tile("Coverage", percent(coverage), `${count(vectors_pending, "vector")} pending`, source.quarantined_count > 0),
    tile("Canary", canary ? (canary.ok ? "passed" : "failed") : "–", canaryAge, canary && !canary.ok),
  ];
}

/** Those that hold the source back come first. */
function stream({ partitions, log }, now) {
  const kept = log?.retained_bytes ?? null;
  const hasLog = Boolean(log?.position) || kept !== null;
  if (partitions.length === 0 && !hasLog) return null;
  const row = ({ name, watermark, offset, stalled, held }) => [
    name || "(unnamed)",
    stalled ? badge("bad", "stalled") : badge(held ? "warn" : "good", held ? "held" : "not stalled"),
    watermark ? ago(secondsBetween(watermark, now)) : "never",
    offset === null ? "–" : figure(offset),
    held && h("div.cause", plainly(held)),
  ];
  const oldestFirst = partitions.toSorted(
    (a, b) => b.stalled - a.stalled || new Date(a.watermark) - new Date(b.watermark),
  );
  const headings = ["Partition", "State", "Confirmed", "Offset", "Held because"];
  return panel(
    partitions.length > 0 ? count(partitions.length, "partition") : "Log",
    partitions.length > 0 && [
      h("p.muted.small", "The source is only as fresh as its oldest partition."),
      h("div.files", table("Partitions", headings, oldestFirst.map(row))),
    ],
    hasLog &&
      facts(
        [
          ["Committed up to", log.position],
          ["Log that the source keeps for it", kept !== null && size(kept)],
        ],
        "columns",
      ),
  );
}

function lastScan(scan) {
  const rows = [
    ["Started", time(scan.started_at)],
    ["Ended", time(scan.ended_at)],
    ["Outcome", scanSummary(scan)],
  ];
  return panel("Last scan", facts(rows, "columns"));
}
