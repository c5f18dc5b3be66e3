"""What a page's styles and attributes do to an element: hide it, strike it, raise it."""

import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from functools import cached_property, lru_cache

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from freshline_pipelines.parsers.structure import hidden
from freshline_pipelines.parsers.structure.colours import WHITE, blends
from freshline_pipelines.parsers.structure.document import RAISED, Mark
from freshline_pipelines.parsers.structure.text_style import PLAIN, SCRIPTS, TextStyle, shifted
from freshline_pipelines.parsers.web import hidden_elements
from freshline_pipelines.parsers.web.boilerplate import TABS, names_of
from freshline_pipelines.parsers.web.css import GeneratedContent, Style, adds_text, rules

Attributes = Mapping[str, str | None]

_DECLARATION = re.compile(
    r"(?<![\w-])(display|visibility|text-decoration|vertical-align|list-style|color|background|position|content"
    rf"|counter-reset|counter-increment|{hidden_elements.PROPERTIES})"
    r"(?:-line|-type|-color|-name|-path|-left|-top|-bottom|-grow|-property|(?<=background)-image)?"
    r"""\s*:\s*((?:"[^"]*"|'[^']*'|[^;!])*)""",
    re.IGNORECASE,
)
_OF_INTEREST = re.compile(
    r"display|visibility|line-through|vertical-align|list-style.*-(?:alpha|latin|roman)|counter-"
    r"|(?<![\w-])(?:content\s*:|top\s*:\s*-|color\s*:\s*(?:white|#fff|transparent|rgba?\(\s*255))",
    re.IGNORECASE,
)
_OF_WIDER_INTEREST = re.compile(rf"{_OF_INTEREST.pattern}|(?<![\w-])(?:{hidden_elements.PROPERTIES})", re.IGNORECASE)
_LENGTH = re.compile(r"(-?\d*\.?\d+)(?:%|[a-z]+)")
_SMALL = re.compile(r"smaller|xx?-small|0?\.[5-8]\d*r?em|[5-8]\d(?:\.\d+)?%")
_NOTE_MARK = re.compile(r"(?<![a-z])(?:sup|superscript|fn|fnref|footnote|noteref)(?![a-z])")
_SHORT = re.compile(r"[-−]?\d{1,3}|[a-z]")
_MAX_PANELS = 20
_STATES = {"style", "hidden"}
_UNFOLDS = re.compile(
    r"(?<![a-z])tabs?(?![a-z])|tab(?:bed|content|pane)|panel|collaps|accordion|answer|faq|toggle|spoiler|expand|fold|more|slide|details"
)
_REFERENCES = ("aria-controls", "href", "data-target", "data-bs-target", "data-tab", "onclick")
_STRUCK_CLASSES = {"line-through", "strikethrough", "strike", "text-decoration-line-through"}
_HIDDEN_CLASSES = {"d-none", "is-hidden", "hidden"}
_TABS = (
    (TABS, ":is([role=tabpanel], .tab-pane)"),
    (".tabbed-labels > label", ".tabbed-block"),
    (".sd-tab-label", ".sd-tab-content"),
)
_RELATIVE = ("inherit", "initial", "unset", "revert", "none")
_RESPONSIVE = re.compile(r"\b(?:sm|md|lg|xl)[:-]")


