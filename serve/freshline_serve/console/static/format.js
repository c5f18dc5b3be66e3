// Numbers and times, for people. Every time is shown in UTC, as the ledger keeps it.

const UNITS = [
  ["d", 86400],
  ["h", 3600],
  ["min", 60],
];

export function span(seconds) {
  if (seconds === null) return "–";
  const size = Math.abs(seconds);
  if (size < 1) return `${rounded(seconds * 1000)} ms`;
  const [unit, length] = UNITS.find(([, length]) => size >= 2 * length) ?? ["s", 1];
  return `${rounded(seconds / length)} ${unit}`;
}

export function stamp(moment) {
  return `${new Date(moment).toISOString().slice(0, 19).replace("T", " ")} UTC`;
}

export function secondsBetween(earlier, later) {
  return (new Date(later) - new Date(earlier)) / 1000;
}

/** The service's names and reasons are written for code and terminals. */
export function label(name) {
  return sentence(name.replaceAll(/[_-]/g, " "));
}

export function sentence(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** Rounded down, so that 100% means all. */
export function percent(share) {
  return share === null ? "–" : `${Math.floor(share * 1000) / 10}%`;
}

/** A `datetime-local` field's value, which has no zone, as an RFC 3339 time in UTC. */
export function fromField(value) {
  return value ? new Date(`${value}Z`).toISOString() : undefined;
}

export function toField(moment) {
  return new Date(moment).toISOString().slice(0, 19);
}

function rounded(number) {
  return Number(number.toFixed(Math.abs(number) < 10 ? 1 : 0));
}
