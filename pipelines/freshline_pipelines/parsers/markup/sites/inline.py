"""What MkDocs and MyST add within a line of Markdown: attribute lists, roles and references into an API."""

import re

from freshline_pipelines.parsers.markup.code_spans import outside_code
from freshline_pipelines.parsers.markup.restructured import sphinx

_ATTRIBUTE = r"""(?:[.#](?:\d++-)?[^\W\d][\w:.-]*+|[\w-]++=(?:"[^"\n{}]*+"|'[^'\n{}]*+'|[\w%.-]++))"""
_ATTRIBUTES = rf"\{{:? *+{_ATTRIBUTE}(?: ++(?:{_ATTRIBUTE}|[\w-]++))*+ *+\}}"
_OF_A_BLOCK = rf"(?=\{{ *+[:#.]){_ATTRIBUTES}"
_SIGNS = re.compile(rf"\}}`|{_ATTRIBUTES}")
_INTO_AN_API = re.compile(r"`\]\[(?:\w++\.|\])|\]\[\w++\.\w++\.\w")
_DEFINITION = re.compile(r"^[ \t>]*+\[([^\[\]\n]++)\]:", re.MULTILINE)
_REFERENCE = r"(?<![\w\]])\[(?P<text>`[^`\n]++`|[^\[\]\n]++)\]\[(?P<target>(?:[A-Za-z_][\w. -]*+)?)\]"


def as_shown(text: str) -> str:
    text = _without_references(text) if _INTO_AN_API.search(text) else text
    return _without_markup(text) if _SIGNS.search(text) else text


def _without_references(text: str) -> str:
    """On a page that refers into an API, the site resolves what the page does not define."""
    defined = {name.lower() for name in _DEFINITION.findall(text)}
    return outside_code(
        _REFERENCE, lambda found: found[0] if (found["target"] or found["text"]).lower() in defined else found["text"]
    )(text)


def _shown(found: re.Match[str]) -> str:
    if not (name := found["role"]):
        return found["math"] or ""
    text = sphinx.role(name, found["content"])
    if name in ("sub", "sup"):
        return f"<{name}>{text}</{name}>"
    return f"`{text}`" if text and sphinx.is_code(name) else text


_without_markup = outside_code(
    r"(?P<math>\$\$[^$]++\$\$|\$(?=\S)[^$\n`]++(?<=\S)\$)"
    r"|(?<![\w$/}])\{(?P<role>[a-z][\w:+-]*+)\}`(?P<content>[^`\s][^`]{0,500}+)`"
    rf"|^[ \t]*+(?:\[\]\(\))?{_OF_A_BLOCK} *+(?:\n|\Z)|\[\]\(\){_ATTRIBUTES}"
    rf"|(?<=[)\]*`]){_ATTRIBUTES}|(?<=\w:){_OF_A_BLOCK}"
    rf"|(?<=\S)(?: ++|(?=\{{#)){_OF_A_BLOCK}(?= *+#*+$)",
    _shown,
)
