// Sign-in, and which page is shown. A view takes the address's fields and the caller, and returns its elements.

import { identify, session } from "./api.js";
import { Caller } from "./caller.js";
import { fill, h } from "./dom.js";
import { keepingFocus } from "./focus.js";
import { failure, notice } from "./parts/common.js";
import { usableBy } from "./parts/scope.js";
import { current, href } from "./routes.js";
import { answersView } from "./views/answers.js";
import { browseView } from "./views/browse.js";
import { changesView } from "./views/changes.js";
import { compareView } from "./views/compare.js";
import { conflictsView } from "./views/conflicts.js";
import { documentView } from "./views/document.js";
import { eraseView, erasureView } from "./views/erasure.js";
import { historyView } from "./views/history.js";
import { manageView } from "./views/manage.js";
import { outdatedView } from "./views/outdated.js";
import { recordView } from "./views/record.js";
import { searchView } from "./views/search.js";
import { shardsView } from "./views/shards.js";
import { signInView } from "./views/sign-in.js";
import { sourceView } from "./views/source.js";
import { sourcesView } from "./views/sources.js";

// A page takes any one of its `roles`. `everywhere` rules out a token that is limited to some sources.
const PAGES = new Map([
  ["search", { title: "Search", roles: ["reader"], view: searchView }],
  ["browse", { title: "Browse", roles: ["reader"], view: browseView }],
  ["changes", { title: "Changes", roles: ["reader", "auditor"], view: changesView }],
  ["document", { title: "Document", roles: ["reader", "auditor"], view: documentView, under: "browse" }],
  ["compare", { title: "Side by side", roles: ["reader", "auditor"], view: compareView, under: "browse" }],
  ["answers", { title: "Answers", roles: ["auditor"], everywhere: true, view: answersView }],
  ["record", { title: "Answer record", roles: ["auditor"], view: recordView, under: "answers" }],
  ["outdated", { title: "Outdated", roles: ["auditor"], everywhere: true, view: outdatedView }],
  ["conflicts", { title: "Conflicts", roles: ["auditor"], view: conflictsView }],
  ["history", { title: "History", roles: ["auditor"], view: historyView }],
  ["sources", { title: "Sources", roles: ["operator"], view: sourcesView }],
  ["source", { title: "Source", roles: ["operator"], view: sourceView, under: "sources" }],
  ["shards", { title: "Shards", roles: ["operator"], view: shardsView, under: "sources" }],
  ["manage", { title: "Manage", roles: ["writer"], view: manageView }],
  ["erase", { title: "Erasures", roles: ["admin"], view: eraseView, under: "manage" }],
  ["erasure", { title: "Erasure receipt", roles: ["admin"], view: erasureView, under: "manage" }],
]);

const main = document.querySelector("main");
const nav = document.querySelector("nav");
const account = document.querySelector(".account");
let caller = null;
let shown = null;

async function start(event) {
  caller = shown = null;
  fill(nav);
  fill(account);
  if (!session.token) return show("Sign in", signInView(event?.detail));
  try {
    caller = new Caller(await identify(session.token));
  } catch (error) {
    if (session.token) show("Not available", failure(error));
    return;
  }
  fill(
    account,
    h("span.muted", [caller.who, caller.tenant, caller.roles.join(", ")].filter(Boolean).join(" · ")),
    h("button.quiet", { type: "button", onclick: () => session.end() }, "Sign out"),
  );
  route();
}

function admits({ roles, everywhere }) {
  return roles.some((role) => (everywhere ? caller.canEverywhere(role) : caller.can(role)));
}

function route() {
  if (!caller) return;
  const { page, fields } = current();
  const tabs = [...PAGES].filter(([, each]) => admits(each) && !each.under);
  const name = PAGES.has(page) ? page : (tabs.find(([key]) => key !== "changes")?.[0] ?? "search");
  const chosen = PAGES.get(name);
  const tab = ([key, { title }]) =>
    h("a", { href: href(key), "aria-current": key === (chosen.under ?? name) && "page" }, title);
  fill(nav, tabs.map(tab));
  const [usable, caveat] = usableBy(caller, fields);
  try {
    show(chosen.title, admits(chosen) ? [caveat, chosen.view(usable, caller)] : refusal(chosen));
  } catch (error) {
    show(chosen.title, [h("h1", chosen.title), failure(error)]);
  }
}

function refusal({ title, roles, everywhere }) {
  const needs = `This page needs the ${roles[0]} role${everywhere ? ", for all sources" : ""}`;
  return [h("h1", title), notice("warn", needs, "Sign in with a token that has it.")];
}

function show(title, content) {
  document.title = `${title} · Freshline`;
  document.querySelector("dialog")?.close();
  if (title !== shown) document.activeElement.blur();
  shown = title;
  const isKept = keepingFocus(main, () => fill(main, content));
  scrollTo(0, 0);
  if (!isKept) (main.querySelector("[data-focus]") ?? main).focus({ preventScroll: true });
}

function focusQuery(event) {
  const query = main.querySelector("[type=search]");
  if (event.key !== "/" || !query || event.target.matches("input, select")) return;
  event.preventDefault();
  query.select();
  query.focus();
}

addEventListener("sessionchange", start);
addEventListener("hashchange", route);
addEventListener("keydown", focusQuery);
start();
