"""Measures a model on a few written probes, so that one relevance threshold means the same for every model."""

from collections.abc import Callable, Iterator, Sequence
from importlib.resources import files
from itertools import accumulate

import numpy as np
import yaml

from freshline.errors import Invalid
from freshline_core.models.info import Calibration
from freshline_core.models.runtimes import Rows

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
    probes = load_probes()
    typical = probes.pop("typical")
    languages = tuple(code for code, pairs in probes.items() if _reads(score, pairs))
    own, others = zip(
        *_rows(score, probes[languages[0]] if languages and "en" not in languages else typical), strict=True
    )
    unrelated, related = float(np.mean(others)), float(np.mean(own))
    if not related > unrelated:
        raise Invalid("it does not score answers above unrelated passages")
    # A model that reads none of these was presumably chosen for a language that is not probed.
    return Calibration(unrelated, related, languages, multilingual=not languages or len(languages) > len(probes) / 2)


def _reads(score: Scorer, pairs: list[tuple[str, str]]) -> bool:
    """Stops at the query that settles it: a large model takes long over a language that it cannot read."""
    losses = accumulate(int(np.sum(own <= others)) for own, others in _rows(score, pairs))
    return all(lost <= (1 - _READS) * len(pairs) * (_GROUP - 1) for lost in losses)


def _rows(score: Scorer, pairs: list[tuple[str, str]]) -> Iterator[tuple[float, Rows]]:
    """For each query, the score of its answer, and those of the other passages in its group."""
    for number, (query, _) in enumerate(pairs):
        place = number % _GROUP
        (row,) = score([query], [text for _, text in pairs[number - place : number - place + _GROUP]])
        yield row[place], np.delete(row, place)
