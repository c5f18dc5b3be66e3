// How a source is doing, and how far its load has come.

import { h } from "../dom.js";
import { figure, label, span } from "../format.js";
import { badge } from "./common.js";

const UNITS = { reading: "documents", embedding: "passages" };

export function faultsOf({ late_stage, stale, last_error, slo }) {
  const breached = slo.state === "breached" || slo.access.state === "breached";
  return [
    stale && "stale",
    late_stage && `late: ${late_stage}`,
    last_error && "failing",
    breached && "objective breached",
  ].filter(Boolean);
}

export function health(source) {
  const badges = faultsOf(source).map((fault) => badge("bad", fault));
  return h("span.row", badges.length ? badges : badge("good", source.progress ? "loading" : "healthy"));
}

export const watermarkAge = ({ staleness_s }) => (staleness_s === null ? "unknown" : `${span(staleness_s)} ago`);

export function load({ stage, done, total, per_second, eta_s }) {
  const words = total && [
    `${figure(done)} of ${figure(total)} ${UNITS[stage]}`,
    per_second === null ? "rate unknown" : `${figure(per_second)} a second`,
    eta_s === null ? "time left unknown" : `about ${span(Math.ceil(eta_s))} left`,
  ];
  return h(
    "div.load",
    h("p", h("strong", label(stage)), " ", h("span.muted", words ? words.join(" · ") : "what the source holds")),
    h("progress", { "aria-label": label(stage), max: total, value: total ? done : null }),
  );
}
