// The three delays of a source. They run from milliseconds to days, so the axis is logarithmic.

import { h } from "../dom.js";
import { span } from "../format.js";

const TICKS = [
  ["1 ms", 0.001],
  ["100 ms", 0.1],
  ["10 s", 10],
  ["10 min", 600],
  ["1 day", 86400],
];
const [SHORTEST_S, LONGEST_S] = [TICKS[0][1], TICKS.at(-1)[1]];
const QUANTILES = ["p99", "p95", "p50"];
const DELAYS = {
  detection: "From the change at the source until it was observed",
  processing: "From observed until indexed",
  visibility: "From indexed until a query could return it",
};

export function delaysChart(delays) {
  return h(
    "figure.delays",
    h("figcaption", h("span.label", "Delays"), h("span.legend", ["p50", "p95", "p99", "budget"].map(legendKey))),
    Object.entries(DELAYS).map(([name, meaning]) => row(name, meaning, delays[name])),
    h(
      "div.axis",
      { "aria-hidden": "true" },
      TICKS.map(([label, at]) => h("span", { style: { left: x(at) } }, label)),
    ),
  );
}

function row(name, meaning, delay) {
  const measured = delay.count > 0;
  const figures = QUANTILES.toReversed().map((quantile) => `${quantile} ${span(delay[quantile])}`);
  const summary = `${measured ? figures.join(", ") : "not measured"}; budget ${span(delay.budget_s)}`;
  return [
    h("span.muted", { title: meaning }, name),
    h(
      delay.p99 > delay.budget_s ? "div.track.over" : "div.track",
      { role: "img", "aria-label": summary, title: summary },
      measured && QUANTILES.map((quantile) => h(`i.${quantile}`, { style: { width: x(delay[quantile]) } })),
      h("i.budget", { style: { left: x(delay.budget_s) } }),
    ),
    h("span.figure", span(delay.p99)),
  ];
}

function legendKey(name) {
  return h("span", h(`i.${name}`), name);
}

function x(seconds) {
  const clamped = Math.min(Math.max(seconds, SHORTEST_S), LONGEST_S);
  return `${(100 * Math.log(clamped / SHORTEST_S)) / Math.log(LONGEST_S / SHORTEST_S)}%`;
}
