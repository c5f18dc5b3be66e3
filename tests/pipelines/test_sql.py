import sqlite3
from contextlib import closing

import pytest

from freshline.errors import Invalid
from freshline_pipelines.connectors.contract import SourceError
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
