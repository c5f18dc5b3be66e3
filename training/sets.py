"""The labelled questions that the weights are fitted on, each set with the corpus that it is asked of."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from freshline_core.evaluation import Collection, Question, read_collection

_MOST = 150
"""Questions of one set, taken evenly. The models take about two seconds of a core for each."""
_WRITTEN = Path(__file__).with_name("written")
"""Model-written: small drives, and questions in other languages than their documents'."""
_SUBJECTS = {
    **dict.fromkeys(["wikitables", "clapnq", "squad2-dev", "cmrc2018-dev"], "Wikipedia"),
    "scifact": "medicine",
}


class QuestionSet(NamedTuple):
    name: str
    corpus: str
    """Its folder. Sets that share one are left out together."""
    questions: Sequence[Question]
    weight: float = 1
    """Documentation counts double, since that is what most users bring."""
    is_pasted: bool = False
    """Its queries are paragraphs. One that is a document of the corpus has that document's id."""
    is_across: bool = False
    """They are in other languages than their documents."""
    follow_ups: Sequence[tuple[Sequence[str], Question]] = ()
    """As they were typed, each after the questions before it."""

    @property
    def subject(self) -> str:
        """A question on one subject is taken to have no answer in a corpus on another."""
        return _SUBJECTS.get(self.corpus, "work")

    @property
    def is_encyclopaedia(self) -> bool:
        """Without an article, it has nothing on that article's questions."""
        return self.subject == "Wikipedia" and not self.is_pasted

    @property
    def is_drive(self) -> bool:
        return self.corpus.startswith("drive-")

    @property
    def tests_order(self) -> bool:
        """Where there are editions, the best match is often not the right one."""
        return self.corpus != "editions-dev"

    @property
    def tests_answers(self) -> bool:
        """SciFact's queries are claims."""
        return not self.is_pasted and self.corpus != "scifact"


def folder_of(corpus: str, data: Path) -> Path:
    return _WRITTEN / corpus if (_WRITTEN / corpus).is_dir() else data / corpus


def rival_corpora() -> list[str]:
    """Drives whose questions name the outdated documents, and real ones in which none is."""
    return [*(each.name for each in sorted(_WRITTEN.glob("editions-*"))), "editions-dev", "docs-dev", "docs-dev2"]


def read_sets(data: Path) -> Iterator[QuestionSet]:
    for name in ("docs-dev", "docs-dev2"):
        yield QuestionSet(name, name, read_collection(data / name).questions, weight=2)
    for folder in sorted(_WRITTEN.glob("drive-*")):
        yield QuestionSet(folder.name, folder.name, read_collection(folder).questions)
    editions = {each["id"] for each in _lines(data / "editions-dev/questions.jsonl") if each["kind"] != "changed"}
    questions = read_collection(data / "editions-dev").questions
    yield QuestionSet("editions-dev", "editions-dev", [each for each in questions if each.id in editions], weight=0.5)
    for name in ("wikitables", "clapnq"):
        yield QuestionSet(name, name, _some(read_collection(data / name).questions))
    for name in ("squad2-dev", "cmrc2018-dev"):
        yield QuestionSet(name, name, _some(_with_answers(data / name)))
    turns = _lines(data / "mtrag-a/questions.jsonl")
    typed = [
        ([turn["content"] for turn in each["history"] if turn["role"] == "user"], _question(each, each["question"]))
        for each in turns
    ]
    rewritten = _some([_question(each, each["rewritten"]) for each in turns])
    yield QuestionSet("mtrag-a", "mtrag-a", rewritten, follow_ups=[each for each in typed if each[0]])
    science = read_collection(data / "scifact", "train")
    yield QuestionSet("scifact", "scifact", _some(science.questions))
    across = defaultdict(list)
    for each in _lines(_WRITTEN / "across.jsonl"):
        across[each["collection"]].append(_question(each, each["question"]))
    for name, asked in across.items():
        yield QuestionSet(f"{name}, across languages", name, asked, weight=0.5, is_across=True)
    talks = (each for each in turns if each["documents"] and len(each["history"]) >= 2)
    pasted = {
        "mtrag-a": [_question(each, f"{each['history'][-1]['content']} {each['question']}") for each in talks],
        "scifact": [*_cited_together(science)],
        "squad2-dev": [*_neighbours(read_collection(data / "squad2-dev"))],
    }
    for name, asked in pasted.items():
        yield QuestionSet(f"{name}, paragraphs", name, _some(asked), is_pasted=True)


def _some(questions: Sequence[Question]) -> list[Question]:
    count = min(len(questions), _MOST)
    return [questions[place * len(questions) // count] for place in range(count)]


def _lines(file: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in file.read_text().splitlines()]


def _question(line: dict[str, Any], text: str) -> Question:
    evidence = re.compile(line["evidence"]) if line.get("evidence") else None
    return Question(line.get("id", text), text, dict.fromkeys(line["documents"], 1), evidence)


def _with_answers(folder: Path) -> list[Question]:
    """SQuAD and CMRC give each answer as a span."""
    spans = {each["_id"]: each["metadata"]["answers"] for each in _lines(folder / "queries.jsonl")}
    return [
        each._replace(evidence=said, answer=said)
        for each in _some(read_collection(folder).questions)
        for said in [re.compile("|".join(re.escape(str(span["text"])) for span in spans[each.id]))]
    ]


def _cited_together(science: Collection) -> Iterator[Question]:
    """An abstract should find those that bear on the same claim."""
    for ids in dict.fromkeys(tuple(sorted(each.gains)) for each in science.questions if len(each.gains) > 1):
        for id in ids:
            yield Question(id, science.documents[id].text, dict.fromkeys(set(ids) - {id}, 1))


def _neighbours(articles: Collection) -> Iterator[Question]:
    """A paragraph should find the ones before and after it."""
    paragraphs = [*articles.documents.values()]
    for before, own, after in zip(paragraphs, paragraphs[1:], paragraphs[2:], strict=False):
        if before.title == after.title:
            yield Question(own.id, own.text, {before.id: 1, after.id: 1})
