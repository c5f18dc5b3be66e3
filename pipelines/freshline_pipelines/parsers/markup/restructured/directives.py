"""Teaches docutils the directives and roles of Sphinx, and of any extension to it."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import takewhile
from typing import Any

from docutils import nodes, utils
from docutils.parsers.rst import Directive, directives, roles
from docutils.parsers.rst.directives import images, misc, tables
from docutils.statemachine import StringList

from freshline_pipelines.parsers.markup.restructured import sphinx
from freshline_pipelines.parsers.structure import hidden
from freshline_pipelines.parsers.structure.document import formula

_OWN_DIRECTIVES: dict[str, type[Directive]] = {
    "table": tables.RSTTable,
    "list-table": tables.ListTable,
    "csv-table": tables.CSVTable,
    "image": images.Image,
    "figure": images.Figure,
    "replace": misc.Replace,
    "unicode": misc.Unicode,
}
_OWN_ROLES = {
    "": nodes.inline,
    **dict.fromkeys(("sub", "subscript"), nodes.subscript),
    **dict.fromkeys(("sup", "superscript"), nodes.superscript),
}
_OPTION = re.compile(r"\s*:([\w-]+):(?:\s+(.*)|$)")
_FIELD = re.compile(r"\s*:[^:`]+:(?:\s|$)")
_CLASS_NAMES = re.compile(r"[a-z\d -]+")
_FIELDS = {
    **dict.fromkeys(("param", "parameter", "arg", "argument", "key", "keyword"), "Parameters"),
    **dict.fromkeys(("raises", "raise", "except", "exception"), "Raises"),
    **dict.fromkeys(("var", "ivar", "cvar"), "Variables"),
    **dict.fromkeys(("returns", "return"), "Returns"),
    "rtype": "Return type",
}


class Reference(nodes.inline):
    """Holds the label of a section, and shows that section's title if it is on this page."""


def install() -> None:
    """docutils has no hook for a name that it does not know, so its look-ups are replaced, as Sphinx replaces them."""
    directives.directive = lambda name, *_: (_directive(name.lower()), [])
    roles.role = lambda *_: (_role, [])  # type: ignore[assignment]


def _role(name: str, _raw: str, text: str, *_: Any) -> tuple[list[nodes.Node], list[nodes.Node]]:
    if name in _OWN_ROLES:
        return [_OWN_ROLES[name]("", text)], []
    shown = sphinx.role(name, utils.unescape(text, restore_backslashes=True))
    if name == "ref" and "<" not in text:
        return [Reference("", shown)], []
    return [nodes.Text(shown if name in ("math", "code") else utils.escape2null(shown))], []


def _directive(name: str) -> type[Directive]:
    return _lenient(name) if name in _OWN_DIRECTIVES else _Any


class _Options(dict[str, Callable[[str], Any]]):
    def __missing__(self, name: str) -> Callable[[str], Any]:
        return str


@cache
def _lenient(name: str) -> type[Directive]:
    """It takes any option, and shows nothing where it would open a file."""
    own: Any = _OWN_DIRECTIVES[name]

    def run(self: Directive) -> Any:
        return [] if {"file", "url"} & self.options.keys() else own.run(self)

    kept = {each: read for each, read in (own.option_spec or {}).items() if each not in ("widths", "width", "align")}
    return type(own.__name__, (own,), {"option_spec": own.option_spec and _Options(kept), "run": run})


