import { get, path, post } from "../api.js";
import { h } from "../dom.js";
import { described } from "../filters.js";
import { count, label, span } from "../format.js";
import { awaiting, facts, folded, historyLink, notice, pageHead, panel, time } from "../parts/common.js";
import { answerCard, droppedClaims, findings, statusBadge } from "../parts/evidence.js";
import { fates } from "../parts/fates.js";
import { action, outcomePlace } from "../parts/forms.js";
import { askerOf, headline } from "../parts/records.js";
import { table } from "../parts/tables.js";
import { seenIn, thenAndNow } from "../parts/then-and-now.js";
import { timingsPanel, watermarksPanel } from "../parts/workings.js";

const MAX_SHOWN_CHARS = 6000;

export function recordView({ id = "" }, caller) {
  const verdict = outcomePlace();
  const replay = action("Replay", verdict, () => post(path`answers/${id}/replay`).then(judge));
  return awaiting(get(path`answers/${id}`), (record) => {
    const from = seenIn(record, caller);
    // The record of a reading holds the whole document.
    const evidence = record.evidence.map((item) => (item.text.length > MAX_SHOWN_CHARS ? opening(item) : item));
    return [
      pageHead(headline(record), ["Asked at ", time(record.generated_at)], replay),
      verdict,
      standing(record, caller),
      h(
        "div.split",
        h(
          "div.stack",
          // A list of changes cites earlier text on purpose.
          record.kind !== "changes" &&
            record.citations.length > 0 &&
            panel(record.as_of ? "Since that moment" : "Since this answer", fates(record)),
          (record.answer || evidence.length > 0) && h("h2.label", "As it was given then"),
          answerCard(record, from),
          droppedClaims(record),
          findings({ ...record, evidence }, from, caller),
          record.candidates.length > 0 && candidates(record),
        ),
        h(
          "div.stack",
          request(record),
          particulars(record),
          watermarksPanel(record.watermarks, record.now),
          timingsPanel(record.timings_ms),
        ),
      ),
    ];
  });
}

function opening(item) {
  return { ...item, text: `${item.text.slice(0, MAX_SHOWN_CHARS)}…`, location: {} };
}

function standing(record, caller) {
  if (record.as_of) {
    const words = ["It shows what the service held at ", time(record.as_of), ", and says nothing of today."];
    return notice("plain", "A look back", words);
  }
  const isUntouched = record.citations.every(({ later }) => later.length === 0);
  const remark = !isUntouched && "A cited document has changed since, but not in what this rests on.";
  return thenAndNow(record, caller, notice("good", "It still holds", remark));
}

/** All that shaped the response, beside the question. */
function request({ request, principals, history, resolved_query, query, ...record }) {
  const { sources, filters, valid_at_us, max_staleness_s, editions, group_by, min_relevance } = request;
  const turns = history.map(({ role, content }) =>
    h("div", { dir: "auto" }, role === "user" ? "" : "Reply: ", content),
  );
  return panel(
    "Request",
    facts([
      ["Asked by", askerOf(record)],
      ["Principals", principals.join(", ") || "none"],
      ["Sources", sources ? sources.join(", ") || "none" : "all"],
      ["Filters", filters && described(filters)],
      ["After", turns.length > 0 && turns],
      ["Taken to ask", resolved_query !== query && resolved_query],
      ["As of", record.as_of && time(record.as_of)],
      ["Valid at", valid_at_us && time(new Date(valid_at_us / 1000).toJSON())],
      ["Stale after", max_staleness_s !== null && span(max_staleness_s)],
      ["Editions", ["search", "answer"].includes(record.kind) && editions === "all" && "all"],
      ["Grouped by", group_by],
      ["Least relevance", min_relevance],
    ]),
  );
}

function judge({ identical, missing, excused, evidence }) {
  if (identical === null) return notice("warn", "It cannot be compared", `No longer kept: ${missing.join(", ")}.`);
  const scores = excused.length > 0 ? ` Scores and order were not compared. Changed since: ${excused.join("; ")}.` : "";
  const same = `Computed again, it cites the same ${count(evidence.length, "passage")}.`;
  if (identical) return notice("good", "Identical", same + scores);
  const cited = evidence.map(({ source, id, revision }) => `${source}/${id}, revision ${revision}`);
  return notice("bad", "Different", `Computed again, it cites: ${cited.join("; ") || "nothing"}.${scores}`);
}

function candidates(record) {
  const places = new Map(record.evidence.map(({ passage_id }, index) => [passage_id, index + 1]));
  const row = (item) => [
    places.has(item.passage_id) ? h("span.number", places.get(item.passage_id)) : "",
    historyLink(item),
    ...[item.lexical, item.dense, item.fused, item.rerank].map((score) => score?.toFixed(3) ?? "–"),
  ];
  const headings = ["Cited", "Document", "BM25", "Dense", "Fused", "Rerank"];
  return panel(count(record.candidates.length, "candidate"), table("Candidates", headings, record.candidates.map(row)));
}

function particulars(record) {
  const code = (value) => value && h("code", value);
  const shards = Object.entries(record.shards).map(([name, version]) => `${name} v${version}`);
  return panel(
    "Record",
    facts([
      ["Status", statusBadge(record.status)],
      ["Skipped", record.degraded.join(", ")],
    ]),
    folded(
      "Details",
      facts([
        ["Answer", code(record.answer_id)],
        ["Token", code(record.token_id)],
        ["Position", record.ledger?.position],
        ["Shards", shards.join(", ")],
        ["Stages", record.stages.join(", ")],
        ["Request", code(record.request_id)],
        ["Trace", code(record.trace_id)],
        ...Object.entries(record.versions).map(([name, version]) => [label(name), version]),
      ]),
    ),
  );
}