class Appearance:
    """Rules for other media, and linked style sheets, do not apply."""

    def __init__(self, page: LexborHTMLParser, css: str = "") -> None:
        self._page = page
        self._styles: defaultdict[tuple[int, str], str] = defaultdict(str)
        css += "".join(sheet.text() for sheet in page.css("style:not([media=print])"))
        of_interest = _OF_WIDER_INTEREST if hidden_elements.SUSPECT.search(css) else _OF_INTEREST
        for selector, side, body in sorted(rules(css, of_interest), key=lambda rule: rule.specificity):
            with suppress(SelectolaxError):
                for node in page.css(selector):
                    self._styles[node.mem_id, side] += f";{body}"
        has_text = any(side and adds_text(_declarations(body)) for (_, side), body in self._styles.items())
        self.generated = GeneratedContent(page.body, self.style).texts if has_text and page.body else {}

    def style(self, node: LexborNode, side: str = "") -> Style:
        """Of an element, or of what is generated on one side of it."""
        source = self._styles.get((node.mem_id, side), "")
        if not side and (own := node.attrs.get("style")):
            source = f"{source};{own}"
        return _declarations(source)

    def look(self, node: LexborNode, attributes: Attributes, outer: TextStyle) -> TextStyle:
        if not attributes and not self._styles:
            return outer
        style, classes = self.style(node), (attributes.get("class") or "").split()
        is_hidden = (
            "hidden" in attributes
            or (not _HIDDEN_CLASSES.isdisjoint(classes) and not _RESPONSIVE.search(" ".join(classes)))
            or (style and hidden_elements.is_out_of_sight(node, style))
        )
        colour = style.get("color") or attributes.get("color")
        if (is_hidden and not self._can_be_shown(node, attributes)) or (
            colour and self._blends_in(node, colour.lower(), style)
        ):
            hidden.leave_out(node.text())
            return outer._replace(hidden=True)
        if "line-through" in style.get("text-decoration", "") or not _STRUCK_CLASSES.isdisjoint(classes):
            outer = outer._replace(struck=True)
        if node.tag in ("span", "a", "small", "font") and (script := _script(node, attributes, style)):
            outer = outer._replace(script=script)
        return outer

    def look_for_hidden(self) -> None:
        """On the whole page, and so before what is not its content is taken away."""
        if hidden.is_in_question() and (root := self._page.root):
            hidden_elements.look_for_remarks(root.parent or root)
            now = copy(self)  # What it works out would not hold for the page as it will be.
            for node in root.css("body *"):
                if not hidden.is_in_question():
                    return
                now.look(node, node.attributes, PLAIN)

    def _blends_in(self, node: LexborNode, colour: str, style: Style) -> bool:
        if any(node.iter()):  # Its children may have colours of their own.
            return False
        if hidden_elements.is_clear(colour):
            return not self._may_paint_letters
        if ground := style.get("background"):
            is_same = colour == ground and colour not in _RELATIVE
            return is_same or blends(hidden_elements.colour_of(colour), hidden_elements.colour_of(ground))
        return blends(hidden_elements.colour_of(colour), WHITE) and self._is_white

    @cached_property
    def _may_paint_letters(self) -> bool:
        """Otherwise than by their colour."""
        return bool(re.search("background-clip|text-stroke", self._page.html or ""))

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
        if node.tag == "span":
            return False
        return _follows_its_opener(node) or bool(node.parent and _UNFOLDS.search(names_of(node.parent)))


def _follows_its_opener(node: LexborNode) -> bool:
    """A question or a button, perhaps with other panels like this one in between."""
    before, names = _previous(node), {*node.attrs} - _STATES
    if before and (before.tag == "dt" or (before.tag != node.tag and before.text(strip=True).endswith("?"))):
        return True
    for _ in range(_MAX_PANELS):
        if not before:
            break
        if before.css_first("button, [onclick], [aria-expanded], [role=button], label[for]"):
            return True
        is_alike = (before.tag, {*before.attrs} - _STATES) == (node.tag, names)
        before = _previous(before) if is_alike and names else None
    return False


def _previous(node: LexborNode) -> LexborNode | None:
    before = node.prev
    while before and not before.is_element_node:
        before = before.prev
    return before


def _script(node: LexborNode, attributes: Attributes, style: Style) -> Mark | None:
    """A linked style sheet is not at hand, so a short mark's name must tell that it is raised."""
    shift, is_small = style.get("vertical-align", ""), _SMALL.fullmatch(style.get("font-size", ""))
    if length := _LENGTH.fullmatch(shift):
        return shifted(float(length[1])) if is_small or shift[-1] == "%" or _is_mark(node) else None
    if is_small and style.get("position") == "relative" and (length := _LENGTH.fullmatch(style.get("top", ""))):
        return shifted(-float(length[1])) if _is_mark(node) else None
    names = f"{attributes.get('class')} {attributes.get('role')} {attributes.get('epub:type')}".lower()
    is_raised = (is_small and shift in ("top", "text-top")) or _NOTE_MARK.search(names)
    return SCRIPTS.get(shift) or (RAISED if is_raised and _is_mark(node) else None)


def _is_mark(node: LexborNode) -> bool:
    return bool(_SHORT.fullmatch(node.text(strip=True)))


@lru_cache(1_024)
def _declarations(source: str) -> Style:
    pairs = ((name.lower(), value.strip()) for name, value in _DECLARATION.findall(source))
    return {name: value if name == "content" else value.lower() for name, value in pairs}
