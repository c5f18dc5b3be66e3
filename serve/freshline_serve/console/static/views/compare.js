import { get, path } from "../api.js";
import { h } from "../dom.js";
import { count, documentName } from "../format.js";
import { awaiting, failure, folded, link, notice, pageHead } from "../parts/common.js";
import { compareLink, inForceBadge } from "../parts/editions.js";
import { abstention, freshnessBadges, titleOf } from "../parts/evidence.js";
import { lookingBack, unreadable, viewpoint } from "../parts/scope.js";
import { remark, sides } from "../parts/sides.js";
import { unpacked } from "../routes.js";
import { aligned, differences } from "../text/compare.js";
import { withTables } from "../text/tables.js";

const MOST_DIFFERENCES = 300;

export function compareView(fields, caller) {
  const { source = "", id, other_source = source, other_id } = fields;
  const names = [
    { source, id },
    { source: other_source, id: other_id },
  ];
  const query = { as_of: caller.asOf(fields.as_of), principals: unpacked(fields.principals) };
  const read = (name) =>
    get(path`sources/${name.source}/document`, { id: name.id, ...query }).then(
      (response) => response.document ?? { refusal: abstention({ ...response, withheld: [name] }, caller) },
      (error) => ({
        refusal: error.status === 404 ? unreadable({ ...name, as_of: fields.as_of }, caller) : failure(error),
      }),
    );
  const render = (both) =>
    both.some(({ refusal }) => refusal) ? both.map(({ refusal }) => refusal) : comparison(both, fields);
  return [
    pageHead(
      "Side by side",
      "The words that only one of the two has are marked.",
      compareLink(names[1], names[0], fields, "Swap them"),
    ),
    lookingBack(fields.as_of),
    awaiting(Promise.all(names.map(read)), render),
  ];
}

function comparison([one, other], fields) {
  const head = (item) => [
    documentName(item),
    [
      h(
        "h2",
        { dir: "auto" },
        link("document", { source: item.source, id: item.id, ...viewpoint(fields) }, titleOf(item)),
      ),
      h("span.row", inForceBadge(item, [one, other]), freshnessBadges(item)),
    ],
  ];
  const groups = [];
  for (const row of aligned(one.text, other.text)) {
    if (row.same && groups.at(-1)?.[0].same) groups.at(-1).push(row);
    else groups.push([row]);
  }
  const differing = groups.filter(([{ same }]) => !same);
  const end = groups.indexOf(differing[MOST_DIFFERENCES]);
  const names = [one, other].map((item) => item.path ?? item.id);
  return [
    differing.length === 0 && notice("good", "Their texts are the same"),
    h(
      "section.card.peers",
      sides(head(one), head(other)),
      groups.slice(0, end < 0 ? undefined : end).map((rows) => group(rows, names)),
    ),
    end >= 0 && remark(`And ${count(differing.length - MOST_DIFFERENCES, "more difference")}.`),
  ];
}

function group(rows, [oneName, otherName]) {
  const [row] = rows;
  if (row.same) {
    const details = folded(`${count(rows.length, "paragraph")} the same in both`);
    const unfold = () => details.lastChild.append(...rows.map(({ after }) => withTables(after)));
    details.addEventListener("toggle", unfold, { once: true });
    return details;
  }
  const [before, after] = differences(row);
  const orNothing = (text, content) => (text ? content : remark("Not in this one."));
  return sides([oneName, orNothing(row.before, before)], [otherName, orNothing(row.after, after)]);
}