class _Any(Directive):
    """Takes its whole block as content, since which options and arguments it may have is not known."""

    has_content = True

    def run(self) -> Sequence[nodes.Node]:
        name, document = self.name.lower(), self.state.document
        argument, options, start = self._head()
        kind, module, body = sphinx.kind_of(name), document.get("module", ""), self.content[start:]
        if kind in ("module", "currentmodule"):
            document["module"] = "" if argument == "None" else argument
        if name == "raw" and "html" in argument.split():
            return [nodes.raw("", "\n".join(body), format="html")]
        if name == "class" and not module and _CLASS_NAMES.fullmatch(argument):  # docutils' own, which sets a style.
            name = "rst-class"
        shown = sphinx.directive(name, argument, options, module)
        hidden.notice(shown.body == "private")
        if shown.body in ("nothing", "private") or (sphinx.is_stub(name) and not any(body)):
            return []
        lead = shown.lead.splitlines()
        lines = StringList(lead, "") + body if lead else body
        if shown.body == "code" and kind != "parsedliteral":
            blocks = _code("\n".join(lines).strip("\n"), shown.language)
        elif shown.body == "code":
            blocks = [nodes.literal_block("", "", *self._inline("\n".join(lines).strip("\n")))]
        elif shown.signatures:
            document["module"] = ""  # A member is shown without its module.
            blocks = [part for block in self._parsed(lines) for part in _described(block)]
            document["module"] = module
        else:
            blocks = self._parsed(lines)
        return [*(nodes.paragraph("", each) for each in shown.signatures), *self._labelled(shown.label, blocks)]

    def _head(self) -> tuple[str, dict[str, str], int]:
        """The argument, the options, and the line at which the body starts."""
        is_adjacent = self.content_offset <= self.lineno
        head = list(takewhile(str.strip, self.content)) if is_adjacent else []
        argument = list(takewhile(lambda line: not _FIELD.match(line), head))
        options: dict[str, list[str]] = {}
        end, value = len(argument), list[str]()
        for line in head[end:]:
            if (option := _OPTION.match(line)) and option[1] not in _FIELDS:
                value = options[option[1]] = [option[2] or ""]
            elif options and line.startswith(" "):
                value.append(line.strip())
            else:
                break
            end += 1
        return "\n".join(map(str.strip, argument)), {name: " ".join(each) for name, each in options.items()}, end

    def _inline(self, text: str) -> list[nodes.Node]:
        return list(self.state.inline_text(text, self.lineno)[0])

    def _parsed(self, lines: StringList) -> list[nodes.Node]:
        holder = nodes.Element()
        if any(lines):
            self.state.nested_parse(lines, self.content_offset, holder, match_titles=self.name in ("only", "ifconfig"))
        return list(holder.children)

    def _labelled(self, label: str, blocks: list[nodes.Node]) -> list[nodes.Node]:
        if not label:
            return blocks
        if label.endswith((":", ": ")) and blocks and isinstance(blocks[0], nodes.paragraph):
            gap = nodes.Text(" ") if label.endswith(" ") else nodes.raw("", "<br>", format="html")
            blocks[0][:0] = [*self._inline(label), gap]
            return blocks
        return [nodes.paragraph("", "", *self._inline(label if blocks else sphinx.alone(label))), *blocks]


def _code(text: str, language: str) -> list[nodes.Node]:
    if language == "math":
        return [nodes.paragraph("", formula(text))]
    return [nodes.literal_block("", text, classes=[f"highlight-{language}"] if language else [])]


def _described(block: nodes.Node) -> Iterator[nodes.Node]:
    """A description's `:param x:` and `:type x:` fields become a list under "Parameters:"."""
    if not isinstance(block, nodes.field_list):
        yield block
        return
    fields: list[Any] = block.children
    named = [(name.astext().split() or [""], body) for name, body in (field.children for field in fields)]
    types = {words[-1]: body.astext() for words, body in named if words[0] in ("type", "vartype") and words[1:]}
    described = {words[-1] for words, _ in named if words[0] in _FIELDS}
    above, items = "", nodes.bullet_list()
    for (field, *words), body in named:
        if field == "meta" or (field in ("type", "vartype") and words and words[-1] in described):
            continue
        title = _FIELDS.get(field) or field[:1].upper() + field[1:]
        if not (body.children and isinstance(body[0], nodes.paragraph)):
            body.insert(0, nodes.paragraph())
        if not words or field not in _FIELDS:
            body[0].insert(0, nodes.Text(f"{' '.join([title, *words])}: "))
            yield from body.children
        else:
            type_ = " ".join(words[:-1]) or types.get(words[-1])
            body[0].insert(0, nodes.Text(f"{words[-1]} ({type_}) – " if type_ else f"{words[-1]} – "))
            if title != above:
                yield nodes.paragraph("", f"{title}:")
                yield (items := nodes.bullet_list())
            items += nodes.list_item("", *body.children)
        above = title
