"""Rows to a listing, with what looks wrong about their keys."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from urllib.parse import unquote

from freshline_pipelines.connectors.common.counting import report
from freshline_pipelines.connectors.common.rows.mapping import Row, RowItem, RowMapper, RowSettings
from freshline_pipelines.connectors.common.settings import digest
from freshline_pipelines.connectors.contract import Item, Known, Listing, SourceError

MAX_ROWS = 2_000_000

_ODD_SPACE = re.compile(r"[^\S ]|  |%")


def list_rows(rows: Iterable[tuple[str, Row]], settings: RowSettings, known: Mapping[str, Known] | None) -> Listing:
    """Each row comes with its place in the source. Without `known`, they are only some of its rows."""
    mapper = RowMapper(settings)
    return list_items((mapper.item(row, place) or place for place, row in rows), settings, known)


def list_items(found: Iterable[RowItem | str], settings: RowSettings, known: Mapping[str, Known] | None) -> Listing:
    """A row without a key comes as its place."""
    mapper, listing = RowMapper(settings), Listing()
    items: dict[str, RowItem] = {}
    duplicates = set()
    for number, item in enumerate(found, 1):
        report(number)
        if isinstance(item, str):
            listing.skipped.append((item, "the row has no key"))
        elif (first := items.setdefault(item.id, item)) is not item:
            duplicates.add(item.id)
            items[item.id] = _narrowed(first, item)
        elif len(items) > MAX_ROWS:
            raise SourceError(f"too large: the limit is {MAX_ROWS:,} rows; split the source")
    if known is None and not items:
        return listing
    if listing.skipped and not items:
        raise SourceError(f"no row has a value in the key column {', '.join(settings.key)}")
    listing.items = list(items.values())
    listing.duplicate_keys = sorted(duplicates | _lookalikes(items))
    listing.rekeyed = _rekeyed(known or {}, items, composite=len(settings.key) > 1)
    if column := settings.columns.snapshot_at:
        samples = {item.row.get(column): item for item in items.values()}.values()
        listing.snapshot_at = min(filter(None, (mapper.instant(item, column) for item in samples)), default=None)
        if listing.snapshot_at is None:
            raise SourceError(f"no row states the snapshot's time in the column {column}")
    return listing


def _narrowed(first: RowItem, repeat: RowItem) -> RowItem:
    """The first row of a key counts, but only for those whom every row of that key allows."""
    if first.allow is None or repeat.allow is None or first.allow == repeat.allow:
        return first
    allow = tuple(principal for principal in first.allow if principal in repeat.allow)
    return replace(first, allow=allow, fingerprint=digest((first.fingerprint, allow)))


def _lookalikes(items: Mapping[str, Item]) -> set[str]:
    """Keys that differ from another only in the kind or number of spaces. Each is still a document of its own."""
    plain = {id_: " ".join(re.sub("%C2%A0|%09|%0A", " ", id_).split()) for id_ in items if _ODD_SPACE.search(id_)}
    return {id_ for id_, twin in plain.items() if twin != id_ and twin in items}


def _rekeyed(known: Mapping[str, Known], items: Mapping[str, Item], composite: bool) -> list[tuple[str, str]]:
    removed = [document for id_, document in known.items() if id_ not in items]
    added = [item for id_, item in items.items() if id_ not in known] if removed else []
    same_content = _pairs(removed, added, lambda entry: entry.fingerprint)
    similar_key = _pairs(removed, added, lambda entry: _outline(entry.id, composite))
    return sorted((similar_key | same_content).items())


def _pairs(removed: list[Known], added: list[Item], trait: Callable[[Known | Item], str]) -> dict[str, str]:
    """Only where a trait singles out one of each."""
    groups: defaultdict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for document in removed:
        groups[trait(document)][0].append(document.id)
    for item in added:
        groups[trait(item)][1].append(item.id)
    return {old[0]: new[0] for shared, (old, new) in groups.items() if shared and len(old) == len(new) == 1}


def _outline(id_: str, composite: bool) -> str:
    """A key without case, spaces and punctuation, and without those of its parts that are numbers, such as a year."""
    parts = [unquote(part) for part in id_.split("/") if not part.isdigit()] if composite else [id_]
    return re.sub(r"[\W_]", "", "".join(parts).casefold())
