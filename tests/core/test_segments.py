"""The shards' versions and their files: what is rewritten and when, and what a reader does with a bad one."""

import zlib

import pytest

from freshline.errors import Unavailable
from freshline_core.audit.erasure.erase import erase
from freshline_core.index.publishing import compaction
from freshline_core.index.publishing.checks import check_segments
from freshline_core.index.publishing.compaction import compact, rebuild, remove_erased
from freshline_core.index.publishing.due import discard_damaged, due
from freshline_core.index.replicas import cache, follower, replica
from freshline_core.index.replicas.replica import Replica
from freshline_core.index.replicas.status import shard_statuses
from freshline_core.index.segments import files, segment, tiers
from freshline_core.index.segments.manifest import get_catalog, publish
from freshline_core.layout import SHARED
from freshline_core.ledger.sources.policies import change_source
from tests.core.test_index import prose, ranking
from tests.core.world import TENANT, delete, upsert


def names(catalog):
    return {file.name for file in catalog.files}


def fill(world, count, first=0, **more):
    world.send(*(upsert(str(first + n), text) for n, text in enumerate(prose(count, seed=first))), **more)
    world.embed()


def faults(world):
    return list(check_segments(world.ledger, world.store, TENANT))


def statuses(world, tenant=TENANT):
    return shard_statuses(world.ledger, tenant, [world.replica.status(tenant)])


def test_sixty_edits_of_one_document_rewrite_no_other_segment(world):
    for first in (0, 20, 40):
        fill(world, 20, first)
        before = world.compact()
    assert len(before.files) == 3
    for turn in range(60):
        world.send(upsert("7", f"edition{turn} of the seventh"))
        if turn % 6 == 5:
            world.embed()
            after = world.compact()
            assert names(before) < names(after)
            assert len(after.files) == 4
    world.restart()
    assert world.texts(filters={"$id": "7"}) == world.texts("seventh")[:1] == ["edition59 of the seventh"]
    assert faults(world) == []


def test_a_segment_is_rewritten_once_enough_of_its_own_rows_have_ended(world):
    fill(world, 20)
    (first,) = world.compact().files
    fill(world, 20, 20)
    (_, second) = world.compact().files
    world.send(*(delete(str(n)) for n in range(10)), delete("25"))
    rewritten, kept = world.compact().files
    assert (rewritten.name != first.name, rewritten.passages, kept.name) == (True, 10, second.name)
    assert len(world.ids(filters={}, k=100)) == 29


def test_only_a_shard_whose_rows_changed_gets_a_new_version(world):
    world.source("big", shards=2)
    fill(world, 10, source="big")
    fill(world, 3)
    world.compact()
    world.send(upsert("new", "words"))
    world.compact()
    assert [(each.name, each.version, each.served_by) for each in statuses(world)] == [
        ("shared", 2, ["gateway"]),
        ("big/1-of-2", 1, ["gateway"]),
        ("big/2-of-2", 1, ["gateway"]),
    ]


def test_a_change_of_layout_misses_nothing_before_or_after_its_shards_are_built(world):
    world.source("other")
    fill(world, 5, source="other")
    untouched = names(world.compact())
    fill(world, 40)
    world.compact()
    for grown in (2, 3):
        change_source(
            world.ledger, TENANT, "kb", lambda policy, grown=grown: policy.model_copy(update={"grown": grown})
        )
        fill(world, 5, 100 * grown)
        moment, before = world.clock.moment(), ranking(world, "bab bik")
        assert due(world.ledger, world.store, TENANT)
        catalog = compact(world.ledger, world.store, TENANT)
        assert (len(catalog.shards), untouched < names(catalog)) == (grown + 1, True)
        assert ranking(world, "bab bik") == before, "a reader that has not looked yet"
        world.replica.catch_up()
        assert ranking(world, "bab bik") == before
        world.send(delete(before[0][0]))
        assert ranking(world, "bab bik", as_of=moment) == before
    assert faults(world) == []


