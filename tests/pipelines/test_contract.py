"""What scans rely on, over every connector. Each fixture returns a source and a way to set or break its content."""

import logging
import os
import pickle
import shutil
import sqlite3
import zlib
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import pytest

from freshline.errors import Invalid
from freshline_core.config import load_config
from freshline_pipelines.connectors import kinds, open_connector
from freshline_pipelines.connectors.contract import Busy, Vanished
from freshline_pipelines.scanning import rules
from tests.pipelines.repositories import commit
from tests.pipelines.scanning import Source, write
from tests.pipelines.stand_ins import Website, Wiki

READERS = ("hr", "ops", "guest")
FOLLOWED = {"kafka", "postgres"}
"""These need a server, and have tests of their own."""


class Subject(NamedTuple):
    source: Source
    publish: Callable
    """Takes texts by name."""
    damage: Callable
    """Leaves it unreadable, or readable only in part."""
    restrict: Callable
    """Takes lists of principals, and puts each on the document `a`, in the kind's own way."""


def by_rules(source):
    def restrict(*lists):
        source.settings["access"] = dict(zip(["a*", "{a,z}*"], lists, strict=False))

    return restrict


def by_allow(source):
    """For the kinds whose documents have no access of their own."""
    return lambda *lists: source.settings.update(allow=sorted(set.intersection(*map(set, lists))))


def of_files(source, publish, damage):
    return Subject(source, publish, damage, by_rules(source))


def of_rows(source, put, damage):
    """`put` takes rows of id, body and principals. A second list comes as a second row with the same key."""

    def restrict(*lists):
        source.settings["columns"] = {"allow": "who"}
        put([*(("a", "Apples", ",".join(each)) for each in lists), ("b", "Beans", "")])

    return Subject(source, lambda texts: put([(*pair, "") for pair in texts.items()]), damage, restrict)


def mirror(root, texts):
    wanted = {root / f"{name}.md": text for name, text in texts.items()}
    for path in set(root.glob("*.md")) - wanted.keys():
        path.unlink()
    write(root, {path: text for path, text in wanted.items() if not path.exists() or path.read_text() != text})


def one_file(base, name, render, **settings):
    path, source = base / name, Source(base, path=name, **settings)
    return Subject(source, lambda texts: path.write_text(render(texts)), path.unlink, by_allow(source))


@pytest.fixture
def folder(tmp_path):
    root = tmp_path / "root"
    source = Source(tmp_path, kind="folder", path="root")
    return of_files(source, lambda texts: mirror(root, texts), lambda: shutil.rmtree(root))


@pytest.fixture
def git(tmp_path):
    root = tmp_path / "root"

    def publish(texts):
        mirror(root, texts)
        commit(root, {})

    return of_files(Source(tmp_path, kind="git", url="root"), publish, lambda: shutil.rmtree(root))


@pytest.fixture
def s3(tmp_path, bucket, s3_settings):
    bucket.put_object(Key="docs-old/a.md", Body=b"Outside the prefix")
    held = {}

    def publish(texts):
        for name in held.keys() - texts.keys():
            bucket.Object(f"docs/{name} ü#%.md").delete()
        for name, text in texts.items() - held.items():
            bucket.put_object(Key=f"docs/{name} ü#%.md", Body=text.encode())
        held.clear()
        held.update(texts)

    def damage():
        bucket.objects.delete()
        bucket.delete()

    return of_files(Source(tmp_path, **s3_settings), publish, damage)


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "rows.csv"

    def put(rows):
        path.write_text("id,body,who\n" + "".join('"{}","{}","{}"\n'.format(*row) for row in rows))

    return of_rows(Source(tmp_path, kind="table", path=path.name, key="id"), put, path.unlink)


@pytest.fixture
def http(tmp_path, server):
    def put(rows):
        server.answer = lambda _: [{"id": id_, "body": body, "who": who} for id_, body, who in rows]

    def damage():
        server.answer = lambda _: (403, {}, b"")

    return of_rows(Source(tmp_path, kind="http", url=server.url, key="id"), put, damage)


