"""Nearest vectors inside a mask."""

import numpy as np

from freshline.index.eligibility import Eligible
from freshline.index.postings import Floats, Ints, locate

_RESCORED_PER_RESULT = 8


def nearest(eligible: Eligible, query: Floats, count: int) -> Ints:
    """The numbers of the nearest passages. Where FAISS has only estimates it names more, and the vectors decide."""
    is_estimated = is_approximate(eligible)
    wanted = count * _RESCORED_PER_RESULT if is_estimated else count
    found = [(np.zeros(0, np.int64), np.zeros(0, np.float32))]
    for part, selection in eligible.vectors:
        rows, scores = part.nearest(query, selection, wanted)
        found.append((part.number[rows], scores))
    numbers, scores = map(np.concatenate, zip(*found, strict=True))
    numbers = _best(numbers, scores, wanted)
    return _best(numbers, cosines(eligible, query, numbers), count) if is_estimated else numbers


def _best(numbers: Ints, scores: Floats, count: int) -> Ints:
    if len(scores) > count:
        keep = scores >= np.partition(scores, -count)[-count]
        numbers, scores = numbers[keep], scores[keep]
    best: Ints = numbers[np.lexsort((numbers, -scores))[:count]]
    return best


def cosines(eligible: Eligible, query: Floats, numbers: Ints) -> Floats:
    """NaN for a passage that has no vector yet."""
    scores = np.full(len(numbers), np.nan, np.float32)
    for part, selection in eligible.vectors:
        found, rows = locate(part.number, numbers)
        if len(rows):
            inside = selection.mask[rows]
            scores[np.flatnonzero(found)[inside]] = part.cosines(query, rows[inside])
    return scores


def is_approximate(eligible: Eligible) -> bool:
    return any(len(part.quantised) for part, _ in eligible.vectors)
