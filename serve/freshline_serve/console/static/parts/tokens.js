// Making, listing and revoking tokens.

import { get, path, post, remove, serviceNow, session } from "../api.js";
import { fill, h } from "../dom.js";
import { unpacked } from "../routes.js";
import { awaiting, badge, notice, panel, time } from "./common.js";
import { confirmed } from "./confirm.js";
import { action, checkbox, field, outcomePlace, slot, taskForm, timeField } from "./forms.js";
import { sourcePicker } from "./scope.js";
import { paged, table } from "./tables.js";

const ROLES = ["reader", "delegate", "writer", "operator", "auditor", "admin"];
const HEADINGS = ["Name", "Id", "Tenant", "Roles", "Principals", "Sources", "Created", "Expires", "Action"];

export function tokenPanels(fields, caller) {
  const [list, outcome] = [h("div"), outcomePlace()];
  const maker = h("div.stack", taskForm(create, controls(caller)));
  const lists = caller.canEverywhere("admin");
  const rows = ({ tokens }) =>
    paged("manage", fields, tokens.toReversed(), (part) => table("Tokens", HEADINGS, part.map(row)));
  const refresh = () => lists && fill(list, awaiting(get("tokens"), rows));

  async function create({ name, tenant, principals, sources, expires_at, ...ticked }) {
    const roles = ROLES.filter((role) => ticked[role]);
    if (roles.length === 0) throw new Error("roles: choose at least one");
    const limits = {
      principals: unpacked(principals),
      sources: unpacked(sources),
      expires_at: expires_at || undefined,
    };
    const names = { name: name.trim() || undefined, tenant: tenant?.trim() || undefined };
    const { token } = await post("tokens", { ...names, roles, ...limits });
    refresh();
    // The form goes, so that no slip of a finger makes a second token and hides this one.
    const made = notice("good", "Copy the token now: it is not shown again", h("code.secret", token));
    made.tabIndex = -1;
    fill(maker, made, h("div", h("button", { type: "button", onclick: again }, "Make another")));
    made.focus();
    return null;
  }

  function again() {
    fill(maker, taskForm(create, controls(caller)))
      .querySelector("input")
      .focus();
  }

  async function revoke(id, name) {
    const who = id === caller.id ? "You are signed in with it, and lose" : "Whoever uses it loses";
    if (
      !(await confirmed(`Revoke the token ${name ?? id}?`, `${who} access at once. This cannot be undone.`, "Revoke"))
    )
      return null;
    await remove(path`tokens/${id}`);
    if (id === caller.id) return session.end("you have revoked the token that you were signed in with");
    refresh();
    // Its row is gone, and the focus would go with it.
    Object.assign(outcome, { tabIndex: -1 }).focus();
    return notice("good", `Revoked ${name ?? id}`);
  }

  function row({ id, name, tenant, roles, principals, sources, created_at, expires_at }) {
    const names = [roles, principals, sources ?? ["all"]].map((each) => h("span.clipped", each.join(", ")));
    const button =
      id !== "root" &&
      action("Revoke…", outcome, () => revoke(id, name), { class: "slight", "aria-label": `Revoke ${id}` });
    const expiry = [
      time(expires_at, "never"),
      new Date(expires_at ?? NaN) < new Date(serviceNow()) && [" ", badge("bad", "expired")],
    ];
    return [name ?? "–", h("code", id), tenant, ...names, time(created_at), expiry, button];
  }

  refresh();
  return [panel("New token", maker), lists && panel("Tokens", outcome, list)];
}

function controls(caller) {
  const roles = ROLES.map((name) => checkbox(name, { name, checked: name === "reader" }));
  // A writer's token is often for a source that has no documents yet, and only the status names those.
  const sources = async () => Object.keys((await get("status")).sources).map((name) => ({ name }));
  return [
    h("div.fields", field("Name", { name: "name", maxlength: 128, placeholder: "Whose it is, or what for" })),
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
