"""The feed's part for editions: which cited documents have given way, and to what.

It judges each pair alone: a cited document, and a version that has begun or come into effect.
"""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from functools import cached_property, partial
from itertools import takewhile

from freshline.api.audit import ChangeKind
from freshline_core.audit.outdated.copies import Copies
from freshline_core.audit.outdated.families import FamilyReader, Outdating, Ruled
from freshline_core.clock import NEVER, to_day, to_us
from freshline_core.editions.families import OUT_OF_FORCE, Families, Verdict
from freshline_core.editions.keys import RELEASE, sought
from freshline_core.ledger.answers import feed
from freshline_core.ledger.answers.records import Record
from freshline_core.ledger.versions import revisions, states
from freshline_core.query.editions.members import MarkedVersion

_END_US = to_us(date(9000, 1, 1))

Pair = list[Ruled]
"""A document, and then the other, unless it has itself been marked or moved."""


def has_given_way(record: Record, document: int, state: str, has_successor: bool) -> bool:
    """Whether it stands lower than when it was cited."""
    cited = (record.editions.get(each.passage, ["current", None]) for each in record.cited if each.document == document)
    return state != "current" and any(
        then in ("current", "behind")
        or (state in OUT_OF_FORCE and then not in OUT_OF_FORCE)
        or (has_successor and not successor and state != "future")
        for then, successor, *_ in cited
    )


def _verdict(pair: Pair, at_us: int) -> Verdict | None:
    """If the first is not current, and this pair is why. What it says of itself was found when it said so."""
    members = [*filter(None, (each.at(at_us, policy) for each, policy in pair))]
    if len(members) < len(pair):
        return None
    verdict, own = (Families.of(each, to_day(at_us)).verdict(members[0]) for each in (members, members[:1]))
    return verdict if verdict.state != "current" and (len(pair) == 1 or verdict != own) else None


class Successions:
    def __init__(self, reader: FamilyReader) -> None:
        self._reader, self._copies = reader, Copies(reader)

    def among(self, turning: Iterator[list[states.Turning]]) -> Iterator[Outdating]:
        releases: set[int] = set()
        for page in takewhile(lambda _: self._cited, turning):
            marked = {each.member.version: each for each in self._reader.read({each.version for each in page})}
            for version, time_us, position in page:
                if (new := marked.get(version)) and new.member.source not in self._reader.without_editions:
                    # One page tells of its release as well as all do.
                    own = [key for key in new.member.marks.keys if key not in releases]
                    releases.update(key for key in own if key & RELEASE)
                    for pair in filter(None, self._pairs(new, own, position)):
                        # A request may have asked about a later time.
                        if _verdict(pair, time_us) or _verdict(pair, _END_US):
                            change = partial(self._change, pair, time_us)
                            yield Outdating(time_us, position, pair[0][0].member.document, change)
                    yield from self._copies.left_behind(new, time_us, position)

    def _change(self, pair: Pair, time_us: int, record: Record) -> ChangeKind | None:
        """A successor that the caller could not see changes nothing for them."""
        at_us, cited = record.settings["valid_at_us"] or time_us, pair[0][0]
        verdict = _verdict(pair, at_us)
        if not (verdict and has_given_way(record, cited.member.document, verdict.state, verdict.in_force is not None)):
            return None
        if not self._reader.is_seen(pair[-1], record, time_us):
            return None
        return "expired" if cited.window.is_over(at_us) else "superseded"

    def _pairs(self, new: MarkedVersion, keys: list[int], position: int) -> Iterator[Pair]:
        reader, member = self._reader, new.member
        itself = self._cited.get(-member.document, set())
        for document in sorted(itself.union(*(self._cited.get(each, ()) for key in keys for each in sought(key)))):
            if document == member.document:
                yield reader.ruled([new], position)
            else:
                yield from (reader.ruled([cited, new], position) for cited in reader.after(document, position))
        if not (itself and position == member.version):
            return
        # A cited document whose marks have changed may give way to one that was there before.
        if not any(each.member.marks == member.marks for each in reader.before(member.document, position)):
            others = {each.member.document for each in reader.read(reader.namesakes(member))} - {member.document}
            yield from (
                reader.ruled([new, it], position) for each in sorted(others) for it in reader.after(each, position)
            )

    @cached_property
    def _cited(self) -> dict[int, set[int]]:
        """The watched documents, by the keys under which they are found, and by their own numbers with a minus."""
        reader = self._reader
        watched = feed.watched_versions(reader.ledger, reader.tenant)
        # One may have been renamed since, or have gained its marks.
        latest = revisions.latest_versions(reader.connection, reader.tenant, {each for each, _ in watched}, NEVER)
        watched += [(document, since) for document, (since, _) in latest.items()]
        known = reader.keys_of({version for _, version in watched})
        found: dict[int, set[int]] = defaultdict(set)
        for document, version in watched:
            for key in (-document, *(sought(key)[0] if key & RELEASE else key for key in known[version])):
                found[key].add(document)
        return found
