"""Searching inside the mask, and the segments behind it."""

import random
from datetime import timedelta

import bm25s
import numpy as np
import pytest

from freshline.audit.answers import full_record, load_answer
from freshline.audit.verify import verify
from freshline.errors import NotFound
from freshline.index import dense, segment, tiers
from freshline.index.compaction import rebuild
from freshline.index.eligibility import Eligible, Scope
from freshline.ranking import BM25_B, BM25_K1
from tests.core.world import START, TENANT, World, delete, upsert

WORDS = [a + b + c for a in "bdgkmnpt" for b in "aiou" for c in "bgkmpz"]


def prose(count, seed=0):
    rng = random.Random(seed)
    return [
        " ".join(rng.choices(WORDS, [1 / rank for rank in range(1, len(WORDS) + 1)], k=rng.randint(5, 30)))
        for _ in range(count)
    ]


def ranking(world, query, principals=(), **fields):
    found = world.search(query, principals, k=10, min_relevance=0, **fields)
    return [(each.id, each.score) for each in found.evidence]


def test_bm25_matches_bm25s(world):
    texts = prose(120)
    world.source(language="none")
    for first in range(0, len(texts), 25):  # Several segments.
        world.send(*(upsert(str(n), texts[n]) for n in range(first, min(first + 25, len(texts)))))
        world.ids("bab")
    reference = bm25s.BM25(k1=BM25_K1, b=BM25_B, method="lucene")
    reference.index([text.split() for text in texts], show_progress=False)
    query = [WORDS[3], WORDS[20], WORDS[90]]
    record = full_record(world.ledger, load_answer(world.ledger, TENANT, world.search(" ".join(query)).answer_id))
    scores = reference.get_scores(query)
    assert len(record.candidates) == min(np.count_nonzero(scores), 100)
    assert [each.lexical for each in record.candidates] == pytest.approx(
        [scores[int(each.id)] for each in record.candidates]
    )


def test_ranking_depends_on_neither_shards_nor_history_nor_hidden_documents(world):
    events = [upsert(str(n), text) for n, text in enumerate(prose(60))]
    world.send(*events)
    world.source(tenant="other", shards=4)
    noise = [upsert(f"noise{n}", text, allow=["someone"]) for n, text in enumerate(prose(40, seed=1))]
    drafts = [upsert(str(n), text) for n, text in enumerate(prose(70, seed=2))]
    world.send(*drafts, *noise, *reversed(events), *(delete(str(n)) for n in range(60, 70)), tenant="other")
    world.embed()
    for query in prose(5, seed=3):
        assert ranking(world, query) == ranking(world, query, tenant="other")


@pytest.mark.parametrize("share", [1, 0.5, 0.005])
def test_quantised_search_inside_a_mask_finds_what_exact_search_does(world, monkeypatch, share):
    monkeypatch.setattr(segment, "QUANTISE_FROM_ROWS", 2_000)
    texts = prose(4_200)
    mine = set(range(0, len(texts), round(1 / share)))
    world.send(*(upsert(str(n), text, allow=["me" if n in mine else "them"]) for n, text in enumerate(texts)))
    world.embed()
    world.compact()
    eligible = Eligible(world.replica.follower(TENANT).current(), Scope(["me"], world.clock()))
    assert dense.is_approximate(eligible)
    vectors = world.embedder.passages([texts[n] for n in sorted(mine)]).astype(np.float16).astype(np.float32)
    for query in map(world.embedder.query, prose(5, seed=1)):
        nearest = dense.nearest(eligible, query, 100)[:10]
        assert dense.cosines(eligible, query, nearest) == pytest.approx(np.sort(vectors @ query)[::-1][:10], abs=1e-5)


@pytest.mark.parametrize("damage", [lambda data: None, lambda data: data[:100], lambda data: data[:-900] + bytes(900)])
def test_a_damaged_segment_is_rebuilt_with_the_same_results(world, damage):
    world.send(*(upsert(str(n), text) for n, text in enumerate(prose(50))))
    world.embed()
    (entry,) = world.compact().entries
    before, damaged = ranking(world, "bab bik"), damage(world.store.get(entry.name))
    world.store.put(entry.name, damaged) if damaged else world.store.delete(entry.name)
    assert entry.name in verify(world.ledger, world.store).damage[0]
    world.restart()
    assert ranking(world, "bab bik") == before
    world.compact()
    assert (verify(world.ledger, world.store).damage, world.embed()) == ([], 0)


def test_compaction_keeps_only_what_is_live_and_as_of_reaches_the_rest(world, monkeypatch):
    monkeypatch.setattr(tiers, "MAX_SEGMENT_ROWS", 15)
    moments = []
    for turn in range(12):
        world.send(*(upsert(str(n), text) for n, text in enumerate(prose(20, seed=turn))))
        world.embed()
        moments.append((world.clock.moment(), ranking(world, "bab bag")))
        manifest = world.compact()
    world.restart()
    assert sum(len(each.passages) for each in world.replica.follower(TENANT).current().segments) == 20
    assert set(world.store.list(f"segments/{TENANT}")) == {entry.name for entry in manifest.entries}
    assert [ranking(world, "bab bag", as_of=moment) for moment, _ in moments] == [then for _, then in moments]


def test_a_rebuild_up_to_a_position_still_serves_what_came_after(world):
    world.send(upsert("a", "early"), upsert("b", "doomed"))
    position = world.ledger.tip(TENANT).position
    world.send(delete("b"), upsert("c", "late"))
    assert rebuild(world.ledger, world.store, TENANT, position).position == position
    world.restart()
    assert world.ids(filters={}) == ["a", "c"]


