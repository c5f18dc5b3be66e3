// What a response rests on: how complete its sources were, and where its time went.

import { h } from "../dom.js";
import { count, label, secondsBetween, span } from "../format.js";
import { facts, meter, panel } from "./common.js";

const OLDEST = 8;

/** The oldest come first, as they are the ones that matter. */
export function watermarksPanel(watermarks, now) {
  const age = (moment) => (moment ? `${span(Math.max(0, secondsBetween(moment, now)))} earlier` : "unknown");
  const rows = Object.entries(watermarks)
    .toSorted(([, a], [, b]) => !a - !b || secondsBetween(b, a))
    .map(([source, moment]) => [source, h("span", { title: moment }, age(moment))]);
  const rest = rows.length > OLDEST && h("p.muted.small", `And ${count(rows.length - OLDEST, "other source")}.`);
  return rows.length > 0 && panel("Sources complete as of", facts(rows.slice(0, OLDEST)), rest);
}

export function timingsPanel(timings) {
  const longest = Math.max(...Object.values(timings));
  const bar = ([stage, ms]) => [h("span.muted", label(stage)), meter(ms / longest), h("span", span(ms / 1000))];
  return longest > 0 && panel("Time spent", h("div.timings", Object.entries(timings).map(bar)));
}
