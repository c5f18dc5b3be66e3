"""A row to a document, for tables and APIs alike.

Listing only hashes a row. It is interpreted when it is fetched, so an unchanged row costs little and a bad cell
quarantines its own row alone.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, time
from functools import cached_property, lru_cache, partial
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar
from unicodedata import normalize
from urllib.parse import quote, unquote
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, model_validator

from freshline_core.access import usual
from freshline_core.config import Section
from freshline_core.ledger.sources.policies import AccessFrom
from freshline_pipelines.connectors.common.rows.cells import (
    Cell,
    DateOrder,
    DecimalMark,
    as_text,
    to_cell,
    to_moment,
    to_scalar,
)
from freshline_pipelines.connectors.common.rows.lists import to_list
from freshline_pipelines.connectors.common.rows.markup import shown
from freshline_pipelines.connectors.common.settings import Metadata, OneOrMore, Text, Zone, digest
from freshline_pipelines.connectors.contract import Connector, Item, Record, SourceError

Row = Mapping[str, Cell]
"""Cells by column, without the blank ones."""

_REVISION = 3
"""Raise it when cells are read differently, so that unchanged rows are read again."""
_MAX_METADATA_CHARS = 1000
_ESCAPED_IN_KEY = re.compile(r"[%/]|[^\S ]")
_QUOTABLE = re.compile(r"(?=.*\d).{1,40}")
_NO_START, _NO_END = "-infinity", "infinity"
_FAR = {_NO_START: datetime(1, 1, 2, tzinfo=UTC), _NO_END: datetime(9999, 12, 30, tzinfo=UTC)}


@lru_cache(maxsize=4096)
def column_name(header: str) -> str:
    """`Release Year` and `release_year` are one column."""
    return "_".join(normalize("NFC", header).lower().split())


Column = Annotated[Text, AfterValidator(column_name)]


class Columns(Section):
    title: Column | None = None
    text: OneOrMore[Column] = Field(default_factory=list)
    uri: Column | None = None
    allow: Column | None = None
    changed_at: Column | None = None
    valid_from: Column | None = None
    valid_until: Column | None = None
    snapshot_at: Column | None = None

    def named(self) -> set[str]:
        return {*self.text, *(name for _, name in self if isinstance(name, str))}


class RowSettings(Section):
    key: Annotated[OneOrMore[Column], Field(min_length=1)]
    columns: Columns = Columns()
    rename: dict[Column, Column] = Field(default_factory=dict)
    ignore: OneOrMore[Column] = Field(default_factory=list)
    lists: OneOrMore[Column] = Field(default_factory=list)
    list_separator: Text = ","
    dates: OneOrMore[Column] = Field(default_factory=list)
    strings: OneOrMore[Column] = Field(default_factory=list)
    metadata: Metadata = Field(default_factory=dict)
    timezone: Zone | None = None
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None

    @model_validator(mode="after")
    def _nothing_needed_is_ignored(self) -> Self:
        if needed := {*self.key, *self.columns.named()}.intersection(self.ignore):
            raise ValueError(f"ignore: {min(needed)} is in use under key or columns")
        return self


@dataclass(frozen=True, slots=True)
class RowItem(Item):
    row: Row = field(default_factory=dict)
    place: str = ""
    """For messages: `line 7`."""
    marks: Mapping[str, DecimalMark | Literal["?"]] | None = field(default=None, kw_only=True)
    """What the rest of the table says about cells such as `1.200`, by column."""


R = TypeVar("R", bound=RowSettings)


class RowConnector(Connector[R]):
    SCOPE: ClassVar[set[str]] = {"columns", "rename", "ignore", "list_separator"}

    @property
    def access_from(self) -> AccessFrom:
        return "grants" if self.settings.columns.allow else "settings"

    def fetch(self, item: Item) -> Record:
        return self._mapper.record(item)

    @cached_property
    def _mapper(self) -> "RowMapper":
        return RowMapper(self.settings)


class RowMapper:
    def __init__(self, settings: RowSettings) -> None:
        self._settings, self._columns = settings, settings.columns
        self._salt = digest([_REVISION, *(getattr(settings, name) for name in RowSettings.model_fields)])
        # The key is left out of the fingerprint, which thereby finds a row again under another key.
        self._unhashed = {*settings.key, settings.columns.snapshot_at} - {settings.columns.allow}
        self._as_written = {*settings.key, *settings.strings, settings.columns.allow, settings.columns.uri}
        self._as_written -= {*settings.columns.text} - {*settings.strings}

    def name(self, header: str) -> str:
        name = column_name(header)
        return self._settings.rename.get(name, name)

    def require(self, needed: Collection[str], present: Collection[str]) -> None:
        if missing := sorted(set(needed).difference(present)):
            raise SourceError(f"there is no column {', '.join(missing)}; correct the settings, or use rename")

    def require_columns(self, headers: Sequence[str], key: Collection[str]) -> None:
        """Of a database's rows."""
        names = Counter(name for name in map(self.name, headers) if name not in self._settings.ignore)
        if repeated := [name for name, count in names.items() if count > 1]:
            raise SourceError(f"the rows have the column {repeated[0]} twice; give one of them another name")
        needed = {*key, *self._columns.named()}
        self.require([name for name in needed if name.partition(".")[0] not in names], names)

    def row(self, fields: Mapping[str, Any]) -> Row:
        """From a JSON object or a row of Parquet. Nested fields become `outer.inner`."""
        row: dict[str, Cell] = {}
        for name, cell in self._flatten(fields, ""):
            if row.setdefault(name, cell) != cell:
                raise SourceError(f"two fields of a row are both read as the column {name}")
        return row

    def item(self, row: Row, place: str) -> RowItem | None:
        """`None` for a row without a key."""
        parts = [as_text(row.get(name, "")) for name in self._settings.key]
        if not any(parts):
            return None
        id_ = parts[0] if len(parts) == 1 else "/".join(_ESCAPED_IN_KEY.sub(_escape, part) for part in parts)
        fingerprint = digest((self._salt, sorted(pair for pair in row.items() if pair[0] not in self._unhashed)))
        # A blank cell means no one. The source's default could be everyone.
        column = self._columns.allow
        allow = tuple(sorted({*map(usual, self._parts(row.get(column, "")))})) if column else None
        return RowItem(id_, id_, fingerprint, allow, row=row, place=place)

    def record(self, item: Item) -> Record:
        assert isinstance(item, RowItem)
        item = replace(item, row={name: cell for name in item.row if (cell := self._shown(item, name))})
        row, columns = item.row, self._columns
        title_column = columns.title or ("title" if "title" in row else "name")
        title = " ".join(as_text(row.get(title_column, "")).split())
        valid_from = self._bound(item, columns.valid_from, _NO_START)
        valid_until = self._bound(item, columns.valid_until, _NO_END)
        if valid_from and valid_until and valid_until < valid_from:
            raise SourceError(f"{item.place}: {columns.valid_until} is before {columns.valid_from}")
        return Record(
            text=self._text(row, title_column) or title or item.id,
            title=title or None,
            uri=as_text(row.get(columns.uri or "", "")) or None,
            changed_at=self._moment(item, columns.changed_at),
            valid_from=valid_from,
            valid_until=valid_until,
            metadata={**self._metadata(item, title_column), **self._settings.metadata},
        )

    def instant(self, item: RowItem, column: str | None) -> datetime | None:
        """A bare date stands for the start of that day."""
        moment = self._moment(item, column)
        if moment is None or isinstance(moment, datetime):
            return moment
        return datetime.combine(moment, time(), ZoneInfo(self._settings.timezone or "UTC"))

    def _bound(self, item: RowItem, column: str | None, open_end: str) -> datetime | None:
        """A window that starts at `infinity` never opens."""
        word = _word(item.row.get(column or "", ""))
        return _FAR[word] if word in _FAR and word != open_end else self.instant(item, column)

    def _shown(self, item: RowItem, column: str) -> Cell:
        """For the metadata too, or what a cell's markup hides would be read there."""
        cell = item.row[column]
        try:
            if column in self._as_written:
                return cell
            return shown(cell) if isinstance(cell, str) else tuple(filter(None, map(shown, cell)))
        except SourceError as error:
            raise SourceError(f"{item.place}, column {column}: {error}") from None

    def _flatten(self, fields: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Cell]]:
        for header, value in fields.items():
            if (name := self.name(prefix + header)) in self._settings.ignore:
                continue
            if isinstance(value, dict):
                yield from self._flatten(value, f"{name}.")
            elif cell := to_cell(value, self._settings.decimal):
                yield name, cell

    def _parts(self, cell: Cell) -> list[str]:
        parts = to_list(cell, self._settings.list_separator) if isinstance(cell, str) else cell
        return [part.strip() for part in parts if part.strip()]

    def _text(self, row: Row, title_column: str) -> str:
        """Access, times and the address stay out, so that changing them embeds nothing."""
        if self._columns.text:
            return "\n\n".join(as_text(row[name]) for name in self._columns.text if name in row)
        names = sorted(row.keys() - self._columns.named() - {title_column})
        return "\n".join(f"{name.replace('_', ' ')}: {as_text(row[name])}" for name in names)

    def _metadata(self, item: RowItem, title_column: str) -> dict[str, Any]:
        names = sorted(item.row.keys() - {self._columns.allow, self._columns.snapshot_at})
        values = {
            name: self._value(item, name, name == title_column or name in self._settings.strings) for name in names
        }
        return {name: value for name, value in values.items() if value is not None}

    def _value(self, item: RowItem, column: str, verbatim: bool) -> Any:
        cell, settings = item.row[column], self._settings
        if column in settings.dates and (moment := self._moment(item, column)):
            return moment.isoformat()
        read = str if verbatim else partial(to_scalar, decimal=(item.marks or {}).get(column, settings.decimal))
        try:
            if column in settings.lists or isinstance(cell, tuple):
                return [value for value in map(read, self._parts(cell)) if value is not None]
            return read(cell) if len(cell) <= _MAX_METADATA_CHARS else None
        except ValueError as error:
            if column in self._columns.text:  # Prose may be anything.
                return as_text(cell)
            raise _refusal(item, column, error) from None

    def _moment(self, item: RowItem, column: str | None) -> datetime | date | None:
        if column is None or column not in item.row or _word(item.row[column]) in _FAR:
            return None
        try:
            return to_moment(as_text(item.row[column]), self._settings.timezone, self._settings.date_order)
        except ValueError as error:
            raise _refusal(item, column, error) from None


def key_parts(id_: str, count: int) -> tuple[str, ...]:
    """The cells of the key that gave this id."""
    return (id_,) if count == 1 else tuple(map(unquote, id_.split("/")))


def _refusal(item: RowItem, column: str, cause: ValueError) -> SourceError:
    """The cell is quoted only if it looks like a date or a number, and not like the document's text."""
    text = as_text(item.row[column])
    value = repr(text) if _QUOTABLE.fullmatch(text) else "the value"
    return SourceError(f"{item.place}, column {column}: {value} {cause}")


def _word(cell: Cell) -> str:
    return as_text(cell).lower().removeprefix("+")


def _escape(found: re.Match[str]) -> str:
    return quote(found[0], safe="")