def test_an_erasure_rewrites_only_the_files_that_hold_it_and_leaves_no_copy(world, monkeypatch):
    monkeypatch.setattr(segment, "QUANTISE_FROM_ROWS", 300)
    world.send(upsert("doomed", "bab bab", title="Xylophone", metadata={"whistleblower": "Quixote"}))
    fill(world, 700)
    world.compact()
    fill(world, 20, 1_000)
    holding, other = world.compact().files
    erase(world.ledger, world.store, TENANT, "kb", "doomed")
    before, folder = ranking(world, "bab bik"), world.config.data / "cache"
    monkeypatch.setattr(compaction, "SegmentReader", None)  # Nothing is read again from the database.
    remove_erased(world.ledger, world.store, TENANT)
    cache.sweep(world.ledger, folder)
    assert names(get_catalog(world.ledger, TENANT)) & {holding.name, other.name} == {other.name}
    stored = [world.store.get(name) for name in world.store.list(f"segments/{TENANT}")]
    stored += [path.read_bytes() for path in folder.rglob("*.arrow")]
    assert not any(word in data for data in stored for word in (b"doomed", b"Xylophone", b"whistleblower", b"Quixote"))
    world.restart()
    assert (ranking(world, "bab bik"), faults(world)) == (before, [])


def test_a_compaction_does_not_publish_a_document_that_was_erased_meanwhile(world):
    world.send(upsert("doomed", "bab"), upsert("kept", "bik"))
    catalog = compact(
        world.ledger, world.store, TENANT, lambda *_: erase(world.ledger, world.store, TENANT, "kb", "doomed")
    )
    assert [b"doomed" in world.store.get(file.name) for file in catalog.files] == [False]
    assert set(world.store.list(f"segments/{TENANT}")) == names(catalog)


@pytest.mark.parametrize("damage", [lambda data: None, lambda data: data[:100], lambda data: data[:-900] + bytes(900)])
def test_a_damaged_segment_is_read_from_the_database_and_left_for_upkeep_to_replace(world, damage):
    fill(world, 50)
    before = ranking(world, "bab bik")
    (file,) = compact(world.ledger, world.store, TENANT).files
    damaged = damage(world.store.get(file.name))
    world.store.put(file.name, damaged) if damaged else world.store.delete(file.name)
    assert file.name in faults(world)[0]
    world.restart()
    assert (ranking(world, "bab bik"), world.store.get(file.name)) == (before, damaged)
    assert file.name in statuses(world)[0].error
    discard_damaged(world.ledger, world.store, TENANT, world.replica.status(TENANT).damaged)
    assert due(world.ledger, world.store, TENANT, check_files=True)
    world.compact()
    assert (faults(world), statuses(world)[0].error, world.embed()) == ([], None, 0)


def test_a_file_that_passes_its_checksum_and_contradicts_the_ledger_is_found(world):
    world.send(upsert("open", "pears"), upsert("closed", "plums", allow=["board"]))
    catalog = world.compact()
    (file,) = catalog.files
    held = files.decode(world.store.get(file.name), SHARED, file)
    held.versions.access = held.versions.access[[0, 0]]
    world.store.put(file.name, data := files.encode(held))
    forged = catalog.shards[SHARED].model_copy(update={"files": (file.model_copy(update={"crc32": zlib.crc32(data)}),)})
    for manifest, fault in ((forged, "does not hold"), (forged.model_copy(update={"files": ()}), "lacks rows")):
        before = get_catalog(world.ledger, TENANT)
        publish(world.ledger, TENANT, before, before.model_copy(update={"manifests": {"shared": manifest}}))
        assert fault in faults(world)[0]


def test_a_catalog_that_lacks_a_shard_is_not_trusted(world):
    world.source(shards=2)
    fill(world, 10)
    compact(world.ledger, world.store, TENANT)
    before = get_catalog(world.ledger, TENANT)
    publish(world.ledger, TENANT, before, before.model_copy(update={"manifests": {"shared": before.shards[SHARED]}}))
    assert (len(world.ids(filters={}, k=20)), due(world.ledger, world.store, TENANT)) == (10, True)


def test_a_replicas_own_drift_is_mended_and_removes_no_file(world):
    world.send(upsert("a", "pears"), upsert("b", "plums"))
    catalog = world.compact()
    world.replica.follower(TENANT).current().segments[0].passages.alive[0] = False
    assert world.replica.reconcile(TENANT) == 1
    discard_damaged(world.ledger, world.store, TENANT, world.replica.status(TENANT).damaged)
    assert (world.ids("pears"), world.replica.reconcile(TENANT)) == (["a"], 0)
    assert set(world.store.list(f"segments/{TENANT}")) == names(catalog)


