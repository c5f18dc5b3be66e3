"""The few kinds of error, chosen by what the caller should do. Messages name the cause and hold no document text."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any


class FreshlineError(Exception):
    status = 500


class Invalid(FreshlineError):
    """Correct the request or the configuration."""

    status = 422


class Unauthenticated(FreshlineError):
    """Send a valid token."""

    status = 401


class Forbidden(FreshlineError):
    """Use a token with the role or source that this needs."""

    status = 403


class NotFound(FreshlineError):
    """Check the name."""

    status = 404


class Conflict(FreshlineError):
    """The request does not fit the present state; look at that first."""

    status = 409


class TooLarge(FreshlineError):
    """Send less at a time."""

    status = 413


class Overloaded(FreshlineError):
    """Nothing was done; try again shortly."""

    status = 429


class Unavailable(FreshlineError):
    """Storage or a worker cannot be reached. A write may or may not have happened, and is safe to repeat."""

    status = 503


_Finding = tuple[tuple[Any, ...], Mapping[str, Any]]

# Where a value fits no member of a union, Pydantic has a finding for each, and adds the member's name to the field's.
_MEMBER = re.compile(r"[a-z-]+\[.*|(constrained-)?(bool|int|float|str|bytes|date|datetime|none)|[A-Z]\w+", re.DOTALL)
_EXPECTED = {
    "bool_type": "true or false",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "float_type": "a number",
    "float_parsing": "a number",
    "string_type": "text",
    "list_type": "a list",
    "dict_type": "an object",
    "model_type": "an object",
    "model_attributes_type": "an object",
}


def describe(errors: Iterable[Mapping[str, Any]], within: tuple[str, ...] = ()) -> str:
    """Pydantic's findings as `field: cause`, without the offending input."""
    findings = [(tuple(error["loc"]), error) for error in islice(errors, 200)]
    return "; ".join(islice(dict.fromkeys(_lines(within, findings)), 10))


def _lines(path: tuple[Any, ...], findings: list[_Finding]) -> Iterator[str]:
    """Each finding comes with what is left of its place, below `path`."""
    below: dict[Any, list[_Finding]] = {}
    for place, error in findings:
        if place:
            below.setdefault(place[0], []).append((place[1:], error))
        else:
            yield _line(path, _cause(error))
    is_union = len(below) > 1 and all(_MEMBER.fullmatch(str(part)) for part in below)
    if is_union and any(len(place) == 1 and error["type"] != "extra_forbidden" for place, error in findings):
        # The member that was meant is the one that did not turn the value down for its type.
        meant = [inner for inner in below.values() if inner[0][0] or not _expected(inner[0][1])]
        kinds = dict.fromkeys(_expected(inner[0][1]) for inner in below.values())
        if "a number" in kinds:
            kinds.pop("a whole number", None)
        yield from _lines(path, meant[0]) if meant else [_line(path, f"expected {', or '.join(kinds)}")]
    else:
        for part, inner in below.items():
            yield from _lines(path if part == "[key]" else (*path, part), inner)


def _line(path: tuple[Any, ...], cause: str) -> str:
    return f"{'.'.join(str(part)[:100] for part in path)}: {cause}" if path else cause


def _expected(error: Mapping[str, Any]) -> str:
    return str(error["ctx"]["expected"]) if error["type"] == "literal_error" else _EXPECTED.get(error["type"], "")


def _cause(error: Mapping[str, Any]) -> str:
    if error["type"] == "extra_forbidden":
        return "unknown key"
    if expected := _expected(error):
        return f"expected {expected}"
    return str(error["msg"]).removeprefix("Value error, ").replace(" after validation", "")
