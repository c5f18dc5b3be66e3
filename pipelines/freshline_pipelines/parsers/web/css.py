"""The rules of a style sheet, and the text that they add to a page."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from freshline_pipelines.parsers.structure.text_style import numeral

Style = Mapping[str, str]

_BRACES = re.compile(r"([^{}]*)([{}])")
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_ALWAYS = re.compile(r"@media\s+(?:only\s+)?(?:screen|all)|@layer\b.*")
_PSEUDO = re.compile(r"(.*?)(?:::?(before|after))?", re.DOTALL)
_COMMA = re.compile(r",(?![^()\[\]]*[)\]])")
_LIST_STYLE = re.compile(r"(lower|upper)-?(alpha|latin|roman)")
_CONTENT = re.compile(r"""(["'])(.*?)\1|(counters?|attr|url)\(((?:"[^"]*"|'[^']*'|[^()"'])*)\)""")
_ESCAPE = re.compile(r"\\([0-9a-fA-F]{1,5}) ?")
_COUNTER = re.compile(r"([a-z_][\w-]*)(?:\s+(-?\d{1,9}))?")
_MEANING = re.compile(r"[\w£$€¥%☐☑☒✓✔✕✖✗✘✅❌⚠]")


class Rule(NamedTuple):
    selector: str
    side: str
    """`before` or `after`, or blank for the element itself."""
    body: str

    @property
    def specificity(self) -> tuple[int, int]:
        return self.selector.count("#"), sum(map(self.selector.count, ".[:"))


def rules(css: str, of_interest: re.Pattern[str]) -> Iterator[Rule]:
    """Those that hold on any screen."""
    opened: list[str] = []
    for text, brace in _BRACES.findall(_COMMENT.sub("", css) + "}"):
        if brace == "{":
            opened.append(text.rpartition(";")[2].strip())
        elif opened and (group := opened.pop()) and all(map(_ALWAYS.fullmatch, opened)) and of_interest.search(text):
            for found in filter(None, (_PSEUDO.fullmatch(each.strip()) for each in _COMMA.split(group))):
                yield Rule(found[1], found[2] or "", text)


def numeral_style(names: str) -> str | None:
    """How the first of a list is numbered, if a style such as `lower-roman` is named."""
    if not (named := _LIST_STYLE.search(names)):
        return None
    style = "i" if named[2] == "roman" else "a"
    return style.upper() if named[1] == "upper" else style


def adds_text(style: Style) -> bool:
    parts = _CONTENT.finditer(style.get("content", ""))
    return any(found[3] or _MEANING.search(_unescaped(found[2])) for found in parts)


def _unescaped(string: str) -> str:
    return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), string)


class GeneratedContent:
    """What stands beside elements, by their `mem_id` and the side: clause numbers and ticks, but not ornaments."""

    def __init__(self, root: LexborNode, style: Callable[[LexborNode, str], Style]) -> None:
        self.texts: dict[tuple[int, str], str] = {}
        self._style = style
        self._counters: defaultdict[str, list[int]] = defaultdict(list)
        self._visit(root, set())

    def _visit(self, node: LexborNode, begun: set[str]) -> None:
        """A counter lasts to the end of the parent of the element that began it. `begun` is that parent's."""
        inner: set[str] = set()
        self._count(self._style(node, ""), begun)
        self._add(node, "before", inner)
        for child in node.iter():
            if child.is_element_node:
                self._visit(child, inner)
        self._add(node, "after", inner)
        for name in inner:
            self._counters[name].pop()

    def _count(self, style: Style, begun: set[str]) -> None:
        for name, value in _COUNTER.findall(style.get("counter-reset", "")):
            if name in begun:
                self._counters[name].pop()
            self._counters[name].append(int(value or 0))
            begun.add(name)
        for name, step in _COUNTER.findall(style.get("counter-increment", "")):
            if not self._counters[name]:
                self._counters[name].append(0)
                begun.add(name)
            self._counters[name][-1] += int(step or 1)

    def _add(self, node: LexborNode, side: str, begun: set[str]) -> None:
        self._count(style := self._style(node, side), begun)
        text = "".join(self._part(node, found) for found in _CONTENT.finditer(style.get("content", "")))
        if _MEANING.search(text) and style.get("display") != "none":
            self.texts[node.mem_id, side] = text

    def _part(self, node: LexborNode, found: re.Match[str]) -> str:
        if not found[3]:
            return _unescaped(found[2])
        name, _, options = (each.strip() for each in found[4].partition(","))
        if not found[3].startswith("counter"):
            return (node.attrs.get(name) or "") if found[3] == "attr" else ""
        values = [numeral(value, numeral_style(options) or "1") for value in self._counters[name.lower()] or [0]]
        between = _CONTENT.match(options)
        return (between[2] or "").join(values) if between else values[-1]
