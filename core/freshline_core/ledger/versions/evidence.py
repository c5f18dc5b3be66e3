"""The text and clocks of the few passages that matter. The index itself holds no text."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from freshline_core.ledger.chain.proof import LAYOUT
from freshline_core.ledger.documents.bodies import read_text
from freshline_core.ledger.encryption.sealed import Fields, opened, select_sealed
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.passages.runs import Passage, located
from freshline_core.ledger.schema.tables import documents, versions
from freshline_core.ledger.sql.database import Connection, among
from freshline_core.ledger.sql.prepared import PreparedStatement
from freshline_core.ledger.versions.corrections import Audience, Corrections, includes

_VERSIONS = PreparedStatement(
    select_sealed(
        versions,
        *versions.c["since", "document", "content", "text", "layout", "confirmed_us", "outdated_us", "failed"],
        *versions.c["doubt", "shows_all"],
        *documents.c["key", "source"],
    ).where(among(versions.c.since))
)


class Hit(NamedTuple):
    """A passage with its document's version, as the ledger holds them."""

    passage: int
    version: int
    document: int
    content: int
    identity: int
    key: str
    source: str
    id: str
    revision: int
    revision_label: str | None
    digest: str
    title: str | None
    uri: str | None
    heading: str | None
    page: int | None
    text: str
    metadata: dict[str, Any]
    valid_from_us: int | None
    valid_until_us: int | None
    changed_at: str | None
    observed_us: int
    indexed_us: int
    confirmed_us: int
    outdated_us: int
    failed: bool
    start: int | None = None
    end: int | None = None
    """Its place in the document's text."""
    path: str | None = None
    ocr: bool = False
    secret: bytes = b""
    """Its document's, for sealing what quotes it."""
    doubt: int | None = None
    shows_all: bool | None = None
    """Whether its file is known to hold nothing hidden."""
    correction: tuple[int, Audience] | None = None
    """When it took the place of another passage, and who could read that one."""
    corrected_us: int | None = None
    """That time, once `as_known_to` has found that the caller could."""
    copies: tuple[tuple[int, str, str], ...] = ()
    """The number, source and id of each other document in which a search found the same passage."""

    def as_known_to(self, principals: Collection[str]) -> "Hit":
        if self.correction and includes(self.correction[1], principals):
            return self._replace(corrected_us=self.correction[0])
        return self


class Marked(NamedTuple):
    """What tells a version's edition."""

    document: int
    version: int
    source: str
    id: str
    path: str | None
    edition: list[Any] | None
    """An `editions.stored.Stored`."""
    window: list[int | None]
    corrections: list[Corrections]


def read_marked(ledger: Ledger, tenant: str, numbers: set[int]) -> list[Marked]:
    if not numbers:
        return []
    with ledger.database.read() as connection:
        rows = _versions(connection, tenant, numbers).values()
    return [Marked(each["document"], each["since"], *(each[name] for name in Marked._fields[2:])) for each in rows]


def hydrate(ledger: Ledger, tenant: str, wanted: Sequence[tuple[int, int]]) -> list[Hit | None]:
    """For each (passage, version), its hit, or `None` if it has been erased or has expired."""
    with ledger.database.read() as connection:
        texts = _passages(connection, tenant, {pair[0] for pair in wanted})
        states = _versions(connection, tenant, {pair[1] for pair in wanted})
    return [_hit(passage, texts.get(passage), states.get(version)) for passage, version in wanted]


def text_of(ledger: Ledger, tenant: str, hit: Hit) -> str | None:
    """The whole text of the hit's version."""
    with ledger.database.read() as connection:
        version = _versions(connection, tenant, {hit.version}).get(hit.version)
        return read_text(connection, tenant, version["text"]) if version else None


def passages_of(ledger: Ledger, tenant: str, version: int, most: int) -> list[Hit]:
    """The first few, in their order."""
    with ledger.database.read() as connection:
        state = _versions(connection, tenant, {version}).get(version)
        numbers = state["places"]["number"][:most].tolist() if state else []
        texts = _passages(connection, tenant, set(numbers))
    return [hit for number in numbers if (hit := _hit(number, texts.get(number), state))]


class Excerpt(NamedTuple):
    """Of a document: the text of its first passage, and where the rest lies."""

    first: str
    start: int
    end: int


def around(ledger: Ledger, tenant: str, hits: Sequence[Hit], reach: int) -> list[Excerpt | None]:
    """For each hit, from `reach` passages before it to as many after. `None` for a title, which is not in the text."""
    with ledger.database.read() as connection:
        states, windows = _versions(connection, tenant, {hit.version for hit in hits}), []
        for hit in hits:
            places = states[hit.version]["places"] if hit.end and hit.version in states else np.zeros(0, LAYOUT)
            at = int(np.argmax(places["number"] == hit.passage)) if len(places) else 0
            window = places[max(at - reach, 0) : at + reach + 1]
            windows.append(window[window["end"] > 0].tolist())
        firsts = _passages(connection, tenant, {window[0][0] for window in windows if window})
    return [
        Excerpt(firsts[window[0][0]].text, window[0][2], window[-1][2]) if window and window[0][0] in firsts else None
        for window in windows
    ]


def _passages(connection: Connection, tenant: str, numbers: set[int]) -> dict[int, Passage]:
    return {number: passage for number, _, passage in located(connection, tenant, numbers)}


def _versions(connection: Connection, tenant: str, numbers: set[int]) -> dict[int, Fields]:
    rows = _VERSIONS.among(connection, numbers, of=tenant)
    found = {each["since"]: each for each in opened(versions, rows)}
    for each in found.values():
        each["places"] = np.frombuffer(each["layout"], LAYOUT)
        each["corrections"] = lots = [Corrections(*lot) for lot in each["corrections"] or ()]
        each["corrected"] = {number: (time_us, lot.audience) for lot in lots for number, time_us in lot.times}
    return found


def _hit(number: int, passage: Passage | None, version: Fields | None) -> Hit | None:
    if passage is None or version is None:
        return None
    places = version["places"]
    if not len(found := np.flatnonzero(places["number"] == number)):
        return None
    _, start, end = places[found[0]].tolist()
    return Hit(
        number,
        version["since"],
        identity=passage.identity,
        heading=passage.heading,
        page=passage.page,
        text=passage.text,
        **{name: version[name] for name in _OF_VERSION},
        valid_from_us=version["window"][0],
        valid_until_us=version["window"][1],
        start=start,
        end=end,
        correction=version["corrected"].get(number),
        ocr=(passage.page or 1) in version["ocr_pages"],
    )


_OF_VERSION = (
    "document", "content", "key", "source", "id", "revision", "revision_label", "digest", "title", "uri", "path",
    "metadata", "changed_at", "observed_us", "indexed_us", "confirmed_us", "outdated_us", "failed", "secret",
    "doubt", "shows_all",
)  # fmt: skip
