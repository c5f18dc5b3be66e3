"""A cell's text as a list: joined by a separator, or as a database writes an array."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress

import orjson

_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_ELEMENT = re.compile(rf'{_QUOTED}|[^\s{{}},"][^{{}},"]*+', re.DOTALL)
_ARRAY = re.compile(r"\{[{\s]*+(?:x?[}\s]*+,[{\s]*+)*x?[}\s]*+(?<=\})")


def to_list(text: str, separator: str) -> list[str]:
    """A JSON object names no values, and splitting it would make some up."""
    if text.startswith(("[", "{", '"', "null")):
        with suppress(orjson.JSONDecodeError, RecursionError):
            value = orjson.loads(text)
            return value.split(separator) if isinstance(value, str) else [*_leaves(value)]
    if text.startswith("['"):  # As pandas exports a list.
        with suppress(ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            return [*_leaves(ast.literal_eval(text))]
    return text.split(separator) if (elements := array_elements(text)) is None else elements


def array_elements(text: str) -> list[str] | None:
    """Of PostgreSQL's `{hr,"sales, north",NULL}`. `None` if the text is no such array."""
    if not (text.startswith("{") and _ARRAY.fullmatch(_ELEMENT.sub("x", text))):
        return None
    elements = (each.strip() for each in _ELEMENT.findall(text))
    return [re.sub(r"\\(.)", r"\1", each[1:-1]) if each[0] == '"' else each for each in elements if each != "NULL"]


def _leaves(value: object) -> Iterator[str]:
    if isinstance(value, list):
        for each in value:
            yield from _leaves(each)
    elif isinstance(value, str | int | float):
        yield str(value).lower() if isinstance(value, bool) else str(value)
