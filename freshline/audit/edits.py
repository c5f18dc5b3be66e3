"""Whether a passage's own text has changed between two revisions, however each was read and split."""

import re
from difflib import SequenceMatcher

from cachetools import LRUCache

from freshline.ledger import fates
from freshline.ledger.evidence import Hit, hydrate, text_of
from freshline.ledger.ledger import Ledger
from freshline.ledger.states import last_reading

_WORD = re.compile(r"[A-Za-z0-9]+|[^\W_]")
"""Outside ASCII a character, since some scripts have no spaces."""
_REST_OF_LINE = re.compile(r"[ \t]*(?:[\n\f]|$)")
_LONGEST_INDENT = 64


class Revisions:
    """Compares the revisions of one tenant's documents, and keeps the last few texts."""

    def __init__(self, ledger: Ledger, tenant: str) -> None:
        self._ledger, self._tenant = ledger, tenant
        self._texts: LRUCache[int, str | None] = LRUCache(4)

    def differ(self, cited: Hit | None, other: Hit, *, whole: bool = False) -> bool:
        """Whether the revision of `other` lacks the passage `cited`; or, with `whole`, differs anywhere."""
        if cited is None:
            return True
        with self._ledger.database.read() as connection:
            if fates.have_same_bytes(connection, self._tenant, cited.content, other.content):
                return False
        before, after = self._text(cited), self._text(other)
        if before is None or after is None:
            return True
        return before != after if whole else not survives(cited.text, before, after)

    def _text(self, hit: Hit) -> str | None:
        """Of its revision, by the newest reader that has read that."""
        if hit.content not in self._texts:
            with self._ledger.database.read() as connection:
                state = last_reading(connection, self._tenant, hit.document, hit.content)
            (latest,) = hydrate(self._ledger, self._tenant, [(state.lead, state.since)]) if state else [None]
            self._texts[hit.content] = latest and text_of(self._ledger, self._tenant, latest)
        return self._texts[hit.content]


def survives(passage: str, before: str, after: str) -> bool:
    """`before` is the latest reading of the revision that the passage came from."""
    if passage not in before:
        lines = [line for line in passage.splitlines() if line.strip()]
        if all(line in before for line in lines):  # Rows under their table's header.
            return all(max(_standings(line, after), default=-1) >= max(_standings(line, before)) for line in lines)
        passage = _as_read_now(passage, before)
    if not passage:
        return True
    then = _standings(passage, before)
    # Counted, or the same words elsewhere in the document would hide the edit.
    return sum(each >= max(then) for each in _standings(passage, after)) >= then.count(max(then))


def _standings(piece: str, text: str) -> list[int]:
    """For each occurrence, how far it stands alone: "costs 5" is edited if it becomes "costs 50" or "costs 5 or 6"."""
    found, start = [], text.find(piece)
    while start >= 0:
        end = start + len(piece)
        backwards = text[max(start - _LONGEST_INDENT, 0) : start][::-1]
        found.append(_boundary(backwards, 0) + _boundary(text, end))
        start = text.find(piece, end)
    return found


def _boundary(text: str, place: int) -> int:
    return 2 if _REST_OF_LINE.match(text, place) else text[place].isspace()


def _as_read_now(passage: str, text: str) -> str:
    """What another reader gave as this passage: as many words of the text, around their longest shared run."""
    places, words = list(_WORD.finditer(text)), _WORD.findall(passage)
    at, within, size = SequenceMatcher(None, [each[0] for each in places], words, autojunk=False).find_longest_match()
    stretch = places[max(at - within, 0) : at - within + len(words)]
    return text[stretch[0].start() : stretch[-1].end()] if size else ""
