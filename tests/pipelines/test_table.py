import json
import os
import time
from datetime import UTC, date, datetime
from io import BytesIO

import pyarrow
import pyarrow.parquet
import pytest

from freshline_pipelines.connectors.common.rows.cells import to_moment, to_scalar
from freshline_pipelines.connectors.contract import SourceError
from tests.pipelines import files
from tests.pipelines.scanning import Source

ROWS = [
    {"id": 1, "title": "Amélie à Montmartre", "price": 3.5, "added": date(2026, 2, 1), "genres": "Comédie, Drame"},
    {"id": 2, "title": "1984", "price": None, "added": date(2026, 3, 4), "genres": "Drame"},
]
CSV = 'id,title,price,added,genres\n1,Amélie à Montmartre,3.5,2026-02-01,"Comédie, Drame"\n2,1984,,2026-03-04,Drame\n'
SEMICOLONS = (
    "id;title;price;added;genres\n1;Amélie à Montmartre;3.5;2026-02-01;Comédie, Drame\n2;1984;;2026-03-04;Drame"
)


def parquet(rows):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), buffer := BytesIO())
    return buffer.getvalue()


def json_lines(rows):
    return "".join(f"{json.dumps(row, default=str)}\n" for row in rows)


@pytest.fixture
def table(tmp_path):
    def scanned(content, name="t.csv", key="id", **settings):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        source = Source(tmp_path, kind="table", path=name, key=key, **settings)
        source.scan()
        return source

    return scanned


def rewrite(source, text):
    (source.base / "t.csv").write_text(text)
    return source.scan()


SAME_TABLE = {
    "bom-crlf.csv": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16.csv": CSV.encode("utf-16"),
    "windows.csv": CSV.encode("cp1252"),
    "title-and-empty-rows.csv": f"Catalogue, spring\n\n{CSV},,,,\nTotal,,3.5,,\nExported by hand\n\n",
    "header-case.csv": CSV.replace("id,title", " ID , Title"),
    "semicolons.csv": SEMICOLONS,
    "hint.csv": f"sep=;\n{SEMICOLONS}",
    "tabs.tsv": SEMICOLONS.replace(";", "\t"),
    "t.jsonl": json_lines(ROWS),
    "t.json": json.dumps(ROWS, indent=2, default=str),
    "t.parquet": parquet(ROWS),
    "t.xlsx": files.workbook(
        Notes=[["Read me"]], Films=[["Catalogue"], [], [*ROWS[0]], *([*r.values()] for r in ROWS)]
    ),
}


@pytest.mark.parametrize("name", SAME_TABLE)
def test_how_a_table_is_saved_changes_nothing(table, name):
    source = table(SAME_TABLE[name], name, lists="genres")
    assert source.known == table(CSV, lists="genres").known
    assert source.fetch("1").text == "added: 2026-02-01\ngenres: Comédie, Drame\nid: 1\nprice: 3.5"
    assert source.fetch("1").metadata["price"] == 3.5
    assert source.fetch("2").metadata == {"id": 2, "title": "1984", "added": "2026-03-04", "genres": ["Drame"]}


def test_columns(table):
    columns = {"text": "plot", "uri": "link", "allow": "who", "changed_at": "at", "valid_until": "window.end"}
    row = {
        "id": "a",
        "name": "Up",
        "plot": "Balloons.",
        "link": "https://example.com",
        "who": ["b", "a"],
        "zip": "10115",
    }
    row |= {"at": "2026-02-01", "window": {"end": "2026-07-01"}, "seen": "May 4, 2025"}
    source = table(json_lines([row]), "t.jsonl", columns=columns, timezone="Europe/Berlin", dates="seen", strings="zip")
    record = source.fetch("a")
    assert (record.title, record.text, record.uri) == ("Up", "Balloons.", "https://example.com")
    assert (record.changed_at, record.valid_until) == (date(2026, 2, 1), datetime(2026, 6, 30, 22, tzinfo=UTC))
    assert (record.metadata["seen"], record.metadata["zip"], source.items["a"].allow) == (
        "2025-05-04",
        "10115",
        ("a", "b"),
    )
    assert "who" not in record.metadata


def test_a_column_that_is_searched_can_be_filtered_too(table):
    source = table(
        'id,plot,country\n1,"1,234","France, Belgium"\n', columns={"text": ["plot", "country"]}, lists="country"
    )
    record = source.fetch("1")
    assert (record.text, record.metadata["country"]) == ("1,234\n\nFrance, Belgium", ["France", "Belgium"])


