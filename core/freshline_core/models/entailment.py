"""The model that says whether a text bears a sentence out."""

import json
from typing import NamedTuple

import numpy as np

from freshline_core.models import cache
from freshline_core.models.encoders import open_model


class Inference(NamedTuple):
    """Probabilities. The rest is that of the text saying nothing either way."""

    entailment: float
    contradiction: float


class Entailer:
    def __init__(self, name: str) -> None:
        self.info, self._run = open_model(name, "entailer", "cpu", threads=1)
        config = json.loads((cache.locate(name, "entailer")[0] / cache.ORIGINAL / "config.json").read_text())
        columns = {label.lower(): int(column) for column, label in config["id2label"].items()}
        self._columns = [columns[label] for label in Inference._fields]

    def infer(self, premise: str, hypothesis: str) -> Inference:
        odds = np.exp(self._run([(premise, hypothesis)])[0])
        return Inference(*(odds[self._columns] / odds.sum()).tolist())
