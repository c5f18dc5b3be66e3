"""Globs on paths. Brackets and braces are syntax, and also stand for themselves, as they are common in names."""

import re
from collections.abc import Iterable
from typing import Annotated
from unicodedata import normalize

from pydantic import AfterValidator
from wcmatch import glob

from freshline_pipelines.connectors.common.settings import Text

_FLAGS = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.IGNORECASE | glob.FORCEUNIX
_MAX_READINGS = 20_000
_EMPTY_STEPS = re.compile(r"(?<![^/])\.?/")
_BRACES = re.compile(r"(?<!\\)\{(?:[^{}\\]|\\.)*\}")
_BRACKETS_OR_PARENTHESES = re.compile(r"(\[[!^]?\]?(?:\[:\w+:\]|[^\]/])*\])|[()|]")
_SYNTAX = re.compile(r"[\[\]{},()|]")


def _plain_glob(pattern: str) -> str:
    """Each of these would silently match nothing, and in `access` that leaves files open."""
    if pattern.startswith("!") or "\\" in pattern or ".." in pattern.split("/") or pattern != pattern.strip():
        raise ValueError("expected a glob such as pay/** or *.md, without !, \\, .. or spaces around it")
    return pattern


Glob = Annotated[Text, AfterValidator(_plain_glob)]


class Globs:
    """Whether any of them matches a path."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self.unmatched = {pattern: re.compile(_expression(pattern)) for pattern in patterns}
        """Those that no path has matched so far."""
        self._any = re.compile("|".join(each.pattern for each in self.unmatched.values())) if self.unmatched else None

    def __call__(self, path: str) -> bool:
        if not self._any or not self._any.match(path := normalize("NFC", plain(path))):
            return False
        if self.unmatched:
            self.unmatched = {pattern: each for pattern, each in self.unmatched.items() if not each.match(path)}
        return True


def plain(path: str) -> str:
    """In a bucket `/pay//./a.md` is a name of its own, and the rules for `pay/a.md` must cover it."""
    return _EMPTY_STEPS.sub("", path) if path.startswith("/") or "//" in path or "./" in path else path


def _expression(pattern: str) -> str:
    """As in `.gitignore`: a bare name matches at any depth, and a match on a folder covers all that is in it."""
    pattern = normalize("NFC", pattern).rstrip("/")
    pattern = pattern.removeprefix("./").lstrip("/") if "/" in pattern else f"**/{pattern}"
    readings = {pattern: _FLAGS, _literal(pattern): _FLAGS}
    if len(readings) > 1:
        readings[_either_way(pattern)] = _FLAGS | glob.EXTGLOB
    translated = (
        glob.translate([each, f"{each}/**"], flags=flags, limit=_MAX_READINGS)[0] for each, flags in readings.items()
    )
    return "|".join(dict.fromkeys(expression for expressions in translated for expression in expressions))


def _literal(pattern: str) -> str:
    """`*` and `?` match themselves as it is."""
    return _SYNTAX.sub(r"\\\g<0>", pattern)


def _either_way(pattern: str) -> str:
    """Each pair by itself, as in `[HR] Pay/*.{md,txt}`."""

    def brackets(found: re.Match[str]) -> str:
        return f"@({_outside_braces(found[0])}|{_literal(found[0])})" if found[1] else _literal(found[0])

    pattern = _BRACKETS_OR_PARENTHESES.sub(brackets, pattern)
    return _BRACES.sub(lambda found: f"{{{found[0]},{_outside_braces(found[0])}}}", pattern)


def _outside_braces(text: str) -> str:
    return re.sub(r"(?<!\\)[{},]", r"\\\g<0>", text)
