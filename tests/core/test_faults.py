"""A failure at each step of storage leaves nothing half done."""

import secrets
from contextlib import suppress

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from freshline.errors import Conflict, Unavailable
from freshline_core.audit.erasure.erase import erase
from freshline_core.audit.integrity.verify import verify
from freshline_core.ledger.migrations import upgrade
from freshline_core.ledger.schema import answer_tables, tables
from freshline_core.ledger.sql import database, prepared
from tests.core.world import TENANT, access, delete, upsert


def before_each_statement(world, monkeypatch, hook):
    """Those that go through SQLAlchemy, and those that go straight to the driver."""
    direct, engines = database.direct, (world.ledger.database.engine, world.ledger.answers.engine)

    def hooked(connection, statement, *parameters):
        if connection.engine in engines:  # Threads of earlier tests may still write to their own databases.
            hook(connection, statement)
        return direct(connection, statement, *parameters)

    for module in (database, prepared):
        monkeypatch.setattr(module, "direct", hooked)
    for engine in set(engines):
        sa.event.listen(engine, "before_cursor_execute", lambda through, _, sql, *__: hook(through, sql))


class Failing:
    """Makes the nth storage operation fail: a SQL statement, or a call to the segment store."""

    def __init__(self, world, monkeypatch):
        self.left = None
        before_each_statement(world, monkeypatch, self._statement)
        for name in ("put", "get", "delete", "list"):
            monkeypatch.setattr(world.store, name, self._guarded(getattr(world.store, name)))

    def each_step(self, action, check):
        """Runs `action` failing at its first step, then at its second, and so on until it gets through."""
        step = 0
        while True:
            self.left = step
            with suppress(Unavailable):
                action()
            if self.left is not None:
                self.left = None
                return step
            check()
            step += 1

    def _step(self):
        if self.left is not None:
            self.left -= 1
            if self.left < 0:
                self.left = None
                raise Unavailable("injected")

    def _statement(self, _, statement):
        if statement != "ROLLBACK":
            self._step()

    def _guarded(self, method):
        return lambda *arguments: self._step() or method(*arguments)


@pytest.fixture
def failing(world, monkeypatch):
    world.send(upsert("a", "old text", 1), upsert("b", "doomed text", 1), upsert("c", "open text", 1))
    world.embed()
    world.compact()
    return Failing(world, monkeypatch)


def served(world):
    return sorted(world.texts("text", min_relevance=0))


BEFORE = ["doomed text", "old text", "open text"]


def test_a_batch_is_applied_whole_or_not_at_all(world, failing):
    def unchanged():
        assert served(world) == BEFORE

    assert (
        failing.each_step(lambda: world.send(upsert("a", "new text", 2), delete("b", 2), access("c", [], 2)), unchanged)
        > 10
    )
    assert (served(world), verify(world.ledger, world.store).damage) == (["new text"], [])


@pytest.mark.parametrize("work", ["embed", "compact", "purge", "search"])
def test_derived_work_can_fail_anywhere_and_be_done_again(world, failing, work):
    world.send(upsert("a", "new text", 2))
    erase(world.ledger, world.store, TENANT, "kb", "b")
    actions = {
        "embed": world.embed,
        "compact": world.compact,
        "purge": world.purge,
        "search": lambda: served(world),
    }

    def right():
        world.clock.advance(60)  # A lease that was taken runs out.
        world.restart()
        assert served(world) == ["new text", "open text"]

    assert failing.each_step(actions[work], right) > 1
    right()
    assert verify(world.ledger, world.store).damage == []


def test_a_full_disk_refuses_writes_and_answers_and_loses_nothing(world, monkeypatch):
    if not world.ledger.database.file:
        pytest.skip("the limit is set through SQLite")
    world.send(upsert("a", "old text"))
    limit = {"pages": 1}  # SQLite raises this to the file's present size.
    before_each_statement(
        world, monkeypatch, lambda through, _: through.connection.execute(f"PRAGMA max_page_count={limit['pages']}")
    )
    with pytest.raises(Unavailable, match="full"):
        world.send(upsert("a", " ".join(map(str, range(50_000)))))
    with pytest.raises(Unavailable, match="full"):
        world.search(secrets.token_hex(9_000))
    limit["pages"] = 2**30
    assert (served(world), verify(world.ledger, world.store).damage) == (["old text"], [])


def test_the_migrations_make_the_schema(world):
    with world.ledger.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), [tables.metadata, answer_tables.metadata]) == []


def test_data_of_a_newer_format_is_refused(world):
    with world.ledger.database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(Conflict, match="format 999"):
        upgrade(world.ledger)


def test_the_store_keeps_lists_and_forgets(world):
    world.store.put("folder/name", b"first")
    world.store.put("folder/name", memoryview(b"second"))
    assert (world.store.get("folder/name"), world.store.get("folder/other")) == (b"second", None)
    assert {name: blob.size for name, blob in world.store.list("folder").items()} == {"folder/name": 6}
    for _ in range(2):
        world.store.delete("folder/name")
    assert world.store.list("folder") == world.store.list("never") == {}
