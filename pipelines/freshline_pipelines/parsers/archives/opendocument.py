"""What OpenDocument's text documents and spreadsheets share."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from freshline_pipelines.parsers.archives.hidden_parts import look_for_hidden_parts
from freshline_pipelines.parsers.archives.package import Element, Package, attribute, each, local, replace_by_text
from freshline_pipelines.parsers.parsed import ParseError
from freshline_pipelines.parsers.structure import hidden
from freshline_pipelines.parsers.structure.colours import WHITE, Colour, blends, from_hex
from freshline_pipelines.parsers.structure.document import box
from freshline_pipelines.parsers.structure.text_style import PLAIN, SCRIPTS, TextStyle, shifted

_UNSEEN = ("annotation", "ruby-text", "tracked-changes", "hidden-paragraph")
_SEPARATE = ("note", "frame", "custom-shape")
"""These hold text that does not inherit the look of the paragraph around them."""
_PAPER = ("frame", "custom-shape", "rect", "page-layout-properties", "conditional-format", "background-image")


class Colours(NamedTuple):
    ink: Colour | None
    ground: Colour | None


def open_package(payload: bytes) -> Package:
    package = Package(payload)
    if "META-INF/manifest.xml" in package and b"encryption-data" in package.archive.read("META-INF/manifest.xml"):
        raise ParseError("encrypted: the file needs a password")
    look_for_hidden_parts(package)
    return package


class Styles:
    def __init__(self, package: Package, part: Element) -> None:
        common = [package.xml("styles.xml").find("{*}styles")] if "styles.xml" in package else []
        groups = (group for group in (*common, part.find("{*}automatic-styles")) if group is not None)
        self.by_name = {attribute(style, "name"): style for group in groups for style in group.iterfind("{*}style")}
        roots = [part, *([package.xml("styles.xml")] if common else [])]
        self._is_on_paper = not any(_may_colour_paper(element) for root in roots for element in each(root, *_PAPER))
        self._colours: dict[tuple[str, Colours], Colours] = {}
        self._looks: dict[tuple[str, TextStyle], TextStyle] = {}

    def look(self, name: str, beneath: TextStyle = PLAIN) -> TextStyle:
        if (name, beneath) not in self._looks:
            self._looks[name, beneath] = beneath  # Ends a circle of parents.
            if (style := self.by_name.get(name)) is not None:
                inherited = self.look(attribute(style, "parent-style-name"), beneath)
                self._looks[name, beneath] = _with_properties(inherited, style.find("{*}text-properties"))
        return self._looks[name, beneath]

    def colours(self, name: str, beneath: Colours) -> Colours:
        if (name, beneath) not in self._colours:
            self._colours[name, beneath] = beneath
            if (style := self.by_name.get(name)) is not None:
                ink, ground = self.colours(attribute(style, "parent-style-name"), beneath)
                for properties in style:
                    ink = from_hex(attribute(properties, "color")) or ink
                    ground = from_hex(attribute(properties, "background-color")) or ground
                    if attribute(properties, "use-window-font-color") == "true" or local(properties) == "map":
                        ink = None
                    if attribute(properties, "fill", "none") != "none":
                        ground = from_hex(attribute(properties, "fill-color"))
                self._colours[name, beneath] = Colours(ink, ground)
        return self._colours[name, beneath]

    def colours_around(self, paragraph: Element) -> Colours:
        around = list(paragraph.iterancestors())
        is_apart = any(local(element) in _SEPARATE for element in around)
        colours = Colours(None, WHITE if self._is_on_paper and not is_apart else None)
        for element in reversed(around):
            colours = self.colours(attribute(element, "style-name"), colours)
        return colours

    @cached_property
    def may_blend(self) -> bool:
        """Whether any text has the colour of any ground."""
        inks, grounds = zip(*(self.colours(name, Colours(None, WHITE)) for name in ("", *self.by_name)), strict=True)
        return any(blends(ink, ground) for ink in {*inks} for ground in {*grounds})


def _may_colour_paper(element: Element) -> bool:
    if local(element) in ("frame", "custom-shape", "rect"):  # Those of a sheet float over its cells.
        return next(element.iterancestors("{*}spreadsheet"), None) is None
    if local(element) == "page-layout-properties":
        stated = attribute(element, "background-color", "transparent"), attribute(element, "fill", "none")
        return stated[0].lower() not in ("transparent", "#ffffff") or stated[1] != "none"
    return local(element) == "conditional-format" or bool(attribute(element, "href"))


def _with_properties(look: TextStyle, properties: Element | None) -> TextStyle:
    if position := attribute(properties, "text-position").partition(" ")[0]:
        look = look._replace(script=SCRIPTS.get(position) or shifted(float(position.rstrip("%"))))
    if line := attribute(properties, "text-line-through-style"):
        look = look._replace(struck=line != "none")
    if display := attribute(properties, "display"):
        look = look._replace(hidden=display == "none")
    return look._replace(font=attribute(properties, "font-name", look.font).removesuffix("1"))


def spell_out(root: Element, styles: Styles) -> None:
    """Writes looks and form controls into the text, and drops what is not shown."""
    for element in each(root, *_UNSEEN, "section"):
        if local(element) == "hidden-paragraph" and attribute(element, "is-hidden") == "true":
            _drop(next(element.iterancestors("{*}p", "{*}h"), element))
        elif local(element) != "section" or attribute(element, "display") == "none":
            _drop(element)
    for field in each(root, "hidden-text"):
        hidden.leave_out(None if field.text else attribute(field, "string-value"))
    controls = {attribute(control, "id"): control for form in each(root, "form") for control in form}
    for element in each(root, "control", "fieldmark", "fieldmark-start"):
        if value := _value(controls.get(attribute(element, "control"), element)):
            replace_by_text(element, value)
    for paragraph in each(root, "p", "h"):
        _apply(paragraph, PLAIN, styles.colours_around(paragraph) if styles.may_blend else None, styles)


def _drop(unseen: Element) -> None:
    hidden.leave_out("".join(map(text_of, each(unseen, "p", "h"))))
    replace_by_text(unseen)


def _apply(element: Element, look: TextStyle, colours: Colours | None, styles: Styles) -> None:
    if element.attrib:
        name = attribute(element, "style-name")
        look, colours = styles.look(name, look), colours and styles.colours(name, colours)
    own = look._replace(hidden=True) if colours and blends(*colours) else look
    if own != PLAIN:
        element.text = own(element.text or "")
    for child in element:
        if local(child) not in _SEPARATE:
            _apply(child, look, colours, styles)
        if own != PLAIN:
            child.tail = own(child.tail or "")


def _value(control: Element) -> str:
    parameters = [(attribute(each, "name"), attribute(each, "value")) for each in control]
    kind, named = attribute(control, "type") or local(control), dict(parameters)
    if kind.endswith("FORMCHECKBOX"):
        return box(named.get("Checkbox_Checked") == "true")
    if kind.endswith("FORMDROPDOWN"):
        entries = [value for name, value in parameters if name == "Dropdown_ListEntry"]
        return dict(enumerate(entries)).get(int(named.get("Dropdown_Selected", 0)), "")
    if kind in ("checkbox", "radio"):
        state = _first(control, ("current-state", "current-selected", "state", "selected"))
        return f"{box(state in ('checked', 'true'))} {attribute(control, 'label')} "
    chosen = (attribute(option, "label") for option in control if attribute(option, "current-selected") == "true")
    return ", ".join(chosen) or attribute(control, "current-value")


def _first(element: Element, names: Iterable[str]) -> str:
    return next(filter(None, (attribute(element, name) for name in names)), "")


def text_of(element: Element) -> str:
    parts = [element.text or ""]
    for child in element:
        is_space = local(child) in ("s", "tab", "line-break")
        parts += (" " if is_space else text_of(child), child.tail or "")
    return "".join(parts)
