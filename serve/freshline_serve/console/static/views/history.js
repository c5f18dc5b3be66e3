import { get, path } from "../api.js";
import { h } from "../dom.js";
import { documentName, label, span } from "../format.js";
import { badge, facts, folded, link, pageHead, time } from "../parts/common.js";
import { titleOf } from "../parts/evidence.js";
import { documentChooser, stateBadge } from "../parts/finder.js";
import { plainly } from "../reasons.js";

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

export function historyView(fields, caller) {
  const read = ({ source, id }) => get(path`sources/${source}/history`, { id, before: fields.before });
  return [
    pageHead(
      "History",
      "Every event of one document, newest first. Stale, quarantined and deleted ones are found too.",
    ),
    documentChooser("history", fields, "Show", async (name) => timeline(await read(name), caller)),
  ];
}

function timeline({ source, id, document, events, next_cursor }, caller) {
  const newestFirst = events.toSorted((a, b) => b.position - a.position);
  const movedFrom = (event, place) => {
    const earlier = newestFirst.slice(place + 1).find((each) => each.filename && each.revision !== event.revision);
    return event.filename && earlier?.filename !== event.filename && earlier?.filename;
  };
  return [
    h(
      "section.card.page-head",
      h(
        "div",
        h("h2", { dir: "auto" }, titleOf(document ?? { id })),
        h("p.muted.row", documentName(document ?? { source, id }), document && stateBadge(document)),
      ),
      h(
        "div.links",
        document && document.state !== "deleted" && link("document", { source, id }, "Read it"),
        caller.canEverywhere("auditor") && link("answers", { source, id }, "Answers that cited it"),
        document && caller.can("admin") && link("erase", { source, id }, "Erase it…"),
      ),
    ),
    h(
      "ol.timeline",
      newestFirst.map((event, place) => entry(event, source, id, movedFrom(event, place))),
    ),
    next_cursor !== null && h("p", link("history", { source, id, before: next_cursor }, "Earlier events")),
  ];
}

function entry(event, source, id, movedFrom) {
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
    movedFrom && !repeated && h("p", `Its file went from ${movedFrom} to ${event.filename}.`),
    event.reason && h("p.problem", plainly(event.reason)),
    !repeated && event.clocks && facts(clocks(event.clocks), "columns"),
    event.diff && diff(event.diff),
    !repeated && folded("Details", facts(attributes(event), "columns")),
  );
}

function attributes({ title, filename, allow, position, parser, digest, previous_digest }) {
  const short = (hash) => hash && h("code", { title: hash }, hash.slice(0, 10));
  return [
    ["Title", title],
    ["File", filename],
    ["Allow", allow && (allow.join(", ") || "no one")],
    ["Position", position],
    ["Reader", parser],
    ["Digest", short(digest)],
    ["Replaces", short(previous_digest)],
  ];
}

function clocks(times) {
  const gap = (seconds) => (seconds < 0 ? `${span(-seconds)} earlier: the clocks differ` : `${span(seconds)} later`);
  const later = (seconds) => seconds !== null && h("div.muted", gap(seconds));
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
