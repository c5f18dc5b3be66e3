import { post } from "../api.js";
import { h } from "../dom.js";
import { label } from "../format.js";
import { link, notice, pageHead, panel } from "../parts/common.js";
import { action, field, outcomePlace, taskForm } from "../parts/forms.js";
import { sync } from "../parts/scans.js";
import { tokenPanels } from "../parts/tokens.js";

export function manageView(fields, caller) {
  return [
    pageHead(
      "Manage",
      "What this token may change.",
      caller.can("admin") && link("erase", {}, "Erase a document, or see the erasures"),
    ),
    h("div.sides", syncPanel(), caller.isRoot && reloadPanel()),
    caller.can("admin") && tokenPanels(fields, caller),
  ];
}

function syncPanel() {
  const named = (error) =>
    Promise.reject([404, 409].includes(error.status) ? new Error(`source: ${error.message}`) : error);
  const controls = h("div.fields", field("Source", { name: "source", required: true }), h("button", "Sync now"));
  return panel(
    "Scan a source now",
    taskForm(({ source }) => sync(source.trim()).catch(named), controls),
  );
}

function reloadPanel() {
  const outcome = outcomePlace();
  return panel(
    "Configuration",
    h("p.muted.small", "Reads the file again, for every tenant. A file with an error changes nothing."),
    h("div", action("Reload", outcome, reload)),
    outcome,
  );
}

async function reload() {
  const changes = Object.entries(await post("reload")).filter(([, names]) => names.length > 0);
  const lines = changes.map(([kind, names]) => `${label(kind)}: ${names.join(", ")}.`);
  return notice("good", "Reloaded", ...(lines.length ? lines : ["No source is declared differently."]));
}
