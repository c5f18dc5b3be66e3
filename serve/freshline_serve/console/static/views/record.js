import { get, post } from "../api.js";
import { h } from "../dom.js";
import { count, label } from "../format.js";
import { action, awaiting, documentLink, facts, notice, pageHead, panel, table, time } from "../parts/common.js";
import { findings, statusBadge, timingsPanel, watermarksPanel } from "../parts/evidence.js";
import { fates } from "../parts/fates.js";

export function recordView({ id = "" }, caller) {
  const path = `answers/${encodeURIComponent(id)}`;
  const verdict = h("div.outcome", { role: "status" });
  const replay = action("Replay", verdict, () => post(`${path}/replay`).then(judge), { class: "primary" });
  return awaiting(get(path), (record) => [
    pageHead(record.query || "(no query on record)", ["Answer ", h("code", record.answer_id)], replay),
    verdict,
    h(
      "div.split",
      h(
        "div.stack",
        record.citations.length > 0 && panel("Since this answer", fates(record)),
        findings(record, record.query, caller),
        record.candidates.length > 0 && candidates(record),
      ),
      h(
        "aside.stack",
        particulars(record),
        watermarksPanel(record.watermarks, record.now),
        timingsPanel(record.timings_ms),
      ),
    ),
  ]);
}

function judge({ identical, missing, evidence }) {
  if (identical === null) return notice("warn", "It cannot be compared", `No longer kept: ${missing.join(", ")}.`);
  if (identical)
    return notice("good", "Identical", `Computed again, it cites the same ${count(evidence.length, "passage")}.`);
  const cited = evidence.map(({ source, id, revision }) => `${source}/${id}, revision ${revision}`);
  return notice("bad", "Different", `Computed again, it cites: ${cited.join("; ") || "nothing"}.`);
}

function candidates(record) {
  const places = new Map(record.evidence.map(({ passage_id }, index) => [passage_id, index + 1]));
  const row = (item) => [
    places.has(item.passage_id) ? h("span.number", places.get(item.passage_id)) : "",
    documentLink(item),
    ...[item.lexical, item.dense, item.fused, item.rerank].map((score) => score?.toFixed(3) ?? "–"),
  ];
  const headings = ["Cited", "Document", "BM25", "Dense", "Fused", "Rerank"];
  return panel(count(record.candidates.length, "candidate"), table("Candidates", headings, record.candidates.map(row)));
}

function particulars(record) {
  const code = (value) => value && h("code", value);
  return panel(
    "Record",
    facts([
      ["Status", statusBadge(record.status)],
      ["Generated", time(record.generated_at)],
      ["As of", record.request.as_of && time(record.request.as_of)],
      ["Token", code(record.token_id)],
      ["Principals", record.principals.join(", ")],
      ["Position", record.ledger?.position],
      ["Stages", record.stages.join(", ")],
      ["Skipped", record.degraded.join(", ")],
      ["Request", code(record.request_id)],
      ["Trace", code(record.trace_id)],
      ...Object.entries(record.versions).map(([name, version]) => [label(name), version]),
    ]),
  );
}
