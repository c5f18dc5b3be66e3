"""Whether what was cited has changed between two revisions, however each was read and split."""

import re
from collections import defaultdict
from collections.abc import Callable

from cachetools import LRUCache

from freshline_core.answering.wording import without_citation_marks
from freshline_core.ledger.answers.records import Record
from freshline_core.ledger.encryption.sealed import Fields
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.versions import by_number
from freshline_core.ledger.versions.evidence import Hit, hydrate, text_of
from freshline_core.ledger.versions.states import last_reading
from freshline_core.models.markup import without_links
from freshline_core.text.outline import sections
from freshline_core.text.wording import holds, is_same, survives

_QUOTATION = re.compile(r"(?:said: |写道：)“(.*)”", re.DOTALL)
_SPELLINGS: tuple[Callable[[str], str], ...] = (
    without_citation_marks,
    lambda text: without_citation_marks(without_links(text)),
)
"""How an answer may give a document's words: code keeps its links."""


def quotation_in(record: Record) -> str | None:
    """The words that an answer quoted. Any other response, or one whose words were erased, rests on whole passages."""
    answer = (record.asked or {}).get("answer")
    is_one_quotation = answer and answer["generator"] == "extractive" and len(answer["citations"]) == 1
    found = answer and is_one_quotation and _QUOTATION.search(answer["text"])
    return str(found[1]) if found else None


def is_quoted(quote: str, text: str) -> bool:
    return any(holds(spelled(text), quote) for spelled in _SPELLINGS)


def corrects(old: Fields | None, new: Fields | None, text: Callable[[int], str | None]) -> bool:
    """Whether two versions differ in more than white space, or may, as one is gone."""
    if old is None or new is None or any(old[name] != new[name] for name in ("title", "uri", "window", "metadata")):
        return True
    before, after = text(old["text"]), text(new["text"])
    return before is None or after is None or not is_same(before, after)


class Revisions:
    """Compares the revisions of one tenant's documents, and keeps the last few texts."""

    def __init__(self, ledger: Ledger, tenant: str) -> None:
        self._ledger, self._tenant = ledger, tenant
        self._texts: LRUCache[int, str | None] = LRUCache(4)
        self._verdicts: LRUCache[tuple[object, ...], bool] = LRUCache(1_024)

    def differ(self, cited: Hit | None, other: Hit | None, *, whole: bool = False, quote: str | None = None) -> bool:
        """Whether what was served as `cited` has been edited by `other`'s revision: in its text, or in a field."""
        return self.rewords(cited, other, whole=whole, quote=quote) or bool(
            cited and other and self.changed_fields(cited, other)
        )

    def changed_fields(self, cited: Hit, other: Hit) -> list[str]:
        """Those that the source gave, such as a row's price. Not a new one, nor one that only dates the revision."""
        if cited.content == other.content or cited.metadata == other.metadata:
            return []
        with self._ledger.database.read() as connection:
            given = by_number.given_metadata(connection, self._tenant, [cited.content]).get(
                cited.content, cited.metadata
            )
        return [
            name
            for name, value in given.items()
            if other.metadata.get(name) != value
            and not (_dates(value, cited) and _dates(other.metadata.get(name), other))
        ]

    def rewords(self, cited: Hit | None, other: Hit | None, *, whole: bool = False, quote: str | None = None) -> bool:
        """Whether `other`'s revision lacks the passage `cited`, or its `quote`; with `whole`, differs anywhere."""
        if cited is None or other is None:
            return True
        if (key := (cited.passage, cited.content, other.content, whole, quote)) not in self._verdicts:
            self._verdicts[key] = self._rewords(cited, other, whole, quote)
        return self._verdicts[key]

    def _rewords(self, cited: Hit, other: Hit, whole: bool, quote: str | None) -> bool:
        with self._ledger.database.read() as connection:
            if by_number.have_same_bytes(connection, self._tenant, cited.content, other.content):
                return False
        before, after = self._text(cited), self._text(other)
        if before is None or after is None:
            return True
        if whole:
            return not is_same(before, after)
        return not (survives(cited.text, before, after) or (quote and _still_says(quote, before, after)))

    def _text(self, hit: Hit) -> str | None:
        """Of its revision, by the newest reader that has read that."""
        if hit.content not in self._texts:
            with self._ledger.database.read() as connection:
                state = last_reading(connection, self._tenant, hit.document, hit.content)
            (latest,) = hydrate(self._ledger, self._tenant, [(state.lead, state.since)]) if state else [None]
            self._texts[hit.content] = latest and text_of(self._ledger, self._tenant, latest)
        return self._texts[hit.content]


def _dates(value: object, hit: Hit) -> bool:
    """Whether it is the hit's `changed_at`, with whatever offset or none."""
    return isinstance(value, str) and hit.changed_at is not None and value.replace(" ", "T")[:19] == hit.changed_at[:19]


def _still_says(quote: str, before: str, after: str) -> bool:
    """Under the same headings, which may hold what the words leave unsaid."""
    then, now = _by_headings(before), _by_headings(after)
    for spelled in _SPELLINGS:
        if places := [path for path, text in then.items() if holds(spelled(text), quote)]:
            return all(survives(quote, spelled(then[path]), spelled(now[path])) for path in places)
    return False


def _by_headings(text: str) -> dict[tuple[str, ...], str]:
    found: dict[tuple[str, ...], str] = defaultdict(str)
    for section in sections(text):
        if section.blocks:
            path = tuple(" ".join(heading.text.split()) for heading in section.headings)
            found[path] += text[section.blocks[0].start : section.blocks[-1].end] + "\n\n"
    return found
