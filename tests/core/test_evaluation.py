import math
import re
from pathlib import Path

import pytest

from freshline.errors import Invalid
from freshline_core.evaluation import Question, read_collection
from freshline_core.evaluation.report import Spread, Trial, ndcg, summarise

CORPUS = '{"_id": "a", "title": "Café", "text": "Open at nine."}\n{"_id": 7, "text": "Shut on Sundays."}\n'
QUERIES = '{"_id": "q1", "text": "opening"}\n{"_id": "q2", "text": "parking"}\n{"_id": "q3", "text": "unjudged"}\n'
QRELS = "query-id\tcorpus-id\tscore\nq1\ta\t2\nq1\t7\t1\nq2\ta\t0\n"
FILES = {"corpus.jsonl": CORPUS, "queries.jsonl": QUERIES, "qrels/test.tsv": QRELS}
QUESTIONS = [Question("q1", "opening", {"a": 2, "7": 1}), Question("q2", "parking", {})]


def write(folder: Path, files: dict[str, str], encoding: str = "utf-8", newline: str = "\n") -> Path:
    (folder / "qrels").mkdir()
    for name, text in files.items():
        (folder / name).write_text(text, encoding, newline=newline)
    return folder


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_collection_holds_the_judged_queries(tmp_path: Path, encoding: str, newline: str) -> None:
    collection = read_collection(write(tmp_path, FILES, encoding, newline))
    assert {id: document.title for id, document in collection.documents.items()} == {"a": "Café", "7": None}
    assert collection.questions == QUESTIONS
    assert [*map(collection.is_answerable, collection.questions)] == [True, False]


@pytest.mark.parametrize(
    "qrels",
    [
        "q1\ta\t2\nq1\t7\t1\n\nq2\ta\t0",
        "q1 0 a 2\nq1 0 7 1\nq2 0 a -1\n",
        '"Score"\t"Corpus ID"\t"query_id"\t\n2.0\ta\tq1\t\n1\t"7"\tq1\t\n0\ta\tq2\t\n',
    ],
)
def test_judgements_in_other_forms(tmp_path: Path, qrels: str) -> None:
    assert read_collection(write(tmp_path, FILES | {"qrels/test.tsv": qrels})).questions == QUESTIONS


def test_a_split_has_files_of_its_own_and_never_falls_back_to_the_test_judgements(tmp_path: Path) -> None:
    train = {"queries.train.jsonl": '{"_id": "t", "text": "hours"}', "qrels.train.tsv": "t\ta\t1", "qrels.tsv": QRELS}
    write(tmp_path, FILES | train)
    assert read_collection(tmp_path, "train").questions == [Question("t", "hours", {"a": 1})]
    with pytest.raises(Invalid, match=r"has no qrels/dev\.tsv"):
        read_collection(tmp_path, "dev")


def test_a_question_whose_documents_are_not_in_the_corpus_is_unanswerable(tmp_path: Path) -> None:
    write(tmp_path, FILES | {"qrels/test.tsv": "q1\ta\t1\nq2\tgone\t1"})
    for corpus, expected in [(True, [True, False]), (False, [True, True])]:
        collection = read_collection(tmp_path, corpus=corpus)
        assert [*map(collection.is_answerable, collection.questions)] == expected


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("corpus.jsonl", CORPUS + '{"_id": "b"}', "line 3: text: Field required"),
        ("corpus.jsonl", CORPUS + '{"_id": "a", "text": "Other"}', "line 3: the id 'a' is used twice"),
        ("corpus.jsonl", "\n", "is empty"),
        ("queries.jsonl", '{"_id": "q1", "te', "line 1: Invalid JSON"),
        ("queries.jsonl", QUERIES.replace("parking", " "), "'q2' has no text"),
        ("qrels/test.tsv", QRELS + "q9\ta\t1", "'q9', which is not in"),
        ("qrels/test.tsv", QRELS + "q1\ta\t0,5", "line 5: the score '0,5'"),
        ("qrels/test.tsv", "q1,a,1", "line 1: expected query-id, corpus-id, score"),
        ("qrels/test.tsv", "q1\tA\t1", "check that the ids match"),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path: Path, name: str, text: str, message: str) -> None:
    with pytest.raises(Invalid, match=message):
        read_collection(write(tmp_path, FILES | {name: text}))


