"""The feed's part for copies: which cited passages repeat a sentence that a revision or an edition has replaced."""

import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property, partial

from cachetools import LRUCache

from freshline.api.audit import ChangeKind
from freshline_core.audit.outdated.families import FamilyReader, Outdating, Ruled
from freshline_core.clock import NEVER, to_day
from freshline_core.editions import sentences
from freshline_core.editions.families import Families, Member
from freshline_core.editions.stored import prints_of
from freshline_core.ledger.answers import feed
from freshline_core.ledger.answers.records import Record
from freshline_core.ledger.sql.database import in_lists
from freshline_core.ledger.versions import by_number
from freshline_core.ledger.versions.evidence import hydrate
from freshline_core.query.editions.members import MarkedVersion

_prints: LRUCache[tuple[str, str, int], bytes] = LRUCache(200_000)
"""Of passages, by ledger, tenant and number."""
_lock = threading.Lock()


class Copies:
    def __init__(self, reader: FamilyReader) -> None:
        self._reader = reader
        self._beside: dict[int, set[int]] = {}
        self._met: dict[int, tuple[int, bool]] = {}
        """By version: its document, and whether a watched passage of another has one of its sentences."""

    def left_behind(self, new: MarkedVersion, time_us: int, position: int) -> Iterator[Outdating]:
        for witnesses, gone in self._replacements(new, position):
            own = {each.member.document for each in witnesses}
            for document in sorted({it for each in gone for it, _ in self._cited[each]} - own):
                is_met = not own.isdisjoint(self._found_beside(document))
                for copy in self._reader.after(document, position) if is_met else ():
                    ruled = self._reader.ruled([copy, *witnesses], position)
                    yield Outdating(time_us, position, document, partial(self._change, ruled, gone, time_us))

    def _replacements(self, new: MarkedVersion, position: int) -> Iterator[tuple[list[MarkedVersion], set[int]]]:
        """The cited sentences that may have just been replaced, after the version that had them and any successor."""
        reader, member = self._reader, new.member
        corrected = _corrected(new) & self._cited.keys() if new.corrections else set()
        kin = self._kin(member) if member.marks.is_marked else set()
        before = reader.before(member.document, position) if (corrected or kin) and position == member.version else []
        yield [new], corrected.difference(*map(_corrected, before))
        if any(each.member.marks == member.marks for each in before):
            return
        for other in (it for each in sorted(kin) for it in reader.after(each, position)):
            for old, newer in ((other, new), (new, other)):
                gone = set(sentences.replaced(old.member.prints, newer.member.prints).tolist())
                yield [old, newer], gone & self._cited.keys()

    def _kin(self, member: Member) -> set[int]:
        """The documents that may be its other editions, if a cited passage copies either of the two."""
        versions = self._reader.namesakes(member) - {member.version}
        for each in self._reader.read(versions.difference(self._met)):
            self._met[each.member.version] = each.member.document, self._has_copy(each.member)
        met, has_copy = filter(None, map(self._met.get, versions)), versions and self._has_copy(member)
        return {document for document, is_copied in met if is_copied or has_copy} - {member.document}

    def _has_copy(self, member: Member) -> bool:
        return any(it != member.document for each in member.prints.tolist() for it, _ in self._cited.get(each, ()))

    def _change(self, ruled: list[Ruled], gone: Collection[int], time_us: int, record: Record) -> ChangeKind | None:
        """As for a search, which compares only what it finds: another subject's document may have the same sentence."""
        reader, settings = self._reader, record.settings
        at_us = settings["valid_at_us"] or time_us
        members = [*filter(None, (each.at(at_us, policy, settings["principals"]) for each, policy in ruled))]
        if len(members) < len(ruled) or not all(reader.is_seen(each, record, time_us) for each in ruled[1:]):
            return None
        copy, old, *_ = members
        families, held = Families.of(members, to_day(at_us)), set(gone).intersection(copy.prints.tolist())
        replaced = (
            each for newer, lot in families.replacements([old]) if copy.may_copy(newer) for each in lot.tolist()
        )
        behind = {passage for each in held.intersection(replaced) for _, passage in self._cited[each]}
        cited = {it.passage for it in record.cited if it.document == copy.document}
        if all(record.edition_state(each) != "current" for each in cited & behind):
            return None
        is_met = not self._leading([record]).isdisjoint(each.document for each in members[1:])
        return "superseded" if is_met and families.verdict(copy).state == "current" else None

    def _found_beside(self, document: int) -> set[int]:
        """Asked first, as a thousand pages may replace a footer that a thousand cited ones have."""
        if document not in self._beside:
            watchers = feed.watchers(self._reader.ledger, self._reader.tenant, document, NEVER, None)
            self._beside[document] = self._leading(record for _, record in watchers)
        return self._beside[document]

    def _leading(self, records: Iterable[Record]) -> set[int]:
        """The documents of their searches' best candidates."""
        passages = (passage for each in records for passage, *_ in each.body.get("leaders", ()))
        return {
            each.document for each in by_number.kept(self._reader.connection, self._reader.tenant, passages).values()
        }

    @cached_property
    def _cited(self) -> dict[int, list[tuple[int, int]]]:
        """The watched passages, each after its document, by the prints of their sentences."""
        ledger, tenant = self._reader.ledger, self._reader.tenant
        watched, mine = feed.watched_citations(ledger, tenant), (ledger.id, tenant)
        with _lock:
            known = {passage: _prints[*mine, passage] for _, passage, _ in watched if (*mine, passage) in _prints}
        for wanted in in_lists((passage, version) for _, passage, version in watched if passage not in known):
            new = {it.passage: sentences.prints(it.text).tobytes() for it in hydrate(ledger, tenant, wanted) if it}
            known |= new
            with _lock:
                _prints.update({(*mine, passage): each for passage, each in new.items()})
        found = defaultdict(list)
        for document, passage, _ in watched:
            for each in prints_of(known.get(passage, b"")).tolist():
                found[each].append((document, passage))
        return dict(found)


def _corrected(version: MarkedVersion) -> set[int]:
    """The sentences that its document's revisions have replaced, whoever could read them."""
    return {each for lot in version.corrections for each in prints_of(lot.replaced).tolist()}
