import { ask } from "../api.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { unpacked } from "../routes.js";
import { awaiting, badge, empty, facts, link, panel, time } from "../parts/common.js";
import { answerCard, droppedClaims, findings, statusBadge } from "../parts/evidence.js";
import { besideFields, input, pageForm, slot } from "../parts/forms.js";
import { lookingBack, scopeControls, scopeOf, viewpoint } from "../parts/scope.js";
import { timingsPanel, watermarksPanel } from "../parts/workings.js";

const WELCOME = "Each passage says when its source last confirmed it. What is too stale is withheld.";

export function searchView(fields, caller) {
  const query = { type: "search", name: "q", value: fields.q, required: true, "data-focus": !fields.q };
  const form = pageForm(
    "search",
    slot(
      "query",
      h(
        "div.query",
        input({ ...query, "aria-label": "Query", placeholder: "Ask a question, or give keywords" }),
        h("button.primary", "Search"),
        h("button", { name: "mode", value: "answer" }, "Answer"),
      ),
    ),
    scopeControls(fields, caller, () => caller.catalogue(unpacked(fields.principals))),
  );
  const results = fields.q?.trim()
    ? awaiting(load(fields), (response) => outcome(response, fields, caller), besideFields(form))
    : empty("Evidence, with its age", WELCOME);
  return [h("h1.unseen", "Search"), form, results];
}

async function load(fields) {
  const { filters, ...scope } = scopeOf(fields);
  const request = { query: fields.q, ...scope, filters: fields.where && filters };
  return ask(fields.mode === "answer" ? "answer" : "search", request);
}

function outcome(response, fields, caller) {
  const from = { q: response.corrected_query ?? fields.q, ...viewpoint(fields) };
  return h(
    "div.split",
    h(
      "div.stack",
      lookingBack(response.as_of),
      response.corrected_query && h("p", "Showing results for ", h("strong", response.corrected_query), "."),
      answerCard(response, from),
      droppedClaims(response),
      findings(response, from, caller),
    ),
    h(
      "div.stack",
      summaryPanel(response, caller),
      watermarksPanel(response.watermarks, response.as_of ?? response.generated_at),
      caller.can("operator") && timingsPanel(response.timings_ms),
    ),
  );
}

function summaryPanel(response, caller) {
  return panel(
    "This response",
    facts([
      ["Status", h("span", { role: "status" }, statusBadge(response.status))],
      ["Evidence", count(response.evidence.length, "passage")],
      ["Generated", time(response.generated_at)],
      ["Skipped", response.degraded.length > 0 && badge("warn", response.degraded.join(", "))],
    ]),
    caller.can("auditor") && h("p.small", link("record", { id: response.answer_id }, "Open its record")),
  );
}