def test_ndcg_discounts_by_rank_and_stops_at_ten() -> None:
    assert ndcg(["b", "x", "a"], {"a": 2, "b": 1}) == pytest.approx((1 + 2 / 2) / (2 + 1 / math.log2(3)))
    assert ndcg([*"0123456789", "a"], {"a": 1}) == 0
    assert ndcg([*"0123456789"], dict.fromkeys("0123456789ab", 1)) == 1


def asked(*ids, **patterns):
    return Question("q", "?", dict.fromkeys(ids, 1), **{name: re.compile(each) for name, each in patterns.items()})


def test_ones_own_questions_go_with_a_folder_of_files(tmp_path: Path) -> None:
    (tmp_path / "docs/pay").mkdir(parents=True)
    for name in ("pay/bands.md", ".DS_Store"):
        (tmp_path / "docs" / name).write_text("Band A.")
    lines = [
        '{"question": "bands", "documents": ["pay/bands.md"], "answer": "A"}',
        '{"question": "x", "documents": []}',
    ]
    (tmp_path / "questions.jsonl").write_text("\n".join(lines))
    collection = read_collection(tmp_path)
    assert list(collection.files) == ["pay/bands.md"]
    assert collection.questions[0] == Question("1", "bands", {"pay/bands.md": 1}, None, re.compile("A"))
    assert [*map(collection.is_answerable, collection.questions)] == [True, False]
    (tmp_path / "questions.jsonl").write_text('{"question": "x", "documents": [], "evidence": "("}')
    with pytest.raises(Invalid, match="line 1: evidence"):
        read_collection(tmp_path)


def test_passages_and_answers_are_judged_by_their_patterns_and_failures_are_listed() -> None:
    def trial(passages, answer, ids="a"):
        question = asked(*ids, evidence="needle", answer="42")
        return Trial(question, "evidence-ready", [], passages, answer, ["a"], False, 1, 1, 1, 1)

    report = summarise(
        [
            trial([("a", "needle")], "42"),
            trial([("x", "needle"), ("a", "hay " * 498 + "needle")], "41"),
            trial([("a", "hay " * 500 + "needle")], "42" * 500),
            trial([("a", "hay")], None),
            trial([("a", "needle")], "42", ids=""),
        ]
    )
    assert report.right_passage.model_dump() == {"first": 0.5, "in_top_3": 0.75, "in_top_8": 0.75, "in_500_words": 0.5}
    assert (report.answers.right, report.answers.wrong, report.answers.refused) == (0.25, 0.5, 0.25)
    assert report.answers.unanswerable_refused == 0
    assert [(failure.faults, failure.rank) for failure in report.failures] == [
        (["not-first", "wrong-answer"], 2),
        (["wrong-answer"], 1),
        (["not-found", "refused"], None),
        (["answered"], None),
    ]


def test_each_measure_counts_the_questions_that_bear_on_it() -> None:
    report = summarise(
        [
            Trial(
                asked("a"), "evidence-ready", ["x", "a"], [("a", ""), ("x", "")], "", ["a", "x"], False, 10, 9, 1, 60
            ),
            Trial(asked("b"), "stale-evidence", ["b"], [], None, [], False, 20, 9, 2, None),
            Trial(asked(), "evidence-ready", ["x"], [("x", "")], "", ["x"], True, 30, 9, 3, 120),
            Trial(asked(), "budget-exceeded", [], [], None, [], False, 400, 9, None, None),
        ]
    )
    assert report.candidate_recall == {1: 0.5, 10: 1, 100: 1}
    assert report.ndcg_at_10 == 0.5
    assert report.citation_precision == pytest.approx(1 / 3)
    assert report.abstention_answerable.by_status == {"stale-evidence": 0.5}
    assert report.abstention_unanswerable.rate == 0.5
    assert report.degraded_rate == 0.25
    assert report.latency_ms == Spread(p50=20, p95=400)
    assert report.queue_ms == Spread(p50=2, p95=3)
    assert report.newest_citation_age_s == Spread(p50=60, p95=120)


def test_a_measure_without_questions_is_null() -> None:
    report = summarise([Trial(asked("a"), "no-relevant-evidence", [], [], None, [], False, 5, 5, 1, None)])
    assert (report.citation_precision, report.abstention_unanswerable.rate, report.newest_citation_age_s) == (None,) * 3
