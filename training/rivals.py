"""Fits the model that says whether two documents in different words are rivals, or raise a doubt."""

import json
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

from freshline_core.clock import to_day
from freshline_core.editions.contest import Contest
from freshline_core.query.editions.members import read_marked_versions
from freshline_core.query.editions.rivalry import LEAST_CHANCE, pairs_of, voices_of
from freshline_core.ranking import fitted
from training import fitting
from training.core import Core
from training.fitting import Example
from training.memory import Memory
from training.sets import folder_of, rival_corpora


def fit(data: Path, work: Path, memory: Memory) -> None:
    """Also prints what it makes of each corpus when that is left out."""
    folders = [folder_of(corpus, data) for corpus in rival_corpora()]
    examples = [each for it in folders for each in _examples(Core(work / it.name, it, memory), it)]
    print("| Tier | Left out | Rivals | Of those, found | Other pairs | Of those, found |\n" + "|---" * 6 + "|")
    for (tier, least), corpus in product(LEAST_CHANCE.items(), dict.fromkeys(each.corpus for each in examples)):
        _use([each for each in examples if each.corpus != corpus])
        own = [each for each in examples if (each.model, each.corpus) == (tier, corpus)]
        found = ([fitted.chance("rivals", it.features) >= least for it in own if it.label == y] for y in (True, False))
        print(f"| {tier} | {corpus} |", *(f"{len(each)} | {sum(each)} |" for each in found))
    _use(examples)
    fitted.FILE.write_text(json.dumps(fitted.weights, indent=2) + "\n")


def _use(examples: Sequence[Example]) -> None:
    """Too few pairs could be rivals to fit on, so it is fitted on all that could raise a doubt."""
    doubts = [each._replace(model="rivals") for each in examples if each.model == "doubts"]
    fitted.weights.update(fitting.tables(doubts, {"rivals": fitting.decide}))


def _examples(core: Core, folder: Path) -> Iterator[Example]:
    """An outdated document is a rival of the right one. A right one is nobody's, nor is one that is never outdated."""
    questions = [json.loads(line) for line in (folder / "questions.jsonl").read_text().splitlines()]
    questions = [each for each in questions if each.get("kind") not in ("named", "changed") and each["documents"]]
    ever_outdated = {id for each in questions if each.get("kind") == "current" for id in each["outdated"]}
    for question in questions:
        run, right = core.run(question["question"], rerank=False), set(question["documents"])
        outdated = set(question["outdated"]) if question.get("kind") == "current" else set()
        marked = read_marked_versions(core.ledger, run.query.tenant, {hit.version for hit in run.found.hits})
        voices = voices_of(run.found, {each.member.version: each.member for each in marked}.get)
        contest = Contest(question["question"], voices, today := to_day(run.query.at_us))
        for old, new, how in pairs_of(voices, today):
            one, other = old.member.id, new.member.id
            is_rival = one in outdated and other in right
            is_none = other not in right | outdated if one in right else other in right and one not in ever_outdated
            for tier in LEAST_CHANCE if (is_rival or is_none) and not old.is_edited_into(new) else ():
                if (how or tier == "doubts") and (features := contest.features(tier, old, new)):
                    yield Example(tier, folder.name, "all", 1, features, is_rival)
