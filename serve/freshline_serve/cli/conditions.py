"""Filters, as they are typed."""

import json
import re
from argparse import ArgumentTypeError
from typing import Any

from freshline.errors import Invalid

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
    """Several values for one field mean any of them, or none of them after `!=`. Several bounds make a range."""
    filters: dict[str, Any] = {}
    forms: dict[str, str] = {}
    for field, operator, value in conditions:
        form = operator if operator in ("=", "json") else "operators"
        if field in forms and (form != forms[field] or form == "json"):
            raise Invalid(f"--filter: give {field} either values or bounds and other operators, or one JSON object")
        forms[field], values = form, value if isinstance(value, list) else [value]
        if operator == "json":
            filters[field] = value
        elif operator == "=":
            filters.setdefault(field, []).extend(values)
        elif operator == "!=":
            filters.setdefault(field, {}).setdefault("not", []).extend(values)
        else:
            filters.setdefault(field, {})[_OPERATORS[operator]] = value
    return filters
