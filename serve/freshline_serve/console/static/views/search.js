import { post } from "../api.js";
import { h } from "../dom.js";
import { count, fromField, toField } from "../format.js";
import { awaiting, badge, facts, field, notice, pageForm, panel, time, timeField } from "../parts/common.js";
import { findings, statusBadge, timingsPanel, watermarksPanel } from "../parts/evidence.js";
import { href } from "../routes.js";

// The service's default suits a program that is answering a user. Here, a full result is worth a wait.
const BUDGET_MS = 10_000;
const SHORTCUTS = [
  ["Now", 0],
  ["−5 min", 300],
  ["−1 h", 3600],
  ["−1 day", 86400],
];

export function searchView(fields, caller) {
  const results = fields.q && awaiting(ask(fields), (response) => outcome(response, fields.q, caller));
  return [h("h1.unseen", "Search"), form(fields, caller), results || welcome()];
}

async function ask(fields) {
  const list = (text) =>
    text?.trim()
      ? text
          .split(",")
          .map((item) => item.trim())
          .filter(Boolean)
      : undefined;
  return post(fields.mode === "answer" ? "answer" : "search", {
    query: fields.q,
    sources: list(fields.sources),
    principals: list(fields.principals),
    as_of: fromField(fields.as_of),
    budget_ms: BUDGET_MS,
  });
}

function form(fields, caller) {
  const query = { type: "search", name: "q", value: fields.q, required: true, autocomplete: "off", "data-focus": true };
  return pageForm(
    "search",
    h(
      "div.query",
      h("input", { ...query, "aria-label": "Query", placeholder: "Ask a question, or give keywords" }),
      h("button.primary", "Search"),
      h("button", { name: "mode", value: "answer" }, "Answer"),
    ),
    h(
      "div.fields",
      field("Sources", { name: "sources", value: fields.sources, placeholder: "all" }),
      caller.can("delegate") &&
        field("On behalf of", { name: "principals", value: fields.principals, placeholder: "user:…, group:…" }),
      caller.can("auditor") && timeControl(fields.as_of),
    ),
  );
}

function timeControl(value) {
  const asOf = timeField("As of", "as_of", value);
  const shortcut = ([label, seconds]) => {
    const onclick = () => {
      asOf.control.value = seconds ? toField(Date.now() - seconds * 1000) : "";
      if (asOf.form.q.value) asOf.form.requestSubmit();
    };
    return h("button", { type: "button", onclick }, label);
  };
  return [asOf, h("div.shortcuts", { role: "group", "aria-label": "Set the time" }, SHORTCUTS.map(shortcut))];
}

function welcome() {
  return h(
    "div.empty",
    h("h2", "Evidence, with its age"),
    h("p", "Each passage names its revision, and when its source last confirmed it. What is too stale is withheld."),
  );
}

function outcome(response, query, caller) {
  const past = ["This is what the service held at ", time(response.as_of), ", under the access rules of that moment."];
  return h(
    "div.split",
    h(
      "div.stack",
      response.as_of && notice("plain", "Looking back", past),
      response.answer && answerCard(response.answer),
      findings(response, query, caller),
    ),
    h(
      "aside.stack",
      summaryPanel(response, caller),
      watermarksPanel(response.watermarks, response.as_of ?? response.generated_at),
      timingsPanel(response.timings_ms),
    ),
  );
}

function answerCard({ text, citations, holds_as_of, generator }) {
  const cited = new Set(citations.map(({ number }) => `[${number}]`));
  const marker = (part) => {
    const number = part.slice(1, -1);
    const onclick = () => document.getElementById(`evidence-${number}`).focus();
    return h("button.number", { type: "button", onclick, "aria-label": `Evidence ${number}` }, number);
  };
  return h(
    "section.card.answer",
    h("h2.label", "Answer"),
    h(
      "p.passage",
      { dir: "auto" },
      text.split(/(\[\d+\])/).map((part) => (cited.has(part) ? marker(part) : part)),
    ),
    h("p.muted.small", "Known to hold as of ", time(holds_as_of), ` · ${generator}`),
  );
}

function summaryPanel(response, caller) {
  return panel(
    "This response",
    facts([
      ["Status", h("span", { role: "status" }, statusBadge(response.status))],
      ["Evidence", count(response.evidence.length, "passage")],
      ["Generated", time(response.generated_at)],
      ["Skipped", response.degraded.length ? badge("warn", response.degraded.join(", ")) : null],
    ]),
    caller.can("auditor") && h("a.small", { href: href("record", { id: response.answer_id }) }, "Open its record"),
  );
}
