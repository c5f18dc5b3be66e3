// Files that are not served, or not in full, and what to do about each.

import { h } from "../dom.js";
import { count, figure, fileName } from "../format.js";
import { plainly } from "../reasons.js";
import { panel } from "./common.js";
import { table } from "./tables.js";

// By how the service's reason starts, where that names no remedy itself.
const REMEDIES = [
  ["encrypted", "Save a copy without the password or protection in its place."],
  ["no text", "Replace it with a copy whose text can be selected. If it is empty, remove it."],
  ["cannot read the file", "Let the service's account read it."],
  ["rejected", "Have the program that sent it send it again, corrected."],
  ["binary", "Give it the suffix of its real format, or exclude it."],
  ["corrupt", "Open it in the program that made it, and save it again."],
  ["too large", "Divide it into smaller files."],
  ["timed out", "Retry when the service is less busy. If it fails again, divide it."],
  ["parser crashed", "Retry. If it fails again, save it anew or in another format."],
  ["unsupported type", "Save it in a supported format, such as PDF, or add it to the source's exclude list."],
  ["the name", "Rename it."],
  ["several files", "Rename all but one."],
  ["a link to", "Put the file itself in the source, or declare a source for where it is."],
  ["not a regular file", "Add it to the source's exclude list."],
  ["the row has no key", "Fill in its key column."],
  ["it asks not to be indexed", "If it should be, remove its noindex mark."],
];
const OTHERWISE = "Mend it at the source. The next change or scan reads it again.";
const UNREAD_PAGES = "Replace those pages with clearer ones. If no scan is ever read, the service lacks OCR.";
const OWN_REMEDY = /^((?:no text|corrupt|too large):.*); (.*)/s;

const remedy = (reason) => REMEDIES.find(([start]) => reason.startsWith(start))?.[1] ?? OTHERWISE;
const pagesRemedy = (reason) => (reason.endsWith("by OCR") ? "Nothing: they will follow." : UNREAD_PAGES);

export function unservedFiles(source, retry) {
  return [
    files("in quarantine", source.quarantined, source.quarantined_count, remedy, retry),
    files("partly read", source.partly_read, source.partly_read.length, pagesRemedy),
    files("skipped", source.skipped, source.skipped_count, remedy),
  ];
}

function files(state, named, total, remedy, control) {
  if (total === 0) return null;
  const rows = named.map((file) => {
    const [, cause = file.reason, own] = file.reason.match(OWN_REMEDY) ?? [];
    return [fileName(file) ?? file.uri, plainly(cause), own ? plainly(own) : remedy(cause)];
  });
  return panel(
    `${count(total, "file")} ${state}`,
    h("div.files", table(`Files ${state}`, ["File", "Reason", "Remedy"], rows)),
    total > named.length && h("p.muted.small", `These are the first ${figure(named.length)}.`),
    control && h("div", control),
  );
}