def test_an_erasure_during_reconciliation_is_no_drift(world, monkeypatch):
    world.send(upsert("a", "pears"), upsert("b", "plums"))
    world.compact()
    held = world.replica.follower(TENANT)
    before = held.current()
    erase(world.ledger, world.store, TENANT, "kb", "a")
    monkeypatch.setattr(held, "current", lambda: before)
    assert held.reconcile() == 0


def test_compaction_keeps_only_what_is_live_and_as_of_reaches_the_rest(world, monkeypatch):
    monkeypatch.setattr(tiers, "MAX_SEGMENT_ROWS", 15)
    moments = []
    for turn in range(8):
        world.send(*(upsert(str(n), text) for n, text in enumerate(prose(20, seed=turn))))
        world.embed()
        moments.append((world.clock.moment(), ranking(world, "bab bag")))
        catalog = world.compact()
    world.restart()
    assert catalog.passages == 20
    assert set(world.store.list(f"segments/{TENANT}")) == names(catalog)
    assert [ranking(world, "bab bag", as_of=moment) for moment, _ in moments] == [then for _, then in moments]


def test_a_rebuild_up_to_a_position_still_serves_what_came_after(world):
    world.send(upsert("a", "early"), upsert("b", "doomed"))
    position = world.ledger.tip(TENANT).position
    world.send(delete("b"), upsert("c", "late"))
    assert rebuild(world.ledger, world.store, TENANT, position).position == position
    world.restart()
    assert world.ids(filters={}) == ["a", "c"]


def test_a_small_tail_is_due_only_once_it_is_quiet(world):
    world.send(upsert("a", "pears"))
    assert not due(world.ledger, world.store, TENANT)
    world.clock.advance(5)
    assert due(world.ledger, world.store, TENANT)
    world.compact()
    world.send(delete("a"))
    world.clock.advance(5)
    assert not due(world.ledger, world.store, TENANT)
    world.clock.advance(600)
    assert due(world.ledger, world.store, TENANT)


def test_tenants_load_on_first_use_and_leave_when_idle(world, monkeypatch):
    for name, value in (("WARM_TENANTS", 1), ("_IDLE_S", 0), ("_HOUSEKEEPING_S", 0)):
        monkeypatch.setattr(replica, name, value)
    for tenant in "abc":
        world.source(tenant=tenant)
        world.send(upsert(tenant, "pears"), tenant=tenant)
        compact(world.ledger, world.store, tenant)
    world.replica.catch_up()
    assert [bool(world.replica.loaded(name)) for name in "abc"] == [False, False, True], (
        "the one that was written to last"
    )
    assert world.ids("pears", tenant="a") == ["a"]
    world.replica.catch_up()
    assert [bool(world.replica.loaded(name)) for name in "abc"] == [True, False, False]
    assert len(list((world.config.data / "cache").rglob("*.arrow"))) == 1


def test_one_tenants_failing_index_stays_with_that_tenant(world, monkeypatch):
    for tenant in "abc":
        world.source(tenant=tenant)
        world.send(upsert(tenant, "pears"), tenant=tenant)
    read_catalog = follower.read_catalog
    monkeypatch.setattr(
        follower, "read_catalog", lambda link, tenant: 1 / 0 if tenant == "b" else read_catalog(link, tenant)
    )
    world.replica.catch_up()
    assert [bool(world.replica.loaded(name)) for name in "abc"] == [True, False, True]
    assert [statuses(world, tenant)[0].error for tenant in "ab"] == [
        None,
        "gateway cannot follow the ledger: an unexpected ZeroDivisionError",
    ]


def test_a_reader_writes_to_neither_the_ledger_nor_the_store(world, monkeypatch, tmp_path):
    fill(world, 10)
    compact(world.ledger, world.store, TENANT)
    fill(world, 10, 10)
    for holder, name in ((world.ledger.database, "write"), (world.store, "put"), (world.store, "delete")):
        monkeypatch.setattr(holder, name, None)
    reader = Replica(world.ledger, world.store, tmp_path / "elsewhere")
    assert (reader.catch_up(), reader.reconcile(TENANT), reader.status(TENANT).failure) == (True, 0, None)


def test_a_cache_that_others_can_read_is_refused(world, monkeypatch, tmp_path):
    monkeypatch.setattr(cache.tempfile, "tempdir", str(tmp_path))
    cache.node_folder(world.ledger).chmod(0o755)
    with pytest.raises(Unavailable, match="open to other users"):
        cache.node_folder(world.ledger)
