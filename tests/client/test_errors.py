"""An error names the field and the cause, in the caller's words."""

import pytest
from pydantic import ValidationError

from freshline.api.ingest import Event
from freshline.api.search import SearchRequest
from freshline.errors import describe
from freshline_core.config import Config

DELETE = {"op": "delete", "id": "a"}


def described(model, fields):
    with pytest.raises(ValidationError) as raised:
        model.model_validate(fields)
    return describe(raised.value.errors())


@pytest.mark.parametrize(
    ("model", "fields", "message"),
    [
        (Config, {"embedding": {"workers": "many"}}, "embedding.workers: expected 'auto', or a whole number"),
        (Config, {"embedding": {"workers": 0}}, "embedding.workers: Input should be greater than or equal to 1"),
        (Config, {"embedding": 3}, "embedding: expected an object"),
        (Config, {"int": 1, "date": 1}, "int: unknown key; date: unknown key"),
        (Event, DELETE | {"changed_at": "0001-01-01T00:00:01+02:00"}, "changed_at: the time is out of range"),
        (Event, DELETE | {"allow": [1] * 500}, "allow.0: expected text"),
    ],
)
def test_the_whole_message(model, fields, message):
    assert described(model, fields) == message


@pytest.mark.parametrize("value", [{"gte": [1]}, {"between": 1}, [[1]], [None], None])
@pytest.mark.parametrize("field", ["year", "date"])
def test_a_filter_gets_one_complaint(field, value):
    message = described(SearchRequest, {"filters": {field: value}})
    assert message.startswith("filters")
    assert field in message
    assert not any(internal in message for internal in ("; filters", "function-", "Range", "list[", ".bool", ".str"))
