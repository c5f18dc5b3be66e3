import { ask } from "../api.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { parsedList, unpacked } from "../routes.js";
import { awaiting, badge, empty, facts, link, panel, time } from "../parts/common.js";
import { answerCard, droppedClaims, findings, statusBadge } from "../parts/evidence.js";
import { besideFields, checkbox, hidden, input, pageForm, slot } from "../parts/forms.js";
import { lookingBack, scopeControls, scopeOf, viewpoint } from "../parts/scope.js";
import { timingsPanel, watermarksPanel } from "../parts/workings.js";

const WELCOME = "Each passage says when its source last confirmed it. What is too stale is withheld.";
// The service reads no more turns than this.
const REMEMBERED = 12;

export function searchView(fields, caller) {
  const query = { type: "search", name: "q", value: fields.q, required: true, "data-focus": !fields.q };
  const isAnswer = fields.mode === "answer";
  const modeButton = (label, value) =>
    h(value === (fields.mode ?? "") ? "button.primary" : "button", { name: "mode", value }, label);
  const editions = checkbox("Editions not in force too", {
    name: "editions",
    value: "all",
    checked: fields.editions === "all",
  });
  const form = pageForm(
    "search",
    // Enter and the time shortcuts keep the mode. The first button is the one that Enter presses.
    [hidden("mode", isAnswer && "answer"), hidden("after", fields.after), h("button", { hidden: true })],
    earlierQuestions(fields),
    slot(
      "query",
      h(
        "div.query",
        input({ ...query, "aria-label": "Query", placeholder: "Ask a question, or give keywords" }),
        modeButton("Search", ""),
        modeButton("Answer", "answer"),
      ),
    ),
    scopeControls(fields, caller, () => caller.catalogue(unpacked(fields.principals)), editions),
  );
  const results = fields.q?.trim()
    ? awaiting(load(fields), (response) => outcome(response, fields, caller), besideFields(form))
    : empty("Evidence, with its age", WELCOME);
  return [h("h1.unseen", "Search"), form, results];
}

const questionsBefore = ({ after }) => parsedList(after).map(String);

function earlierQuestions(fields) {
  const { q, after, ...rest } = fields;
  const asked = questionsBefore(fields).map((question) => h("q", { dir: "auto" }, question));
  return (
    asked.length > 0 &&
    h("p.row.small", h("span.muted", "Following on from"), asked, link("search", rest, "Start afresh"))
  );
}

async function load(fields) {
  const { filters, ...scope } = scopeOf(fields);
  const history = fields.after && questionsBefore(fields).map((content) => ({ role: "user", content }));
  const request = { query: fields.q, ...scope, filters: fields.where && filters, editions: fields.editions, history };
  return ask(fields.mode === "answer" ? "answer" : "search", request);
}

function followUp(fields) {
  const after = JSON.stringify([...questionsBefore(fields), fields.q].slice(-REMEMBERED));
  const kept = Object.entries({ ...fields, after }).filter(([name]) => name !== "q");
  const question = { name: "q", required: true, "aria-label": "Follow-up", placeholder: "Ask a follow-up question" };
  const controls = h("div.query", input(question), h("button", "Follow up"));
  return pageForm(
    "search",
    kept.map(([name, value]) => hidden(name, value)),
    controls,
  );
}

/** A follow-up may be misread, so the user is told what it was taken to ask. */
function understood({ corrected_query, searched }, { after }) {
  const queries = corrected_query ? [corrected_query] : after || searched.length > 1 ? searched : [];
  const named = queries.map((query, place) => [place > 0 && " and ", h("strong", { dir: "auto" }, query)]);
  return queries.length > 0 && h("p", "Showing results for ", named);
}

function outcome(response, fields, caller) {
  const q = response.corrected_query ?? ((fields.after && response.searched.join(" ")) || fields.q);
  const from = { q, ...viewpoint(fields) };
  return h(
    "div.split",
    h(
      "div.stack",
      lookingBack(response.as_of),
      understood(response, fields),
      answerCard(response, from),
      droppedClaims(response),
      response.answer && followUp(fields),
      findings(response, from, caller),
      !response.answer && followUp(fields),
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
