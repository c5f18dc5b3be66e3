"""Markdown with components. Their tags go; their content and labels stay."""

import re

from freshline_pipelines.parsers.markup import markdown
from freshline_pipelines.parsers.markup.code_spans import outside_code
from freshline_pipelines.parsers.parsed import tidy
from freshline_pipelines.parsers.structure import hidden
from freshline_pipelines.parsers.structure.document import Document
from freshline_pipelines.parsers.text import decode

_EXPRESSION = r"\{(?:[^{}]++|\{(?:[^{}]++|\{[^{}]*+\})*+\})*+\}"
_NAME = r"[A-Z][\w.]*+|div|span|details|summary|p|a|img|(?=>)"
_TAG = rf"""</?(?:{_NAME})(?:[\s/](?:"[^"]*+"|'[^']*+'|{_EXPRESSION}|[^<>"'{{])*+)?>"""
_MODULE = (
    r"""^import\s(?:[^;"']{1,2000}?\sfrom\s+)?["'][^"'\n]*["'];?[ \t]*$"""
    r"|^export\s+(?:const|let|default|function|async|\{|\*).*?(?:\n\n(?![\s}\])])|\Z)"
)
_STRING = r"""\{(?P<quote>["'])(?P<string>[^"'\n]*)(?P=quote)\}"""
_LABEL = re.compile(r"""\s(?:label|title|summary|caption|alt|description|question|name|text)=\{?(["'])(.*?)\1""")


def read(payload: bytes) -> Document:
    return markdown.from_text(tidy(decode(payload)), _as_markdown)


def _as_markdown(text: str) -> str:
    return _without_gaps(_without_code(text))


def _labels(found: re.Match[str]) -> str:
    if found["quote"]:
        return found["string"]
    if found["comment"]:
        return hidden.leave_out_comment(found["comment"])
    labels = ": ".join(label for _, label in _LABEL.findall(found["tag"] or ""))
    return labels and f"{labels}:\n"


_without_code = outside_code(rf"{_MODULE}|{_STRING}|\{{\s*/\*(?P<comment>.*?)\*/\s*\}}|(?P<tag>{_TAG})", _labels)
# MDX has no indented code: what is indented only sits inside a component.
_without_gaps = outside_code(
    r"(?P<gap>\n(?:[ \t]*\n)+)|^[ \t]++(?![-*+] |\d+[.)] )", lambda found: "\n\n" if found["gap"] else ""
)
