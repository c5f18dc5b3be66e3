"""Passages are stored by the run, and nothing that a caller sees depends on where runs begin and end."""

import random

import numpy as np
import sqlalchemy as sa

from freshline_core.audit.erasure.erase import erase
from freshline_core.audit.erasure.retention import expire
from freshline_core.audit.integrity.verify import verify
from freshline_core.config import RetentionConfig
from freshline_core.embedding.queue import lease, queued, store
from freshline_core.ledger.index.rows import Extent, read_passages, read_vectors
from freshline_core.ledger.passages.runs import MAX_RUN, located
from freshline_core.ledger.schema import tables
from tests.core.world import MODEL, TENANT, delete, upsert


def pages(numbers):
    return "\f".join(f"The part number {number} is in stock." for number in numbers)


def rows(world, table):
    with world.ledger.database.read() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(table))


def assert_each_has_its_own_vector(world):
    now = world.ledger.tip(TENANT).position
    with world.ledger.database.read() as connection:
        found = read_vectors(connection, TENANT, MODEL, Extent(0, now, now))
        numbers = read_passages(connection, TENANT, Extent(0, now, now))["number"].tolist()
        texts = {number: each.text for number, _, each in located(connection, TENANT, set(numbers))}
    assert found["number"].tolist() == numbers
    assert np.array_equal(found["vector"], world.embedder.passages([texts[each] for each in numbers]).astype("<f2"))
    assert verify(world.ledger, world.store).damage == []


def test_a_long_document_costs_a_row_for_each_run(world):
    world.send(upsert("a", pages(range(2 * MAX_RUN + 1))))
    assert (rows(world, tables.passages), queued(world.ledger, MODEL)) == (3, 2 * MAX_RUN + 1)
    assert (world.embed(), rows(world, tables.vectors)) == (2 * MAX_RUN + 1, 3)


def test_an_edit_within_a_run_embeds_one_passage_and_keeps_the_past(world):
    world.send(upsert("a", pages(range(10))))
    world.embed()
    before = world.search("part number 4", k=1)
    world.send(upsert("a", pages([0, 1, 2, 3, 44, 5, 6, 7, 8, 9])))
    assert world.embed() == 1
    assert pages([4]) not in world.texts("part number 4")
    assert (before.evidence[0].text, world.replay(before).identical) == (pages([4]), True)
    assert_each_has_its_own_vector(world)


def test_passages_that_move_to_other_pages_never_lack_their_vectors(world):
    world.send(upsert("a", pages(range(10))))
    world.embed()
    world.send(upsert("a", pages([10, 0, 1, 2, 3, 4, 11, 5, 6, 7, 8, 9])))
    assert (queued(world.ledger, MODEL), world.embed()) == (2, 2)
    assert_each_has_its_own_vector(world)


def test_a_run_that_is_parted_while_it_is_leased_stores_only_what_is_left_of_it(world):
    world.send(upsert("a", pages(range(6))))
    leased = lease(world.ledger, MODEL, 1)
    world.send(upsert("a", pages([0, 1, 22, 3, 4, 5])))
    assert store(world.ledger, leased, world.embedder.passages([*leased.texts.values()])) == 2
    assert world.embed() == 4
    assert_each_has_its_own_vector(world)


def test_a_lease_from_before_a_restore_cannot_fill_a_longer_run(world):
    world.send(upsert("a", pages(range(6))))
    leased = lease(world.ledger, MODEL, 1)
    (run,) = leased.runs
    parted = leased._replace(runs=[run | {"passages": run["passages"][:2]}])
    assert store(world.ledger, parted, world.embedder.passages([*leased.texts.values()])) == 0
    assert queued(world.ledger, MODEL) == 6


def test_a_document_that_is_sent_again_after_its_delete_has_its_vectors_at_once(world):
    world.send(upsert("a", pages(range(4))))
    world.embed()
    world.send(delete("a"))
    world.send(upsert("b", pages(range(4))))
    assert queued(world.ledger, MODEL) == 0
    assert_each_has_its_own_vector(world)


def test_a_damaged_vector_stops_no_other_document_with_its_text(world):
    world.send(upsert("a", pages([1])), upsert("other", pages([2])))
    world.embed()
    with world.ledger.database.write() as connection:
        connection.execute(tables.vectors.update().values(sealed=b"noise"))
    assert world.send(upsert("b", pages([1])), delete("other")) == ["applied", "applied"]
    assert world.embed() == 1


def test_a_text_is_embedded_once_and_its_copy_outlasts_an_erasure(world):
    world.send(upsert("a", pages(range(4))))
    world.embed()
    world.send(upsert("b", pages([3, 2, 9])))
    assert world.embed() == 1
    erase(world.ledger, world.store, TENANT, "kb", "a")
    assert_each_has_its_own_vector(world)
    erase(world.ledger, world.store, TENANT, "kb", "b")
    assert [rows(world, each) for each in (tables.passages, tables.vectors, tables.vector_names)] == [0, 0, 0]


def test_any_edits_leases_and_expiries_leave_each_passage_with_its_own_vector(world):
    draw, texts, leases = random.Random(0), {id: [*range(40)] for id in "ab"}, []
    for _ in range(40):
        numbers = texts[id := draw.choice("ab")]
        for place in draw.sample(range(40), draw.choice([1, 3, 20])):
            numbers[place] = draw.randrange(100)
        world.send(delete(id) if draw.random() < 0.1 else upsert(id, pages(numbers)))
        leases += [each for each in [lease(world.ledger, MODEL, draw.choice([1, 30]))] if each and each.texts]
        if leases and draw.random() < 0.6:
            late = leases.pop(draw.randrange(len(leases)))
            store(world.ledger, late, world.embedder.passages([*late.texts.values()]))
        world.clock.advance(draw.choice([1, 20]))
        if draw.random() < 0.2:
            expire(world.ledger, world.store, RetentionConfig(payloads=5, old_text=5), TENANT)
    world.clock.advance(60)
    world.embed()
    assert_each_has_its_own_vector(world)
