"""A table that is listed in parts gives what it gives when it is read whole."""

import pickle

import orjson
import pyarrow
import pyarrow.parquet
import pytest

from freshline_pipelines.connectors.common.rows import parts
from freshline_pipelines.connectors.contract import SourceError, Vanished
from tests.pipelines.scanning import Source

ROWS = [
    *({"id": f"r{n}", "plot": f"Sécret {n}", "who": "red,blue", "at": f"2026-01-{n + 1:02}"} for n in range(20)),
    {"id": None, "plot": "No key", "who": "red", "at": None},
    {"id": "r1", "plot": "A repeat", "who": "blue,green", "at": None},
]
SETTINGS = {"kind": "table", "key": "id", "columns": {"text": "plot", "allow": "who", "snapshot_at": "at"}}


def write(path, rows):
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path, row_group_size=3)
    else:
        path.write_bytes(b"\xef\xbb\xbf" + b"\r\n\n".join(map(orjson.dumps, rows)))


def connector(path, *, in_parts):
    made = Source(path.parent, path=path.name, **SETTINGS).connector
    if in_parts:
        made.spread = lambda function, tasks: list(map(pickle.loads(pickle.dumps(function)), tasks))
    return made


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(parts, "PART_BYTES", 50)
    for kind in (parts.JsonLines, parts.Parquet):
        monkeypatch.setattr(kind, "large_bytes", 0)


@pytest.fixture(params=["t.jsonl", "t.parquet"])
def path(request, tmp_path):
    write(tmp_path / request.param, ROWS)
    return tmp_path / request.param


def test_the_listing_and_the_records_are_the_same(path):
    def outcome(table):
        listing = table.list({}, {})
        items = [(item.id, item.fingerprint, item.allow, table.fetch(item)) for item in listing.items]
        return items, len(listing.skipped), listing.duplicate_keys, listing.snapshot_at, listing.cursor

    assert outcome(connector(path, in_parts=True)) == outcome(connector(path, in_parts=False))


def test_the_listing_holds_narrowed_access_and_no_text(path):
    listing = connector(path, in_parts=True).list({}, {})
    assert listing.items[1].allow == ("blue",)
    assert "Sécret".encode() not in pickle.dumps(listing)


@pytest.mark.parametrize("rows", [ROWS[:2], [row | {"who": "red"} for row in ROWS]], ids=["shorter", "edited"])
def test_a_row_that_changed_after_the_listing_is_not_fetched(path, rows):
    table = connector(path, in_parts=True)
    item = table.list({}, {}).items[10]
    assert table.fetch(item).text == "Sécret 10"
    write(path, rows)
    with pytest.raises(Vanished):
        table.fetch(item)


def test_a_file_that_is_cut_short_is_refused(path):
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(SourceError, match="cut short"):
        connector(path, in_parts=True).list({}, {})


def test_a_missing_column_is_refused(path):
    write(path, [{"id": "a"}])
    with pytest.raises(SourceError, match="no column plot"):
        connector(path, in_parts=True).list({}, {})
