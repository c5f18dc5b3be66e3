"""Filters, as they are typed."""

import json
import re
from argparse import ArgumentTypeError
from typing import Any

Condition = tuple[str, str, Any]

_OPERATORS = {">=": "gte", ">": "gt", "<=": "lte", "<": "lt", "!=": "not", "^=": "prefix"}


def condition(text: str) -> list[Condition]:
    """A value that reads as JSON is JSON, so `year=2020` is a number and `code='"007"'` a string."""
    if text.lstrip().startswith("{"):
        try:
            return [(field, "json", wanted) for field, wanted in json.loads(text).items()]
        except ValueError as error:
            raise ArgumentTypeError(f"{text!r} is not valid JSON: {error}") from None
    if not (match := re.fullmatch(r"([^<>=]+?)([<>!^]=|[<>=])(.*)", text, re.DOTALL)):
        raise ArgumentTypeError(f"{text!r} is not FIELD=VALUE; there are also !=, ^= (starts with), <, <=, > and >=")
    field, operator, value = match.groups()
    try:
        return [(field, operator, value if operator == "^=" else json.loads(value, parse_constant=str))]
    except ValueError:
        return [(field, operator, value)]


def filters_of(conditions: list[Condition]) -> dict[str, Any]:
    """Several values for one field mean any of them, or none of them after `!=`. All else must hold together."""
    filters: dict[str, Any] = {}
    values: dict[str, list[Any]] = {}
    apart: list[dict[str, Any]] = []
    for field, operator, value in conditions:
        given = value if isinstance(value, list) else [value]
        if operator == "json":
            apart.append({field: value})
        elif operator == "=":
            values.setdefault(field, []).extend(given)
        elif operator == "!=":
            filters.setdefault(field, {}).setdefault("not", []).extend(given)
        elif (name := _OPERATORS[operator]) in filters.setdefault(field, {}):
            apart.append({field: {name: value}})
        else:
            filters[field][name] = value
    clashing = []
    for each in (*({field: wanted} for field, wanted in values.items()), *apart):
        if each.keys() & {*filters, "$and"}:
            clashing.append(each)
        else:
            filters |= each
    return filters | ({"$and": clashing} if clashing else {})
