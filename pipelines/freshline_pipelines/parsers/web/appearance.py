"""What a page's styles and attributes do to an element: hide it, strike it, raise it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from freshline_pipelines.parsers.looks import SCRIPTS, Look, shifted
from freshline_pipelines.parsers.web.furniture import names_of

Attributes = Mapping[str, str | None]

_DECLARATION = re.compile(
    r"(?<![\w-])(display|visibility|text-decoration|vertical-align|list-style|font-size|color|background)"
    r"(?:-line|-type|-color)?\s*:\s*([^;!]*)"
)
_OF_INTEREST = re.compile(
    r"display|visibility|line-through|vertical-align\s*:\s*(?:su|-?[\d.]+%)|list-style.*-(?:alpha|latin|roman)"
)
_BRACES = re.compile(r"([^{}]*)([{}])")
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_UNFOLDS = re.compile(
    r"(?<![a-z])tabs?(?![a-z])|tab(?:bed|content|pane)|panel|collaps|accordion|answer|faq|toggle|spoiler|expand|fold|more|slide|details"
)
_REFERENCES = ("aria-controls", "href", "data-target", "data-bs-target", "data-tab", "onclick")
_STRUCK_CLASSES = {"line-through", "strikethrough", "strike", "text-decoration-line-through"}
_HIDDEN_CLASSES = {"d-none", "is-hidden", "hidden"}
_TABS = (
    ("[role=tab]", "[role=tabpanel]"),
    (".tabbed-labels > label", ".tabbed-block"),
    (".sd-tab-label", ".sd-tab-content"),
)
_WHITE = ("white", "#fff", "#ffffff")
_RESPONSIVE = re.compile(r"\b(?:sm|md|lg|xl)[:-]")


class Appearance:
    """Later rules win, whatever their specificity. Rules for other media, and linked style sheets, do not apply."""

    def __init__(self, page: LexborHTMLParser, css: str = "") -> None:
        self._page = page
        self._styles: defaultdict[int, str] = defaultdict(str)
        for selector, body in _rules(css + "".join(sheet.text() for sheet in page.css("style:not([media=print])"))):
            with suppress(SelectolaxError):
                for node in page.css(selector):
                    self._styles[node.mem_id] += f";{body}"

    def style(self, node: LexborNode, attributes: Attributes) -> dict[str, str]:
        source = f"{self._styles.get(node.mem_id, '')};{attributes.get('style') or ''}"
        return {name: value.strip() for name, value in _DECLARATION.findall(source.lower())} if source != ";" else {}

    def look(self, node: LexborNode, attributes: Attributes, outer: Look) -> Look:
        if not attributes and not self._styles:
            return outer
        style, classes = self.style(node, attributes), (attributes.get("class") or "").split()
        is_hidden = (
            "hidden" in attributes
            or style.get("display") == "none"
            or style.get("visibility") == "hidden"
            or (not _HIDDEN_CLASSES.isdisjoint(classes) and not _RESPONSIVE.search(" ".join(classes)))
            or (style.get("font-size") in ("0", "0px", "0pt") and not any(node.iter()))
        )
        if is_hidden and not self._can_be_shown(node, attributes):
            return outer._replace(hidden=True)
        if (colour := style.get("color") or attributes.get("color")) and self._blends_in(node, colour.lower(), style):
            return outer._replace(hidden=True)
        if "line-through" in style.get("text-decoration", "") or not _STRUCK_CLASSES.isdisjoint(classes):
            outer = outer._replace(struck=True)
        if node.tag in ("span", "a", "small", "font") and (shift := style.get("vertical-align")):
            percent = re.fullmatch(r"(-?\d+)(?:\.\d+)?%", shift)
            outer = outer._replace(script=shifted(int(percent[1])) if percent else SCRIPTS.get(shift, outer.script))
        return outer

    def _blends_in(self, node: LexborNode, colour: str, style: Mapping[str, str]) -> bool:
        if any(node.iter()):  # Its children may have colours of their own.
            return False
        return colour == style["background"] if "background" in style else colour in _WHITE and self._is_white

    @cached_property
    def _is_white(self) -> bool:
        """Whether nothing could give any part of the page another ground."""
        has_sheets = any("background" in sheet.text() for sheet in self._page.css("style"))
        return not has_sheets and not self._page.css_first("link, script, [bgcolor], [background], [style*=background]")

    @cached_property
    def tab_names(self) -> dict[int, str]:
        """For each panel, by its `mem_id`, the name of the tab that opens it. A tab's own is empty."""
        names: dict[int, str] = {}
        for tabs, panels in ((self._page.css(one), self._page.css(other)) for one, other in _TABS):
            if len(tabs) == len(panels):
                for tab, panel in zip(tabs, panels, strict=True):
                    names |= {tab.mem_id: "", panel.mem_id: tab.text().strip()}
        return names

    @cached_property
    def _targets(self) -> set[str]:
        """The ids that a link or a button refers to."""
        controls = self._page.css(", ".join(f"[{name}]" for name in _REFERENCES).replace("[href]", "[href^='#']"))
        values = (control.attrs.get(name) or "" for control in controls for name in _REFERENCES)
        return {id_ for value in values for id_ in re.findall(r"[\w:-]+", value)}

    def _can_be_shown(self, node: LexborNode, attributes: Attributes) -> bool:
        """Whether it is a tab or a folded section, or the whole page until a script has run."""
        if attributes.get("hidden") == "until-found" or attributes.get("role") in ("tabpanel", "region"):
            return True
        if node.mem_id in self.tab_names:
            return True
        if node.tag in ("body", "main") or node.css_first("main, h1") or attributes.get("id") in self._targets:
            return True
        if node.tag == "input" or _UNFOLDS.search(names_of(node)):
            return True
        before = node.prev
        while before and not before.is_element_node:
            before = before.prev
        if before and before.css_first("button, [onclick], [aria-expanded], [role=button], label[for]"):
            return node.tag != "span"
        return node.tag != "span" and bool(node.parent and _UNFOLDS.search(names_of(node.parent)))


def _rules(css: str) -> Iterator[tuple[str, str]]:
    """Those at the top level that bear on meaning."""
    opened: list[str] = []
    for text, brace in _BRACES.findall(_COMMENT.sub("", css) + "}"):
        if brace == "{":
            opened.append(text.rpartition(";")[2].strip())
        elif opened and (selector := opened.pop()) and not opened and selector[0] != "@" and _OF_INTEREST.search(text):
            yield selector, text
