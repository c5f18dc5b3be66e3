"""Filters on the command line."""

import pytest

from freshline_serve.cli.arguments.conditions import condition, filters_of


def typed(*texts):
    return filters_of([each for text in texts for each in condition(text)])


def test_each_operator():
    assert typed("a=1", "a=x!=y", "b!=DE", "b!=AT", "c>=2", "c<5", "c!=3", "$path^=2024", '{"$or": [{"d": 1}]}') == {
        "a": [1, "x!=y"],
        "b": {"not": ["DE", "AT"]},
        "c": {"gte": 2, "lt": 5, "not": [3]},
        "$path": {"prefix": "2024"},
        "$or": [{"d": 1}],
    }


@pytest.mark.parametrize(
    ("texts", "first", "second"),
    [
        (("a>1", "a=1"), {"gt": 1}, [1]),
        (("a>=2", "a>=1"), {"gte": 2}, {"gte": 1}),
        (('{"a": {"contains": "x"}}', '{"a": {"contains": "y"}}'), {"contains": "x"}, {"contains": "y"}),
    ],
)
def test_no_condition_replaces_another(texts, first, second):
    assert typed(*texts) == {"a": first, "$and": [{"a": second}]}
