"""Whether two ways to run one model give the same results."""

import numpy as np

from freshline_core.models.calibration import load_probes
from freshline_core.models.info import Kind
from freshline_core.models.runtimes import Input, Rows, unit_length


def samples(kind: Kind) -> list[Input]:
    """Short and long, since tracing may have fixed a length; the last overflows any usual window."""
    pairs = load_probes()["typical"]
    texts = [text for _, text in pairs]
    if kind == "embedder":
        return [*(part for pair in pairs[:8] for part in pair), " ".join(texts)]
    return [*((query, text) for query, _ in pairs[:4] for text in texts[:4]), (pairs[0][0], " ".join(texts))]


def agreement(kind: Kind, expected: Rows, actual: Rows) -> float:
    """The mean cosine of vectors, or the correlation of scores."""
    if kind == "embedder":
        return float(np.mean(np.sum(unit_length(expected) * unit_length(actual), axis=1)))
    return float(np.corrcoef(expected[:, 0], actual[:, 0])[0, 1])
