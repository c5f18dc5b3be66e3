"""What has become of the passages that a record cited. It judges an edit as a check does, so the two agree."""

from collections.abc import Sequence
from functools import cache, partial

from freshline.api.audit import CitationFate, Fate, LaterEvent
from freshline_core import access
from freshline_core.audit.outdated.edits import Revisions, quotation_in
from freshline_core.clock import to_datetime
from freshline_core.editions.windows import Window
from freshline_core.ledger.answers.records import Record, Shown
from freshline_core.ledger.encryption.sealed import Fields
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.sql.database import Connection
from freshline_core.ledger.versions import by_number
from freshline_core.ledger.versions.evidence import hydrate
from freshline_core.query.gate import passage_id

_OF_ACCESS = ("access-changed", "hidden")
_KINDS = ("committed", "tombstone", "erased", *_OF_ACCESS)
_LATER_EVENTS = 10


class Citations:
    def __init__(self, ledger: Ledger, connection: Connection, tenant: str) -> None:
        self._ledger, self._connection, self._tenant = ledger, connection, tenant
        self._revisions, self._now_us = Revisions(ledger, tenant), ledger.clock()
        self._then_and_now = cache(partial(by_number.then_and_now, connection, tenant))

    def of(self, record: Record) -> list[CitationFate]:
        """Each passage that an answer cited. For any other response, each document with its best passage."""
        groups: dict[int, list[Shown]] = {}
        for place, each in enumerate(record.cited):
            groups.setdefault(each.document if record.body["cited"] is None else place, []).append(each)
        names = by_number.names(self._connection, self._tenant, (each.document for each in record.cited))
        kept = by_number.kept(self._connection, self._tenant, (group[0].passage for group in groups.values()))
        found = []
        for group in groups.values():
            first, named = group[0], names.get(group[0].document)
            is_erased = named is None or named.id is None
            later = self._events(record, named, ["erased"] if is_erased else _KINDS, _LATER_EVENTS)
            found.append(
                CitationFate(
                    source=first.source,
                    id=named.id if named else None,
                    path=named.path if named else None,
                    passage_id=passage_id(kept[first.passage].identity) if first.passage in kept else None,
                    revision=first.revision,
                    fate="erased" if is_erased else self._fate(record, group, named, bool(later)),
                    later=[LaterEvent(kind=it.kind, at=to_datetime(it.time_us), revision=it.revision) for it in later],
                )
            )
        return found

    def _fate(self, record: Record, cited: list[Shown], named: by_number.Named | None, has_events: bool) -> Fate:
        last = self._events(record, named, ["committed", "tombstone"], -1) if has_events else []
        if last and last[0].kind == "tombstone":
            return "deleted"
        then, now = self._then_and_now(cited[0].document, cited[0].version)
        asked_us, valid_at_us = record.settings["now_us"], record.settings["valid_at_us"]
        if (
            now
            and not _is_valid(now, valid_at_us or self._now_us)
            and (not then or _is_valid(then, valid_at_us or asked_us))
        ):
            return "expired"
        if last and (now is None or self._is_edited(record, cited, now)):
            return "corrected"
        return "access-changed" if has_events and self._events(record, named, _OF_ACCESS, 1) else "current"

    def _is_edited(self, record: Record, cited: list[Shown], now: Fields) -> bool:
        wanted = [(now["lead"], now["since"]), *((each.passage, each.version) for each in cited)]
        present, *hits = hydrate(self._ledger, self._tenant, wanted)
        quote, whole = quotation_in(record), record.is_whole_document
        return any(self._revisions.differ(hit, present, whole=whole, quote=quote) for hit in hits)

    def _events(
        self, record: Record, named: by_number.Named | None, kinds: Sequence[str], limit: int
    ) -> list[by_number.Later]:
        after = record.position or 0
        return by_number.later_events(self._connection, self._tenant, named.key, after, kinds, limit) if named else []


def _is_valid(version: Fields, at_us: int) -> bool:
    is_served = bool(access.is_valid(version["valid_from_us"], version["valid_until_us"], at_us))
    return is_served and not Window(*version["window"]).is_over(at_us)
