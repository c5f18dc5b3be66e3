"""Which edition is served and quoted, beside LangChain's splitter with LanceDB, which knows of none."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from benchmarks.harness.bench import CORPUS, Bench, isolated
from benchmarks.harness.figures import Baseline, Figure, Target
from benchmarks.harness.service import freshline_up
from freshline.api.search import AnswerResult, SearchResult
from freshline_pipelines.parsers import Parser

Question = dict[str, Any]

_TARGETS = {
    "Cites an outdated edition": Target("at most", 0.05),
    "Cites one without the edition in force": Target("at most", 0.05),
    "Has an outdated edition, unmarked": Target("at most", 0.15),
    "Right passage first": Target("at least", 0.85),
    "Answer right": Target("at least", 0.8),
    "Named edition first": Target("at least", 0.85),
    "Look-alike first": Target("at least", 0.95),
    "What changed is answered": Target("at least", 0.6),
    "Refuses what the named edition lacks": Target("at least", 0.6),
}
_QUOTED = re.compile(r"^In (.*?): |“(.*?)”(?= \(last changed| \[|（最后)", re.DOTALL | re.MULTILINE)
_PASSAGES = 8
_WRITTEN = Path(__file__).parent.parent / "written"


class Reply(NamedTuple):
    passages: Sequence[tuple[str, str, bool]]
    """Each one's document and text, and whether it is given as current."""
    answer: str | None
    cited: Sequence[str]


def run(bench: Bench) -> Iterator[Figure]:
    for folder in sorted([*bench.data.glob("editions-*"), *_WRITTEN.glob("editions-*")]):
        questions = read_questions(folder)[:: bench.size(1, 6)]
        with freshline_up(bench.folder(), {CORPUS: {"kind": "folder", "path": str(folder / "docs")}}) as service:
            service.client.sync(CORPUS, wait="embedded")
            bench.warmed(service)
            ours = measures(questions, lambda text, it=service.client: reply_of(it.search(text), it.answer(text)))
        theirs = measures(questions, _peer(bench, folder, questions).__getitem__)
        method = "with defaults; the peer reranks 20, and its answer is its first chunk"
        for work, target in _TARGETS.items():
            if work in ours:
                baseline = Baseline("LangChain and LanceDB", fmean(theirs[work].values()))
                yield Figure(f"{work}, {folder.name}", fmean(ours[work].values()), "", target, baseline, method)


def read_questions(folder: Path) -> list[Question]:
    return [json.loads(line) for line in (folder / "questions.jsonl").read_text().splitlines()]


def reply_of(search: SearchResult, answered: AnswerResult) -> Reply:
    """Of an answer, only what it quotes counts: the times in it could pass for a figure."""
    passages = [(each.id, each.text, each.edition.state == "current") for each in search.evidence]
    if (answer := answered.answer) is None:
        return Reply(passages, None, ())
    quoted = " ".join(filter(None, (part for found in _QUOTED.findall(answer.text) for part in found)))
    return Reply(passages, quoted, [each.id for each in answer.citations])


def measures(questions: Sequence[Question], ask: Callable[[str], Reply]) -> dict[str, dict[str, bool]]:
    """Each measure's outcome, by question."""
    found: dict[str, dict[str, bool]] = {}
    for question in questions:
        for measure, outcome in _judged(question, ask(question["question"])).items():
            found.setdefault(measure, {})[question["question"]] = bool(outcome)
    return found


def _judged(question: Question, reply: Reply) -> dict[str, object]:
    if question["kind"] == "unanswerable":
        return {"Refuses what the named edition lacks": reply.answer is None}
    id, text, _ = reply.passages[0] if reply.passages else ("", "", False)
    is_first = id in question["documents"] and re.search(question["evidence"], text, re.IGNORECASE)
    is_right = reply.answer and re.search(question["answer"], reply.answer)
    outdated = set(question["outdated"])
    cites_outdated = not outdated.isdisjoint(reply.cited)
    by_kind: dict[str, dict[str, object]] = {
        "current": {
            "Cites an outdated edition": cites_outdated,
            "Cites one without the edition in force": cites_outdated and not {*question["documents"]} & {*reply.cited},
            "Has an outdated edition, unmarked": any(id in outdated and current for id, _, current in reply.passages),
            "Right passage first": is_first,
            "Answer right": is_right,
        },
        "named": {"Named edition first": is_first},
        "sibling": {"Look-alike first": is_first},
        "changed": {"What changed is answered": is_right},
    }
    return by_kind[question["kind"]]


def _peer(bench: Bench, folder: Path, questions: Sequence[Question]) -> dict[str, Reply]:
    """It is given our parsers' text."""
    parser, root, asked = Parser(ocr=False), folder / "docs", [each["question"] for each in questions]
    files = (file for file in sorted(root.rglob("*")) if file.is_file())
    texts = {str(file.relative_to(root)): parser.parse(file.read_bytes(), file.name, False).text for file in files}
    chunks, peers = isolated("peers.chunks:search", texts, asked, bench.folder() / "vectors.npy")
    replies = {}
    for text, ranking in zip(asked, [*peers.values()][-1].rankings, strict=True):
        found = [(*chunks[int(place)], True) for place in ranking[:_PASSAGES]]
        replies[text] = Reply(found, found[0][1], [found[0][0]])
    return replies
