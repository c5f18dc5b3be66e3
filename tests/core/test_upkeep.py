"""What runs by itself, on the test's clock."""

from unittest.mock import Mock

from freshline_cluster.scheduling import upkeep
from freshline_cluster.scheduling.unfinished import Finisher
from freshline_core.audit.erasure.erase import erase, get_erasure
from freshline_core.config import RetentionConfig
from freshline_core.freshness.status import service_status
from freshline_core.index.segments.manifest import get_catalog
from freshline_core.ledger.removal import erasures
from freshline_core.ledger.sources.policies import get_source
from freshline_core.ledger.tokens import Caller
from freshline_core.shards import growth
from freshline_core.shards.commit_queue import CommitQueue
from tests.core.world import TENANT, upload, upsert
from tests.pipelines.scanning import eventually


class Watched(upkeep.Upkeep):
    def __init__(self, world, **retention):
        self.world, self.done, self.retention = world, [], RetentionConfig(**retention)

        def do_chore(chore):
            self.done.append(chore)
            return upkeep.do_chore(world.ledger, world.store, self.retention, chore)

        super().__init__(world.ledger, world.store, lambda: self.retention, world.purge, do_chore)

    def after(self, seconds):
        """The chores of one step."""
        self.world.clock.advance(seconds)
        self.done = []
        self.step()
        return self.done


def status(world, tenant=TENANT):
    return service_status(world.ledger, Caller("test", tenant, ["admin"], [], None), 60)


def test_a_small_tail_is_sealed_once_it_is_old_and_a_lost_file_is_written_again(world):
    world.send(upsert("a", "one"))
    world.compact()
    world.send(upsert("b", "two"))
    keeper, compaction = Watched(world), (TENANT, "compaction")
    assert [compaction in keeper.after(seconds) for seconds in (0, 60, 600, 11)] == [False, False, True, False]
    world.store.delete(get_catalog(world.ledger, TENANT).files[0].name)
    assert [compaction in keeper.after(11) for _ in range(2)] == [True, False]


def test_retention_runs_twice_in_its_shortest_period(world):
    keeper = Watched(world, answers=100)
    assert [(TENANT, "retention") in keeper.after(seconds) for seconds in (40, 20, 40, 20)] == [False, True] * 2


def test_an_erasure_is_purged_in_the_next_step(world):
    world.send(upsert("a", "secret"))
    receipt = erase(world.ledger, world.store, TENANT, "kb", "a")
    Watched(world).after(0)
    assert get_erasure(world.ledger, TENANT, receipt.erasure_id).state == "purged"


def test_an_erasure_waits_for_its_own_tenants_compaction_and_for_no_others(world, monkeypatch):
    def erase_both_meanwhile(*arguments, do_chore=upkeep.do_chore):
        if not states:
            receipts = {tenant: erase(world.ledger, world.store, tenant, "kb", "a").erasure_id for tenant in tenants}
            busy, _ = arguments[-1]
            (other,) = set(tenants) - {busy}
            eventually(lambda: get_erasure(world.ledger, other, receipts[other]).state == "purged")
            states.extend(get_erasure(world.ledger, tenant, receipts[tenant]).state for tenant in (busy, other))
        return do_chore(*arguments)

    tenants, states = (TENANT, "other"), []
    for tenant in tenants:
        world.source(tenant=tenant)
        world.send(upsert("a", "text"), tenant=tenant)
    monkeypatch.setattr(upkeep, "do_chore", erase_both_meanwhile)
    Watched(world).after(11)
    assert (states, erasures.unfinished(world.ledger)) == (["hidden", "purged"], [])


def test_a_chore_that_hangs_is_stopped_and_given_longer_next_time(world, monkeypatch):
    def get(_, timeout):
        timeouts.append(timeout)
        raise upkeep.ray.exceptions.GetTimeoutError

    timeouts, killed = [], []
    monkeypatch.setattr(upkeep, "_Actor", Mock())
    monkeypatch.setattr(upkeep.ray, "get", get)
    monkeypatch.setattr(upkeep.ray, "kill", killed.append)
    chore, process = (TENANT, "compaction"), upkeep._OwnProcess()
    assert ["it was stopped" in process(world.config, chore) for _ in range(2)] == [True, True]
    assert (timeouts, len(killed)) == ([3_600, 7_200], 2)


def test_the_schedule_goes_on_after_a_clock_that_jumped_has_come_back(world):
    world.send(upsert("a", "one"))
    keeper, leap_s = Watched(world), 400 * 86_400
    assert (TENANT, "compaction") in keeper.after(leap_s)
    keeper.after(30 - leap_s)
    world.send(upsert("b", "two"))
    assert set(keeper.after(3_601)) == {(TENANT, "compaction"), (TENANT, "retention")}


def test_a_tenant_that_fails_is_alone_in_it_and_its_status_says_so(world, monkeypatch):
    def put(name, data, put=world.store.put):
        if "/broken/" in name:
            raise KeyError("a quote from a document")
        put(name, data)

    for tenant in ("broken", "sound"):
        world.source(tenant=tenant)
        world.send(upsert("a", "text"), tenant=tenant)
    keeper = Watched(world)
    with monkeypatch.context() as patch:
        patch.setattr(world.store, "put", put)
        keeper.after(11)
    (failure,) = status(world, "broken").failures
    assert (failure.task, failure.error) == ("compaction", "an unexpected KeyError; see the log")
    assert (status(world, "sound").failures, len(get_catalog(world.ledger, "sound").files)) == ([], 1)
    Watched(world).after(11)
    assert status(world, "broken").failures == []


def test_a_source_that_grows_gets_shards_of_its_own(world, monkeypatch):
    for module in (growth, upkeep):
        monkeypatch.setattr(module, "APART_FROM_PASSAGES", 4)
    monkeypatch.setattr(growth, "PASSAGES_PER_SHARD", 8)
    keeper, seen = Watched(world), []
    for count in (3, 5, 9, 17):
        world.send(*(upsert(str(n), f"text {n}") for n in range(count)))
        keeper.after(2)
        seen.append((get_source(world.ledger, TENANT, "kb").policy.own_shards, len(world.ids(filters={}, k=50))))
    assert seen == [(0, 3), (1, 5), (2, 9), (4, 17)]
    assert len(get_catalog(world.ledger, TENANT).shards) >= 4


def test_an_owner_that_is_at_work_is_never_idle(world):
    commit_queue = CommitQueue(world.ledger, "owner")
    with commit_queue.in_use():
        world.clock.advance(3_600)
        assert not commit_queue.is_idle()
    assert not commit_queue.is_idle()
    world.clock.advance(601)
    assert commit_queue.is_idle()


def test_a_revision_is_finished_once_its_parser_seems_dead(world, monkeypatch):
    monkeypatch.setattr("freshline_cluster.priority.lower", lambda _: None)
    upload(world, "a", b"kept safe")
    finisher = Finisher(world.ingest, lambda: world.extractor)
    for seconds, served in ((1, []), (10, ["kept safe"])):
        world.clock.advance(seconds)
        finisher.finish_abandoned()
        assert world.texts(filters={}) == served
