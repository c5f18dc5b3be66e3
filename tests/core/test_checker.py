"""The crash checker finds each kind of fault, and excuses what concurrency allows."""

import pytest

from tests.crash.history import History, Log, Read, State, check, text_of

RED, BLUE = ("red",), ("blue",)
# Revision n is sent at time 10n and acknowledged at 10n + 5.
STATES = [State(None, ()), State(1, RED), State(2, RED), State(2, BLUE), State(None, BLUE)]


@pytest.mark.parametrize(
    ("reads", "fault"),
    [
        ([(21, "red", 1), (22, "red", 2), (31, "red", None), (46, "blue", None)], None),
        ([(16, "red", None)], "lost"),
        ([(26, "red", 1)], "went back"),
        ([(21, "red", 2), (23, "red", 1)], "went back"),
        ([(36, "red", 2)], "leaked"),
        ([(46, "blue", 2)], "returned after delete"),
    ],
)
def test_faults(reads, fault):
    history = History()
    history.logs["a"] = Log(STATES, [0, 10, 20, 30, 40], [0, 15, 25, 35, 45])
    history.reads = [Read(at, at + 0.5, "a", who, revision) for at, who, revision in reads]
    assert list(check(history)) == ([fault] if fault else [])


def test_a_mix_of_two_revisions():
    history = History()
    history.logs["a"] = Log(STATES, [0, 10, 20, 30, 40], [0, 15, 25, 35, 45])
    history.reads = [Read(21, 22, "a", "red", 2, (text_of("a", 1).split("\f")[0], text_of("a", 2).split("\f")[1]))]
    assert list(check(history)) == ["mixed"]
