"""The `sql` connector against a real PostgreSQL."""

import psycopg
import pytest

from freshline_pipelines.connectors.contract import SourceError
from tests.pipelines.scanning import Source


@pytest.fixture(scope="module")
def url(postgres):
    with psycopg.connect(url := postgres.new_database()) as connection:
        connection.execute(
            """create sequence tickets;
            create type team as enum ('hr', 'a, b');
            create table offers (id uuid, title text, price numeric(9, 3), ends timestamptz, who text[], more jsonb);
            insert into offers values ('00000000-0000-0000-0000-000000000001', '50% off: ferries', 1.2,
                '2026-09-30 18:00+02', '{"group:a, b", hr}', '{"port": "Oban"}')"""
        )
    return url


@pytest.fixture
def query(tmp_path, url, postgres, monkeypatch):
    def scanned(text, password=postgres.environment["PGPASSWORD"], **settings):
        monkeypatch.setenv("OFFERS", url.replace("@", f":{password}@"))
        source = Source(tmp_path, kind="sql", url_env="OFFERS", query=text, key="id", **settings)
        source.scan()
        return source

    return scanned


def test_its_types_keep_their_meaning(query):
    columns = {"allow": "who", "valid_until": "ends", "text": "more.port"}
    source = query("select * from offers where title like '%: f%' and id::text <> '';", columns=columns)
    (item,) = source.items.values()
    record = source.fetch("00000000-0000-0000-0000-000000000001")
    assert (item.allow, record.text, record.metadata["price"]) == (("group:a, b", "hr"), "Oban", 1.2)
    assert record.valid_until.timestamp() == 1_790_784_000


def test_rows_are_streamed_through_a_cursor(query):
    source = query("select n as id, (select count(*) from pg_cursors) as cursors from generate_series(1, 4500) n")
    assert (len(source.items), source.fetch("4500").metadata["cursors"]) == (4_500, 1)


@pytest.mark.parametrize(
    ("text", "more", "cause"),
    [
        ("select nextval('tickets') as id", {}, "read-only transaction"),
        ("select title::int as id from offers", {}, "InvalidTextRepresentation"),
        ("select 1 / (4000 - n) + n as id from generate_series(1, 4500) n", {}, "DivisionByZero"),
        ("select 1 as id, pg_sleep(9)", {"timeout": "50ms"}, "statement timeout"),
        ("select 1 as id", {"password": "hunter2"}, "authentication failed"),
    ],
)
def test_a_failure_names_its_cause_and_neither_a_row_nor_the_password(query, text, more, cause):
    with pytest.raises(SourceError, match=cause) as failure:
        query(text, **more)
    assert not any(private in str(failure.value) for private in ("hunter2", "ferries"))


def test_infinity_is_no_end_and_a_time_out_of_range_fails_only_its_row(query):
    source = query(
        """select id, '-infinity'::date as starts, ends::timestamptz, array['infinity'::timestamp] as reviews
        from (values (1, 'infinity'), (2, '2026-09-30 18:00+02'), (3, '12026-01-01')) as rows (id, ends)""",
        columns={"valid_from": "starts", "valid_until": "ends"},
    )
    assert (source.fetch("1").valid_from, source.fetch("1").valid_until) == (None, None)
    assert source.fetch("2").valid_until.timestamp() == 1_790_784_000
    with pytest.raises(SourceError, match="row 3, column ends"):
        source.fetch("3")


@pytest.mark.parametrize("who", ["teams", "to_json(teams)", "to_json(teams)::text", "teams::text"])
def test_an_array_of_an_enum_is_a_list(query, who):
    rows = """(select '{hr,"a, b",NULL}'::team[] as teams) as rows"""
    source = query(f"select 1 as id, {who} as who, teams, teams[1] as lead from {rows}", columns={"allow": "who"})
    assert source.items["1"].allow == ("a, b", "hr")
    assert source.fetch("1").metadata == {"id": 1, "teams": ["hr", "a, b"], "lead": "hr"}
