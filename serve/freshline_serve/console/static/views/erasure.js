import { get, path, post, remove } from "../api.js";
import { h } from "../dom.js";
import { figure, label } from "../format.js";
import { awaiting, facts, notice, pageHead, panel, time } from "../parts/common.js";
import { confirmed } from "../parts/confirm.js";
import { action, besideFields, field, outcomePlace, pageForm } from "../parts/forms.js";
import { go } from "../routes.js";

const STATES = {
  hidden: ["warn", "No search, history or record shows it. It is being purged from the files."],
  purged: ["good", "It is gone from the service's files, and is refused if the source sends it again."],
  lifted: ["plain", "The source may send it again."],
};

const affected = ({ counts }) =>
  facts(
    Object.entries(counts).map(([name, number]) => [label(name), figure(number)]),
    "columns",
  );

/** Opening the address only counts what would go. */
export function eraseView({ source, id }) {
  const outcome = outcomePlace();
  const form = pageForm(
    "erase",
    h(
      "div.fields",
      field("Source", { name: "source", value: source, required: true }),
      field("Document id", { name: "id", value: id, required: true }),
      h("button", "Count what would go"),
    ),
  );

  async function erase() {
    const consequence = "Its text, its files and its history are destroyed. This cannot be undone.";
    if (!(await confirmed(`Erase ${source}/${id}?`, consequence, "Erase"))) return;
    const { erasure_id } = await post("erasures", { source, id });
    go("erasure", { id: erasure_id });
  }

  const preview = (receipt) =>
    panel("What would go", affected(receipt), h("div", action("Erase…", outcome, erase, { class: "danger" })), outcome);
  return [
    pageHead(
      "Erase a document",
      "This removes every revision from the service. It does not reach the source, or backups.",
    ),
    form,
    source && id && awaiting(post("erasures", { source, id, dry_run: true }), preview, besideFields(form)),
  ];
}

export function erasureView({ id = "" }) {
  const outcome = outcomePlace();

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
    const control = receipt.state !== "lifted" && h("div", action("Lift the erasure…", outcome, lift));
    return [
      notice(tone, label(receipt.state), meaning),
      panel("Receipt", facts(rows, "columns"), affected(receipt), control, outcome),
    ];
  };
  return [
    pageHead("Erasure receipt", "Keep this address. It names no document."),
    awaiting(get(path`erasures/${id}`), render),
  ];
}