@pytest.mark.parametrize(
    ("rows", "quantity"),
    [
        ("1;12,5;1.200\n2;1.234,75;35", 1200),
        ("1;1;1.200\n2;2;3,5", 1200),
        ("1;1;1,200\n2;2;3.5", 1200),
        ("1;1,2;1.125\n2;2;3.5", 1.125),
        ("1;2.5;1.125\n2;2;3", 1.125),
        ("1;12,5;1.125\n2;2;3", None),
        ("1;1;1.200\n2;2;35", None),
        ("1;1;1.125\n2;2;3,5\n3;3;3.5", None),
    ],
)
def test_a_point_or_comma_before_three_digits_is_read_as_the_file_shows_or_refused(table, rows, quantity):
    source = table(f"id;price;quantity\n{rows}\n")
    if quantity:
        assert source.fetch("1").metadata["quantity"] == quantity
    else:
        with pytest.raises(SourceError, match=r"line 2, column quantity: '1\.\d+' .* set decimal"):
            source.fetch("1")


def test_a_row_is_read_again_when_the_others_change_its_meaning(table):
    source = table("id;quantity\n1;1.125\n2;7\n")
    assert rewrite(source, "id;quantity\n1;1.125\n2;7\n3;0,5\n") == ({"1", "3"}, set())


@pytest.mark.parametrize(
    ("name", "content"),
    [("t.jsonl", '{"id": 1, "weight": 1.234}'), ("t.xlsx", files.workbook(A=[["id", "weight"], [1, 1.234]]))],
    ids=["jsonl", "xlsx"],
)
def test_the_decimal_setting_does_not_reach_what_is_stored_as_a_number(table, name, content):
    assert table(content, name, decimal=",").fetch("1").metadata["weight"] == 1.234


def test_blank_and_conflicting_access_never_widens(table):
    source = table('id,who\n1,\n2," , "\n3,"hr, staff"\n3,hr\n4\n', columns={"allow": "who"})
    assert [item.allow for item in source.items.values()] == [(), (), ("hr",), ()]
    assert source.listing.duplicate_keys == ["3"]


def test_a_renamed_or_ignored_column_is_no_change(table):
    source = table("n,id,Movie\n1,a,Up\n2,b,Her\n", rename={"Movie": "title"}, ignore="n")
    assert rewrite(source, "title,id,n\nHer,b,1\nUp,a,2\n") == (set(), set())


def test_an_unchanged_file_is_not_read_and_keeps_its_snapshot_time(table):
    source = table("id,at\n1,2026-01-02T00:00Z\n2,2026-01-01T00:00Z\n", columns={"snapshot_at": "at"})
    source.scan()
    assert (source.listing.unchanged, source.listing.snapshot_at) == (True, datetime(2026, 1, 1, tzinfo=UTC))
    assert rewrite(source, "id,at\n1,2026-02-01\n2,2026-02-01\n") == (set(), set())
    assert source.listing.snapshot_at.month == 2


def test_the_modification_time_as_snapshot_time(table):
    source = table(CSV, snapshot_at="modified")
    os.utime(source.base / "t.csv", (0, 86_400))
    source.scan()
    assert source.listing.snapshot_at == datetime(1970, 1, 2, tzinfo=UTC)


