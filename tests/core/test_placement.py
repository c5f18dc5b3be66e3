"""A tenant spread over three replicas, which reach each other by a plain call in place of Ray's."""

import pickle
import random
from concurrent.futures import Future

import pytest

from freshline.errors import Unavailable
from freshline_core.index.publishing.compaction import compact
from freshline_core.index.replicas import follower
from freshline_core.index.replicas.placement import Placement
from freshline_core.index.replicas.replica import Replica
from freshline_core.index.segments import segment
from freshline_core.ledger.sources.policies import change_source
from freshline_core.query.retrieval.retriever import Retriever
from tests.core.test_index import prose
from tests.core.test_listings import films, some_listing
from tests.core.world import TENANT, delete, upsert


class Cluster:
    def __init__(self, world, folder, copies=1, spread_from=1):
        self.world, self.folder, self.placement = world, folder, Placement("", (), copies, spread_from)
        self.replicas, self.down, self.questions = {}, set(), 0
        self.join("a", "b", "c")

    def join(self, *members):
        for member in members:
            self.replicas[member] = Replica(self.world.ledger, self.world.store, self.folder / member, send=self.send)
        for member, replica in self.replicas.items():
            replica.placement = self.placement._replace(me=member, members=tuple(self.replicas))

    def send(self, member, question):
        answer, self.questions = Future(), self.questions + 1
        try:
            if member in self.down:
                raise Unavailable("down")
            answer.set_result(pickle.loads(pickle.dumps(self.replicas[member].answer(question))))
        except Unavailable as error:
            answer.set_exception(error)
        return answer

    def search(self, member=None, **asked):
        """Through that member, or the world's own replica, which holds everything."""
        world, alone = self.world, self.world.retriever
        if member:
            world.retriever = Retriever(world.ledger, self.replicas[member], lambda model: world.embedder)
        try:
            found = world.search(principals=["staff"], **asked)
        finally:
            world.retriever = alone
        return (
            found.status,
            [(each.id, each.score) for each in found.evidence],
            found.total,
            found.facets,
            found.next_cursor,
        )

    def shares(self):
        for replica in self.replicas.values():
            replica.catch_up()
        return {member: set(replica.status(TENANT).shards) for member, replica in self.replicas.items()}


def fill(world, count):
    world.source(shards=8)
    described = zip(films(count, seed=0).items(), prose(count), strict=True)
    world.send(
        *(
            upsert(id, text, title=text[:7], metadata=fields, allow=["staff" if len(text) % 5 else "board"])
            for (id, fields), text in described
        )
    )
    world.embed()
    world.compact()


def test_three_replicas_give_the_scores_and_the_order_of_one(world, tmp_path, monkeypatch):
    monkeypatch.setattr(segment, "QUANTISE_FROM_ROWS", 110)
    fill(world, 900)
    cluster, rng, moment = Cluster(world, tmp_path), random.Random(0), world.clock.moment()
    assert sorted(map(len, cluster.shares().values()))[-1] < 9
    world.send(delete("film3"), upsert("film4", "bab bik bab"), upsert("late", "bik"))
    asked = [{"query": text, "k": 50, "min_relevance": 0} for text in prose(4, seed=1)]
    asked += [asked[0] | {"as_of": moment}, asked[1] | {"group_by": "director"}, *(some_listing(rng) for _ in range(5))]
    for each in asked:
        assert cluster.search(rng.choice("abc"), **each) == cluster.search(**each), each


def test_a_shard_that_cannot_be_reached_fails_the_query_unless_it_has_another_copy(world, tmp_path):
    fill(world, 40)
    single, double = Cluster(world, tmp_path), Cluster(world, tmp_path, copies=2)
    single.down = double.down = {"b"}
    with pytest.raises(Unavailable, match="a shard cannot be reached"):
        single.search("a", query="bab")
    for _ in range(4):
        assert double.search("a", query="bab") == double.search(query="bab")


def test_a_replica_that_joins_takes_its_share_and_no_other_shard_moves(world, tmp_path, monkeypatch):
    monkeypatch.setattr(follower, "_ASKED_STAYS_S", 0)
    fill(world, 40)
    cluster = Cluster(world, tmp_path)
    before = cluster.shares()
    cluster.join("d")
    after = cluster.shares()
    assert after["d"]
    assert all(after[member] == before[member] - after["d"] for member in "abc")
    assert cluster.search("a", query="bab") == cluster.search(query="bab")


def test_replicas_that_have_taken_up_different_layouts_miss_nothing(world, tmp_path):
    fill(world, 40)
    cluster = Cluster(world, tmp_path)
    cluster.shares()
    for grown, first in ((9, "a"), (10, "b")):
        change_source(
            world.ledger, TENANT, "kb", lambda policy, grown=grown: policy.model_copy(update={"grown": grown})
        )
        compact(world.ledger, world.store, TENANT)
        cluster.replicas[first].catch_up()
        assert cluster.search("a", count=True, k=50) == cluster.search(count=True, k=50)


def test_a_tenant_that_fits_one_replica_asks_no_other(world, tmp_path):
    fill(world, 40)
    cluster = Cluster(world, tmp_path, spread_from=1_000)
    assert (cluster.search("b", query="bab"), cluster.questions) == (cluster.search(query="bab"), 0)
