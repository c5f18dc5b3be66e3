"""Small linear models. Their features are code, and their weights are data that `python -m training` writes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from freshline_core.ranking.signals import Scores

Features = Mapping[str, Any]
"""Each is one number, or an array with one for each candidate."""

FILE = Path(__file__).with_name("weights.json")
BIAS = "bias"

weights: dict[str, list[dict[str, float]]] = orjson.loads(FILE.read_bytes())
"""For each model, a list with one table of weights for each set of features that may be at hand."""


def weigh(model: str, features: Features) -> Scores:
    """In units of log odds."""
    table = next(each for each in weights[model] if each.keys() - {BIAS} == features.keys())
    return np.asarray(table.get(BIAS, 0) + sum(table[name] * value for name, value in features.items()), np.float64)


def chance(model: str, features: Features) -> float:
    return float(0.5 + np.tanh(weigh(model, features) / 2) / 2)
