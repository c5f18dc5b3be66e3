"""A CSV, TSV, XLSX, JSON Lines or Parquet file, a row to a document."""

import os
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import AwareDatetime, Field, model_validator

from freshline_pipelines.connectors.common.files.disk import read_settled, settle, version
from freshline_pipelines.connectors.common.files.source import refuse_if_large
from freshline_pipelines.connectors.common.rows import parts, tables
from freshline_pipelines.connectors.common.rows.decimals import with_decimal_marks
from freshline_pipelines.connectors.common.rows.keys import list_items, list_rows
from freshline_pipelines.connectors.common.rows.mapping import RowConnector, RowSettings
from freshline_pipelines.connectors.common.settings import Text, digest
from freshline_pipelines.connectors.contract import Item, Known, Listing, Record, SourceError, Vanished
from freshline_pipelines.parsers import ParseError

MAX_TABLE_BYTES = 512 * 2**20
SETTLE_S = 0.25
"""Longer than for other files, because reading half of an export looks like the deletion of the other half."""

Format = Literal["csv", "xlsx", "jsonl", "parquet"]
_FORMATS: dict[str, Format] = {
    ".csv": "csv",
    ".tsv": "csv",
    ".txt": "csv",
    ".xlsx": "xlsx",
    ".json": "jsonl",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
}


class TableSettings(RowSettings):
    path: Text
    format: Format | None = None
    sheet: Text | None = None
    separator: str | None = Field(None, pattern=r'^[^\r\n"]$')
    encoding: Text | None = None
    snapshot_at: Literal["modified"] | AwareDatetime | None = None

    @model_validator(mode="after")
    def _format_is_known(self) -> Self:
        if self.format is None and Path(self.path).suffix.lower() not in _FORMATS:
            raise ValueError(f"path: expected a name that ends in one of {', '.join(_FORMATS)}; or set format")
        return self


class Table(RowConnector[TableSettings]):
    Settings = TableSettings
    SCOPE: ClassVar[set[str]] = {*RowConnector.SCOPE, "path", "sheet"}

    @property
    def path(self) -> Path:
        return self.base / Path(self.settings.path).expanduser()

    @property
    def format(self) -> Format:
        return self.settings.format or _FORMATS[self.path.suffix.lower()]

    def list(self, known: Mapping[str, Known], cursor: Mapping[str, Any]) -> Listing:
        try:
            status = self.path.stat()
            stamp = digest((version(status), self.settings))
            if stamp == cursor.get("stamp"):
                stated = cursor["snapshot_at"] and datetime.fromisoformat(cursor["snapshot_at"])
                return Listing(unchanged=True, cursor=dict(cursor), snapshot_at=stated)
            listing, ends_in_newline = self._read(status, known)
        except OSError as error:
            raise SourceError(f"cannot read {self.path}: {error.strerror}") from None
        except ParseError as error:
            raise SourceError(str(error)) from None
        except Vanished:
            return Listing(incomplete="the file is still being written")
        if cursor.get("ends_in_newline") and not ends_in_newline and known.keys() - {item.id for item in listing.items}:
            return Listing(incomplete="the file looks cut short: it has lost rows, and the newline at its end")
        listing.snapshot_at = listing.snapshot_at or self._snapshot_at(status.st_mtime)
        stated = listing.snapshot_at and listing.snapshot_at.isoformat()
        listing.cursor = {"stamp": stamp, "snapshot_at": stated, "ends_in_newline": ends_in_newline}
        return listing

    def fetch(self, item: Item) -> Record:
        if isinstance(item, parts.RowPointer):
            assert self._file
            item = parts.follow(item, self._file, self._mapper)
        return self._mapper.record(item)

    def _read(self, status: os.stat_result, known: Mapping[str, Known]) -> tuple[Listing, bool]:
        """Also gives whether the file is a CSV that ends in a newline."""
        if self.spread and self._file and status.st_size >= self._file.large_bytes:
            settle(status, SETTLE_S)
            pointers = parts.list_parts(self._file, self.settings, self.spread)
            if version(self.path.stat()) != version(status):
                raise Vanished
            return list_items(pointers, self.settings, known), False
        refuse_if_large(status.st_size, MAX_TABLE_BYTES)
        payload, _ = read_settled(self.path, version(status), SETTLE_S)
        ends_in_newline = self.format == "csv" and payload.rstrip(b"\0").endswith((b"\n", b"\r"))
        listing = list_rows(self._rows(payload), self.settings, known)
        if self.format == "csv" and not self.settings.decimal:
            listing.items = with_decimal_marks(listing.items, self.settings)
        return listing, ends_in_newline

    @cached_property
    def _file(self) -> parts.File | None:
        """For the formats that can be read from the middle."""
        if self.format == "parquet":
            return parts.Parquet(self.path)
        is_utf8 = (self.settings.encoding or "utf-8").lower() in ("utf-8", "utf8")
        has_lines = self.format == "jsonl" and (self.settings.format or self.path.suffix.lower() != ".json")
        return parts.JsonLines(self.path) if has_lines and is_utf8 else None

    def _rows(self, payload: bytes) -> tables.Rows:
        settings = self.settings
        match self.format:
            case "csv":
                return tables.delimited_rows(payload, settings, settings.separator, settings.encoding)
            case "xlsx":
                return tables.sheet_rows(payload, settings, settings.sheet)
            case "jsonl":
                return tables.json_lines_rows(payload, settings, settings.encoding)
            case "parquet":
                return tables.parquet_rows(payload, settings)

    def _snapshot_at(self, modified_s: float) -> datetime | None:
        stated = self.settings.snapshot_at
        return datetime.fromtimestamp(modified_s, UTC) if stated == "modified" else stated


CONNECTOR = Table
