import { get, path } from "../api.js";
import { h } from "../dom.js";
import { label, span } from "../format.js";
import { awaiting, badge, facts, folded, link, pageHead, plainly, time } from "../parts/common.js";
import { besideFields, field, pageForm } from "../parts/forms.js";

// Each kind's tone, and its name where the ledger's is not plain.
const KINDS = {
  committed: ["good", "Searchable"],
  reprocessed: ["good", "Read again"],
  "access-changed": ["warn"],
  tombstone: ["bad", "Deleted"],
  failed: ["bad"],
  quarantined: ["bad"],
  erased: ["bad"],
};
const DIFF_LINES = { "+": "ins", "-": "del", "@": "span.hunk" };

export function historyView({ source, id, before }, caller) {
  const chosen = Boolean(source && id);
  const form = pageForm(
    "history",
    h(
      "div.fields",
      field("Source", { name: "source", value: source, required: true, "data-focus": !chosen }),
      field("Document id", { name: "id", value: id, required: true }),
      h("button.primary", "Show"),
    ),
    !chosen && caller.can("reader") && h("p.small", link("browse", {}, "Find a document by its title")),
  );
  const links = [
    link("document", { source, id }, "Read it"),
    caller.canEverywhere("auditor") && link("answers", { source, id }, "Answers that cited it"),
  ];
  return [
    pageHead(
      "History",
      "Every event of one document, newest first. A deleted one is found by its id.",
      chosen && links,
    ),
    form,
    chosen && awaiting(get(path`sources/${source}/history`, { id, before }), timeline, besideFields(form)),
  ];
}

function timeline({ source, id, events, next_cursor }) {
  const newestFirst = events.toSorted((a, b) => b.position - a.position);
  return [
    h(
      "ol.timeline",
      newestFirst.map((event) => entry(event, source, id)),
    ),
    next_cursor !== null && h("p", link("history", { source, id, before: next_cursor }, "Earlier events")),
  ];
}

function entry(event, source, id) {
  const [tone, name = label(event.kind)] = KINDS[event.kind] ?? ["plain"];
  const revision = event.revision_label ?? event.revision;
  // Once a revision is indexed, the event that says so has the same details.
  const repeated = event.kind === "observed" && event.state === "indexed";
  return h(
    `li.${tone}`,
    h(
      "header",
      h("h2", name),
      revision !== null && h("span", `revision ${revision}`),
      event.correction && badge("warn", "correction"),
      event.state && event.state !== "indexed" && badge("plain", event.state),
      tone === "good" && h("span.small", link("document", { source, id, as_of: event.at }, "Read it as it was")),
      h("span.muted.small", time((event.kind === "observed" && event.clocks?.observed_at) || event.at)),
    ),
    event.reason && h("p.problem", plainly(event.reason)),
    !repeated && event.clocks && facts(clocks(event.clocks), "columns"),
    event.diff && diff(event.diff),
    !repeated && folded("Details", facts(attributes(event), "columns")),
  );
}

function attributes({ title, allow, position, parser, digest, previous_digest }) {
  const short = (hash) => hash && h("code", { title: hash }, hash.slice(0, 10));
  return [
    ["Title", title],
    ["Allow", allow && (allow.join(", ") || "no one")],
    ["Position", position],
    ["Reader", parser],
    ["Digest", short(digest)],
    ["Replaces", short(previous_digest)],
  ];
}

function clocks(times) {
  const later = (seconds) => seconds !== null && h("div.muted", `${span(seconds)} later`);
  let detection = later(times.detection_s);
  if (times.negative_delay && times.detection_s < 0) detection = h("div", badge("warn", "the source's clock is ahead"));
  if (times.detection_s === null && times.changed_precision === "time")
    detection = h("div.muted", "first load, or copied in");
  return [
    ["Changed at source", time(times.changed_at)],
    ["Observed", [time(times.observed_at), detection]],
    ["Searchable", [time(times.indexed_at, "not so far"), later(times.processing_s)]],
    ["Seen by a query", [time(times.served_at, "not so far"), later(times.visibility_s)]],
  ];
}

function diff(unified) {
  const lines = unified
    .slice(Math.max(0, unified.search(/^@@/m)))
    .trimEnd()
    .split("\n");
  return h(
    "pre.diff",
    lines.map((line) => h(DIFF_LINES[line[0]] ?? "span", line)),
  );
}
