"""Searching inside the mask, and the segments behind it."""

import random

import bm25s
import numpy as np
import pytest

from freshline.errors import NotFound
from freshline_core.index.search import dense
from freshline_core.index.search.eligibility import Eligible
from freshline_core.index.search.hybrid import Probe
from freshline_core.index.search.local_shards import LocalShards
from freshline_core.index.search.scope import Scope
from freshline_core.index.segments import segment
from freshline_core.index.segments.postings import Postings
from freshline_core.ledger.sources.policies import change_source
from freshline_core.query.messages import SCORED, Query
from freshline_core.ranking import BM25_B, BM25_K1
from tests.core.world import TENANT, World, delete, upsert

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
    found = world.retriever.retrieve(Query(TENANT, " ".join(query), [], world.clock(), k=120))
    lexical = dict(np.frombuffer(found.scored, SCORED)[["passage", "lexical"]].tolist())
    scores = reference.get_scores(query)
    assert len(found.hits) == np.count_nonzero(scores)
    assert [lexical[hit.passage] for hit in found.hits] == pytest.approx([scores[int(hit.id)] for hit in found.hits])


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


def test_quantised_search_inside_a_mask_finds_what_exact_search_does(world, monkeypatch):
    monkeypatch.setattr(segment, "QUANTISE_FROM_ROWS", 2_000)
    texts, steps = prose(3_000), (1, 2, 200)
    world.send(*(upsert(str(n), text, allow=[str(s) for s in steps if n % s == 0]) for n, text in enumerate(texts)))
    world.embed()
    world.compact()
    snapshot = world.replica.follower(TENANT).current()
    assert any(each.vectors.is_quantised for each in snapshot.segments)
    for step in steps:
        eligible = Eligible(snapshot, snapshot.shards, Scope([str(step)], world.clock()))
        vectors = world.embedder.passages(texts[::step]).astype(np.float16).astype(np.float32)
        for query in map(world.embedder.query, prose(5, seed=1)):
            cosines = dense.cosines(eligible, query, dense.Nearest(eligible, query, 100).numbers())
            assert np.sort(cosines)[-10:] == pytest.approx(np.sort(vectors @ query)[-10:], abs=1e-5)


def test_quantised_search_copes_with_vectors_that_share_a_large_part(monkeypatch):
    monkeypatch.setattr(segment, "QUANTISE_FROM_ROWS", 2_000)
    chance = np.random.default_rng(0)
    topics = chance.standard_normal((2_020, 25)) @ chance.standard_normal((25, 384)) / 5
    made = topics + 3 * chance.standard_normal(384)
    queries, matrix = np.split((made / np.linalg.norm(made, axis=1, keepdims=True)).astype(np.float32), [20])
    numbers, halves = np.arange(len(matrix)), matrix.astype(np.float16)
    vectors = segment.Vectors(numbers, numbers, numbers, numbers, halves, segment.Codes.of(halves))
    found = [np.isin(np.argsort(-matrix @ each)[:10], vectors.nearest(each, vectors.alive, 80)[0]) for each in queries]
    assert np.mean(found) > 0.95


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


def test_weight_and_recency_reorder_and_add_nothing(world):
    world.source("heavy", weight=3)
    world.send(upsert("light", "pears grow"), upsert("filler", "nothing here"))
    world.send(upsert("heavy", "pears ripen"), upsert("unrelated", "ships sail"), source="heavy")
    assert world.ids("pears") == ["heavy", "light"]
    world.source("news", recency_half_life="1d")
    for id, day in (("old", "2029-01-01"), ("new", "2030-03-01"), ("older", "2028-01-01")):
        world.send(upsert(id, f"plums fall {id}", changed_at=day), source="news")
    assert world.ids("plums")[0] == "new"


def test_a_suspended_source_is_hidden_with_a_hint(world):
    world.send(upsert("a", "pears"))
    change_source(world.ledger, TENANT, "kb", lambda policy: policy.model_copy(update={"suspended": True}))
    found = world.search("pears")
    assert (found.status, found.evidence) == ("no-authorized-evidence", [])
    assert "kb is hidden until a scan" in found.reason


def test_a_word_that_only_a_name_holds_nominates_its_first_passage(world):
    world.send(upsert("a", "pears"), upsert("b", "plums"), upsert("c", "figs", allow=["board"]))
    snapshot = world.replica.follower(TENANT).current()
    term = np.array([7], np.uint64)
    (held,) = snapshot.segments
    held.versions.titles = Postings.build(np.array([0, 1, 1]), term.repeat(2))
    corpus = LocalShards(snapshot, snapshot.shards, Scope([], world.clock()))
    assert corpus.counts(term).frequency.tolist() == [1]
    found = corpus.nominees(Probe(term, np.ones(1, np.float32), 1, None, 100, 0))
    assert (found.numbers.tolist(), found.held_by_name.tolist()) == ([held.versions.lead[1]], [[True]])
