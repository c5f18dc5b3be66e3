// Sign-in, and which page is shown. A view takes the address's fields and the caller, and returns its elements.

import { identify, session } from "./api.js";
import { fill, h } from "./dom.js";
import { failure, notice } from "./parts/common.js";
import { current, href } from "./routes.js";
import { answersView } from "./views/answers.js";
import { historyView } from "./views/history.js";
import { recordView } from "./views/record.js";
import { searchView } from "./views/search.js";
import { signInView } from "./views/sign-in.js";
import { sourcesView } from "./views/sources.js";

const PAGES = new Map([
  ["search", { title: "Search", role: "reader", view: searchView }],
  ["sources", { title: "Sources", role: "operator", view: sourcesView }],
  ["history", { title: "History", role: "auditor", view: historyView }],
  ["answers", { title: "Answers", role: "auditor", view: answersView }],
  ["record", { title: "Answer record", role: "auditor", view: recordView, under: "answers" }],
]);

const main = document.querySelector("main");
const nav = document.querySelector("nav");
const account = document.querySelector(".account");
let caller = null;

async function start() {
  caller = null;
  fill(nav);
  fill(account);
  if (!session.token) return show("Sign in", signInView());
  try {
    const info = await identify(session.token);
    caller = { ...info, can: (role) => info.roles.some((held) => grants(held, role)) };
  } catch (error) {
    if (session.token) show("Not available", failure(error));
    return;
  }
  fill(
    account,
    h("span.muted", `${caller.tenant} · ${caller.roles.join(", ")}`),
    h("button.quiet", { type: "button", onclick: () => session.end() }, "Sign out"),
  );
  route();
}

function grants(held, role) {
  return held === role || held === "admin" || (held === "delegate" && role === "reader");
}

function route() {
  if (!caller) return;
  const { page, fields } = current();
  const tabs = [...PAGES].filter(([, { role, under }]) => caller.can(role) && !under);
  const name = PAGES.has(page) ? page : (tabs[0]?.[0] ?? "search");
  const { title, role, view, under = name } = PAGES.get(name);
  fill(
    nav,
    tabs.map(([key, tab]) => h("a", { href: href(key), "aria-current": key === under && "page" }, tab.title)),
  );
  if (caller.can(role)) show(title, view(fields, caller));
  else show(title, notice("warn", `This page needs the ${role} role`, "Sign in with a token that has it."));
}

function show(title, content) {
  document.title = `${title} · Freshline`;
  fill(main, content);
  scrollTo(0, 0);
  (main.querySelector("[data-focus]") ?? main).focus({ preventScroll: true });
}

function focusQuery(event) {
  const query = main.querySelector("[type=search]");
  if (event.key !== "/" || !query || event.target.matches("input")) return;
  event.preventDefault();
  query.select();
  query.focus();
}

addEventListener("sessionchange", start);
addEventListener("hashchange", route);
addEventListener("keydown", focusQuery);
start();
