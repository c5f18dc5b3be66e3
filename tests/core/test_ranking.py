import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from freshline import ranking
from freshline.config import EmbeddingConfig, RerankerConfig
from freshline.models import Calibration, Embedder, ModelInfo, Reranker
from freshline.ranking import MIN_RELEVANCE, Opinion, Signals, blend, fuse, reads, relevance, support, weak
from freshline.text.terms import passage_terms, query_terms

ENGLISH = ModelInfo("english", "embedder", "1", 8, 256, "onnx", 1, Calibration(0, 0.6, ("en",), multilingual=False))
NAN = float("nan")
seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)


def signals(lexical, dense, **others):
    lexical = np.array(lexical, np.float32)
    zeros = np.zeros(len(lexical))
    fields = {"identifiers": zeros, "coverage": lexical / 10, "title": zeros, "prior": zeros + 1}
    fields |= {name: np.array(values) for name, values in others.items()}
    return Signals(lexical, np.array(dense, np.float32), ideal_lexical=10, **fields)


def order(candidates):
    return np.argsort(-fuse("query", candidates, ENGLISH), kind="stable").tolist()


def test_agreement_beats_either_signal_alone():
    assert order(signals([6, 0, 5], [0.1, 0.6, 0.5]))[0] == 2


def test_a_passage_without_a_vector_wins_only_if_its_words_do():
    assert order(signals([5, 6, 1], [0.9, NAN, NAN])) == [1, 0, 2]
    assert order(signals([5, 6, 1], [NAN, NAN, NAN])) == [1, 0, 2]


def test_title_and_prior_settle_ties():
    assert order(signals([5, 5], [0.5, 0.5], title=[0, 1])) == [1, 0]
    assert order(signals([5, 5, 5], [0.5, 0.5, 0.5], prior=[0, 2, 1])) == [1, 2, 0]


def test_no_prior_lifts_an_unrelated_passage_over_a_good_match():
    assert order(signals([7, 0], [0.6, 0.2], prior=[0, 10])) == [0, 1]


def test_the_scale_of_a_model_does_not_matter():
    narrow = replace(ENGLISH, calibration=Calibration(0.7, 0.85, ("en",), multilingual=False))
    wide, squeezed = signals([3, 1], [0.2, 0.6]), signals([3, 1], [0.75, 0.85])
    assert fuse("query", squeezed, narrow) == pytest.approx(fuse("query", wide, ENGLISH), abs=1e-5)
    assert support("query", squeezed, narrow).evidence == pytest.approx(support("query", wide, ENGLISH).evidence, 1e-4)


def blended(fused, *logits, starts=None, headed=None):
    opinions = [Opinion(ENGLISH, range(len(each)), each) for each in logits if len(each)]
    return blend(fused, starts or [0] * len(fused), headed or [False] * len(fused), opinions)


def test_a_reranker_reorders_but_never_drops_a_passage_below_those_that_it_did_not_reach():
    assert np.argsort(-blended([0.5, 0.45, 0.44, 0.43], [-9, -9, 0.6])).tolist() == [2, 0, 1, 3]
    assert np.argsort(-blended([0.75, 0.3], [0, 0.6])).tolist() == [0, 1]


def test_the_opening_of_a_document_and_an_identifier_in_a_heading_settle_ties():
    assert blended([0.5, 0.5], starts=[9_000, 0]).argmax() == 1
    assert blended([0.5, 0.5], headed=[False, True]).argmax() == 1


def test_a_far_weaker_match_is_weak_unless_it_holds_all_the_words_or_an_identifier():
    candidates = signals(
        [8, 6, 1, 1, 1], [0.6, 0.4, 0, 0, 0], coverage=[1, 0.6, 0.1, 1, 0.1], identifiers=[0, 0, 0, 0, 1]
    )
    assert weak("query", candidates, ENGLISH).tolist() == [False, False, True, False, False]


candidate = st.tuples(st.floats(0, 10), st.floats(-1, 1) | st.just(NAN), st.integers(0, 1), st.floats(0, 10))


@seeded
@given(st.lists(candidate, min_size=1, max_size=12), st.lists(st.floats(-50, 50), max_size=12))
def test_scores_are_bounded_and_identifiers_stay_first(rows, logits):
    lexical, dense, identifiers, prior = zip(*rows, strict=True)
    candidates = signals(lexical, dense, identifiers=identifiers, prior=prior)
    fused = fuse("query", candidates, ENGLISH)
    assert ((fused >= 0) & (fused <= 1)).all()
    best_first = np.argsort(-fused)
    read = logits[: len(rows)]
    final = best_first[np.argsort(-blended(fused[best_first], read, read))]
    assert candidates.identifiers[final].tolist() == sorted(identifiers, reverse=True)
    assert 0 <= relevance(support("query", candidates, ENGLISH), max(logits, default=None)) <= 1


