// Whether a document is the one in force, and the way to the one that is.

import { h } from "../dom.js";
import { plainly } from "../reasons.js";
import { badge, link, notice } from "./common.js";

const STATES = {
  superseded: ["superseded", "A later edition has taken its place"],
  withdrawn: ["withdrawn", "It is no longer in force"],
  draft: ["draft", "It is a draft, and not in force"],
  future: ["not yet in force", "It is not in force yet"],
  behind: ["behind", "It repeats text that has been replaced"],
};

export function editionBadges({ state, label }) {
  return [label && badge("plain", `edition ${label}`), state in STATES && badge("warn", STATES[state][0])];
}

/** For the one that another of the `shown` gives way to. */
export function inForceBadge({ source, id, edition }, shown) {
  const isNamed = shown.some(
    ({ edition: { state, in_force } }) => state in STATES && in_force?.source === source && in_force.id === id,
  );
  return isNamed && edition.state === "current" && badge("good", "in force");
}

/** `viewpoint` has the fields that the link keeps. */
export function compareLink(one, other, viewpoint, words = "Compare the two") {
  const fields = { source: one.source, id: one.id, other_source: other.source, other_id: other.id };
  return link("compare", { ...fields, as_of: viewpoint.as_of, principals: viewpoint.principals }, words);
}

function standing(item, viewpoint) {
  const { because, in_force } = item.edition;
  const { as_of, principals } = viewpoint;
  const other = in_force && link("document", { ...in_force, as_of, principals }, in_force.id);
  return [
    because && `${plainly(because)} `,
    other && [as_of ? "In force then: " : "In force: ", other, " · ", compareLink(item, in_force, viewpoint)],
  ];
}

/** For a piece of evidence. */
export function editionLine(item, viewpoint) {
  const meaning = STATES[item.edition.state]?.[1] ?? (item.edition.because && "It is in doubt");
  return meaning && h("p.edition.small", h("strong", `${meaning}. `), standing(item, viewpoint));
}

/** For a whole document. */
export function editionNotice(item, viewpoint) {
  const meaning = STATES[item.edition.state]?.[1];
  return meaning && notice("warn", meaning, standing(item, viewpoint));
}

export function disagreementNotice({ disagreements, evidence }, viewpoint) {
  const party = ({ number }) => [h("span.number", number), " ", evidence[number - 1].path ?? evidence[number - 1].id];
  const pair = ([one, other]) => [party(one), " and ", party(other), " · ", compareLink(one, other, viewpoint)];
  const meaning = "They say different things, and nothing shows which is in force.";
  return disagreements.length > 0 && notice("warn", "These documents disagree", meaning, ...disagreements.map(pair));
}
