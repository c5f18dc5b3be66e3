"""The filter language, checked by hand so that an error names one place and one cause."""

import math
import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Annotated, Any, Literal, NoReturn

from pydantic import AfterValidator, Field, ValidationError

BUILT_IN_FIELDS = ("$id", "$path", "$title", "$type", "$changed_at")
BOUNDS = ("gte", "gt", "lte", "lt")
JOINS = ("$and", "$or")
MAX_FIELD_CHARS = 1_024
MAX_CONDITIONS = 1_000
MAX_VALUES = 20_000
MAX_DEPTH = 8
MAX_WORDS = 32
"""Of `contains`, each of which reads all of a field's values."""

_OPERATORS = (*BOUNDS, "not", "all", "exists", "prefix", "contains")
_DECIMAL = re.compile(r"-?\d{1,80}(\.\d+)?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)

Place = tuple[str | int, ...]
Scale = Literal["number", "time"]


def ordinal(value: object) -> tuple[Scale, int | Decimal] | None:
    """Exactly where a value lies for ranges and sorting. A time without an offset is in UTC."""
    if isinstance(value, bool):
        return None
    try:
        if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
            return "number", int(value)
        if math.isfinite(value) if isinstance(value, float) else isinstance(value, str) and _DECIMAL.fullmatch(value):
            return "number", Decimal(str(value))
        if isinstance(value, str) and _DATE.match(value):
            moment = datetime.fromisoformat(value)
            return "time", ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH) // _MICROSECOND
    except (ValueError, OverflowError):
        pass
    return None


def listed(wanted: object) -> list[Any]:
    return wanted if isinstance(wanted, list) else [wanted]


def _refuse(place: Place, cause: str) -> NoReturn:
    problem: Any = {"type": "value_error", "loc": place, "input": None, "ctx": {"error": cause}}
    raise ValidationError.from_exception_data("filters", [problem])


class _Check:
    """Counts a list before it looks inside, so that an oversized filter costs next to nothing."""

    def __init__(self) -> None:
        self._conditions = self._values = self._words = 0

    def filters(self, filters: object, place: Place, depth: int) -> None:
        if not isinstance(filters, dict):
            _refuse(place, "expected an object of fields and their values")
        self._count(depth, conditions=len(filters) or 1)
        for field, wanted in filters.items():
            if len(field) > MAX_FIELD_CHARS:
                _refuse(place, f"a field's name has more than {MAX_FIELD_CHARS:,} characters")
            if field not in JOINS:
                self._condition(wanted, (*place, field), depth)
            elif isinstance(wanted, list) and wanted:
                for number, each in enumerate(wanted):
                    self.filters(each, (*place, field, number), depth + 1)
            else:
                _refuse((*place, field), "expected a list of one or more filters")

    def _condition(self, wanted: object, place: Place, depth: int) -> None:
        if not isinstance(wanted, dict):
            self._scalars(wanted, place)
            return
        given = {name: operand for name, operand in wanted.items() if operand is not None or name not in BOUNDS}
        if unknown := [name for name in given if name not in _OPERATORS]:
            _refuse((*place, unknown[0][:64]), f"unknown operator; choose from {', '.join(_OPERATORS)}")
        if not given:
            _refuse(place, f"give a value, or one of the operators {', '.join(_OPERATORS)}")
        bounds = [ordinal(given[name]) for name in BOUNDS if name in given]
        if not all(each and bounds[0] and each[0] == bounds[0][0] for each in bounds):
            _refuse(place, "a range needs bounds that are all numbers, or all ISO 8601 dates or times")
        if "not" in given:
            self._count(depth + 1, conditions=1)
            self._condition(given["not"], (*place, "not"), depth + 1)
        if "all" in given:
            if not (isinstance(given["all"], list) and given["all"]):
                _refuse((*place, "all"), "expected a list of one or more values")
            self._count(depth, conditions=len(given["all"]))
            self._scalars(given["all"], (*place, "all"))
        if not isinstance(given.get("exists", True), bool):
            _refuse((*place, "exists"), "expected true or false")
        if not isinstance(given.get("prefix", ""), str):
            _refuse((*place, "prefix"), "expected a text")
        for text in listed(given["contains"]) or [None] if "contains" in given else ():
            if not isinstance(text, str):
                _refuse((*place, "contains"), "expected a text, or a list of one or more")
            self._words += len(text.split(maxsplit=MAX_WORDS)) or isinstance(given["contains"], list)
            if self._words > MAX_WORDS or len(text) > MAX_FIELD_CHARS:
                _refuse((*place, "contains"), f"more than {MAX_WORDS} words in all, or {MAX_FIELD_CHARS:,} characters")

    def _scalars(self, wanted: object, place: Place) -> None:
        values = listed(wanted)
        self._count(0, values=len(values))
        for number, value in enumerate(values):
            if not (isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))):
                remedy = '; {"exists": false} finds documents without one' if value is None else ""
                _refuse((*place, number) if values is wanted else place, f"expected a text, number or boolean{remedy}")

    def _count(self, depth: int, conditions: int = 0, values: int = 0) -> None:
        self._conditions += conditions
        self._values += values
        if depth > MAX_DEPTH:
            _refuse((), f"`$and`, `$or` and `not` are nested more than {MAX_DEPTH} deep")
        if self._conditions > MAX_CONDITIONS:
            _refuse((), f"more than {MAX_CONDITIONS:,} conditions in all")
        if self._values > MAX_VALUES:
            _refuse((), f"more than {MAX_VALUES:,} values in all")


def _checked(filters: dict[str, Any]) -> dict[str, Any]:
    _Check().filters(filters, (), 0)
    return filters


Filters = Annotated[
    dict[str, Any],
    AfterValidator(_checked),
    Field(
        description="Every field must match: a value, a list of which any will do, or an object of the operators "
        "`gte`, `gt`, `lte`, `lt`, `not`, `all`, `exists`, `prefix` and `contains`. `$and` and `$or` each take "
        "a list of filters. "
        f"Beside the metadata there are the fields {', '.join(f'`{name}`' for name in BUILT_IN_FIELDS)}."
    ),
]
FieldName = Annotated[str, Field(min_length=1, max_length=MAX_FIELD_CHARS)]
