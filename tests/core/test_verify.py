"""Whatever decides what is served follows from the chain, even against someone who has the database's secrets."""

from contextlib import nullcontext

import pytest
import sqlalchemy as sa

from freshline_core.audit.erasure.erase import erase
from freshline_core.audit.integrity.verify import verify, verify_stored
from freshline_core.clock import NEVER
from freshline_core.ledger.encryption.sealed import opened, sealed, select_sealed
from freshline_core.ledger.passages.runs import passages_in
from freshline_core.ledger.schema import tables
from freshline_core.ledger.schema.answer_tables import answers
from tests.core.world import TENANT, access, delete, upload, upsert


@pytest.fixture(autouse=True)
def filled(world):
    world.send(upsert("a", "Four euros.", 1, allow=["hr"], metadata={"land": "DE"}), upsert("b", "Gone soon.", 1))
    world.send(upsert("a", "Three euros.", 2), delete("b", 2), upsert("c", "Open.", 1), access("c", ["x"], 2))
    world.send(upsert("d", "Erased.", 1))
    upload(world, "e", b"A file.")()
    erase(world.ledger, world.store, TENANT, "kb", "d")
    world.embed()
    world.beat()
    world.search("euros", ["hr"])
    world.search("file")
    assert verify(world.ledger, world.store).damage == []


def forge(table, **fields):
    """Seals other values into every row, as one who has read the keyring could."""

    def run(connection):
        key = table.primary_key.columns[1]
        for row in list(opened(table, connection.execute(select_sealed(table), {"of": TENANT}))):
            connection.execute(table.update().where(key == row[key.name]).values(sealed=sealed(table, row | fields)))

    return run


def forge_passages(**fields):
    def run(connection):
        for row in list(opened(passages, connection.execute(select_sealed(passages), {"of": TENANT}))):
            forged = row | {"passages": [each._replace(**fields) for each in passages_in(row)]}
            this = passages.update().where(passages.c.number == row["number"])
            connection.execute(this.values(sealed=sealed(passages, forged)))

    return run


events, versions, passages = tables.events, tables.versions, tables.passages
TAMPERING = {
    "an event's time": (
        events.update().where(events.c.position >= 3).values(time_us=1),
        "event at position 3 does not",
    ),
    "a lost event": (events.delete().where(events.c.position == 4), "event at position 4 is missing"),
    "the last events": (events.delete().where(events.c.position > 9), "end before position 10"),
    "a title": (forge(tables.contents, title="Forged"), "content observed at position 2"),
    "a claim of access": (forge(tables.changes, allow=["forged"]), "access or change time observed at position 2"),
    "a text": (forge(tables.texts, compressed=False, data=b"Forged."), "content observed at position 2"),
    "a payload": (forge(tables.payloads, compressed=False, data=b"Forged."), "content observed at position"),
    "a version's access": (versions.update().values(access=2), "version that began at position 3"),
    "its grants": (forge(versions, grants=b""), "version that began at position 3"),
    "its metadata": (forge(versions, metadata={"land": "FR"}), "version that began at position 3"),
    "its confirmation": (versions.update().values(confirmed_us=NEVER), "version that began at position 3"),
    "its end": (versions.update().where(versions.c.since == 5).values(until=NEVER), "version that began at position 5"),
    "a lost version": (versions.delete().where(versions.c.since == 5), "version that began at position 5"),
    "a passage's end": (passages.update().values(until=NEVER), "passage committed at position 3"),
    "a passage": (forge_passages(text="Forged."), "passage committed at position 3"),
    "its terms": (forge_passages(terms=b""), "passage committed at position 3"),
    "its vector's key": (forge_passages(vector_key=b""), "passage committed at position 3"),
    "its identity": (passages.update().values(identities=bytes(8)), "passage committed at position 3"),
    "a run's length": (passages.update().values(count=2), "passage committed at position 3"),
    "a vector": (forge(tables.vectors, matrix=bytes(768)), "a vector added at position"),
    "its start": (tables.vectors.update().values(since=1), "a vector added at position"),
    "a document's access": (forge(tables.documents, allow=None), "revisions or access are not"),
    "its registers": (tables.documents.update().values(tombstone_revision=-1), "revisions or access are not"),
    "a lost document": (tables.documents.delete().where(tables.documents.c.number == 2), "position 4 is missing"),
    "a seal": (passages.update().values(sealed=b"noise"), "rows cannot be read"),
    "a watermark": (tables.sources.update().values(watermark_us=NEVER), "watermark of kb"),
    "a policy": (tables.sources.update().values(policy={"retired": False}), "policy or the watermark of kb"),
    "an earlier policy": (tables.policies.update().values(policy={}), "policy of kb from position 1"),
    "the horizon": (tables.heads.update().values(horizon=9), "a retention that no event records"),
    "an erasure's marks": (tables.erasure_marks.delete(), "keeps its document from returning"),
    "an erasure": (tables.erasures.update().values(document=1), "names a document that is still there"),
}


def test_verify_names_what_was_tampered_with(world):
    """Each in a transaction that verify then reads, and that is rolled back."""
    database = world.ledger.database
    for what, (tamper, named) in TAMPERING.items():
        with pytest.MonkeyPatch.context() as patch, database.read() as connection:
            connection.exec_driver_sql("BEGIN")
            connection.execute(tamper) if isinstance(tamper, sa.Executable) else tamper(connection)
            patch.setattr(database, "snapshot", lambda connection=connection: nullcontext(connection))
            damage = verify(world.ledger, None).damage
            connection.exec_driver_sql("ROLLBACK")
        assert any(named in each for each in damage), (what, damage)


@pytest.mark.parametrize("column", ["body", "asked"])
def test_verify_names_a_forged_answer(world, column):
    with world.ledger.answers.write() as connection:
        connection.execute(answers.update().where(answers.c.position == 2).values({column: b'{"salt": ""}'}))
    assert "answer at position 2" in verify(world.ledger, world.store).damage[0]


@pytest.mark.parametrize("name", ["ledger.db", "answers.db"])
@pytest.mark.parametrize("size", [0, 5_000])
def test_a_truncated_file_is_damage(world, name, size):
    if not world.ledger.database.file:
        pytest.skip("PostgreSQL has no such file")
    world.ledger.close()
    with (world.config.data / name).open("r+b") as file:
        file.truncate(size)
    assert verify_stored(world.config).damage