def test_composite_keys_duplicates_and_rekeyings(table):
    source = table(
        "title,year,plot\nA/B,2020,x\nThe Hunt,2012,y\nOld name,1999,z\nGone,2001,g\n", key=["title", "year"]
    )
    rewrite(source, "title,year,plot\nA/B,2020,x\nThe Hunt,2013,Y\nNew,1999,z\nA b,2001,1\nA\xa0b,2001,2\n,,note\n")
    assert source.listing.rekeyed == [("Old name/1999", "New/1999"), ("The Hunt/2012", "The Hunt/2013")]
    assert (source.listing.duplicate_keys, source.listing.skipped) == (
        ["A%C2%A0b/2001"],
        [("line 7", "the row has no key")],
    )
    assert "A%2FB/2020" in source.items


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", "", "no header has the key column id"),
        ("t.csv", "sku,who\n1,a\n", "no header has the key column id"),
        ("t.csv", "id,title\n1,a\n", "no column who"),
        ("t.csv", "id,who,Who\n1,a,b\n", "who twice"),
        ("t.csv", '\ufeffid,who\n1,"a\nb"\n2,"c\n3,"d"\n', "line 4 has a quote"),
        ("t.csv", "id,who\n1,a,b\n2,c\n", "line 2 has more cells"),
        ("t.csv", "id,title,who\n1,a,b\n2,c", "line 3 is cut short"),
        ("t.jsonl", '{"id": 1}\n{"id": 2', "line 2 is cut short"),
        ("t.jsonl", '{"sku": 1}\n', "no column id"),
        ("t.jsonl", "[1]\n", "item 1 is not a JSON object"),
        ("t.parquet", parquet(ROWS)[:-9], "cut short"),
        ("t.xlsx", SAME_TABLE["t.xlsx"][:-99], "corrupt"),
        ("t.xlsx", files.workbook(A=[["id"]], B=[["id"]]), "set sheet to one of A, B"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_table_fails_the_scan(table, name, content, cause):
    with pytest.raises(SourceError, match=cause):
        table(content, name, columns={"allow": "who"})


def test_a_file_cut_inside_its_last_cell_deletes_nothing(table):
    source = table("id,title\n1,Up\n2,Heat\n3,Her\n")
    assert rewrite(source, "id,title\n1,Up\n2,He") == (set(), set())
    assert "cut short" in source.listing.incomplete


def test_a_file_that_is_still_growing_is_left_alone(table, monkeypatch):
    source = table("id\n1\n2\n3\n")
    monkeypatch.setattr("freshline_pipelines.connectors.table.SETTLE_S", 60)
    monkeypatch.setattr(time, "sleep", lambda _: (source.base / "t.csv").write_text("id\n1\n2\n"))
    assert rewrite(source, "id\n1\n") == (set(), set())
    assert "still being written" in source.listing.incomplete


def test_an_ambiguous_date_or_number_is_refused_by_line_and_value(table):
    source = table('id,until,price\n1,2026-01-02,5\n2,01/02/2026,5\n3,,"1,234"\n', columns={"valid_until": "until"})
    with pytest.raises(SourceError, match=r"line 4, column price: '1,234' .* set decimal"):
        source.fetch("3")
    assert source.fetch("1").valid_until == datetime(2026, 1, 2, tzinfo=UTC)
    with pytest.raises(SourceError, match=r"line 3, column until: '01/02/2026' .* set date_order"):
        source.fetch("2")


@pytest.mark.parametrize(
    ("text", "order", "expected"),
    [
        ("2026-02-01", "dmy", "2026-02-01"),
        ("20260201", None, "2026-02-01"),
        ("February 1, 2026", None, "2026-02-01"),
        ("1 Feb 2026", None, "2026-02-01"),
        ("13/02/2026", None, "2026-02-13"),
        ("01.02.2026", "dmy", "2026-02-01"),
        ("2/1/2026 6:30 PM", "mdy", "2026-02-01T18:30:00+08:00"),
        ("2026-02-01T00:00:00-05:00", None, "2026-02-01T00:00:00-05:00"),
        ("Sun, 01 Feb 2026 10:00:00 PST", None, "2026-02-01T10:00:00-08:00"),
        ("2026-09-30 18:00 UTC+02:00", None, "2026-09-30T18:00:00+02:00"),
        ("2026-09-30 18:00GMT+0200", None, "2026-09-30T18:00:00+02:00"),
        ("2026-09-30 6:00 PM utc−5", None, "2026-09-30T18:00:00-05:00"),
        ("2026-09-30 18:00 CET +0100", None, "2026-09-30T18:00:00+01:00"),
        ("Wed Sep 30 2026 18:00:00 GMT+0530 (India Standard Time)", None, "2026-09-30T18:00:00+05:30"),
        ("1769904000", None, "2026-02-01T00:00:00+00:00"),
    ],
)
def test_date_spellings(text, order, expected):
    assert to_moment(text, "Asia/Shanghai", order).isoformat() == expected


@pytest.mark.parametrize("text", ["May 2026", "2026", "45000", "2026-02-30", "2026-13-01", "2026-02-01 10:00", "soon"])
def test_no_date_is_guessed(text):
    with pytest.raises(ValueError, match=r"lacks|not a date|no offset"):
        to_moment(text)


@pytest.mark.parametrize(
    ("text", "decimal", "expected"),
    [
        ("-12", None, -12),
        ("007", None, "007"),
        ("12345678901234567", None, "12345678901234567"),
        ("3,5", None, 3.5),
        ("$1,234.50", None, 1234.5),
        ("３．５", None, 3.5),
        ("#DIV/0!", None, None),
        ("10.0.0.1", None, "10.0.0.1"),
        ("1,234.50", ".", 1234.5),
        ("1.234", ",", 1234),
        ("1 234,5", ",", 1234.5),
        ("TRUE", None, True),
        ("nan", None, "nan"),
    ],
)
def test_numbers(text, decimal, expected):
    assert repr(to_scalar(text, decimal)) == repr(expected)
