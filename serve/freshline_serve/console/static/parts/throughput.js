// The service reports its rates over the last minute. The charts are of the reports that this tab has seen.

import { h } from "../dom.js";
import { figure, span } from "../format.js";

const KEPT_MS = 15 * 60_000;
const SHORTEST_MS = 60_000;
const RATES = {
  parsed_per_s: "Documents read",
  committed_per_s: "Changes committed",
  embedded_per_s: "Passages embedded",
  queries_per_s: "Queries",
};

let samples = [];
addEventListener("sessionchange", () => (samples = []));

export function throughputCharts({ generated_at, throughput }) {
  const now = Date.parse(generated_at);
  samples = [...samples.filter(({ at }) => at > now - KEPT_MS), { at: now, ...throughput }];
  const period = Math.max(now - samples[0].at, SHORTEST_MS);

  function chart([key, name]) {
    const peak = Math.max(...samples.map((sample) => sample[key]));
    // Each report stands for the minute before it, or for as much of that as the last one does not cover.
    const bar = (sample, index) => {
      const length = Math.min(sample.at - (samples[index - 1]?.at ?? 0), SHORTEST_MS);
      const [right, width, height] = [(now - sample.at) / period, length / period, sample[key] / (peak || 1)].map(
        (share) => `${100 * share}%`,
      );
      return h("i", { style: { right, width, height } });
    };
    const summary = `peak ${figure(peak)} in ${span(period / 1000)}`;
    return h(
      "figure.rate",
      h(
        "figcaption",
        h("span.label", name),
        h("p", h("strong", figure(throughput[key])), h("span.muted", " a second")),
      ),
      h("div.bars", { role: "img", "aria-label": `${name}: ${summary}` }, samples.map(bar)),
      h("p.muted.small", { "aria-hidden": "true" }, summary),
    );
  }

  return h("section.card.rates", { "aria-label": "Throughput" }, Object.entries(RATES).map(chart));
}
