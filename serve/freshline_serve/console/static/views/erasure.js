import { get, path, post, remove } from "../api.js";
import { fill, h } from "../dom.js";
import { documentName, figure, label } from "../format.js";
import { badge, facts, link, notice, pageHead, panel, time } from "../parts/common.js";
import { confirmed } from "../parts/confirm.js";
import { titleOf } from "../parts/evidence.js";
import { documentChooser, stateBadge } from "../parts/finder.js";
import { action, outcomePlace } from "../parts/forms.js";
import { live } from "../parts/live.js";
import { table } from "../parts/tables.js";
import { go } from "../routes.js";

const STATES = {
  hidden: ["warn", "No search, history or record shows it. It is being purged from the files."],
  purged: ["good", "It is gone from the service's files, and is refused if the source sends it again."],
  lifted: ["plain", "The source may send it again."],
};
const COUNTS = { payloads: "Stored files", answers: "Records that showed it" };

const isSettled = ({ state }) => state !== "hidden";
const affected = ({ counts }) =>
  facts(
    Object.entries(counts).map(([name, number]) => [COUNTS[name] ?? label(name), figure(number)]),
    "columns",
  );

/** Opening the address only counts what would go. */
export function eraseView(fields) {
  const [form, chosen] = documentChooser("erase", fields, "Count what would go", preview);
  const place = h("div.stack", chosen);
  // What was counted is not what is typed any more, so it can no longer be erased from here.
  form.addEventListener("input", () => fill(place));
  const subtitle = "This removes every revision from the service. It does not reach the source, or backups.";
  return [pageHead("Erase a document", subtitle), form, place, receipts(fields)];
}

async function preview(name) {
  const { source } = name;
  const { id, document } = await get(path`sources/${source}/history`, { id: name.id, limit: 1 });
  const receipt = await post("erasures", { source, id, exact: true, dry_run: true });
  if (receipt.erasure_id) return notice("plain", "It has been erased already", receiptLink(receipt, "See the receipt"));
  const outcome = outcomePlace();

  async function erase() {
    const consequence = "Its text, its files and its history are destroyed. This cannot be undone.";
    if (!(await confirmed(`Erase ${documentName(document)}?`, consequence, "Erase"))) return;
    const { erasure_id } = await post("erasures", { source, id, exact: true });
    go("erasure", { id: erasure_id });
  }

  return panel(
    "What would go",
    h("p.row", h("strong", { dir: "auto" }, titleOf(document)), documentName(document), stateBadge(document)),
    affected(receipt),
    h("div", action("Erase…", outcome, erase, { class: "danger" })),
    outcome,
  );
}

const receiptLink = ({ erasure_id }, words) => link("erasure", { id: erasure_id }, words);

function receipts({ older }) {
  const row = (receipt) => [
    receiptLink(receipt, h("code", receipt.erasure_id)),
    badge(STATES[receipt.state][0], receipt.state),
    receipt.source,
    time(receipt.hidden_at),
    time(receipt.purged_at, "not so far"),
  ];
  const render = ({ erasures, next_cursor }) =>
    panel(
      "Erasures",
      erasures.length > 0
        ? table("Erasures", ["Receipt", "State", "Source", "Hidden", "Purged"], erasures.map(row))
        : h("p.muted", "Nothing has been erased."),
      next_cursor && h("p.small", link("erase", { older: next_cursor }, "Older erasures")),
    );
  const read = () => get("erasures", { cursor: older });
  return live(render, read, ({ erasures }) => erasures.every(isSettled))[0];
}

export function erasureView({ id = "" }) {
  const outcome = outcomePlace();
  const liftButton = action("Lift the erasure…", outcome, lift);

  async function lift() {
    const consequence = "If the source still has the document, it will be served again.";
    if (!(await confirmed("Lift this erasure?", consequence, "Lift"))) return;
    await remove(path`erasures/${id}`);
    go("erasure", { id });
  }

  const render = (receipt) => {
    const [tone, meaning] = STATES[receipt.state];
    const rows = [
      ["Source", receipt.source],
      ["Hidden", time(receipt.hidden_at)],
      ["Purged", time(receipt.purged_at, "not so far")],
      ["Receipt", h("code", receipt.erasure_id)],
    ];
    const control = receipt.state === "purged" && h("div", liftButton);
    return [
      notice(tone, label(receipt.state), meaning),
      panel("Receipt", facts(rows, "columns"), affected(receipt), control, outcome),
    ];
  };
  const [receipt] = live(render, () => get(path`erasures/${id}`), isSettled);
  return [pageHead("Erasure receipt", "It names no document.", link("erase", {}, "All erasures")), receipt];
}
