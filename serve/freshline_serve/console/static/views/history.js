import { get } from "../api.js";
import { h } from "../dom.js";
import { label, span } from "../format.js";
import { awaiting, badge, facts, field, pageForm, pageHead, time } from "../parts/common.js";
import { href } from "../routes.js";

const TONES = {
  committed: "good",
  "access-changed": "warn",
  tombstone: "bad",
  failed: "bad",
  quarantined: "bad",
  erased: "bad",
};
const DIFF_LINES = { "+": "ins", "-": "del", "@": "span.hunk" };

export function historyView({ source, id, before }) {
  const chosen = Boolean(source && id);
  return [
    pageHead(
      "History",
      "Every event of one document, newest first.",
      chosen && h("a", { href: href("answers", { source, id }) }, "Answers that cited it"),
    ),
    pageForm(
      "history",
      h(
        "div.fields",
        field("Source", { name: "source", value: source, required: true, "data-focus": !chosen }),
        field("Document id", { name: "id", value: id, required: true }),
        h("button.primary", "Show"),
      ),
    ),
    chosen && awaiting(get(`sources/${encodeURIComponent(source)}/history`, { id, before }), timeline),
  ];
}

function timeline({ source, id, events, next_cursor }) {
  return [
    h("ol.timeline", events.toSorted((a, b) => b.position - a.position).map(entry)),
    next_cursor !== null && h("a", { href: href("history", { source, id, before: next_cursor }) }, "Earlier events"),
  ];
}

function entry(event) {
  const revision = event.revision_label ?? event.revision;
  // Once a revision is indexed, the event that says so has the same details.
  const repeated = event.kind === "observed" && event.state === "indexed";
  return h(
    `li.${TONES[event.kind] ?? "plain"}`,
    h(
      "header",
      h("h2", label(event.kind)),
      revision !== null && h("span", `revision ${revision}`),
      event.correction && badge("warn", "correction"),
      event.state && event.state !== "indexed" && badge("plain", event.state),
      h("span.muted.small", time(event.at), ` · position ${event.position}`),
    ),
    event.reason && h("p.problem", event.reason),
    !repeated && facts([...attributes(event), ...(event.clocks ? clocks(event.clocks) : [])], "columns"),
    event.diff && diff(event.diff),
  );
}

function attributes({ title, allow, digest, previous_digest }) {
  const short = (hash) => hash && h("code", { title: hash }, hash.slice(0, 10));
  return [
    ["Title", title],
    ["Allow", allow && (allow.join(", ") || "no one")],
    ["Digest", short(digest)],
    ["Replaces", short(previous_digest)],
  ];
}

function clocks({ changed_at, changed_precision, detection_s, processing_s, visibility_s, negative_delay }) {
  const known = (seconds) => (seconds === null ? null : span(seconds));
  return [
    ["Changed at source", changed_precision === "time" ? time(changed_at) : (changed_at ?? "unknown")],
    ["Detection", negative_delay ? badge("warn", `${span(detection_s)}: clock ahead`) : known(detection_s)],
    ["Processing", known(processing_s)],
    ["Visibility", known(visibility_s)],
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
