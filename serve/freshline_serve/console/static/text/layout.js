// Laying out a document's Markdown. Only the parser's tokens are used, never its HTML: the elements are those named
// here, and none has an address, so a document can neither load anything nor send a reader anywhere.

import { h } from "../dom.js";
import { scroller } from "../parts/tables.js";
import MarkdownIt from "../vendor/markdown-it.js";

// Without `reference`, a line such as `[^1]: Ibid.` stays in view.
const parser = new MarkdownIt({ html: false }).disable("reference");
const TAGS = new Set("p blockquote ul ol li table thead tbody tr th td em strong s".split(" "));
// Noncharacters, which stand where a passage begins or ends within a line.
const [OPENS, CLOSES] = ["\ufdd0", "\ufdd1"];
const EDGES = /([\ufdd0\ufdd1])/g;
const LINE_END = /\r\n?|\n/;
// Written as markup. In other text, line breaks, underscores and the numbers of a list mean what they show.
const MARKUP_FILES = /\.(md|mdx|markdown|rst|ipynb)$/i;

/** `passage` is `[start, end]`, to be marked. `decorate` is given each run of text. */
export function layOut(text, { name = "", passage = null, decorate = (run) => run } = {}) {
  const marker = new Marker(text.replace(EDGES, "\ufffd"), passage, decorate);
  const isMarkup = MARKUP_FILES.test(name);
  const root = h(isMarkup ? "div.prose" : "div.prose.lines", { dir: "auto" });
  const open = [root];
  let outline = [];

  function add(token) {
    if (token.map) marker.line = token.map[0];
    if (token.hidden) return;
    if (token.nesting < 0) open.pop();
    else if (token.nesting > 0) {
      // Headings go on from the page's own, without the gaps that a screen reader would stumble over.
      if (token.type === "heading_open") outline = [...outline.filter((above) => above < token.tag), token.tag];
      const element = container(token, Math.min(outline.length + 1, 6));
      if (token.tag === "li" && token.info && !isMarkup) element.value = token.info;
      open.at(-1).append(token.tag === "table" ? scroller("Table", element) : element);
      open.push(element);
    } else if (token.type === "inline") withSigns(token.children, isMarkup).forEach(add);
    else open.at(-1).append(...[leaf(token, marker)].flat(Infinity));
  }

  parser.parse(marker.text, {}).forEach(add);
  for (const head of root.querySelectorAll("thead")) if (!head.textContent.trim()) head.remove();
  return root;
}

/** The text as it is, for what is not Markdown. */
export function verbatim(text, { passage: [start, end] = [0, 0], decorate }) {
  const [before, cited, after] = [text.slice(0, start), text.slice(start, end), text.slice(end)];
  return h("div.verbatim", { dir: "auto" }, before, cited && h("mark.cited", decorate(cited)), after);
}

/** The signs of `2*3*4` and `__init__` are no emphasis, and must not vanish. */
function withSigns(tokens, isMarkup) {
  const opened = [];
  return tokens.map((token, index) => {
    if (token.tag !== "em" && token.tag !== "strong") return token;
    const followsWord = tokens[index - 1]?.type === "text" && /\w$/.test(tokens[index - 1].content);
    if (token.nesting > 0) opened.push(followsWord || (token.markup[0] === "_" && !isMarkup));
    const isSign = token.nesting > 0 ? opened.at(-1) : opened.pop();
    return isSign ? { type: "text", content: token.markup } : token;
  });
}

function container(token, depth) {
  if (token.type === "heading_open") return h(`h${depth}`);
  if (token.type === "link_open")
    return h("span.address", { title: token.attrGet("href").replace(/%EF%B7%9[01]/g, "") });
  const textAlign = token.attrGet("style")?.split(":")[1];
  return h(TAGS.has(token.tag) ? token.tag : "span", { start: token.attrGet("start"), style: { textAlign } });
}

function leaf({ type, content }, marker) {
  switch (type) {
    case "softbreak":
      return marker.run("\n");
    case "hardbreak":
      marker.line++;
      return h("br");
    case "hr":
      return h("hr");
    case "image":
      return h("span.muted", marker.run(`[picture${content && ": "}${content}]`));
    case "code_inline":
      return h("code", marker.run(content));
    case "fence":
    case "code_block":
      if (type === "fence") marker.line++;
      return scroller("Code", h("pre", h("code", marker.run(content.replace(/\n$/, "")))));
    default:
      return marker.run(content);
  }
}

/** Follows the layout through the text. Tokens know only their line, so a place within a line is kept by a sign. */
class Marker {
  line = 0;

  constructor(text, passage, decorate) {
    Object.assign(this, { text, decorate, first: Infinity, isPassage: passage !== null });
    if (!passage || passage[1] <= 0 || passage[0] >= text.length) return;
    const [start, end] = passage;
    const [before, cited, after] = [text.slice(0, start), text.slice(start, end), text.slice(end)];
    this.first = before.split(LINE_END).length - 1;
    this.last = this.first + cited.split(LINE_END).length - 1;
    // A sign before a line's own markup, or after it, would change what the line is.
    this.opened = !/[\p{L}\p{N}]/u.test(before.slice(before.lastIndexOf("\n") + 1));
    const endsWithin = /^[^\n]*?[\p{L}\p{N}]/u.test(after);
    this.text = before + (this.opened ? "" : OPENS) + cited + (endsWithin ? CLOSES : "") + after;
  }

  run(content) {
    return content.split(/([\ufdd0\ufdd1\n])/).flatMap((piece) => {
      if (piece === OPENS) this.opened = true;
      if (piece === CLOSES) this.closed = true;
      if (piece === "\n") this.line++;
      if (!piece || piece === OPENS || piece === CLOSES) return [];
      const hasBegun = this.line > this.first || (this.line === this.first && this.opened);
      if (hasBegun && this.line <= this.last && !this.closed) return h("mark.cited", this.decorate(piece));
      return this.isPassage ? piece : this.decorate(piece);
    });
  }
}
