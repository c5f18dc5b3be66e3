import { get, getFile, path } from "../api.js";
import { h } from "../dom.js";
import { shown } from "../format.js";
import { awaiting, facts, folded, link, notice, outsideLink, pageHead, panel } from "../parts/common.js";
import { editionNotice } from "../parts/editions.js";
import { abstention, freshnessBadges, identityOf, timesOf, titleOf } from "../parts/evidence.js";
import { action, besideFields, hidden, outcomePlace, pageForm } from "../parts/forms.js";
import { lookingBack, unreadable, viewpointControls } from "../parts/scope.js";
import { pageNumber, pager } from "../parts/tables.js";
import { unpacked } from "../routes.js";
import { layOut, verbatim } from "../text/layout.js";
import { leadIn, partsOf } from "../text/parts.js";
import { findPassage } from "../text/passages.js";
import { highlighter } from "../text/words.js";

const PLAIN_FILES = /\.(txt|text)$/i;
const DOWNLOAD_WAIT_MS = 60_000;

export function documentView(fields, caller) {
  const { source = "", id } = fields;
  const query = () => ({ id, as_of: caller.asOf(fields.as_of), principals: unpacked(fields.principals) });
  const controls = viewpointControls(fields, caller).filter(Boolean);
  const kept = ["source", "id", "passage", "q", "view"].map((name) => hidden(name, fields[name]));
  const form = pageForm("document", kept, h("div.fields", controls, h("button", "Show")));
  const head = h("div", pageHead("Document", source, auditLinks(fields, caller)));
  const download = () => getFile(path`sources/${source}/original`, query()).then(save);

  function render(response) {
    const item = response.document;
    if (!item)
      return abstention({ ...response, withheld: response.status === "stale-evidence" ? [fields] : [] }, caller);
    const outcome = outcomePlace();
    const actions = [outsideLink(item.uri, "At its source"), auditLinks(fields, caller)];
    const subtitle = h("span.row", source, freshnessBadges(item));
    head.replaceChildren(
      pageHead(titleOf(item), subtitle, actions, action("Download the original", outcome, download)),
    );
    return [
      outcome,
      lookingBack(fields.as_of),
      editionNotice(item, fields),
      h("div.split", h("div.stack", body(item, fields)), about(item, fields, caller)),
    ];
  }

  const absent = (error) => (error.status === 404 ? unreadable(fields, caller) : besideFields(form)(error));
  return [head, controls.length > 0 && form, awaiting(get(path`sources/${source}/document`, query()), render, absent)];
}

function auditLinks({ source, id }, caller) {
  return [
    caller.can("auditor") && link("history", { source, id }, "History"),
    caller.canEverywhere("auditor") && link("answers", { source, id }, "Answers that cited it"),
  ];
}

const isPlain = (fields) => (fields.view ? fields.view === "plain" : PLAIN_FILES.test(fields.id));

function body({ text, id }, fields) {
  const passage = fields.passage ? findPassage(text, fields.passage) : null;
  const parts = partsOf(text);
  const number = pageNumber(fields.part ?? parts.findIndex(([, end]) => passage?.[0] < end) + 1, parts.length);
  const [start, end] = parts[number - 1];
  const options = { name: id, decorate: highlighter(fields.q) };
  const firstPage = text.includes("\f") ? text.slice(0, start).split("\f").length : null;

  let offset = start;
  const page = (content, index) => {
    const lead = index === 0 && start > 0 && !isPlain(fields) ? leadIn(text, start) : "";
    const within = passage?.map((edge) => (edge < offset ? 0 : edge - offset + lead.length));
    offset += content.length + 1;
    const laidOut = (isPlain(fields) ? verbatim : layOut)(lead + content, { ...options, passage: within });
    return content.trim() && [firstPage && h("p.page-number", `Page ${firstPage + index}`), laidOut];
  };
  const article = h("article.card.document", text.slice(start, end).split("\f").map(page));
  const cited = article.querySelector("mark.cited");
  for (const name of ["data-focus", "tabindex"]) cited?.setAttribute(name, "-1");

  const to = (part) => part >= 1 && part <= parts.length && { ...fields, part };
  const turner = () =>
    parts.length > 1 && pager("document", `Part ${number} of ${parts.length}`, to(number - 1), to(number + 1));
  const gone = "That passage reads differently in this revision, so nothing is marked.";
  return [
    fields.passage && !passage && notice("warn", "The cited text is not here", gone),
    turner(),
    article,
    turner(),
  ];
}

function about(item, fields, caller) {
  const metadata = Object.entries(item.metadata).map(([name, value]) => [name, shown(value)]);
  const [view, words] = isPlain(fields) ? ["laid-out", "Show it laid out"] : ["plain", "Show it as plain text"];
  return h(
    "div.stack",
    panel("Times", facts(timesOf(item))),
    metadata.length > 0 && panel("Fields", facts(metadata)),
    panel(
      "More",
      h("p.small", link("document", { ...fields, view }, words)),
      h(
        "p.small",
        link("changes", { sources: item.source, id: item.id, principals: fields.principals }, "What changed in it"),
      ),
      caller.can("admin") && h("p.small", link("erase", { source: item.source, id: item.id }, "Erase it…")),
      folded("Details", facts([...identityOf(item), ["Address", item.uri]])),
    ),
  );
}

/** The file needs the token, which a plain link could not send. */
function save(file) {
  const url = URL.createObjectURL(file);
  h("a", { href: url, download: file.name }).click();
  setTimeout(() => URL.revokeObjectURL(url), DOWNLOAD_WAIT_MS);
}
