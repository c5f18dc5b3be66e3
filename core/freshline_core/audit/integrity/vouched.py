"""Whether a document's rows are those that its events vouch for. `ledger.chain.proof` defines the digests."""

import base64
import zlib
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import orjson

from freshline_core.clock import NEVER
from freshline_core.ledger import inspection, old_formats
from freshline_core.ledger.chain import proof
from freshline_core.ledger.documents.bodies import read_payload, read_text
from freshline_core.ledger.encryption.sealed import Fields
from freshline_core.ledger.inspection import Dossier
from freshline_core.ledger.passages.runs import passages_in, run_of, vectors_in
from freshline_core.ledger.sql.database import Connection

Bodies = dict[int, dict[str, Any]]
"""Of a document's events, by position."""


class Checker:
    def __init__(self, connection: Connection, tenant: str, horizon: int, sources: Mapping[str, int]) -> None:
        self._connection, self._tenant, self._horizon, self._sources = connection, tenant, horizon, sources
        self._text = lru_cache(4)(self._read_text)
        self._vector_digests = lru_cache(1_024)(self._read_vector_digests)

    def faults(self, dossier: Dossier) -> Iterator[str]:
        erased = max((event.position for event in dossier.events if event.kind == "erased"), default=0)
        events = [event for event in dossier.events if event.position > erased]
        if {event.source for event in events} != {dossier.document["source"]}:
            yield f"the document first seen at position {dossier.document['first_position']} does not match its events"
        bodies = {event.position: orjson.loads(event.body) | {"kind": event.kind} for event in events}
        if bodies and bodies[last := max(bodies)].get("registers") != proof.registers_digest(dossier.document):
            yield f"a document's revisions or access are not what the event at position {last} left"
        yield from self._claims(dossier, bodies)
        yield from self._contents(dossier, bodies)
        yield from self._versions(dossier, bodies)
        yield from self._passages(dossier)
        yield from self._vectors(dossier)

    def _claims(self, dossier: Dossier, bodies: Bodies) -> Iterator[str]:
        stored = {each["position"]: each for each in dossier.changes}
        for position in sorted(stored.keys() | {at for at, body in bodies.items() if "claims" in body}):
            change, body = stored.get(position), bodies.get(position, {})
            said = change and [proof.claims_digest(change["secret"], change), change["revision"], change["observed_us"]]
            if said != [body.get(name) for name in ("claims", "revision", "observed_us")]:
                yield f"the access or change time observed at position {position} does not match its digest"

    def _contents(self, dossier: Dossier, bodies: Bodies) -> Iterator[str]:
        for content in sorted(dossier.contents, key=lambda each: each["position"]):
            position = content["position"]
            digest = proof.content_digest(content["secret"], dossier.document["id"], content)
            body = self._read_payload(position) if content["filename"] else self._text(position)
            is_altered = body is not None and proof.hash_body(body) != content["body_hash"]
            if is_altered or not digest == content["digest"] == bodies.get(position, {}).get("digest"):
                yield f"the content observed at position {position} does not match its digest"

    def _versions(self, dossier: Dossier, bodies: Bodies) -> Iterator[str]:
        for position, body in bodies.items():
            if old_formats.is_unsound_adoption(body):
                yield f"the rows adopted from format 1 at position {position} did not follow from their events"
        stored = {each["since"]: each for each in dossier.versions}
        wanted = {at: vouched for at, vouched in _ranges(bodies).items() if vouched[0] > self._horizon or at in stored}
        for since in sorted(stored.keys() | wanted.keys()):
            version = stored.get(since)
            if version is None or wanted.get(since) != (version["until"], proof.version_digest(version)):
                yield f"the version that began at position {since} is not what its events vouch for"
            elif version["source"] != self._sources.get(dossier.document["source"]):
                yield f"the version that began at position {since} is counted to another source"
            elif (text := self._text(version["text"])) is None or proof.text_hash(text) != version["text_hash"]:
                yield f"the text committed at position {since} does not match its digest"

    def _passages(self, dossier: Dossier) -> Iterator[str]:
        stored: dict[int, Fields] = {}
        hashes: dict[int, bytes] = {}
        for run in sorted(dossier.passages, key=lambda each: each["number"]):
            held = passages_in(run)
            numbers = range(run["number"], run["number"] + len(held))
            stated = run_of(run["number"], held)
            if any(run[name] != stated[name] for name in ("count", "identities")) or numbers.start in stored:
                yield f"a passage committed at position {run['since']} is not listed as it is stored"
            stored |= dict.fromkeys(numbers, run)
            hashes |= zip(numbers, map(proof.passage_hash, held), strict=True)
        listed: dict[int, tuple[int, Fields]] = {}
        """Where each passage's first version began, and its last version."""
        for version in sorted(dossier.versions, key=lambda each: each["since"]):
            layout = np.frombuffer(version["layout"], proof.LAYOUT)["number"].tolist()
            if proof.body_hash(hashes.get(number, b"") for number in layout) != version["body"]:
                yield f"a passage committed at position {version['since']} does not match its digest"
            listed |= {
                number: (listed[number][0] if number in listed else version["since"], version) for number in layout
            }
        for number, passage in stored.items():
            since, last = listed.get(number, (None, {}))
            is_placed = all(passage[name] == last.get(name) for name in ("until", "source", "slot"))
            began_so = since is not None and (passage["since"] == since or passage["since"] < since <= self._horizon)
            if not (is_placed and began_so):
                yield f"a passage committed at position {passage['since']} does not begin and end with its versions"

    def _vectors(self, dossier: Dossier) -> Iterator[str]:
        by_number = {run["number"]: run for run in dossier.passages}
        for row in dossier.vectors:
            run, position = by_number[row["number"]], row["position"]
            pairs = zip(passages_in(run), vectors_in(row), strict=False)
            digests = {proof.vector_digest(passage.vector_key, vector) for passage, vector in pairs}
            is_placed = (row["count"], row["since"]) == (run["count"], max(run["since"], position))
            if not is_placed or ((vouched := self._vector_digests(position)) is not None and not digests <= vouched):
                yield f"a vector added at position {position} does not match its digest"

    def _read_vector_digests(self, position: int) -> set[bytes] | None:
        body = orjson.loads(inspection.event_body(self._connection, self._tenant, position) or "{}")
        if old_formats.lacks_vector_digests(body):
            return None
        digests, size = base64.b64decode(body.get("digests", "")), proof.VECTOR_DIGEST_BYTES
        return {digests[at : at + size] for at in range(0, len(digests), size)}

    def _read_text(self, position: int) -> str | None:
        try:
            return read_text(self._connection, self._tenant, position)
        except (zlib.error, ValueError):
            return "\0"

    def _read_payload(self, position: int) -> bytes | None:
        try:
            return read_payload(self._connection, self._tenant, position)
        except zlib.error:
            return b"\0"


def _ranges(bodies: Bodies) -> dict[int, tuple[int, str]]:
    """Each version's end and digest, by its start."""
    ranges: dict[int, tuple[int, str]] = {}
    last = None
    for position, body in bodies.items():
        for since, until, digest in body.get("versions", ()):
            ranges[since], last = (until, digest), since if until == NEVER else None
        if "version" in body:
            if last:
                ranges[last] = (position, ranges[last][1])
            last = position if body["version"] else None
            if last:
                ranges[last] = (NEVER, body["version"])
    return ranges
