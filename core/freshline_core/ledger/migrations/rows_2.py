"""The rows of format 1, as format 2 keeps them."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import sqlalchemy as sa

from freshline_core.clock import NEVER
from freshline_core.layout import slot_of
from freshline_core.ledger.chain import hashing, proof
from freshline_core.ledger.encryption.sealed import Fields, sealed
from freshline_core.ledger.encryption.sealing import seal
from freshline_core.ledger.ledger import Transaction, read_setting, read_tip
from freshline_core.ledger.migrations import tables_2
from freshline_core.ledger.migrations.format_1_rules import follows_from_events
from freshline_core.ledger.passages.runs import Passage
from freshline_core.ledger.schema import tables
from freshline_core.ledger.sources.notes import amend_notes
from freshline_core.ledger.sql.database import Connection, among, each_among, insert, pages
from freshline_core.ledger.writes.buffer import Buffer, Buffers

Tables = Mapping[str, sa.Table]

_DOCUMENTS_AT_ONCE = 200


def convert(connection: Connection, old: Tables) -> None:
    for tenant in connection.scalars(sa.select(tables.heads.c.tenant)).all():
        _Tenant(connection, old, tenant).convert()
    for name in ("vectors", "embedding_queue"):
        for page in _all(connection, old[name], sa.select(old[name]), 2_000):
            for row in page:
                row |= {"vector": seal(row["hash"], row["vector"])} if name == "vectors" else {}
                row["hash"] = tables_2.hash_of(row["hash"])
            insert(connection, tables_2.metadata.tables[name], page)


def _all(connection: Connection, table: sa.Table, query: Any, size: int) -> Iterator[list[Fields]]:
    return ([row._asdict() for row in page] for page in pages(connection, query, [*table.primary_key], size))


class _Tenant:
    def __init__(self, connection: Connection, old: Tables, tenant: str) -> None:
        self._connection, self._old, self._tenant = connection, old, tenant
        self._transaction = Transaction(connection, tenant, read_tip(connection, tenant), 0)
        self._secret = read_setting(connection, "secret")
        self._sources = {row["name"]: row for row in self._rows("sources")}
        self._text = lru_cache(2)(self._read_text)

    def convert(self) -> None:
        self._convert_sources()
        table = self._old["documents"]
        mine = sa.select(table).where(table.c.tenant == self._tenant)
        for page in pages(self._connection, mine, [table.c.number], _DOCUMENTS_AT_ONCE):
            self._convert_documents([row._asdict() for row in page])
        for name in ("texts", "payloads"):
            self._convert_bodies(name)

    def _rows(self, name: str, column: str = "tenant", values: Any = None) -> list[Fields]:
        table = self._old[name]
        query = sa.select(table).where(table.c.tenant == self._tenant, among(table.c[column]))
        return [row._asdict() for row in each_among(self._connection, query, values or [self._tenant])]

    def _convert_sources(self) -> None:
        states, events = self._old["source_states"], tables.events
        mine = states.c.tenant == self._tenant
        is_change = sa.exists().where(
            events.c.tenant == self._tenant, events.c.position == states.c.position, events.c.kind == "policy-changed"
        )
        changed = self._connection.execute(sa.select(states).where(mine, is_change).order_by(states.c.position))
        policies = [row._asdict() for row in changed]
        insert(self._connection, tables.policies, policies)
        vouched = {row["name"]: row["policy"] for row in policies}
        for name, row in self._sources.items():
            position = self._connection.scalar(
                sa.select(sa.func.max(states.c.position)).where(mine, states.c.name == name)
            )
            # Each move of the watermark wrote the policy again, with 900.0 where the digest has 900.
            policy = vouched[name] if vouched.get(name) == row["policy"] else row["policy"]
            insert(self._connection, tables.sources, [row | {"position": position or 0, "policy": policy}])
            amend_notes(self._transaction, name, **{each: row[each] for each in ("cursor", "last_scan", "last_error")})

    def _convert_documents(self, documents: list[Fields]) -> None:
        buffers, stored = Buffers(self._transaction), Buffer(self._transaction, tables_2.passages)
        rows: defaultdict[tuple[str, Any], list[Fields]] = defaultdict(list)
        for name in ("changes", "contents", "versions", "passages", "events"):
            for row in self._rows(
                name, "document", [each["key" if name == "events" else "number"] for each in documents]
            ):
                rows[name, row["document"]].append(row)
        for document in documents:
            number, secret = document["number"], bytes.fromhex(document["salt"])
            source = self._sources[document["source"]]
            changes = {
                row["position"]: buffers.changes.add(row, secret=secret, exact="T" in (row["changed_at"] or ""))
                for row in rows["changes", number]
            }
            contents = {row["position"]: buffers.contents.add(row, secret=secret) for row in rows["contents", number]}
            place = {"secret": secret, "slot": slot_of(document["key"])}
            passages = [
                stored.add(
                    row, **place, source=source["number"], vector_key=row["hash"], hash=tables_2.hash_of(row["hash"])
                )
                for row in sorted(rows["passages", number], key=lambda row: row["number"])
            ]
            versions = [
                buffers.versions.add(row | self._described(document, row, changes, contents, passages), **place)
                for row in sorted(rows["versions", number], key=lambda row: row["since"])
            ]
            newest, locator = contents.get(document["content_position"], {}), document["locator"]
            located = locator and hashing.keyed_digest(
                self._secret, ("locator", self._tenant, document["source"], locator)
            )
            given = {"body_hash": newest.get("body_hash"), "given_title": newest.get("title")}
            added = buffers.documents.add(
                document, **given, secret=secret, located=located, rejected=False, partly_read=False
            )

            events = sorted(rows["events", document["key"]], key=lambda row: row["position"])
            is_scanned, horizon = source["policy"]["kind"] != "push", self._transaction.horizon
            sound = follows_from_events(events, changes, versions, document, is_scanned, horizon)
            vouched = [[each["since"], each["until"], proof.version_digest(each)] for each in versions]
            self._transaction.append("adopted", document["source"], document["key"], sound=sound, versions=vouched)
            self._transaction.vouch(registers=proof.registers_digest(added))
        buffers.save()
        stored.save()
        self._transaction.flush()

    def _described(
        self,
        document: Fields,
        version: Fields,
        changes: Mapping[int, Fields],
        contents: Mapping[int, Fields],
        passages: list[Fields],
    ) -> Fields:
        """What a version now says of itself. Rows that were tampered with may lack their content."""
        content: Fields = defaultdict(lambda: None, contents.get(version["content"], {}))
        change: Fields = defaultdict(lambda: None, changes.get(version["content"], {}))
        text = self._text(version["content"])
        live = [each for each in passages if each["since"] <= version["since"] < each["until"]]
        placed, searched_to = [], dict[str, int]()
        for passage in live:
            start = text.find(passage["text"], searched_to.get(passage["text"], 0))
            searched_to[passage["text"]] = start + 1
            placed.append((passage, start))
        placed.sort(key=lambda pair: (pair[0]["number"] != version["lead"], pair[1] if pair[1] >= 0 else NEVER))
        layout = [
            (each["number"], start, start + len(each["text"])) if start >= 0 else (each["number"], 0, 0)
            for each, start in placed
        ]
        title = live[0]["title"] if live else content["title"]
        return {
            **{name: content[name] for name in ("uri", "digest")},
            **{
                name: change[name] for name in ("changed_at", "revision", "revision_label", "observed_us", "indexed_us")
            },
            "id": document["id"],
            "path": content["filename"] and (document["locator"] or content["filename"]),
            "title": title,
            "metadata": content["metadata"] or {},
            "read_metadata": {},
            "window": [content["valid_from_us"], content["valid_until_us"]],
            "ocr_pages": [],
            "name_terms": version["title_terms"],
            "text": version["content"],
            "text_hash": proof.text_hash(text),
            "layout": np.array(layout, proof.LAYOUT).tobytes(),
            "body": proof.body_hash(
                proof.passage_hash(Passage(*(each[name] for name in Passage._fields))) for each, _ in placed
            ),
            "is_verbatim": all(each["text"] in text or each["text"] in (title or "") for each in live),
        }

    def _read_text(self, position: int) -> str:
        try:
            return "".join(zlib.decompress(row["data"]).decode() for row in self._rows("texts", "position", [position]))
        except (zlib.error, ValueError):
            return ""

    def _convert_bodies(self, name: str) -> None:
        table, contents, documents = self._old[name], self._old["contents"], self._old["documents"]
        query = (
            sa.select(table, contents.c.document, documents.c.salt)
            .outerjoin(contents, sa.and_(contents.c.tenant == self._tenant, contents.c.position == table.c.position))
            .outerjoin(
                documents, sa.and_(documents.c.tenant == self._tenant, documents.c.number == contents.c.document)
            )
            .where(table.c.tenant == self._tenant)
        )
        new = tables.metadata.tables[name]
        for page in pages(self._connection, query, [table.c.position], 8 if name == "payloads" else 64):
            rows = [row._asdict() | {"compressed": True, "secret": bytes.fromhex(row.salt)} for row in page if row.salt]
            insert(self._connection, new, [row | {"sealed": sealed(new, row)} for row in rows])
