"""Two kinds of linear model: one picks the right row of a list, and one says yes or no."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from freshline_core.ranking.fitted import BIAS, Features

Table = dict[str, float]

_RIDGE = 0.003
"""On features of unit spread."""


class Example(NamedTuple):
    model: str
    corpus: str
    group: str
    weight: float
    """Of its group, however many examples that has."""
    features: Features
    label: Any
    """Whether each row is right, or a single yes or no."""


def tables(
    examples: Sequence[Example], fits: Mapping[str, Callable[[Sequence[Example]], Table]]
) -> dict[str, list[Table]]:
    """For each model, one for each set of features."""
    variants = defaultdict(list)
    for each in examples:
        variants[each.model, *sorted(each.features)].append(each)
    fitted = defaultdict(list)
    for (model, *_), its in sorted(variants.items()):
        fitted[model].append({name: round(float(weight), 3) for name, weight in fits[model](its).items()})
    return dict(fitted)


def shares(examples: Sequence[Example]) -> np.ndarray:
    sizes = Counter(each.group for each in examples)
    weights = np.array([each.weight / sizes[each.group] for each in examples])
    return weights / weights.sum()


def matrix(examples: Sequence[Example], names: Sequence[str]) -> np.ndarray:
    return np.concatenate([np.column_stack([each.features[name] for name in names]) for each in examples]).astype(float)


def pick(examples: Sequence[Example], *, signed: bool = False) -> Table:
    """Maximises the chance, under a softmax, of drawing a right row. Unless `signed`, more of a feature never hurts."""
    examples = [each for each in examples if np.any(each.label)]
    names, weights = list(examples[0].features), shares(examples)
    rows, right = matrix(examples, names), np.concatenate([each.label for each in examples])
    sizes = np.array([len(each.label) for each in examples])
    starts, owner = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(sizes)), sizes)
    rows -= (np.add.reduceat(rows, starts) / sizes[:, None])[owner]
    rows /= (spread := rows.std(axis=0) + 1e-9)

    def loss(trial: np.ndarray) -> tuple[float, np.ndarray]:
        logits = rows @ trial
        odds = np.exp(logits - np.maximum.reduceat(logits, starts)[owner]) + 1e-30
        every, good = np.add.reduceat(odds, starts), np.add.reduceat(odds * right, starts)
        slopes = odds * (1 / every[owner] - right / good[owner]) * weights[owner]
        return weights @ np.log(every / good) + _RIDGE * trial @ trial, slopes @ rows + 2 * _RIDGE * trial

    bounds = [(None if signed else 0, None)] * len(names)
    return dict(zip(names, minimize(loss, np.zeros(len(names)), jac=True, bounds=bounds).x / spread, strict=True))


def decide(examples: Sequence[Example]) -> Table:
    """Logistic regression."""
    names, weights = list(examples[0].features), shares(examples)
    rows, yes = matrix(examples, names), np.array([each.label for each in examples], float)
    mean, spread = rows.mean(axis=0), rows.std(axis=0) + 1e-9
    rows = (rows - mean) / spread

    def loss(trial: np.ndarray) -> tuple[float, np.ndarray]:
        logits = trial[0] + rows @ trial[1:]
        slopes = (expit(logits) - yes) * weights
        cost = weights @ (np.logaddexp(0, logits) - yes * logits) + _RIDGE * trial[1:] @ trial[1:]
        return cost, np.append(slopes.sum(), slopes @ rows + 2 * _RIDGE * trial[1:])

    bias, *found = minimize(loss, np.zeros(len(names) + 1), jac=True).x
    return {BIAS: bias - mean @ (found / spread), **dict(zip(names, found / spread, strict=True))}


def decide_losing(examples: Sequence[Example], share: float, *, in_each_group: bool = False) -> Table:
    """The same, shifted so that just this share of the yeses falls below even odds."""
    table, yeses = decide(examples), [each for each in examples if each.label]
    sizes = Counter(each.group for each in yeses if in_each_group)
    groups = [[each for each in yeses if each.group == group] for group, size in sizes.items() if size * share >= 1]
    return max((floor(each, share, table) for each in [yeses, *groups]), key=lambda each: each[BIAS])


def floor(yeses: Sequence[Example], share: float, table: Table | None = None) -> Table:
    """Gives a table the bias that puts that share below 0. Without one, the features are just summed."""
    table = {name: table[name] if table else 1 for name in yeses[0].features}
    logits = matrix(yeses, list(table)) @ list(table.values())
    return {BIAS: -np.quantile(logits, share, weights=shares(yeses), method="inverted_cdf"), **table}
