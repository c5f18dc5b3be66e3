// Small pieces that several views use. A tone is one of "good", "warn", "bad" and "plain".

import { fill, h } from "../dom.js";
import { stamp } from "../format.js";
import { go, href } from "../routes.js";

export const badge = (tone, text) => h(`span.badge.${tone}`, text);
export const time = (moment) => (moment ? h("time", { datetime: moment, title: moment }, stamp(moment)) : "never");
export const failure = (error) => h("div", { role: "alert" }, notice("bad", "That did not work", error.message));

export function notice(tone, title, ...paragraphs) {
  return h(
    `div.notice.${tone}`,
    h("h2", title),
    paragraphs.filter(Boolean).map((content) => h("p", content)),
  );
}

export function pageHead(title, subtitle, ...actions) {
  return h("div.page-head", h("div", h("h1", title), h("p.muted", subtitle)), actions);
}

export function panel(title, ...content) {
  return h("section.card", h("h2.label", title), content);
}

/** Names and values. Pairs without a value are left out. */
export function facts(pairs, style = "rows") {
  const known = pairs.filter(([, value]) => (value ?? "") !== "");
  return h(
    `dl.facts.${style}`,
    known.map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );
}

export function field(label, attributes) {
  return h("label.field", h("span", label), h("input", { autocomplete: "off", spellcheck: "false", ...attributes }));
}

export function timeField(label, name, value) {
  return field(`${label} (UTC)`, { type: "datetime-local", step: "1", name, value, max: "9999-12-31T23:59:59" });
}

/** A form whose fields become the address of a page, so that Back and bookmarks work. */
export function pageForm(page, ...content) {
  const onsubmit = (event) => {
    event.preventDefault();
    go(page, Object.fromEntries(new FormData(event.target, event.submitter)));
  };
  return h("form.card.page-form", { onsubmit }, content);
}

/** A place for what `render` makes of a response. If the user has left by then, it is filled unseen. */
export function awaiting(response, render) {
  const place = h("div.stack", { "aria-busy": "true" }, h("div.card.loading", h("span.unseen", "Loading")));
  response
    .then(render)
    .catch(failure)
    .then((content) => fill(place, content).removeAttribute("aria-busy"));
  return place;
}

/** A button that shows, in `outcome`, what its work returns. */
export function action(label, outcome, work, attributes = {}) {
  const onclick = async ({ currentTarget: button }) => {
    // Not `disabled`, which would take the keyboard's focus away.
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    fill(outcome, await work().catch(failure));
    button.ariaDisabled = null;
  };
  return h("button", { type: "button", onclick, ...attributes }, label);
}

/** An address comes from a document, so only the web's own schemes become links. */
export function outsideLink(url, text) {
  return /^https?:\/\//i.test(url ?? "") && h("a", { href: url, target: "_blank", rel: "noreferrer" }, text, " ↗");
}

export function documentLink({ source, id }) {
  return id === null
    ? h("span.muted", "an erased document")
    : h("a", { href: href("history", { source, id }) }, `${source}/${id}`);
}

export function table(label, headings, rows) {
  const head = h(
    "thead",
    h(
      "tr",
      headings.map((heading) => h("th", { scope: "col" }, heading)),
    ),
  );
  const body = h(
    "tbody",
    rows.map((cells) =>
      h(
        "tr",
        cells.map((cell) => h("td", cell)),
      ),
    ),
  );
  return h("div.scroller", { tabindex: "0", role: "group", "aria-label": label }, h("table", head, body));
}
