// Scanning a source on request.

import { path, post } from "../api.js";
import { figure } from "../format.js";
import { notice, plainly } from "./common.js";
import { confirmed } from "./confirm.js";

export function scanSummary({ complete, reason, listed, added, changed, removed }) {
  const counts = Object.entries({ listed, added, changed, removed }).map(
    ([name, number]) => `${figure(number)} ${name}`,
  );
  return complete ? `${counts.join(", ")}.` : plainly(reason ?? "it did not finish");
}

/** The service holds back a scan that would remove much of a source, until someone says that it is right. */
export async function sync(source) {
  const route = path`sources/${source}/sync`;
  let scan = await post(route);
  const [, held] = scan.reason?.match(/^held: ([^;]*)/) ?? [];
  const warning = held && `${plainly(held)} An unmounted disk or an export that was cut short looks just like this.`;
  if (held && (await confirmed(`Remove these documents from ${source}?`, warning, "Remove")))
    scan = await post(`${route}?force=true&shown=${scan.generation}`);
  return notice(
    scan.complete ? "good" : "warn",
    `Synced ${source}${scan.complete ? "" : " in part"}`,
    scanSummary(scan),
  );
}
