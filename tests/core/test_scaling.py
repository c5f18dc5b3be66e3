"""What concerns one document, or runs every few seconds, must not read a tenant's other rows.

SQLite gathers no statistics here, so a statement's wording can decide its index. Its steps are counted, not timed.
"""

import asyncio

import pytest

from freshline_core.audit.history import history
from freshline_core.audit.outdated.check import check
from freshline_core.ledger import inspection
from freshline_core.ledger.documents import current, readings
from freshline_core.ledger.sources.policies import first_confirmed
from freshline_core.ledger.sql.sqlite import Sqlite
from freshline_core.ledger.tokens import Caller
from tests.core.world import TENANT, upsert

OTHERS = 400
ADMIN = Caller("test", TENANT, ["admin"], [], None)


def reading(function, *arguments):
    def read(world, _):
        with world.ledger.database.read() as connection:
            function(connection, TENANT, *arguments)

    return read


WORK = {
    "an edit": lambda world, _: world.send(upsert("ferry", f"The ferry leaves at {world.clock()}.")),
    "a search": lambda world, _: world.search("ferry"),
    "a time's position": lambda world, _: world.ledger.position_at(TENANT, world.clock()),
    "a history": lambda world, _: history(world.ledger, TENANT, "kb", "ferry"),
    "a check": lambda world, found: asyncio.run(check(world.ledger, world.searcher, ADMIN, found.answer_id)),
    "a replay": lambda world, found: world.replay(found),
    "a page of verification": reading(lambda *its: next(inspection.dossiers(*its))),
    "unparsed revisions": lambda world, _: current.sources_with_pending(world.ledger),
    "sources that await OCR": lambda world, _: readings.sources_awaiting_ocr(world.ledger),
    "files that await OCR": reading(readings.count_awaiting_ocr),
    "a first watermark": reading(first_confirmed, "other"),
}


@pytest.mark.parametrize("work", WORK)
def test_other_documents_add_no_steps(world, monkeypatch, work):
    steps, connect = [], Sqlite._connect

    def counting(database):
        connection = connect(database)
        connection.set_progress_handler(lambda: steps.append(1), 1)
        return connection

    def counted():
        world.embed()
        world.compact()
        WORK[work](world, found)
        steps.clear()
        WORK[work](world, found)
        return len(steps)

    monkeypatch.setattr(Sqlite, "_connect", counting)
    world.ledger.close()
    world.reopen()
    world.source("other")
    world.send(upsert("ferry", "The ferry leaves at nine."))
    world.send(*(upsert(f"early-{n}", f"Parcel {n} has arrived.") for n in range(200)), source="other")
    found = world.search("ferry")
    few = counted()
    world.send(*(upsert(str(n), f"Parcel {n} is on its way.") for n in range(OTHERS)), source="other")
    assert few > 0
    assert counted() < few + OTHERS
