"""An edit history as an unreliable source would deliver it, with questions throughout and the truth at each."""

import random
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.harness.history import Edit, History

LATE, REPEATED, DELETING = 0.05, 0.05, 0.03
"""The shares of events that come late or twice, and of commits that also delete a document."""
_DELAY_TURNS = (1, 5)
_SILENT = (0.6, 0.7)
"""The part of the history during which the source delivers nothing."""
_QUESTIONS_A_TURN = 6
_QUESTION_WORDS = 8
_RECENT_CHANGES = 10


class Event(NamedTuple):
    revision: int
    """Also its offset in the source's stream."""
    edit: Edit


class Turn(NamedTuple):
    """The source changes, then something may arrive, then questions are asked."""

    happened: list[Event]
    delivered: list[Event]
    questions: list[str]
    is_silent: bool


def unreliable(history: History, seed: int = 0) -> list[Turn]:
    chance, commits = random.Random(seed), [history.base, *history.commits]
    silent = range(*(int(share * len(commits)) for share in _SILENT))
    due: defaultdict[int, list[Event]] = defaultdict(list)
    texts: dict[str, str] = {}
    touched: list[list[str]] = []
    turns, revision = [], 0
    for number, edits in enumerate(commits):
        if number and texts and chance.random() < DELETING:
            edits = [*edits, Edit(chance.choice(sorted(texts)), "", None)]
        happened = [Event(revision + place, edit) for place, edit in enumerate(edits, 1)]
        revision += len(happened)
        for event in happened:
            luck, later = chance.random() if number else 1, number + chance.randint(*_DELAY_TURNS)
            for turn in [later] if luck < LATE else [number, later] if luck < LATE + REPEATED else [number]:
                due[silent.stop if turn in silent else min(turn, len(commits) - 1)].append(event)
            before, after = texts.pop(event.edit.id, ""), event.edit.text or ""
            texts |= {event.edit.id: after} if after else {}
            if number and (lines := sorted(set(_lines(before)) - set(_lines(after)))):
                touched.append(lines)
        # Half the questions are in words that a recent change took away, as if from someone who had read them.
        pools = [touched[-_RECENT_CHANGES:], [lines for text in texts.values() if (lines := [*_lines(text)])]]
        chosen = [pools[(number + place) % 2] for place in range(_QUESTIONS_A_TURN)]
        questions = [chance.choice(chance.choice(pool)) for pool in chosen if pool]
        # What was held back comes after what is on time.
        arrivals = sorted(due[number], key=lambda event: event not in happened and number != silent.stop)
        turns.append(Turn(happened, arrivals, questions, number in silent))
    return turns


def in_order(turns: list[Turn]) -> list[Turn]:
    """Behind a filter that drops an event which is no newer than the last for its document."""
    newest: dict[str, int] = {}

    def is_newest(event: Event) -> bool:
        is_newer = event.revision > newest.get(event.edit.id, 0)
        newest[event.edit.id] = max(event.revision, newest.get(event.edit.id, 0))
        return is_newer

    return [turn._replace(delivered=[*filter(is_newest, turn.delivered)]) for turn in turns]


def _lines(text: str) -> Iterator[str]:
    return (line.strip() for line in text.splitlines() if sum(map(str.isalpha, line.split())) >= _QUESTION_WORDS)
