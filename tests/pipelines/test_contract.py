"""What scans rely on, over every connector. Each fixture returns a source and a way to set or break its content."""

import pickle
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pytest

from freshline.config import load_config
from freshline.errors import Invalid
from freshline_pipelines.connectors import kinds, open_connector
from freshline_pipelines.connectors.contract import SourceError, Vanished
from tests.pipelines.repositories import commit
from tests.pipelines.scanning import Source, write


class World(NamedTuple):
    source: Source
    publish: Callable
    """Takes texts by name."""
    damage: Callable


def mirror(root, texts):
    wanted = {root / f"{name}.md": text for name, text in texts.items()}
    for path in set(root.glob("*.md")) - wanted.keys():
        path.unlink()
    write(root, {path: text for path, text in wanted.items() if not path.exists() or path.read_text() != text})


def one_file(base, name, render, **settings):
    path = base / name
    return World(Source(base, path=name, **settings), lambda texts: path.write_text(render(texts)), path.unlink)


@pytest.fixture
def folder(tmp_path):
    root = tmp_path / "root"
    source = Source(tmp_path, kind="folder", path="root")
    return World(source, lambda texts: mirror(root, texts), lambda: shutil.rmtree(root))


@pytest.fixture
def git(tmp_path):
    root = tmp_path / "root"

    def publish(texts):
        mirror(root, texts)
        commit(root, {})

    return World(Source(tmp_path, kind="git", url="root"), publish, lambda: shutil.rmtree(root))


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

    return World(Source(tmp_path, **s3_settings), publish, damage)


@pytest.fixture
def table(tmp_path):
    def render(texts):
        return "id,body\n" + "".join(f"{name},{text}\n" for name, text in texts.items())

    return one_file(tmp_path, "rows.csv", render, kind="table", key="id")


@pytest.fixture
def http(tmp_path, server):
    def publish(texts):
        server.answer = lambda _: [{"id": name, "body": text} for name, text in texts.items()]

    def damage():
        server.answer = lambda _: (403, {}, b"")

    return World(Source(tmp_path, kind="http", url=server.url, key="id"), publish, damage)


@pytest.fixture
def feed(tmp_path):
    def render(texts):
        items = (f"<item><guid>{name}</guid><description>{text}</description></item>" for name, text in texts.items())
        return f'<rss version="2.0"><channel>{"".join(items)}</channel></rss>'

    return one_file(tmp_path, "feed.xml", render, kind="feed")


@pytest.fixture
def xmltv(tmp_path):
    def render(texts):
        programme = '<programme channel="{}" start="202601022015"><title>{}</title></programme>'
        return f"<tv>{''.join(programme.format(*pair) for pair in texts.items())}</tv>"

    return one_file(tmp_path, "guide.xml", render, kind="xmltv")


@pytest.fixture(params=kinds())
def world(request):
    world = request.getfixturevalue(request.param)
    world.publish({"a": "Apples", "b": "Beans"})
    world.source.scan()
    return world


def content(record):
    assert (record.text is None) == bool(record.filename)
    return record.text or record.payload.decode()


def test_a_worker_elsewhere_can_fetch_what_was_listed(world):
    connector = world.source.connector
    items = sorted(connector.list({}, {}).items, key=lambda item: item.id)
    shutil.rmtree(connector.scratch, ignore_errors=True)
    shipped = pickle.dumps((connector, items))
    assert b"test-secret" not in shipped
    connector, items = pickle.loads(shipped)
    for item, text in zip(items, ["Apples", "Beans"], strict=True):
        assert text in content(connector.fetch(item))
        assert item.allow is None


def test_an_unchanged_source_changes_nothing_with_or_without_its_cursor(world):
    assert world.source.scan() == (set(), set())
    assert world.source.listing.incomplete is None
    world.source.cursor = {}
    assert world.source.scan() == (set(), set())
    assert len(world.source.listing.items) == 2


def test_an_edit_changes_one_fingerprint_and_no_id(world):
    first, second = sorted(world.source.items)
    world.publish({"a": "Apples", "b": "Bread"})
    assert world.source.scan() == ({second}, set())
    assert "Bread" in content(world.source.fetch(second))
    assert set(world.source.items) == {first, second}


def test_an_item_is_never_fetched_with_content_other_than_was_listed(world):
    id_ = min(world.source.items)
    world.source.fetch(id_)
    world.publish({"a": "Almonds", "b": "Beans"})
    with suppress(Vanished):
        assert "Apples" in content(world.source.fetch(id_))


def test_documents_that_could_not_be_fetched_are_known_without_a_fingerprint(world):
    known = {id_: document._replace(fingerprint="") for id_, document in world.source.known.items()}
    world.publish({"b": "Beans"})
    assert [item.id for item in world.source.connector.list(known, {}).items] == [max(known)]


def test_additions_and_removals(world):
    first = min(world.source.items)
    world.publish({"b": "Beans", "c": "Cheese on toast"})
    (added,), removed = world.source.scan()
    assert "Cheese" in content(world.source.fetch(added))
    assert removed == (set() if world.source.settings["kind"] == "feed" else {first})


def test_a_source_that_cannot_be_read_never_looks_empty_or_unchanged(world):
    world.damage()
    with suppress(SourceError):
        world.source.scan()
        assert world.source.listing.incomplete


def test_new_settings_reach_unchanged_documents(world):
    world.source.settings["metadata"] = {"team": "legal"}
    changed, _ = world.source.scan()
    assert [world.source.fetch(id_).metadata["team"] for id_ in changed] == ["legal"] * 2


@pytest.mark.parametrize("kind", kinds())
def test_an_unknown_key_is_named(tmp_path, kind):
    with pytest.raises(Invalid, match=r"sources\.s\.alow: unknown key"):
        Source(tmp_path, kind=kind, alow=[]).scan()


@pytest.mark.parametrize("kind", ["ftp", "contract", "common", ".."])
def test_an_unknown_kind_is_named(tmp_path, kind):
    with pytest.raises(Invalid, match=r"sources\.s\.kind: .* choose from feed, folder"):
        Source(tmp_path, kind=kind).scan()


@pytest.mark.parametrize(("example", "documents"), [("handbook", 3), ("listings", 8)])
def test_the_examples_run(tmp_path, example, documents):
    config = load_config(Path(__file__).parents[2] / "configs" / f"{example}.yaml", data=tmp_path)
    connectors = [open_connector(name, config) for name in config.sources]
    records = [connector.fetch(item) for connector in connectors for item in connector.list({}, {}).items]
    assert len(list(filter(content, records))) == documents
