"""Where a line was only wrapped, and what to do with a hyphen there."""

import re
from collections.abc import Container, Iterable
from functools import cache, cached_property

from freshline_pipelines.parsers.layout.printed_page import Line

LEADING = 1.65
"""In ems. Lines further apart are not of one paragraph, unless a sentence runs on."""

_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")
_SENTENCE_END = re.compile(r"[.!?:;。！？؟]\W{0,2}$")
_BROKEN = re.compile(r"(\w[\w-]*)[-‐]$")
_WORD = re.compile(r"\w+(?:-\w+)*")
_SUSPENDED = {"and", "or", "to", "und", "oder", "bzw"}
"""As in `pre- and post-war`."""
_DANGLING = (" the", " an", " of", " to", " and", " or", " by", " with", " from", " at", " for")
_HYPHENATED_PREFIXES = {"non", "self", "well"}


def ends_sentence(line: Line) -> bool:
    return bool(_SENTENCE_END.search(line.text[-4:]))


def starts_midway(line: Line) -> bool:
    return line.text[0].islower()


def is_full(line: Line, following: Line, edge: float) -> bool:
    """Whether the next line's first word would hardly have fitted."""
    first = 1 if _UNSPACED.match(following.text) else len(following.text.partition(" ")[0])
    return line.right + (following.right - following.left) * first / len(following.text) + 3 * line.size > edge


def runs_on(line: Line, following: Line, edge: float) -> bool:
    """Whether a sentence goes on from one line to the next."""
    has_no_capitals = following.text[0].isalpha() and following.text[0].upper() == following.text[0].lower()
    goes_on = starts_midway(following) or line.text.endswith(_DANGLING) or (has_no_capitals and not ends_sentence(line))
    return goes_on and is_full(line, following, edge) and following.y - line.y < 2.5 * line.size


@cache
def english() -> Container[str]:
    from spellchecker import SpellChecker

    return frozenset(SpellChecker().word_frequency.dictionary)


class LineJoiner:
    """Joins wrapped lines. The document's own spelling decides on a hyphen, and failing that an English word list."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = texts

    @cached_property
    def _spellings(self) -> set[str]:
        return {word for text in self._texts for word in _WORD.findall(text.lower())}

    def join(self, texts: Iterable[str]) -> str:
        parts: list[str] = []
        for text in texts:
            if parts:
                parts[-1] = self.end(parts[-1], text)
            parts.append(text)
        return "".join(parts)

    def end(self, text: str, following: str) -> str:
        """The text as it must end for the next line to be put straight after it."""
        if (broken := _BROKEN.search(text[-40:])) and (rest := _WORD.match(following)):
            if self._is_split(broken[1], rest[0]):
                return text[:-1]
            return f"{text} " if rest[0] in _SUSPENDED else text
        is_unspaced = _UNSPACED.match(text[-1]) and _UNSPACED.match(following)
        return text if is_unspaced or text[-1] == "\xad" or re.search(r"\w[–—/]$", text[-2:]) else f"{text} "

    def _is_split(self, start: str, rest: str) -> bool:
        head, tail = start.rpartition("-")[2], rest.partition("-")[0]
        if not (head + tail).isalpha() or (tail[0].isupper() and not (head + tail).isupper()):
            return False
        whole = (head + tail).lower()
        if f"{start}-{rest}".lower() in self._spellings:
            return False
        if whole in self._spellings:
            return True
        # No typesetter leaves one letter behind. The word list has `followup` and `nonmember`, which few write.
        if len(head) == 1 or tail == "up" or (head.lower() in _HYPHENATED_PREFIXES and len(tail) > 3):
            return False
        if whole in english():
            return True
        is_compound = head.isupper() or (head.lower() in english() and tail.lower() in english())
        return not is_compound and rest not in _SUSPENDED
