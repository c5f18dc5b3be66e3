from pathlib import Path

import pytest

from benchmarks.harness.figures import Baseline, Figure, Target
from benchmarks.harness.results import Outcome, markdown, merge, read

PEER = Baseline("peer", 30)


@pytest.mark.parametrize(
    ("target", "meets", "misses"),
    [
        (Target("at most", 20), 20, 21),
        (Target("at least", 20), 20, 19),
        (Target("faster", 3), 10, 11),
        (Target("ahead", 2), 60, 59),
        (Target("within", 2), 60, 61),
    ],
)
def test_a_target_is_met_on_the_right_side_of_its_bound(target: Target, meets: float, misses: float) -> None:
    assert Figure("work", meets, "ms", target, PEER).met is True
    assert Figure("work", misses, "ms", target, PEER).met is False


def test_a_run_replaces_its_own_scenario_and_keeps_the_others(tmp_path: Path) -> None:
    file = tmp_path / "results.json"
    merge(file, "query", Outcome(quick=True, figures=[Figure("Old", 1, "ms")]))
    merge(file, "ingest", Outcome(quick=False, error="no disk"))
    merge(file, "query", Outcome(quick=False, figures=[Figure("Query", 20, "ms", Target("faster", 2), PEER)]))
    table = markdown(read(file))
    assert "| Query | 20 ms | peer: 30 ms | 1.50x faster | ≥ 2x faster | **missed** |" in table
    assert "| **failed** | no disk |" in table
    assert "Old" not in table