@pytest.fixture
def feed(tmp_path):
    def render(texts):
        items = (f"<item><guid>{name}</guid><description>{text}</description></item>" for name, text in texts.items())
        return f'<rss version="2.0"><channel>{"".join(items)}</channel></rss>'

    return one_file(tmp_path, "feed.xml", render, kind="feed")


@pytest.fixture
def xmltv(tmp_path):
    def render(texts):
        programme = '<programme channel="{}" start="202601022015" stop="209901010000"><title>{}</title></programme>'
        return f"<tv>{''.join(programme.format(*pair) for pair in texts.items())}</tv>"

    return one_file(tmp_path, "guide.xml", render, kind="xmltv")


@pytest.fixture
def sql(tmp_path):
    def put(rows):
        with closing(sqlite3.connect(tmp_path / "rows.db")) as database, database:
            database.executescript("drop table if exists rows; create table rows (id, body, who)")
            database.executemany("insert into rows values (?, ?, ?)", rows)

    def damage():
        with closing(sqlite3.connect(tmp_path / "rows.db")) as database, database:
            database.execute("insert into rows values ('z', cast(x'ff' as text), '')")  # It fails after the first rows.

    return of_rows(
        Source(tmp_path, kind="sql", url="sqlite:///rows.db", query="select * from rows", key="id"), put, damage
    )


@pytest.fixture
def site(tmp_path, server):
    server.answer = website = Website()

    def publish(texts):
        website.pages = {f"/{name}": f"<p>{text}" for name, text in texts.items()}
        website.pages["/sitemap.xml"] = Website.sitemap(server.home, [f"/{quote(name, safe='')}" for name in texts])

    def damage():
        website.pages["/a"], website.pages["/sitemap.xml"] = (404, {}, b""), (501, {}, b"")

    return of_files(Source(tmp_path, kind="site", url=f"{server.home}/sitemap.xml", delay=0), publish, damage)


@pytest.fixture
def rclone(tmp_path, webdav):
    root = webdav[0] / tmp_path.name

    def publish(texts):
        mirror(root, texts)
        for name, text in texts.items():
            os.utime(root / f"{name}.md", (0, 10**9 + zlib.crc32(text.encode()) % 10**8))

    source = Source(tmp_path, kind="rclone", remote=webdav[1] + root.name, everyone=True)
    return of_files(source, publish, lambda: shutil.rmtree(root))


@pytest.fixture
def confluence(tmp_path, server):
    server.answer = wiki = Wiki()

    def publish(texts):
        wiki.pages = {id_: page for id_, page in wiki.pages.items() if page["title"] in texts}
        for name, text in texts.items():
            wiki.put(id_ := name.encode().hex(), name, f"<p>{text}</p>")
            if len(name) > 1:
                wiki.attach(f"att{id_}", f"{name}.md", id_)

    def restrict(*lists):
        """Confluence's restrictions hold on top of the source's `allow`, which is the first list."""
        wiki.restrictions = {b"a".hex(): lists[-1]}
        source.settings["allow"] = lists[0]

    source = Source(tmp_path, kind="confluence", url=f"{server.home}/wiki", spaces="ENG", allow=["staff"])
    source.settings["principals"] = {f"user:{name}": name for name in READERS}
    return Subject(source, publish, lambda: wiki.broken.append("pages.*cursor"), restrict)


@pytest.fixture(params=sorted({*kinds()} - FOLLOWED))
def subject(request):
    subject = request.getfixturevalue(request.param)
    subject.publish({"a": "Apples", "b": "Beans"})
    subject.source.scan()
    return subject


def content(record):
    assert (record.text is None) == bool(record.filename)
    return record.text or record.payload.decode()


def test_a_worker_elsewhere_can_fetch_what_was_listed(subject):
    connector = subject.source.connector
    items = sorted(connector.list({}, {}).items, key=lambda item: item.id)
    shutil.rmtree(connector.scratch, ignore_errors=True)
    shipped = pickle.dumps((connector, items))
    assert b"test-secret" not in shipped
    connector, items = pickle.loads(shipped)
    for item, text in zip(items, ["Apples", "Beans"], strict=True):
        assert text in content(connector.fetch(item))
        assert item.allow is None


