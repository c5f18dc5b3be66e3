"""Large table files, listed in parts by workers.

What comes back says where each row lies and what its fingerprint is. The worker that fetches a row reads it again
from the file, so rows never pass through the process that runs the scan.
"""

from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import orjson

from freshline_pipelines.connectors.common.files.disk import version
from freshline_pipelines.connectors.common.rows import tables
from freshline_pipelines.connectors.common.rows.mapping import RowItem, RowMapper, RowSettings
from freshline_pipelines.connectors.contract import SourceError, Spread, Vanished

PART_BYTES = 8 * 2**20


class JsonLines:
    """A row lies at a byte. Each line is parsed as text: Arrow would infer types, and so change fingerprints."""

    large_bytes = 16 * 2**20

    def __init__(self, path: Path) -> None:
        self.path = path

    def parts(self) -> list[range]:
        size = self.path.stat().st_size
        return [range(start, min(start + PART_BYTES, size)) for start in range(0, size, PART_BYTES)]

    def read(self, part: range) -> Iterator[tuple[int, Any]]:
        """The lines that start within the part."""
        with self.path.open("rb") as file:
            if part.start:
                file.seek(part.start - 1)
                file.readline()
            while (at := file.tell()) < part.stop and (line := file.readline()):
                if text := line.removeprefix(BOM_UTF8).strip():
                    try:
                        yield at, orjson.loads(text)
                    except orjson.JSONDecodeError:
                        raise SourceError(f"{self.place(at)} is cut short, or is not JSON in UTF-8") from None

    def row(self, at: int) -> Any:
        return next((fields for _, fields in self.read(range(at, at + 1))), None)

    def place(self, at: int) -> str:
        return f"the line at byte {at}"


class Parquet:
    """A row lies at its number, and a part is a row group."""

    large_bytes = 4 * 2**20

    def __init__(self, path: Path) -> None:
        self.path = path
        self._held: tuple[str, range, Any] = ("", range(0), None)

    def parts(self) -> list[range]:
        with self._opened() as file:
            return _row_groups(file)

    def read(self, part: range) -> Iterator[tuple[int, Any]]:
        with self._opened() as file:
            batches = file.iter_batches(4096, row_groups=[_row_groups(file).index(part)])
            yield from enumerate((fields for batch in batches for fields in batch.to_pylist()), part.start)

    def row(self, at: int) -> Any:
        """Rows are fetched in order, so it pays to keep the last group."""
        current = version(self.path.stat())
        held_version, rows, group = self._held
        if held_version != current or at not in rows:
            with self._opened() as file:
                found = next(((index, rows) for index, rows in enumerate(_row_groups(file)) if at in rows), None)
                if found is None:
                    return None
                rows, group = found[1], file.read_row_group(found[0])
            self._held = (current, rows, group)
        return group.slice(at - rows.start, 1).to_pylist()[0]

    def place(self, at: int) -> str:
        return f"row {at + 1}"

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        import pyarrow.parquet

        with self.path.open("rb") as stream, tables.parquet_errors():
            yield pyarrow.parquet.ParquetFile(stream)


def _row_groups(file: Any) -> list[range]:
    sizes = (file.metadata.row_group(index).num_rows for index in range(file.num_row_groups))
    return [range(*ends) for ends in pairwise(accumulate(sizes, initial=0))]


File = JsonLines | Parquet


@dataclass(frozen=True, slots=True)
class RowPointer(RowItem):
    """Of its row it holds only the snapshot's time."""

    at: int = 0
    own_fingerprint: str = ""
    """Unlike `fingerprint`, it stays as it is when another row of the same key narrows access."""

    @property
    def needs_worker(self) -> bool:
        return True


@dataclass
class _Listed:
    pointers: list[RowPointer | str]
    columns: set[str]

    def __len__(self) -> int:
        return len(self.pointers)


def list_parts(file: File, settings: RowSettings, spread: Spread) -> Iterator[RowPointer | str]:
    """In the file's order, with its place for a row without a key."""
    size = file.path.stat().st_size
    listed: list[_Listed] = spread(partial(_list_part, file, size, settings), [part for part in file.parts() if part])
    tables.require_columns(settings, {name for part in listed for name in part.columns})
    return (pointer for part in listed for pointer in part.pointers)


def follow(pointer: RowPointer, file: File, mapper: RowMapper) -> RowItem:
    """Raises `Vanished` unless the row that lies there is still the one that was listed."""
    try:
        fields = file.row(pointer.at)
        item = mapper.item(mapper.row(fields), file.place(pointer.at)) if isinstance(fields, dict) else None
    except (OSError, SourceError):
        raise Vanished from None
    if item is None or (item.id, item.fingerprint) != (pointer.id, pointer.own_fingerprint):
        raise Vanished
    return replace(item, allow=pointer.allow)


def _list_part(file: File, size: int, settings: RowSettings, part: range) -> _Listed:
    # With a shorter copy of the file, a worker would report the missing rows as removed.
    if not file.path.is_file() or file.path.stat().st_size != size:
        raise SourceError(f"{file.path} is still being written, or is not the same file on every node")
    mapper, listed = RowMapper(settings), _Listed([], set())
    for at, fields in file.read(part):
        if not isinstance(fields, dict):
            raise SourceError(f"{file.place(at)} is not a JSON object")
        row = mapper.row(fields)
        listed.columns.update(row)
        item = mapper.item(row, file.place(at))
        listed.pointers.append(_pointer(item, at, settings.columns.snapshot_at) if item else file.place(at))
    return listed


def _pointer(item: RowItem, at: int, snapshot_column: str | None) -> RowPointer:
    kept = {name: cell for name, cell in item.row.items() if name == snapshot_column}
    size = sum(map(len, item.row.values()))
    return RowPointer(
        item.id, item.id, item.fingerprint, item.allow, size, None, kept, item.place, at, item.fingerprint
    )
