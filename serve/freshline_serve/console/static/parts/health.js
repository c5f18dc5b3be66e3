// How a source is doing, and how far its load has come.

import { h } from "../dom.js";
import { ago, count, figure, label, span } from "../format.js";
import { plainly } from "../reasons.js";
import { badge } from "./common.js";
import { scanFault } from "./scans.js";

const UNITS = { listing: "found so far", reading: "documents", embedding: "passages" };

/** In a few words, what keeps it from being confirmed. */
function causeOf({ last_error, last_scan, partitions, watermark_held }) {
  // A sync of a stream fails with the words of the partition that holds it back.
  const isOfPartition = partitions.length > 0 && last_error === watermark_held;
  if (last_error && !isOfPartition) return scanFault(last_scan, last_error);
  for (const state of ["stalled", "held"]) {
    const { length } = partitions.filter((each) => each[state]);
    if (length > 0) return `${count(length, "partition")} ${state}`;
  }
  return watermark_held && "confirmation held";
}

export function faultsOf(source) {
  const { late_stage, stale, slo } = source;
  const cause = causeOf(source);
  return [
    cause,
    stale && "stale",
    // That it misses changes only follows from the cause.
    late_stage && !(cause && late_stage === "undiscovered") && `late: ${late_stage}`,
    (slo.state === "breached" || slo.access.state === "breached") && "objective breached",
  ].filter(Boolean);
}

export function health(source) {
  const { progress, scanning } = source;
  const faults = faultsOf(source).map((fault) => badge("bad", fault));
  const work = progress && badge("plain", progress.stage === "listing" ? "scanning" : "loading");
  const isUnscanned = source.kind !== "push" && !(source.last_scan || source.watermark || scanning);
  const rest = isUnscanned ? badge("plain", "not scanned yet") : badge("good", "healthy");
  return h("span.row", faults.length > 0 || work ? [faults, work] : rest);
}

export function problemsOf({ last_error, watermark_held, canary }) {
  return [...new Set([last_error, watermark_held, canary?.error])].filter(Boolean).map(plainly);
}

export const watermarkAge = ({ staleness_s }) => (staleness_s === null ? "never" : ago(staleness_s));

/** A listing's total is of what it knows so far, so its end may be later. */
export function load({ stage, done, total, per_second, eta_s }) {
  const left =
    eta_s !== null && `${stage === "listing" ? "at least" : "about"} ${span(Math.max(Math.ceil(eta_s), 1))} left`;
  const words = [
    total || done ? `${figure(done)}${total ? ` of ${figure(total)}` : ""} ${UNITS[stage]}` : "what the source holds",
    per_second !== null && (per_second < 0.5 ? `one every ${span(1 / per_second)}` : `${figure(per_second)} a second`),
    left || (total && "time left not known yet"),
  ];
  return h(
    "div.load",
    h("p", h("strong", label(stage)), " ", h("span.muted", words.filter(Boolean).join(" · "))),
    h("progress", { "aria-label": label(stage), max: total, value: total ? done : null }),
  );
}
