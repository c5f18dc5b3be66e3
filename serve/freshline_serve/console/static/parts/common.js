// Small pieces that several views use. A tone is one of "good", "warn", "bad" and "plain".

import { fill, h } from "../dom.js";
import { documentName, stamp } from "../format.js";
import { plainly } from "../reasons.js";
import { href } from "../routes.js";

export const badge = (tone, text) => h(`span.badge.${tone}`, text);
export const link = (page, fields, ...content) => h("a", { href: href(page, fields) }, content);
export const empty = (title, remark) => h("div.empty", h("h2", title), remark && h("p", remark));
export const meter = (share) => h("span.meter", h("i", { style: { width: `${100 * share}%` } }));

export function time(moment, otherwise = "unknown") {
  return moment ? h("time", { datetime: moment, title: moment }, stamp(moment)) : otherwise;
}

export function failure(error) {
  return h("div", { role: "alert" }, notice("bad", "That did not work", plainly(error.message)));
}

export function notice(tone, title, ...paragraphs) {
  return h(
    `div.notice.${tone}`,
    h("h2", title),
    paragraphs.filter(Boolean).map((content) => h("p", content)),
  );
}

export function pageHead(title, subtitle, ...actions) {
  return h("div.page-head", h("div", h("h1", { dir: "auto" }, title), h("p.muted", subtitle)), h("div.links", actions));
}

export function panel(title, ...content) {
  return h("section.card", h("h2.label", title), content);
}

/** What most people do not need, until they ask. */
export function folded(summary, ...content) {
  return h("details.folded", h("summary", summary), h("div.stack", content));
}

/** Names and values. Pairs without a value are left out. */
export function facts(pairs, style = "rows") {
  const known = pairs.filter(([, value]) => ![null, undefined, false, ""].includes(value));
  return h(
    `dl.facts.${style}`,
    known.map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );
}

/** A place for what `render` makes of a response. If the user has left by then, it is filled unseen. */
export function awaiting(response, render, onError = failure) {
  const place = h("div.stack", { "aria-busy": "true" }, h("div.card.loading", h("span.unseen", "Loading")));
  response
    .then(render)
    .catch(onError)
    .then((content) => {
      fill(place, content).removeAttribute("aria-busy");
      // Unless the user has gone on to something else meanwhile.
      const target = document.activeElement.matches("main") ? place.querySelector("[data-focus]") : null;
      target?.focus({ preventScroll: true });
      target?.scrollIntoView({ block: "center" });
    });
  return place;
}

/** An address comes from a document, so only the web's own schemes become links. */
export function outsideLink(url, text) {
  return /^https?:\/\//i.test(url ?? "") && h("a", { href: url, target: "_blank", rel: "noreferrer" }, text, " ↗");
}

export function historyLink(item) {
  const { source, id } = item;
  return id === null ? h("span.muted", "an erased document") : link("history", { source, id }, documentName(item));
}
