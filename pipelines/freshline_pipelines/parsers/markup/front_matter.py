"""The fields above a Markdown file's text."""

import json
import math
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import yaml

from freshline_pipelines.parsers.parsed import ParseError, one_line
from freshline_pipelines.parsers.structure import hidden

_MAX_CHARS = 64 * 2**10
_MAX_DEPTH = 3
_FRONT_MATTER = re.compile(r"(---|\+\+\+) *\n(.*?\n)??(?:\1|\.\.\.) *(?:\n|\Z)", re.DOTALL)
_FIELD = re.compile(r"^([\w-]+) *[:=] *(.*)", re.MULTILINE)
_QUOTED_OR_COMMENT = re.compile(r"""(?<!\w)(?:"[^"\n]*"|'[^'\n]*')|(?<!\S)#(.*)""")
_JSON_SCALAR = re.compile(r"true|false|null|-?(?:0|[1-9]\d{0,14})(?:\.(?:0|\d{0,9}[1-9]))?")


class _Loader(yaml.BaseLoader):
    """Reads only what JSON would as other than text, so that `NO`, `01234` and `1.10` stay as they were typed."""

    def construct_scalar(self, node: Any) -> Any:
        spelling = node.value.lower().replace("~", "null") or "null"
        return json.loads(spelling) if not node.style and _JSON_SCALAR.fullmatch(spelling) else node.value


def split(text: str) -> tuple[dict[str, Any], str]:
    """The fields, with nested names joined by dots, and the text after them."""
    found = _FRONT_MATTER.match(text)
    if not found or (found[2] and not _FIELD.search(found[2])):
        return {}, text
    if found.end() > _MAX_CHARS:
        raise ParseError(f"too large: front matter may have {_MAX_CHARS:,} characters")
    fields = _load(found[1], found[2] or "")
    if not isinstance(fields, dict):  # Prose between two rules.
        return {}, text
    metadata, size = {}, 0
    for name, value in _flat(fields, "", _MAX_DEPTH):
        if (size := size + len(name) + len(str(value))) > _MAX_CHARS:  # YAML can repeat a value without end.
            raise ParseError(f"too large: front matter may have {_MAX_CHARS:,} characters")
        metadata[name] = value
    values = str(metadata)
    hidden.leave_out("".join(each for each in _QUOTED_OR_COMMENT.findall(found[2] or "") if each not in values))
    return metadata, text[found.end() :].lstrip("\n")


def _load(fence: str, source: str) -> Any:
    with suppress(yaml.YAMLError, tomllib.TOMLDecodeError, TypeError):
        return tomllib.loads(source) if fence == "+++" else yaml.load(source, _Loader)
    # People leave a title with a colon in it unquoted.
    if all(_FIELD.match(line) or line[:1] in "#- \t" for line in source.splitlines()):
        return {name: value.strip("\"' ") for name, value in _FIELD.findall(source) if value}
    return None


def _flat(fields: Mapping[Any, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    for key, value in fields.items():
        name = f"{prefix}{one_line(str(key))}"
        if isinstance(value, dict):
            yield from _flat(value, f"{name}.", depth - 1) if depth > 1 else [(name, [])]
        elif isinstance(value, list):
            yield name, [_scalar(each) for each in value if not isinstance(each, dict | list | None)]
        elif value is not None:
            yield name, _scalar(value)


def _scalar(value: Any) -> Any:
    if isinstance(value, int | float) and math.isfinite(value):
        return value
    return one_line(value.isoformat() if hasattr(value, "isoformat") else str(value))
