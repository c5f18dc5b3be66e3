"""What OpenDocument's text documents and spreadsheets share."""

from collections.abc import Iterable

from freshline_pipelines.parsers.document import box
from freshline_pipelines.parsers.looks import PLAIN, SCRIPTS, Look, shifted
from freshline_pipelines.parsers.office import Element, Package, attribute, each, local, replace_by_text
from freshline_pipelines.parsers.parsed import ParseError

_UNSEEN = ("annotation", "ruby-text", "tracked-changes", "hidden-paragraph")
_SEPARATE = ("note", "frame", "custom-shape")
"""These hold text that does not inherit the look of the paragraph around them."""


def open_package(payload: bytes) -> Package:
    package = Package(payload)
    if "META-INF/manifest.xml" in package and b"encryption-data" in package.archive.read("META-INF/manifest.xml"):
        raise ParseError("encrypted: the file needs a password")
    return package


class Styles:
    def __init__(self, package: Package, part: Element) -> None:
        common = [package.xml("styles.xml").find("{*}styles")] if "styles.xml" in package else []
        groups = (group for group in (*common, part.find("{*}automatic-styles")) if group is not None)
        self.by_name = {attribute(style, "name"): style for group in groups for style in group.iterfind("{*}style")}
        self._looks: dict[tuple[str, Look], Look] = {}

    def look(self, name: str, beneath: Look = PLAIN) -> Look:
        if (name, beneath) not in self._looks:
            self._looks[name, beneath] = beneath  # Ends a circle of parents.
            if (style := self.by_name.get(name)) is not None:
                inherited = self.look(attribute(style, "parent-style-name"), beneath)
                self._looks[name, beneath] = _with_properties(inherited, style.find("{*}text-properties"))
        return self._looks[name, beneath]


def _with_properties(look: Look, properties: Element | None) -> Look:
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
            replace_by_text(next(element.iterancestors("{*}p", "{*}h"), element))
        elif local(element) != "section" or attribute(element, "display") == "none":
            replace_by_text(element)
    controls = {attribute(control, "id"): control for form in each(root, "form") for control in form}
    for element in each(root, "control", "fieldmark", "fieldmark-start"):
        if value := _value(controls.get(attribute(element, "control"), element)):
            replace_by_text(element, value)
    for paragraph in each(root, "p", "h"):
        _apply(paragraph, PLAIN, styles)


def _apply(element: Element, look: Look, styles: Styles) -> None:
    if element.attrib:
        look = styles.look(attribute(element, "style-name"), look)
    if look != PLAIN:
        element.text = look(element.text or "")
    for child in element:
        if local(child) not in _SEPARATE:
            _apply(child, look, styles)
        if look != PLAIN:
            child.tail = look(child.tail or "")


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
