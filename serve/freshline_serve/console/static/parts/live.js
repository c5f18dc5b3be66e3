// A part of a page that follows the service's status.

import { get } from "../api.js";
import { fill } from "../dom.js";
import { awaiting, failure } from "./common.js";

const PAUSE_MS = 3000;
// The status of very many sources is costly, so the pause grows with the time that it takes.
const PAUSE_FACTOR = 5;
const CONTROLS = "a, button, summary, [tabindex]";

/** The element, and a function that refreshes it now. */
export function live(render) {
  const place = awaiting(load(), render);
  let timer;

  async function load() {
    const started = performance.now();
    try {
      return await get("status");
    } finally {
      clearTimeout(timer);
      timer = setTimeout(tick, Math.max(PAUSE_MS, PAUSE_FACTOR * (performance.now() - started)));
    }
  }

  function tick() {
    if (!place.isConnected) return;
    if (document.hidden || !getSelection().isCollapsed) timer = setTimeout(tick, PAUSE_MS);
    else refresh();
  }

  async function refresh() {
    replace(place, await load().then(render).catch(failure));
  }

  return [place, refresh];
}

/** Keeps what the user has focused and scrolled. */
function replace(place, content) {
  const key = (element) => element.getAttribute("href") ?? element.ariaLabel ?? element.textContent;
  const scrollers = () => [...place.querySelectorAll(".scroller")];
  const scrolled = new Map(scrollers().map((each) => [key(each), [each.scrollLeft, each.scrollTop]]));
  const focused = place.contains(document.activeElement) && key(document.activeElement);
  fill(place, content);
  for (const each of scrollers()) each.scrollTo(...(scrolled.get(key(each)) ?? [0, 0]));
  [...place.querySelectorAll(CONTROLS)].find((each) => key(each) === focused)?.focus({ preventScroll: true });
}
