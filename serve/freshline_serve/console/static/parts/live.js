// A part of a page that follows the service.

import { get } from "../api.js";
import { fill } from "../dom.js";
import { keepingFocus } from "../focus.js";
import { awaiting, failure } from "./common.js";

const PAUSE_MS = 3000;
// The status of very many sources is costly, so the pause grows with the time that it takes.
const PAUSE_FACTOR = 5;

/** The element, and a function that refreshes it now. It stops by itself once `isSettled` holds for what was read. */
export function live(render, read = () => get("status"), isSettled = () => false) {
  const place = awaiting(load(), render);
  let timer;

  async function load() {
    const started = performance.now();
    let found;
    try {
      return (found = await read());
    } finally {
      clearTimeout(timer);
      const pause = Math.max(PAUSE_MS, PAUSE_FACTOR * (performance.now() - started));
      if (!(found && isSettled(found))) timer = setTimeout(tick, pause);
    }
  }

  function tick() {
    if (!place.isConnected) return;
    if (document.hidden || !getSelection().isCollapsed) timer = setTimeout(tick, PAUSE_MS);
    else refresh();
  }

  // Rendering may move a control that outlives the refresh, which loses the focus there and then.
  const replace = (content) => keepingFocus(place, () => fill(place, content()));
  const refresh = () =>
    load()
      .then((found) => replace(() => render(found)))
      .catch((error) => replace(() => failure(error)));

  return [place, refresh];
}