def test_an_unchanged_source_changes_nothing_with_or_without_its_cursor(subject):
    assert subject.source.scan() == (set(), set())
    assert subject.source.listing.incomplete is None
    subject.source.cursor = {}
    assert subject.source.scan() == (set(), set())
    assert len(subject.source.listing.items) == 2


def test_an_edit_changes_one_fingerprint_and_no_id(subject):
    first, second = sorted(subject.source.items)
    subject.publish({"a": "Apples", "b": "Bread"})
    assert subject.source.scan() == ({second}, set())
    assert "Bread" in content(subject.source.fetch(second))
    assert set(subject.source.items) == {first, second}


def test_an_item_is_never_fetched_with_content_other_than_was_listed(subject):
    id_ = min(subject.source.items)
    subject.source.fetch(id_)
    subject.publish({"a": "Almonds", "b": "Beans"})
    with suppress(Vanished):
        assert "Apples" in content(subject.source.fetch(id_))


def test_documents_that_could_not_be_fetched_are_known_without_a_fingerprint(subject):
    known = {id_: document._replace(fingerprint="") for id_, document in subject.source.known.items()}
    subject.publish({"b": "Beans"})
    assert [item.id for item in subject.source.connector.list(known, {}).items] == [max(known)]


def test_additions_and_removals(subject):
    first = min(subject.source.items)
    subject.publish({"b": "Beans", "c": "Cheese on toast"})
    (added,), removed = subject.source.scan()
    assert "Cheese" in content(subject.source.fetch(added))
    assert removed == (set() if subject.source.settings["kind"] == "feed" else {first})


def test_a_listing_that_fails_or_is_partial_deletes_nothing_and_moves_no_watermark(subject, world):
    scanner = world.declare("s", **subject.source.settings)
    first = scanner.scan()
    subject.damage()
    second, status = scanner.scan(), world.status("s")
    assert (first.complete, second.complete, second.removed) == (True, False, 0)
    assert (status.documents, status.watermark, status.last_error) == (2, first.watermark, second.reason)
    assert "unexpectedly" not in second.reason


def configured(world, subject):
    """As a start or a reload leaves it."""
    scanner = world.declare("s", **subject.source.settings)
    rules.apply_config(world.ledger, world.config)
    return scanner


def readers_of_apples(world):
    return {name for name in READERS if "Apples" in "".join(world.texts("apples", [name], min_relevance=0))}


def test_no_reader_gains_by_a_restriction(subject, world):
    subject.restrict(["hr", "ops"])
    assert (configured(world, subject).scan().complete, readers_of_apples(world)) == (True, {"hr", "ops"})
    subject.restrict(["hr", "ops"], ["hr", "guest"])
    assert (configured(world, subject).scan().complete, readers_of_apples(world)) == (True, {"hr"})


def refuse_to_fetch(scanner, monkeypatch):
    def fetch(_item):
        raise Busy("the source", 600)

    monkeypatch.setattr(scanner.connector, "fetch", fetch)


def test_a_revocation_needs_no_fetch(subject, world, monkeypatch):
    subject.restrict(["hr", "ops"])
    assert (configured(world, subject).scan().complete, readers_of_apples(world)) == (True, {"hr", "ops"})
    subject.restrict(["hr", "ops"], ["hr"])
    refuse_to_fetch(scanner := configured(world, subject), monkeypatch)
    scanner.scan()
    assert readers_of_apples(world) == {"hr"}


@pytest.mark.parametrize("kind", ["folder", "git", "rclone", "s3", "site"])
def test_a_move_under_a_rule_needs_no_fetch(request, kind, world, monkeypatch):
    subject = request.getfixturevalue(kind)
    subject.publish({"c": "Apples", "b": "Beans"})
    subject.restrict(["hr"])
    (scanner := configured(world, subject)).scan()
    assert readers_of_apples(world) == {*READERS}
    subject.publish({"a": "Apples", "b": "Beans"})
    refuse_to_fetch(scanner, monkeypatch)
    scanner.scan()
    assert readers_of_apples(world) <= {"hr"}


