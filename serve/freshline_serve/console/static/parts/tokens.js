// Making, listing and revoking tokens.

import { get, path, post, remove } from "../api.js";
import { fill, h } from "../dom.js";
import { unpacked } from "../routes.js";
import { awaiting, notice, panel, time } from "./common.js";
import { confirmed } from "./confirm.js";
import { action, checkbox, field, outcomePlace, slot, taskForm, timeField } from "./forms.js";
import { sourcePicker } from "./scope.js";
import { paged, table } from "./tables.js";

const ROLES = ["reader", "delegate", "writer", "operator", "auditor", "admin"];
const HEADINGS = ["Id", "Tenant", "Roles", "Principals", "Sources", "Created", "Expires", "Action"];

export function tokenPanels(fields, caller) {
  const [list, outcome] = [h("div"), outcomePlace()];
  const lists = caller.canEverywhere("admin");
  const rows = ({ tokens }) =>
    paged("manage", fields, tokens.toReversed(), (part) => table("Tokens", HEADINGS, part.map(row)));
  const refresh = () => lists && fill(list, awaiting(get("tokens"), rows));

  async function create({ tenant, principals, sources, expires_at, ...ticked }) {
    const roles = ROLES.filter((role) => ticked[role]);
    if (roles.length === 0) throw new Error("roles: choose at least one");
    const limits = {
      principals: unpacked(principals),
      sources: unpacked(sources),
      expires_at: expires_at || undefined,
    };
    const { token } = await post("tokens", { tenant: tenant?.trim() || undefined, roles, ...limits });
    refresh();
    return notice("good", "Copy the token now: it is not shown again", h("code.secret", token));
  }

  async function revoke(id) {
    const who = id === caller.id ? "You are signed in with it, and lose" : "Whoever uses it loses";
    if (!(await confirmed(`Revoke the token ${id}?`, `${who} access at once. This cannot be undone.`, "Revoke")))
      return null;
    await remove(path`tokens/${id}`);
    refresh();
    return notice("good", `Revoked ${id}`);
  }

  function row({ id, tenant, roles, principals, sources, created_at, expires_at }) {
    const names = [roles, principals, sources ?? ["all"]].map((each) => h("span.clipped", each.join(", ")));
    const button =
      id !== "root" && action("Revoke…", outcome, () => revoke(id), { class: "slight", "aria-label": `Revoke ${id}` });
    return [h("code", id), tenant, ...names, time(created_at), time(expires_at, "never"), button];
  }

  refresh();
  return [panel("New token", taskForm(create, controls(caller))), lists && panel("Tokens", outcome, list)];
}

function controls(caller) {
  const roles = ROLES.map((name) => checkbox(name, { name, checked: name === "reader" }));
  // A writer's token is often for a source that has no documents yet, and only the status names those.
  const sources = async () => Object.keys((await get("status")).sources).map((name) => ({ name }));
  return [
    slot("roles", h("fieldset.row", h("legend", "Roles"), roles)),
    h(
      "div.fields",
      field("Principals", { name: "principals", placeholder: "user:…, group:…" }),
      sourcePicker(undefined, sources),
      timeField("Expires", "expires_at"),
      caller.isRoot && field("Tenant", { name: "tenant", placeholder: caller.tenant }),
      h("button.primary", "Create"),
    ),
  ];
}
