"""Format 1's chain said nothing of versions. Before they are vouched for, they are compared with what it did say."""

import bisect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import orjson

from freshline_core import access
from freshline_core.clock import NEVER
from freshline_core.ledger.encryption.sealed import Fields

_REGISTERS = {"observed": "content_revision", "access-changed": "access_revision", "tombstone": "tombstone_revision"}


@dataclass
class _Registers:
    is_scanned: bool
    allow: list[str] | None = None
    access_revision: int = -1
    hidden_until: int = -1
    newest: int | None = None
    served: int | None = None
    served_revision: int = -1
    served_allow: list[str] | None = None

    def hear(self, kind: str, position: int, body: Fields, change: Fields | None, is_numbered: bool) -> None:
        revision = body.get("revision") or 0
        if kind == "hidden":
            self.hidden_until = max(self.hidden_until, revision)
        elif kind == "observed":
            self.served_allow = self.served_allow if self._is_outdated else self.allow
            self.newest = position
        elif kind == "committed":
            self.served, self.served_revision = body["of"], revision
        elif kind == "tombstone" and revision >= self.served_revision:
            self.served = None
        if change is None or kind == "tombstone":
            return
        if self.is_scanned or (change["allow"] is not None and revision > self.access_revision):
            self.allow, self.access_revision = change["allow"], revision
            self.hidden_until = -1 if revision >= self.hidden_until or not is_numbered else self.hidden_until

    @property
    def _is_outdated(self) -> bool:
        return self.served is not None and self.served != self.newest

    def describe(self, version: Fields | None) -> bool:
        if version is None or self.served is None:
            return version is None and self.served is None
        lists = {"access": [] if self.hidden_until >= 0 else self.allow}
        lists |= {"served_access": self.served_allow} if self._is_outdated else {}
        expected = {"content": self.served, "served_access": access.UNSET}
        expected |= {name: access.INHERITED if allow is None else access.LISTED for name, allow in lists.items()}
        grants = b"".join(access.as_spelt(name, allow or ()).tobytes() for name, allow in lists.items())
        opens_us, closes_us = version["window"]
        return (
            all(version[name] == value for name, value in expected.items())
            and version["grants"] == grants
            and (version["outdated_us"] != NEVER) == self._is_outdated
            and (opens_us is None or opens_us <= version["valid_from_us"])
            and (closes_us is None or version["valid_until_us"] <= closes_us)
        )


def follows_from_events(
    events: Sequence[Fields],
    changes: Mapping[int, Fields],
    versions: Sequence[Fields],
    document: Fields,
    is_scanned: bool,
    horizon: int,
) -> bool:
    """Of one document. Its events and versions are in order."""
    erased = max((each["position"] for each in events if each["kind"] == "erased"), default=0)
    events, starts = [each for each in events if each["position"] > erased], [each["since"] for each in versions]
    registers = _Registers(is_scanned)
    for event, after in zip(events, [*events[1:], None], strict=False):
        position = event["position"]
        registers.hear(
            event["kind"], position, orjson.loads(event["body"]), changes.get(position), document["numbered"]
        )
        if after is None or (after["time_us"] != event["time_us"] and position > horizon):  # As a commit left them.
            begun = versions[: bisect.bisect_right(starts, position)][-1:]
            if not registers.describe(next((each for each in begun if each["until"] > position), None)):
                return False
    for kind, register in _REGISTERS.items():
        if any(orjson.loads(each["body"])["revision"] > document[register] for each in events if each["kind"] == kind):
            return False
    ends = {NEVER, *(each["position"] for each in events)}
    # A newer parser's text took the place of the old one's.
    read_again = max((each["position"] for each in events if each["kind"] == "reprocessed"), default=0)
    return document["allow"] == registers.allow and all(
        each["until"] in ends and each["until"] <= next_start and (each["is_verbatim"] or each["since"] < read_again)
        for each, next_start in zip(versions, [*starts[1:], NEVER], strict=False)
    )