def test_a_name_from_outside_never_becomes_a_path(subject, world, tmp_path):
    names = ["x／..／..／..／escaped", "x\\..\\..\\escaped", "-o escaped"]
    if subject.source.settings["kind"] not in ("folder", "git", "rclone"):  # No file on a disk has such a name.
        names += ["../../escaped", f"{tmp_path}/escaped"]
    subject.publish({name: f"Note {number}" for number, name in enumerate(names)})
    configured(world, subject).scan()
    assert [path for path in tmp_path.rglob("*escaped*") if path.parent != tmp_path / "root"] == []
    served = "".join(world.texts("note", ["staff"], min_relevance=0, k=20))
    assert all(f"Note {number}" in served for number in range(3))


SECRET = "hunter2hunter2"
TOKEN = {"token_env": "SECRET"}
OVER_HTTP = {
    "confluence": lambda url: {"url": f"{url}/wiki", "spaces": "ENG", "email": "a@example.com", **TOKEN},
    "feed": lambda url: {"url": f"{url}/?key={SECRET}", **TOKEN},
    "git": lambda url: {"url": f"{url}/a.git", **TOKEN},
    "http": lambda url: {"url": f"{url}/?key={SECRET}", "key": "id", **TOKEN},
    "rclone": lambda url: {"remote": f":webdav,url='{url}/',bearer_token={SECRET}:", "everyone": True},
    "s3": lambda url: {"url": "s3://b", "endpoint": url, "access_key_env": "SECRET", "secret_key_env": "SECRET"},
    "site": lambda url: {"url": f"{url}/sitemap.xml?key={SECRET}", "delay": 0, **TOKEN},
    "xmltv": lambda url: {"url": f"{url}/?key={SECRET}", **TOKEN},
}


@pytest.fixture(params=sorted({*kinds()} - {"folder", "sql", "table", *FOLLOWED}))
def over_http(request, world, server, monkeypatch):
    monkeypatch.setenv("SECRET", SECRET)
    return world.declare("s", kind=request.param, **OVER_HTTP[request.param](server.home))


def test_retry_after_is_obeyed(over_http, world, server):
    server.answer = lambda _: (429, {"Retry-After": 3_600}, b"")
    assert "left alone for 3600s" in over_http.scan().reason
    asked = len(server.requests)
    world.clock.advance(3_590)
    assert (over_http.scan().complete, len(server.requests)) == (False, asked)
    world.clock.advance(11)
    over_http.scan()
    assert len(server.requests) > asked


def test_secrets_stay_out_of_the_log_and_the_status(over_http, world, server, caplog):
    server.answer = lambda request: (403, {"Content-Type": "text/plain"}, f"{request.path} {request.headers}".encode())
    with caplog.at_level(logging.INFO):
        shown = over_http.scan().model_dump_json() + world.status("s").model_dump_json() + caplog.text
    sent = [request.headers["Authorization"].split()[-1] for request in server.requests]
    assert sent
    assert "403" in shown
    assert not any(secret in shown for secret in (SECRET, *sent))


def test_new_settings_reach_unchanged_documents(subject):
    subject.source.settings["metadata"] = {"team": "legal"}
    changed, _ = subject.source.scan()
    assert [subject.source.fetch(id_).metadata["team"] for id_ in changed] == ["legal"] * 2


@pytest.mark.parametrize("kind", kinds())
def test_an_unknown_key_is_named(tmp_path, kind):
    with pytest.raises(Invalid, match=r"sources\.s\.alow: unknown key"):
        Source(tmp_path, kind=kind, alow=[]).scan()


@pytest.mark.parametrize("kind", ["ftp", "contract", "common", ".."])
def test_an_unknown_kind_is_named(tmp_path, kind):
    with pytest.raises(Invalid, match=r"sources\.s\.kind: .* choose from confluence, feed, folder"):
        Source(tmp_path, kind=kind).scan()


@pytest.mark.parametrize(("example", "documents"), [("handbook", 3), ("listings", 8)])
def test_the_examples_run(tmp_path, example, documents):
    config = load_config(Path(__file__).parents[2] / "configs" / f"{example}.yaml", data=tmp_path)
    connectors = [open_connector(name, config) for name in config.sources]
    records = [connector.fetch(item) for connector in connectors for item in connector.list({}, {}).items]
    assert len(list(filter(content, records))) == documents
