"""Styles that keep an element from being seen, and the markup that never is."""

import re

from selectolax.lexbor import LexborNode

from freshline_pipelines.parsers.structure import hidden
from freshline_pipelines.parsers.structure.colours import BLACK, WHITE, Colour, from_hex
from freshline_pipelines.parsers.web.boilerplate import names_of
from freshline_pipelines.parsers.web.css import Style

PROPERTIES = (
    r"opacity|filter|animation|transition|transform|clip|overflow|font-size|left|top|right|text-indent|margin|padding"
    r"|flex|(?:max-|min-)?(?:height|width)"
)
"""Those that can put an element out of sight, or bring it back."""
SUSPECT = re.compile(
    r"(?:opacity|font-size|height|width)\s*:\s*0(?!\.\d*[1-9])|:\s*-\d{3}|(?:opacity|scale[xy]?)\(0|clip(?:-path)?\s*:",
    re.IGNORECASE,
)
"""A style sheet without a match does neither."""

_ZERO = re.compile(r"0*\.?0+(?:%|[a-z]+)?")
_TINY = re.compile(rf"{_ZERO.pattern}|(?:0?\.\d+|1)p[xt]")
_FAR = re.compile(r"-(?:\d{4,}|999)(?:px|pt)|-\d{3,}r?em")
_VAST = re.compile(r"\d{3}")
"""A padding that makes up for such a margin."""
_NOTHING = re.compile(r"(?:opacity|scale[xy]?)\(0%?\)|rect\((?:[01](?:px)?[, ]*){4}\)|inset\((?:50|100)%\)")
_CLEAR = re.compile(r"transparent|#[0-9a-f]{3}0|#[0-9a-f]{6}00|(?:rgb|hsl)a?\((?:[\d.%]+[, /]+){3}0*\.?0+%?\s*\)")
_RGB = re.compile(r"rgba?\(\s*(\d+)[, ]+(\d+)[, ]+(\d+)(?:[, /]+1)?\s*\)")
_COMES_IN = re.compile(r"fade|reveal|animat|data-(?:aos|w-id|sal|scroll|framer)")
_READ_ALOUD = re.compile(r"sr-only|visually-?hidden|screen-?reader|a11y|assistive")
_CONDITIONAL = re.compile(r"\[if [^\]]*\]>(.*)|.*\[endif\]", re.DOTALL)
_DATA = "script[type$='/json'], script[type*=template], dialog:not([open]), input[type=hidden], input[type=password]"


def is_out_of_sight(node: LexborNode, style: Style) -> bool:
    """What fades in is seen, and what is there for screen readers is a text alternative."""
    if style.get("display") == "none" or style.get("visibility") in ("hidden", "collapse"):
        return True
    if _TINY.fullmatch(style.get("font-size", "")) and not any(node.iter()):
        return True
    is_flat = _is_flat(style, "height") or _is_flat(style, "width")
    offsets = ("left", "top", "right", "text-indent", *(() if _VAST.match(style.get("padding", "")) else ["margin"]))
    is_gone = (
        (_ZERO.fullmatch(style.get("opacity", "")) and "opacity" not in style.get("transition", ""))
        or (is_flat and style.get("overflow") in ("hidden", "clip") and _ZERO.fullmatch(style.get("padding", "0")))
        or any(_FAR.fullmatch(style.get(name, "")) for name in offsets)
        or any(_NOTHING.search(style.get(name, "")) for name in ("filter", "transform", "clip"))
    )
    if not is_gone or style.get("animation", "none") != "none" or "translate" in style.get("transform", ""):
        return False
    if "url(" in style.get("background", ""):  # A picture of the same words stands in their place.
        return False
    names = f"{names_of(node)} {' '.join(node.attributes)}"
    return not (_COMES_IN.search(names) or _READ_ALOUD.search(names))


def _is_flat(style: Style, side: str) -> bool:
    """A size of zero is also a way to leave it to the layout."""
    if not _ZERO.fullmatch(style.get(f"min-{side}", "0")):
        return False
    grows = style.get("flex", "0").partition(" ")[0] not in ("0", "none", "initial")
    return any(_ZERO.fullmatch(style.get(name, "")) for name in (f"max-{side}", *(() if grows else [side])))


def is_clear(colour: str) -> bool:
    return bool(_CLEAR.fullmatch(colour))


def colour_of(text: str) -> Colour | None:
    if found := _RGB.fullmatch(text):
        return tuple(map(int, found.groups()))
    if re.fullmatch("#[0-9a-f]{3}", text):
        text = "".join(2 * digit for digit in text[1:])
    return {"white": WHITE, "black": BLACK}.get(text) or (from_hex(text) if len(text) <= 7 else None)


def look_for_remarks(root: LexborNode) -> None:
    """Comments, and data that is there for a script."""
    for node in root.traverse(include_text=True):
        if node.tag == "-comment":
            hidden.leave_out_comment(_said_in((node.html or "").removeprefix("<!--").removesuffix("-->")))
        elif node.tag == "template":
            hidden.leave_out(_without_tags(node.html or ""))
    for node in root.css(_DATA):
        hidden.leave_out(node.attrs.get("value") or node.text())


def _said_in(comment: str) -> str:
    """One that holds markup for old browsers or for Word says only the text in that."""
    if found := _CONDITIONAL.fullmatch(comment):
        return _without_tags(re.sub(r"<(xml|style)\b.*?(?:</\1>|\Z)|<!\[endif\]", "", found[1] or "", flags=re.DOTALL))
    return comment


def _without_tags(markup: str) -> str:
    return re.sub(r"<[^<>]*>", "", markup)
