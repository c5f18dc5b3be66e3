"""Whether `1.200` in a CSV file is a little over one or twelve hundred. The file's other numbers often tell."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, cast

from freshline_pipelines.connectors.common.rows.cells import DecimalMark, readings
from freshline_pipelines.connectors.common.rows.mapping import RowItem, RowSettings
from freshline_pipelines.connectors.common.settings import digest
from freshline_pipelines.connectors.contract import Item

Verdict = DecimalMark | Literal["?"]

_AMBIGUOUS = re.compile(r"\W{0,3}[1-9]\d{0,2}[.,]\d{3}\W{0,2}")
_MAX_NUMBER_CHARS = 32


def with_decimal_marks(listed: Sequence[Item], settings: RowSettings) -> list[Item]:
    """Only a row that has such a cell depends on the others, so only its fingerprint takes them in."""
    items = cast(Sequence[RowItem], listed)
    columns: defaultdict[str, set[str]] = defaultdict(set)
    no_numbers = {*settings.lists, *settings.strings, *settings.dates}
    for item in items:
        for name, cell in item.row.items():
            if isinstance(cell, str) and len(cell) <= _MAX_NUMBER_CHARS and name not in no_numbers:
                columns[name].add(cell)
    ambiguous = {name: found for name, cells in columns.items() if (found := set(filter(_AMBIGUOUS.fullmatch, cells)))}
    if not ambiguous:
        return list(items)
    verdicts = _verdicts(columns, ambiguous)

    def marked(item: RowItem) -> RowItem:
        marks = {name: verdict for name, verdict in verdicts.items() if item.row.get(name) in ambiguous[name]}
        return replace(item, marks=marks, fingerprint=digest((item.fingerprint, marks))) if marks else item

    return list(map(marked, items))


def _verdicts(columns: dict[str, set[str]], ambiguous: dict[str, set[str]]) -> dict[str, Verdict]:
    """A column's own numbers decide, and failing those `1.234,75` anywhere. `1,2` elsewhere may be a list."""
    shown = {name: {cell: mark for cell in cells if (mark := _only_mark(cell))} for name, cells in columns.items()}
    anywhere = {mark for marks in shown.values() for mark in marks.values()}
    certain = {mark for marks in shown.values() for cell, mark in marks.items() if "." in cell and "," in cell}
    verdicts: dict[str, Verdict] = {}
    for name, cells in sorted(ambiguous.items()):
        marks = {*shown[name].values()} or (certain if certain == anywhere else set())
        # Whoever writes 1.2 as 1.200 writes 35 as 35.000.
        is_padded_unevenly = any(cell.endswith("0") for cell in cells) and any(map(str.isdigit, columns[name]))
        if len(marks) == 1:
            verdicts[name] = marks.pop()
        elif "," in anywhere or is_padded_unevenly:
            verdicts[name] = "?"
    return verdicts


def _only_mark(cell: str) -> DecimalMark | None:
    marks = readings(cell)
    return cast(DecimalMark, next(iter(marks))) if len(marks) == 1 else None
