"""Nearest vectors inside a mask."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain

import numpy as np

from freshline_core.index.search.eligibility import Eligible
from freshline_core.index.search.lexical import leading
from freshline_core.index.segments.postings import Floats, Ints, locate

_RESCORED_PER_RESULT = 8
_scanning = ThreadPoolExecutor(1, "scan")


class Nearest:
    """Starts on the large segments in another thread: FAISS needs no interpreter, so BM25 can run meanwhile."""

    def __init__(self, eligible: Eligible, query: Floats, count: int) -> None:
        self._eligible, self._query, self._count = eligible, query, count
        self._contests = []
        for parts in eligible.vectors:
            # Estimates compete only with each other, or they could crowd out a small segment's exact scores.
            for is_quantised, wanted in ((True, count * _RESCORED_PER_RESULT), (False, count)):
                alike = [(part, mask) for part, mask in parts if part.is_quantised == is_quantised]
                if scans := [(part, partial(part.nearest, query, mask, wanted)) for part, mask in alike]:
                    begun = [_scanning.submit(scan) if is_quantised else None for part, scan in scans]
                    self._contests.append((wanted, list(zip(scans, begun, strict=True))))

    def numbers(self) -> Ints:
        """Of the nearest passages. Where FAISS has only estimates it names more, and the vectors decide.

        Each shard names its own, so the result does not depend on which shards are held together.
        """
        named = [np.zeros(0, np.int64)]
        for wanted, scans in reversed(self._contests):
            found = []
            for (part, scan), begun in reversed(scans):  # From the far end, taking over what has not been begun.
                rows, scores = scan() if begun is None or begun.cancel() else begun.result()
                found.append((part.number[rows], scores))
            numbers, scores = map(np.concatenate, zip(*found, strict=True))
            named.append(numbers[leading(scores, wanted, numbers)])
        numbers = np.concatenate(named)
        if len(numbers) > self._count:
            numbers = numbers[leading(cosines(self._eligible, self._query, numbers), self._count, numbers)]
        return numbers


def cosines(eligible: Eligible, query: Floats, numbers: Ints) -> Floats:
    """NaN for a passage that has no vector yet."""
    scores = np.full(len(numbers), np.nan, np.float32)
    for part, mask in chain.from_iterable(eligible.vectors):
        found, rows = locate(part.number, numbers)
        if len(rows):
            inside = mask[rows]
            scores[np.flatnonzero(found)[inside]] = part.cosines(query, rows[inside])
    return scores
