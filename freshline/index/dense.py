"""Nearest vectors inside a mask."""

import numpy as np

from freshline.index.eligibility import Eligible
from freshline.index.postings import Floats, Ints, locate


def nearest(eligible: Eligible, query: Floats, count: int) -> Ints:
    """The numbers of the nearest passages. FAISS nominates, and the stored vectors decide."""
    found = [(np.zeros(0, np.int64), np.zeros(0, np.float32))]
    for part, selection in eligible.vectors:
        rows = part.nearest(query, selection, count)
        found.append((part.number[rows], part.cosines(query, rows)))
    numbers, scores = map(np.concatenate, zip(*found, strict=True))
    best: Ints = numbers[np.lexsort((numbers, -scores))[:count]]
    return best


def cosines(eligible: Eligible, query: Floats, numbers: Ints) -> Floats:
    """NaN for a passage that has no vector yet."""
    scores = np.full(len(numbers), np.nan, np.float32)
    for part, selection in eligible.vectors:
        found, rows = locate(part.number, numbers)
        inside = selection.mask[rows]
        scores[np.flatnonzero(found)[inside]] = part.cosines(query, rows[inside])
    return scores


def is_approximate(eligible: Eligible) -> bool:
    return any(len(part.quantised) for part, _ in eligible.vectors)
