import numpy as np
import pytest

from freshline_core.ranking import fitted
from training import fitting
from training.fitting import Example


def example(features, label, model="model", group="group", weight=1):
    return Example(model, "corpus", group, weight, features, label)


def lists(weights, count=600):
    """In each, the right row is drawn as a softmax with these weights would draw it."""
    draw = np.random.default_rng(0)
    for _ in range(count):
        features = {name: draw.normal(size=6) for name in weights}
        logits = sum(weights[name] * values for name, values in features.items()) + draw.gumbel(size=6)
        yield example(features, logits == logits.max())


def cases(count=2_000):
    draw = np.random.default_rng(0)
    return [example({"x": x}, draw.logistic() < 2 * (x - 3)) for x in draw.normal(3, 1, count)]


def test_picking_finds_the_weights_that_drew_the_right_rows():
    true = {"helps": 1.5, "noise": 0, "hurts": -1}
    assert fitting.pick([*lists(true)], signed=True) == pytest.approx(true, abs=0.2)
    assert fitting.pick([*lists(true)])["hurts"] == 0


def test_deciding_gives_log_odds_on_the_features_own_scale():
    table = fitting.decide(cases())
    assert table["x"] == pytest.approx(2, abs=0.3)
    assert -table["bias"] / table["x"] == pytest.approx(3, abs=0.1)


def test_a_bar_loses_the_share_of_the_yeses_that_it_is_given():
    table = fitting.decide_losing(every := cases(), 0.05)
    lost = [table["bias"] + table["x"] * each.features["x"] < -1e-9 for each in every if each.label]
    assert np.mean(lost) == pytest.approx(0.05, abs=0.005)


def test_a_bar_can_be_held_for_the_group_that_loses_most():
    hard = [example({"x": x}, True, group="hard", weight=0.01) for x in np.linspace(0, 1, 101)]
    table = fitting.decide_losing([*cases(), *hard], 0.1, in_each_group=True)
    assert -table["bias"] / table["x"] == pytest.approx(0.1, abs=0.011)


def test_a_small_group_counts_as_much_as_a_large_one():
    examples = [example({}, True, group="small"), *[example({}, True, group="large")] * 3]
    assert fitting.shares(examples) == pytest.approx([1 / 2, 1 / 6, 1 / 6, 1 / 6])


def test_each_set_of_features_gets_the_table_that_the_service_then_chooses(monkeypatch):
    examples = [*lists({"a": 2}), *lists({"a": 1, "b": 1})]
    monkeypatch.setitem(fitted.weights, "model", fitting.tables(examples, {"model": fitting.pick})["model"])
    assert fitted.weigh("model", {"a": 1}) == pytest.approx(2, abs=0.3)
    assert fitted.weigh("model", {"b": 0, "a": 1}) == pytest.approx(1, abs=0.2)
