// Conditions, as people build them, and the filters that the API takes. A condition is [field, operator, value].

import { fieldLabel, shown } from "./format.js";
import { parsedList } from "./routes.js";

export const BUILT_IN = ["$title", "$path", "$type", "$changed_at", "$id"];

const OPERATORS = {
  is: "is",
  not: "is not",
  contains: "contains",
  prefix: "starts with",
  gte: "is at least",
  lte: "is at most",
  present: "has a value",
  absent: "has no value",
};
const DAY_OPERATORS = { gte: "on or after", lte: "on or before", present: "is known", absent: "is unknown" };
const DAY_EDGES = { gte: "T00:00:00", lte: "T23:59:59.999" };

// The service takes 32 words of `contains` in all.
const TITLE_WORDS = 8;

export const isDay = (field) => field === "$changed_at";
export const operatorsOf = (field) => (isDay(field) ? DAY_OPERATORS : OPERATORS);
export const takesValue = (operator) => operator !== "present" && operator !== "absent";

export const packConditions = (conditions) => (conditions.length ? JSON.stringify(conditions) : "");

export function unpackConditions(text) {
  return parsedList(text).map(([field, operator, value]) => [String(field), String(operator), String(value ?? "")]);
}

/** All conditions must hold, but of several `is` on one field any will do. `title` is looked for in titles and names. */
export function filtersOf(conditions, title) {
  const [operators, values] = [Object.create(null), Object.create(null)];
  const repeated = [];
  for (const [field, operator, value] of conditions) {
    if (operator === "is") (values[field] ??= []).push(value);
    else if (operator === "not") ((operators[field] ??= {}).not ??= []).push(value);
    else {
      const [name, operand] = takesValue(operator) ? [operator, value] : ["exists", operator === "present"];
      const wanted = isDay(field) && name in DAY_EDGES ? new Date(value + DAY_EDGES[name]).toJSON() : operand;
      if (name in (operators[field] ??= {})) repeated.push({ [field]: { [name]: wanted } });
      else operators[field][name] = wanted;
    }
  }
  if (title) values.$or = ["$title", "$path", "$id"].map((field) => ({ [field]: { contains: longestWords(title) } }));
  // A field takes values or operators, and each operator once, so the rest stands apart.
  const apart = Object.keys(values).length ? [values, ...repeated] : repeated;
  return apart.length ? { ...operators, $and: apart } : operators;
}

/** The API's filters in words. */
export function described(filters) {
  const condition = ([field, wanted]) => {
    if (field !== "$and" && field !== "$or") return `${fieldLabel(field)} ${demanded(wanted)}`;
    const part = (each) => (Object.keys(each).length > 1 ? `(${described(each)})` : described(each));
    const parts = wanted.map(part).join(field === "$or" ? " or " : " and ");
    return wanted.length > 1 ? `(${parts})` : parts;
  };
  return Object.entries(filters).map(condition).join(" and ");
}

function demanded(wanted) {
  if (wanted?.constructor !== Object) return `is ${[wanted].flat().map(shown).join(" or ")}`;
  const words = { ...OPERATORS, gt: "is above", lt: "is below", all: "has all of" };
  const demand = ([operator, value]) => {
    if (operator === "exists") return OPERATORS[value ? "present" : "absent"];
    return operator === "not" && value?.constructor === Object
      ? `is not such that it ${demanded(value)}`
      : `${words[operator]} ${shown(value)}`;
  };
  return Object.entries(wanted).map(demand).join(" and ");
}

function longestWords(text) {
  return text
    .split(/\s+/)
    .toSorted((a, b) => b.length - a.length)
    .slice(0, TITLE_WORDS)
    .join(" ");
}
