import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from freshline_core.models import Calibration, ModelInfo
from freshline_core.ranking import (
    Opinion,
    Signals,
    blend,
    contenders,
    fuse,
    reads,
    refine,
    relevance,
    score_of,
    support,
    weak,
)
from freshline_core.ranking.forms import form_of
from freshline_core.text.parts import parts_of
from tests.core.judged import give_models
from tests.core.world import upsert

ENGLISH = ModelInfo("english", "embedder", "1", 8, 256, "onnx", 1, Calibration(0, 0.6, ("en",), multilingual=False))
NAN = float("nan")
PARAGRAPH = " ".join(f"word{letter}{other}" for letter in "abcdef" for other in "abcdefgh")
seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)


def signals(lexical, dense, query="query", **others):
    words, zeros = np.array(lexical, float) / 10, np.zeros(len(lexical))
    fields = {"identifiers": zeros, "coverage": words, "title": zeros, "prior": zeros + 1}
    fields |= {name: np.array(values) for name, values in others.items()}
    return Signals(query, words, ENGLISH.calibration.scale(np.array(dense, float)), passages=1_000, **fields)


def order(candidates):
    return np.argsort(-fuse(candidates), kind="stable").tolist()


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


def blended(fused, *logits):
    return blend(fused, [Opinion(ENGLISH, range(len(each)), each) for each in logits if len(each)])


def test_a_reranker_reorders_but_never_drops_a_passage_below_those_that_it_did_not_reach():
    assert np.argsort(-blended([10, 9.5, 9.4, 9.3], [-9, -9, 0.6])).tolist() == [2, 0, 1, 3]
    assert np.argsort(-blended([20, 5], [0, 0.6])).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("query", "passages"),
    [
        ("leave", [(None, "leave", 9_000), (None, "leave", 0)]),
        ("ERR_4012", [("Errors", "ERR_4012", 0), ("ERR_4012", "ERR_4012", 0)]),
        ("sick leave", [(None, "leave when sick", 0), (None, "on sick leave", 0)]),
    ],
)
def test_an_opening_an_identifier_in_a_heading_and_a_phrase_settle_ties(query, passages):
    assert refine(query, [10, 10], passages).argmax() == 1


def test_only_passages_that_may_yet_come_first_contend():
    assert (contenders(np.array([20, 19, 17, 9])), contenders(np.array([20, 9])), contenders(np.zeros(0))) == (3, 1, 0)
    assert contenders(np.array([20, 19, 17, 9]), odds=10) == 2


def test_a_far_weaker_match_is_weak_unless_it_holds_all_the_words_or_an_identifier():
    candidates = signals(
        [8, 6, 1, 1, 1], [0.6, 0.4, 0, 0, 0], coverage=[1, 0.6, 0.1, 1, 0.1], identifiers=[0, 0, 0, 0, 1]
    )
    assert weak(candidates).tolist() == [False, False, True, False, False]


def test_a_pasted_paragraph_that_finds_itself_still_finds_its_like_whatever_its_identifiers():
    candidates = signals([9, 2, 1], [1, 0.4, 0.1], PARAGRAPH, identifiers=[1, 0, 1])
    assert (order(candidates), weak(candidates).any()) == ([0, 1, 2], False)


candidate = st.tuples(st.floats(0, 10), st.floats(-1, 1) | st.just(NAN), st.integers(0, 1), st.floats(0, 10))


@seeded
@given(st.lists(candidate, min_size=1, max_size=12), st.lists(st.floats(-50, 50), max_size=12))
def test_scores_are_bounded_and_identifiers_stay_first(rows, logits):
    lexical, dense, identifiers, prior = zip(*rows, strict=True)
    candidates = signals(lexical, dense, identifiers=identifiers, prior=prior)
    best_first, read = np.array(order(candidates)), logits[: len(rows)]
    strengths = blended(refine("query", fuse(candidates)[best_first], [(None, "", 0)] * len(rows)), read, read)
    assert ((score_of(strengths) >= 0) & (score_of(strengths) <= 1)).all()
    assert candidates.identifiers[best_first[np.argsort(-strengths)]].tolist() == sorted(identifiers, reverse=True)
    assert 0 <= relevance(support(candidates).reranked(read)) <= 1


def test_no_candidates():
    assert len(fuse(signals([], []))) == 0
    assert relevance(pickle.loads(pickle.dumps(support(signals([], []))))) == 0


def test_a_numeral_is_not_the_asker():
    questions = ["When did World War I end?", "Can I park here?", "what do i get", "Who was Elizabeth I?"]
    assert [form_of(each)["own case"] for each in questions] == [0, 1, 1, 0]


@pytest.mark.parametrize(
    ("query", "parts"),
    [
        ("how long is leave, and who approves overtime", ["how long is leave", "who approves overtime"]),
        ("Is parking free? Where are the lockers kept?", ["Is parking free?", "Where are the lockers kept?"]),
        ("What is sick pay and can I carry it over", ["What is sick pay", "can I carry it over (sick pay)"]),
        ("Wer zahlt die Miete und wann endet der Vertrag?", ["Wer zahlt die Miete", "wann endet der Vertrag?"]),
        ("年假有几天？食堂几点开门？", ["年假有几天？", "食堂几点开门？"]),
        ("When and where is the summer party?", None),
        ("Who works here and is allowed to sign?", None),
        ("What are the terms and conditions?", None),
        ("I lost my badge and who knows where", None),
    ],
)
def test_a_query_is_parted_where_it_asks_a_second_thing(query, parts):
    assert parts_of(query) == (parts or [query])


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


def search(world, corpus, query, vectors, rerank):
    """The place of the best passage or None, with the real models."""
    give_models(world)
    world.send(*(upsert(str(place), text) for place, text in enumerate(corpus)))
    if vectors:
        world.embed()
    return next(map(int, world.ids(query, rerank=rerank)), None)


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
        (["Unrelated."], "parental leave", None),
        (CHINESE, "退款需要多长时间？", 0),
        (CHINESE, "年假", 1),
        (CHINESE, "火山为什么会喷发？", None),
        (GERMAN, "Wie viel Urlaub habe ich?", 1),
        (GERMAN, "Wer hat die Kapelle von Assisi bemalt?", None),
    ],
)
def test_tiny_corpora(world, corpus, query, expected, vectors, rerank):
    assert search(world, corpus, query, vectors, rerank) == expected


@pytest.mark.parametrize("rerank", [True, False])
@pytest.mark.parametrize(("query", "expected"), [("when do I get my money back", 0), ("holiday allowance", 1)])
def test_a_paraphrase_needs_no_word_in_common(world, query, expected, rerank):
    assert search(world, HANDBOOK, query, True, rerank) == expected


@pytest.mark.parametrize(
    ("corpus", "query", "expected"),
    [
        (HANDBOOK, "Wie viele Urlaubstage bekomme ich im Jahr?", 1),
        (HANDBOOK, "¿A qué hora se sirve el almuerzo?", 4),
        (HANDBOOK, "退款需要多长时间？", 0),
        (HANDBOOK, "Wer hat die Kapelle von Assisi bemalt?", None),
        ([*HANDBOOK[2:], *GERMAN], "How much vacation do employees get?", 4),
        ([*HANDBOOK[1:], CHINESE[0]], "How long does a refund take?", 4),
    ],
)
def test_a_question_finds_a_page_in_another_language(world, corpus, query, expected):
    assert search(world, corpus, query, True, True) == expected
