import { h } from "../dom.js";
import { count, figure } from "../format.js";
import { empty, pageHead } from "../parts/common.js";
import { live } from "../parts/live.js";
import { paged, table } from "../parts/tables.js";
import { plainly } from "../reasons.js";

const HEADINGS = ["Shard", "Version", "At position", "Segments", "Passages", "Served by"];

export function shardsView(fields) {
  const [list] = live(({ shards, ledger }) => {
    if (shards.length === 0) return empty("No shards yet", "The first document makes one.");
    const rows = paged("shards", fields, shards, (part) => table("Shards", HEADINGS, part.map(row)));
    const tail = `The ledger is at ${figure(ledger.position)}. What came after a shard's version is served from the ledger.`;
    return h("section.card.listing", h("h2", count(shards.length, "shard")), rows, h("p.muted.small", tail));
  });
  return [pageHead("Shards", "The newest version of each, and the replicas that hold it."), list];
}

function row({ name, version, position, segments, passages, served_by, error }) {
  const places = [served_by.join(", ") || "not loaded", error && h("p.problem", plainly(error))];
  return [name, version || "none yet", ...[position, segments, passages].map(figure), places];
}
