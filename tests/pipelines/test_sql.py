import sqlite3
from contextlib import closing

import pytest

from freshline.errors import Invalid
from freshline_pipelines.connectors.contract import SourceError
from freshline_pipelines.parsers import Parser
from tests.pipelines.scanning import Source


@pytest.fixture
def query(tmp_path):
    with closing(sqlite3.connect(tmp_path / "my #1 offers.db")) as database:
        database.executescript(
            """create table offers (id, Title, price, who);
            insert into offers values (1, '50% off: ferries', 1.234, 'hr'), (2, 'Trains', null, null)"""
        )

    def scanned(text="select * from offers", **settings):
        source = Source(tmp_path, kind="sql", query=text, key="id", **{"url": "sqlite:///my #1 offers.db"} | settings)
        source.scan()
        return source

    return scanned


def test_rows_have_the_keys_of_tables_and_the_query_is_taken_as_written(query):
    source = query("select * from offers where title like '%: f%' or title <> ':x'", columns={"allow": "who"})
    assert [item.allow for item in source.items.values()] == [("hr",), ()]
    assert source.fetch("1").metadata == {"id": 1, "title": "50% off: ferries", "price": 1.234}


@pytest.mark.parametrize(
    ("text", "settings", "cause"),
    [
        ("delete from offers returning id", {}, "readonly"),
        ("select * from offer", {}, "no such table: offer"),
        ("select id from offers where 0", {"columns": {"allow": "who"}}, "no column who"),
        ("select id, who as ID from offers", {}, "column id twice"),
        ("select 1 as id", {"url": "sqlite:///missing.db"}, "unable to open"),
        (
            "with recursive n(i) as (select 1 union select i + 1 from n) select max(i) id from n",
            {"timeout": "5ms"},
            "interrupted",
        ),
    ],
)
def test_a_query_that_cannot_be_used_fails_the_scan_and_writes_nothing(query, tmp_path, text, settings, cause):
    with pytest.raises(SourceError, match=cause):
        query(text, **settings)
    assert (len(query().items), len([*tmp_path.glob("*.db")])) == (2, 1)


@pytest.mark.parametrize("url", ["postgresql://me:hunter2@127.0.0.1/a", "hunter2", "nosuch://hunter2"])
def test_a_password_or_a_bad_url_in_the_file_is_refused_and_not_repeated(query, url):
    with pytest.raises(Invalid, match=r"sources\.s: url") as refusal:
        query(url=url)
    assert "hunter2" not in str(refusal.value)


@pytest.fixture
def row(tmp_path):
    def read(cell, **settings):
        with closing(sqlite3.connect(tmp_path / "rows.db")) as database, database:
            database.executescript("drop table if exists rows; create table rows (id, cell)")
            database.execute("insert into rows values ('a', ?)", [cell])
        source = Source(tmp_path, kind="sql", url="sqlite:///rows.db", query="select * from rows", key="id", **settings)
        source.scan()
        return source.items["a"], source.fetch("a")

    return read


@pytest.mark.parametrize(
    ("cell", "principals"),
    [
        ('["hr", "group:a, b", null, 7]', ("7", "group:a, b", "hr")),
        ('{hr,"group:a, \\"b\\"",NULL, north east}', ('group:a, "b"', "hr", "north east")),
        ("{{hr},{ops}}", ("hr", "ops")),
        ("['hr', 'ops']", ("hr", "ops")),
        ('"hr"', ("hr",)),
        ("[]", ()),
        ("{}", ()),
        ("null", ()),
        ('{"deny": "a,b,c"}', ()),
        ("[HR] team, {a}", ("[HR] team", "{a}")),
    ],
)
def test_an_array_that_is_written_as_text_is_a_list(row, cell, principals):
    assert row(cell, columns={"allow": "cell"})[0].allow == principals


@pytest.mark.parametrize(
    "markup",
    [
        '<h2>Lockers</h2><p style="margin:0">One costs <b>&pound;4</b>&nbsp;a day.</p><!-- secret -->',
        '<div>Hire is <del>free</del> £1.</div><p style="display:none">Secret</p><script>secret()</script>',
        "Open daily.<br>Closed in <span hidden>secret</span>May.",
        "<p>One<p>Two",
        '<meta charset="koi8-r"><table><tr><th>Café<th>Price<tr><td>Tea<td>2</table>',
        "Fish &amp; chips at the caf&eacute;",
    ],
)
def test_html_in_a_cell_reads_as_it_does_in_a_file(row, markup):
    with closing(Parser()) as parser:
        text = parser.parse(markup.encode("utf-8-sig"), "a.html").text
    _, record = row(markup, columns={"text": "cell"})
    assert (record.text, record.metadata["cell"]) == (text, text)
    assert "secret" not in repr(row(markup)[1]).lower()
    assert row(markup, columns={"text": "cell"}, strings="cell")[1].text == markup


@pytest.mark.parametrize(
    "text",
    [
        "If a <b and b> c,\nask <ann@example.com> or R&D; see /?a=1&copy=2",
        "List<String> and Map<A, B>",
        "A </div> is missing.\nSee List<String>.",
        "<a place> is filled in. Use the <div> element.",
        "# Tags\n\nWrite `<b>&amp;</b>`:\n\n```\n<p>x</p>\n```",
    ],
)
def test_a_cell_that_is_no_html_stays_as_it_is(row, text):
    assert row(text, columns={"text": "cell"})[1].text == text


@pytest.mark.parametrize(
    ("role", "cell", "found"),
    [
        ("valid_until", "infinity", ["a"]),
        ("valid_from", "-infinity", ["a"]),
        ("changed_at", "-infinity", ["a"]),
        ("valid_from", "Infinity", []),
        ("valid_until", "-infinity", []),
        ("valid_until", "9999-12-31 23:59:59-05:00", ["a"]),
        ("valid_from", "0001-01-01T00:00:00+14:00", ["a"]),
        ("changed_at", "0001-01-01T00:00:00+14:00", ["a"]),
        ("changed_at", "9999-12-31 23:59:59-05:00", ["a"]),
    ],
)
def test_infinity_is_no_end(world, role, cell, found):
    query = f"select 'a' as id, 'Ferries' as title, '{cell}' as cell"
    sqlite3.connect(world.config.base / "rows.db").close()
    scanner = world.declare("s", kind="sql", url="sqlite:///rows.db", query=query, key="id", columns={role: "cell"})
    assert (scanner.scan().quarantined, world.ids("ferries", min_relevance=0)) == (0, found)
    assert [each.id for each in world.search("ferries", answer=True, min_relevance=0).evidence] == found