def test_reconciliation_repairs_an_index_that_has_drifted(world):
    world.send(upsert("a", "pears"), upsert("b", "plums"))
    world.compact()
    world.replica.follower(TENANT).current().segments[0].passages.until[0] = 0
    assert world.replica.reconcile(TENANT) == 1
    assert (world.ids("pears"), world.replica.reconcile(TENANT)) == (["a"], 0)


def test_a_better_document_changes_the_answer_even_before_it_has_a_vector(world):
    assert world.search("orchard frost").status == "no-authorized-evidence"
    world.send(upsert("weak", "The orchard is large."), upsert("other", "Ships sail at dawn."))
    world.embed()
    assert world.ids("orchard frost", min_relevance=0)[0] == "weak"
    world.send(upsert("best", "Frost harms the orchard."))
    assert world.ids("orchard frost")[0] == "best"


def test_the_same_id_in_two_sources_is_two_documents(world):
    world.source("open", allow=["staff"])
    world.source("closed", allow=["board"])
    for source in ("open", "closed"):
        world.send(upsert("report.pdf", f"the {source} report"), source=source)
    found = world.search("report", ["staff"])
    assert [each.text for each in found.evidence] == ["the open report"]
    assert "closed" not in found.watermarks
    with pytest.raises(NotFound):
        world.search("report", sources=["nowhere"])


def test_a_source_that_is_no_longer_declared_is_not_served(world, config):
    world.declare("gone", kind="table", path="rows.csv", key=["id"])
    (config.base / "rows.csv").write_text("id,text\n1,hello there\n")
    world.declare("gone", kind="table", path="rows.csv", key=["id"]).scan()
    assert world.ids("hello") == ["1"]
    world.config = config
    world.declare("other", kind="folder", path=".")
    assert world.ids("hello", min_relevance=0) == []


def test_another_model_is_refused_with_the_command_that_migrates(world, config):
    world.send(upsert("a", "text"))
    other = config.model_copy(update={"embedding": type(config.embedding)(model="intfloat/e5-small-v2")})
    with pytest.raises(Exception, match="freshline reindex --model intfloat/e5-small-v2"):
        World(other)


class TestListings:
    @pytest.fixture(autouse=True)
    def catalogue(self, world):
        week = {"valid_from": START.isoformat(), "valid_until": (START + timedelta(hours=2)).isoformat()}
        world.send(
            upsert(
                "de",
                "Film about bees",
                metadata={"territory": ["DE", "AT"], "year": 2020, "added": "2021-03-01"},
                **week,
            ),
            upsert("fr", "Film about wasps", metadata={"territory": "FR", "year": 2024, "rights": {"hd": True}}),
            upsert("secret", "Film", metadata={"budget": 9}, allow=["board"]),
        )

    @pytest.mark.parametrize(
        ("filters", "ids"),
        [
            ({"territory": "AT"}, ["de"]),
            ({"territory": "AT\N{NO-BREAK SPACE}"}, ["de"]),
            ({"territory": ["DE", "FR"]}, ["de", "fr"]),
            ({"territory": []}, []),
            ({"territory": "DE", "year": 2024}, []),
            ({"year": "2020"}, ["de"]),
            ({"year": {"gte": 2020, "lt": 2024}}, ["de"]),
            ({"added": {"gt": "2021-02-28T23:00:00Z"}}, ["de"]),
            ({"rights.hd": True}, ["fr"]),
        ],
    )
    def test_filters(self, world, filters, ids):
        assert world.ids(filters=filters) == sorted(world.ids("film", filters=filters)) == ids

    def test_a_field_that_no_visible_document_has_is_named(self, world):
        for field in ("teritory", "budget"):
            assert repr(field) in world.search("film", filters={field: 9}).reason

    def test_a_range_needs_bounds_that_can_be_ordered(self, world):
        with pytest.raises(ValueError, match=r"filters\.territory"):
            world.search("film", filters={"territory": {"gte": "DE"}})

    def test_windows_are_half_open_and_close_with_time(self, world):
        assert world.ids("bees", valid_at=START) == world.ids("bees") == ["de"]
        assert "validity window" in world.search("bees", valid_at=START + timedelta(hours=2)).reason
        world.clock.advance(7_200)
        assert "validity window" in world.search("bees").reason
        assert "validity window" in world.search(filters={"territory": "DE"}).reason

    def test_paging_reaches_every_document_once_while_they_change(self, world):
        world.send(*(upsert(f"blank{n}", " ", metadata={"kind": "n"}) for n in range(4)))
        world.send(*(upsert(f"n{n}", "x", metadata={"kind": "n"}) for n in range(7)))
        seen, cursor = [], None
        while True:
            page = world.search(filters={"kind": "n"}, k=3, cursor=cursor)
            seen += [each.id for each in page.evidence]
            world.send(upsert("n0", f"edit {len(seen)}", metadata={"kind": "n"}))
            if not (cursor := page.next_cursor):
                break
        assert seen == [f"n{n}" for n in range(7)]


def test_weight_and_recency_reorder_and_add_nothing(world):
    world.source("heavy", weight=3)
    world.send(upsert("light", "pears grow"), upsert("filler", "nothing here"))
    world.send(upsert("heavy", "pears grow"), upsert("unrelated", "ships sail"), source="heavy")
    assert world.ids("pears") == ["heavy", "light"]
    world.source("news", recency_half_life="1d")
    for id, day in (("old", "2029-01-01"), ("new", "2030-03-01"), ("older", "2028-01-01")):
        world.send(upsert(id, "plums fall", changed_at=day), source="news")
    assert world.ids("plums")[0] == "new"