def test_no_candidates():
    assert len(fuse("query", signals([], []), ENGLISH)) == 0
    nothing = pickle.loads(pickle.dumps(support("query", signals([], []), ENGLISH)))
    assert relevance(nothing) == 0


def test_reads():
    multilingual = replace(ENGLISH, calibration=replace(ENGLISH.calibration, multilingual=True))
    assert reads(ENGLISH, "refund window")
    assert reads(ENGLISH, "How long is the refund window?", ["de"])
    assert not reads(ENGLISH, "Urlaub Frist", ["de"])
    for text in ("退款期限", "Wie lange ist die Frist?", "Rückgabe Frist", "срок возврата"):
        assert not reads(ENGLISH, text)
        assert reads(multilingual, text)


HANDBOOK = [
    "Refunds are paid to the original card within thirty days of purchase.",
    "Employees receive twenty-five days of paid vacation each year.",
    "The upload service returns ERR_4012 when a file exceeds the size limit.",
    "Laptops must use disk encryption and lock after five minutes.",
    "The canteen serves lunch between noon and two.",
]
CHINESE = ["退款将在七个工作日内原路退回。", "员工每年享有十五天带薪年假。", "食堂中午十二点开始供应午餐。"]
GERMAN = [
    "Die Erstattung erfolgt innerhalb von dreißig Tagen.",
    "Alle Beschäftigten haben sechs Wochen Urlaub im Jahr.",
]


@pytest.fixture(scope="module")
def models():
    return Embedder(EmbeddingConfig().model), Reranker(RerankerConfig().model)


def frequencies(text, hashes):
    counts = {int(entry) >> 16: int(entry) & 0xFFFF for entry in passage_terms(text, "en")}
    return [counts.get(int(term), 0) for term in hashes]


def search(models, corpus, query, vectors, rerank):
    """The best passage or None, with the real models and a plain BM25."""
    embedder, reranker = models
    terms = query_terms(query, ["en"])
    tf = np.array([frequencies(text, terms.hashes) for text in corpus]).T
    holders = (tf > 0).sum(axis=1)
    idf = np.log1p((len(corpus) - holders + 0.5) / (holders + 0.5))
    dense = np.full(len(corpus), NAN)
    if vectors and reads(embedder.info, query):
        dense = embedder.passages(corpus) @ embedder.query(query)
    lexical = terms.weights * idf @ (tf / (tf + ranking.BM25_K1))
    found = signals(
        lexical, dense, identifiers=(tf[terms.identifiers] > 0).sum(0), coverage=terms.coverage(idf, tf > 0)
    )
    found = replace(found, ideal_lexical=terms.weights @ idf, passages=len(corpus))
    best = max(reranker.scores(query, corpus)) if rerank and reads(reranker.info, query) else None
    if (
        relevance(support(query, found, embedder.info), best and max(reranker.info.calibration.scale(best), 0))
        < MIN_RELEVANCE
    ):
        return None
    return int(np.argmax(fuse(query, found, embedder.info)))


@pytest.mark.parametrize(("vectors", "rerank"), [(True, True), (True, False), (False, True), (False, False)])
@pytest.mark.parametrize(
    ("corpus", "query", "expected"),
    [
        (HANDBOOK, "canteen", 4),
        (HANDBOOK, "disk encryption", 3),
        (HANDBOOK, "How many vacation days do I get?", 1),
        (HANDBOOK, "my laptop shows ERR_4012", 2),
        (HANDBOOK[:1], "how long does a refund take", 0),
        (HANDBOOK, "xqzv blorft", None),
        (HANDBOOK, "Who painted the Sistine Chapel?", None),
        (HANDBOOK[:1], "volcano", None),
        (CHINESE, "退款需要多长时间？", 0),
        (CHINESE, "年假", 1),
        (CHINESE, "火山为什么会喷发？", None),
        (GERMAN, "Wie viel Urlaub habe ich?", 1),
        (GERMAN, "Wer hat die Kapelle von Assisi bemalt?", None),
    ],
)
def test_tiny_corpora(models, corpus, query, expected, vectors, rerank):
    assert search(models, corpus, query, vectors, rerank) == expected


@pytest.mark.parametrize("rerank", [True, False])
@pytest.mark.parametrize(("query", "expected"), [("when do I get my money back", 0), ("holiday allowance", 1)])
def test_a_paraphrase_needs_no_word_in_common(models, query, expected, rerank):
    assert search(models, HANDBOOK, query, True, rerank) == expected
