"""Elements that show something other than their children: pictures, icons, equations and form controls."""

import re

from selectolax.lexbor import LexborNode

from freshline_pipelines.parsers.structure.document import box, formula, picture_text
from freshline_pipelines.parsers.web.appearance import Attributes
from freshline_pipelines.parsers.web.mathml import latex

_TICK_ICON = re.compile(r"\b(?:fa|bi|icon|glyphicon)-(?:(check|ok|tick)|times|xmark|x|close|remove|cross)(?:-|\b)")
_ANCHORS = {*"#¶§🔗↩"}


def shown_as(node: LexborNode, tag: str, attributes: Attributes) -> str | None:
    """The text of an element that does not show its children, if it is one."""
    match tag:
        case "br":
            return "\n"
        case "img":
            return picture_text(attributes.get("alt") or attributes.get("aria-label") or _title(attributes))
        case "svg":
            texts = " ".join(each.text() for each in node.css("title, text"))
            return picture_text(attributes.get("aria-label") or texts)
        case "math":
            return formula(latex(node))
        case "script":
            return formula(node.text()) if (attributes.get("type") or "").startswith("math/tex") else ""
        case "a" if (attributes.get("href") or "").startswith("#") and node.text(strip=True) in _ANCHORS:
            return ""
        case "input":
            return _input(attributes)
        case "select":
            options = node.css("option[selected]") or ([] if "multiple" in attributes else node.css("option")[:1])
            return "".join(f" {option.text()} " for option in options if option.attrs.get("value", "-"))
        case "progress" | "meter" if (value := attributes.get("value")) and not node.text(strip=True):
            return f" {value}/{attributes.get('max') or 1} "
        case _ if attributes and (tag in ("i", "span") or attributes.get("role") == "img"):
            return _icon(node, attributes)
        case "td" if node.first_child is None:
            return picture_text(attributes.get("aria-label"))
    return None


def _title(attributes: Attributes) -> str | None:
    """An empty `alt` marks a picture as decoration."""
    return None if "alt" in attributes else attributes.get("title")


def _icon(node: LexborNode, attributes: Attributes) -> str | None:
    names, label = attributes.get("class") or "", attributes.get("aria-label")
    if names == "katex-html":  # It repeats the MathML beside it.
        return ""
    if node.first_child is not None:
        if label and (attributes.get("role") == "img" or "icon" in names):
            return f" {label} "
        label = label or attributes.get("title")
        return f" {label} " if label and not any(node.iter()) and not re.search(r"\w", node.text()) else None
    is_decoration = attributes.get("aria-hidden") == "true" and node.next is not None
    found = None if is_decoration else _TICK_ICON.search(names)
    return picture_text(label or attributes.get("title") or (found and ("✓" if found[1] else "✗")))


def _input(attributes: Attributes) -> str:
    kind = (attributes.get("type") or "text").lower()
    if kind in ("checkbox", "radio"):
        is_a_switch = re.search(
            r"(?<![a-z])tab(?:s|bed)?(?![a-z])|toggle", f"{attributes.get('name')} {attributes.get('class')}"
        )
        return "" if is_a_switch else f" {box('checked' in attributes)} "
    is_shown = kind not in ("hidden", "password", "submit", "reset", "button", "image", "search")
    return f" {attributes.get('value') or ''} " if is_shown else ""
