// What a scan came to, and scanning a source on request.

import { path, post } from "../api.js";
import { count, figure } from "../format.js";
import { plainly } from "../reasons.js";
import { notice } from "./common.js";
import { confirmed } from "./confirm.js";

const hasChanged = ({ added, changed, removed }) => added + changed + removed > 0;
// A topic has no listing. Its sync waits for the log, and counts nothing.
const hasCaughtUp = ({ complete, checksum }) => complete && checksum === null;
const isPartial = (scan) => hasChanged(scan) || (scan.listed > 0 && scan.unreached > 0);

/** In a few words. `error` is the source's last, which may be its log's, or that of a scan that was interrupted. */
export function scanFault(scan, error) {
  if (scan?.reason !== error) return "failing";
  if (scan.held > 0) return `${count(scan.held, "removal")} held`;
  return isPartial(scan) ? "read in part" : "cannot be read";
}

export function scanSummary(scan) {
  if (hasCaughtUp(scan)) return "Its log was read to the end.";
  const { complete, reason, listed, added, changed, removed } = scan;
  const counts = Object.entries({ listed, added, changed, removed }).map(
    ([name, number]) => `${figure(number)} ${name}`,
  );
  const parts = [
    (complete || isPartial(scan)) && `${counts.join(", ")}.`,
    !complete && plainly(reason ?? "it did not finish"),
  ];
  return parts.filter(Boolean).join(" ");
}

/** The service holds back a scan that would remove much of a source, until someone says that it is right. */
export async function sync(source) {
  const route = path`sources/${source}/sync`;
  let scan = await post(route);
  const warning = () =>
    `${plainly(scan.reason)} An unmounted disk or an export that was cut short looks just like this.`;
  if (scan.held > 0 && (await confirmed(`Remove these documents from ${source}?`, warning(), "Remove")))
    scan = await post(`${route}?force=true&shown=${scan.generation}`);
  return notice(scan.complete ? "good" : "warn", outcomeOf(scan, source), scanSummary(scan));
}

function outcomeOf(scan, source) {
  if (hasCaughtUp(scan)) return `Caught up with ${source}`;
  if (scan.complete) return hasChanged(scan) ? `Synced ${source}` : `Found nothing new in ${source}`;
  if (isPartial(scan)) return `Synced ${source} in part`;
  return scan.held > 0 ? `Nothing was removed from ${source}` : `Could not sync ${source}`;
}
