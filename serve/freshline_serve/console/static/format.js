// Numbers and times, for people. Times are in the viewer's zone, and name it.

const ZONE = new Intl.DateTimeFormat("en", { timeZoneName: "short" });
const FIELD_LABELS = new Map([
  ["$id", "Id"],
  ["$path", "Path"],
  ["$title", "Title"],
  ["$type", "File type"],
  ["$changed_at", "Changed at source"],
]);
const UNITS = [
  ["d", 86400],
  ["h", 3600],
  ["min", 60],
];

export function span(seconds) {
  if (seconds === null) return "unknown";
  const size = Math.abs(seconds);
  if (size < 1) return `${rounded(seconds * 1000)} ms`;
  const [unit, length] = UNITS.find(([, length]) => size >= 2 * length) ?? ["s", 1];
  return `${rounded(seconds / length)} ${unit}`;
}

/** How long ago. Two clocks may differ by a little, so nothing is said to lie ahead. */
export const ago = (seconds) => `${span(Math.max(seconds, 0))} ago`;

/** A file that has moved keeps its id, so it is named by where it is now, and then by that. */
export const fileName = ({ id, path }) => (path && path !== id ? `${path} (id ${id})` : id);
export const documentName = (item) => `${item.source}/${fileName(item)}`;

/** A date without a time is nobody's midnight, so it stays as it is. */
export function stamp(moment) {
  if (!moment.includes(":")) return moment;
  const zone = ZONE.formatToParts(new Date(moment)).find(({ type }) => type === "timeZoneName").value;
  return `${toField(moment).replace("T", " ")} ${zone}`;
}

export function secondsBetween(earlier, later) {
  return (new Date(later) - new Date(earlier)) / 1000;
}

/** The service's names and reasons are written for code and terminals. */
export function label(name) {
  return sentence(name.replaceAll(/[_-]/g, " "));
}

export const fieldLabel = (name) => FIELD_LABELS.get(name) ?? name;

export function sentence(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export const figure = (number) => number.toLocaleString("en", { maximumFractionDigits: number < 10 ? 2 : 0 });
export const count = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;

export function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 4);
  return `${rounded(bytes / 1024 ** power)} ${["bytes", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** A value from a document's metadata. */
export function shown(value) {
  if (Array.isArray(value)) return value.map(shown).join(", ");
  return value !== null && typeof value === "object" ? JSON.stringify(value) : String(value ?? "");
}

/** Rounded down, so that 100% means all. */
export function percent(share) {
  return share === null ? "–" : `${Math.floor(share * 1000) / 10}%`;
}

/** The viewer's wall clock at that moment, as a `datetime-local` field takes it. */
export function toField(moment) {
  const date = new Date(moment);
  return new Date(date - date.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 19);
}

function rounded(number) {
  return Number(number.toFixed(Math.abs(number) < 10 ? 1 : 0));
}
