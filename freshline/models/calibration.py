"""Measures a model on a few written probes, so that one relevance threshold means the same for every model."""

from collections.abc import Callable, Sequence
from importlib.resources import files

import numpy as np
import yaml

from freshline.errors import Invalid
from freshline.models.info import Calibration
from freshline.models.runtimes import Rows

Scorer = Callable[[Sequence[str], Sequence[str]], Rows]
"""Scores every query (rows) against every passage (columns)."""

_GROUP = 8
"""A query meets only the passages of its group, which keeps a large reranker's calibration short."""
_READS = 0.85
"""The share of comparisons in which the answer must beat an unrelated passage. Guessing wins half."""


def load_probes() -> dict[str, list[tuple[str, str]]]:
    """(query, passage that answers it) under the name of each set."""
    sets = yaml.safe_load(files(__package__).joinpath("probes.yaml").read_text(encoding="utf-8"))
    return {name: list(pairs.items()) for name, pairs in sets.items()}


def calibrate(score: Scorer) -> Calibration:
    scores = {name: _score_pairs(score, pairs) for name, pairs in load_probes().items()}
    typical = scores.pop("typical")
    languages = tuple(code for code, (own, others) in scores.items() if np.mean(own[:, None] > others) >= _READS)
    own, others = scores[languages[0]] if languages and "en" not in languages else typical
    unrelated, related = float(others.mean()), float(own.mean())
    if not related > unrelated:
        raise Invalid("it does not score answers above unrelated passages")
    # A model that reads none of these was presumably chosen for a language that is not probed.
    return Calibration(unrelated, related, languages, multilingual=not languages or len(languages) > len(scores) / 2)


def _score_pairs(score: Scorer, pairs: list[tuple[str, str]]) -> tuple[Rows, Rows]:
    """For each query, the score of its answer, and those of the other passages in its group."""
    groups = [pairs[start : start + _GROUP] for start in range(0, len(pairs), _GROUP)]
    tables = np.stack([score([query for query, _ in group], [text for _, text in group]) for group in groups])
    own = np.eye(_GROUP, dtype=bool)
    return tables[:, own].ravel(), tables[:, ~own].reshape(len(pairs), -1)
