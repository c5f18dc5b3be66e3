import os
import shutil
import subprocess
import time

import pytest

from freshline.errors import Invalid
from freshline_pipelines.connectors.contract import SourceError, Vanished
from tests.pipelines.scanning import Source, write
from tests.pipelines.stand_ins import Drive

NAMES = ["a.md", "-b c.md", "#ü*[1].md", "pay/ d.md"]


@pytest.fixture
def drive(tmp_path, webdav):
    root = webdav[0] / tmp_path.name
    write(root, {name: f"Text of {name}" for name in NAMES})
    for name in NAMES:
        os.utime(root / name, (0, 10**9))
    return root, webdav[1] + root.name


def test_a_scan_fetches_a_batch_at_once_and_follows_a_rename(world, drive, monkeypatch):
    (root, remote), runs, popen = drive, [], subprocess.Popen
    scanner = world.declare("drive", kind="rclone", remote=remote, access={"pay": ["hr"]}, everyone=True)
    monkeypatch.setattr(subprocess, "Popen", lambda command, **more: runs.append(command[1]) or popen(command, **more))
    assert (scanner.scan().added, runs) == (4, ["lsjson", "copy", "backend"])
    assert (scanner.scan().unchanged, runs[3:]) == (4, ["lsjson"])
    assert sorted(world.texts("text", min_relevance=0)) == sorted(f"Text of {name}" for name in NAMES[:3])
    shutil.move(root / "pay", root / "open")
    assert scanner.scan().changed == 1
    assert ("pay/ d.md", "open/ d.md") in [
        (each.id, each.uri) for each in world.search("text", min_relevance=0).evidence
    ]
    assert not any(scanner.connector.scratch.iterdir())


def test_an_edit_within_one_tick_of_the_remote_s_clock_is_not_missed(tmp_path, drive, monkeypatch):
    source = Source(tmp_path, kind="rclone", remote=drive[1], include="a.md", everyone=True)
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: 10**9 + 0.5)
        source.scan()
    assert source.scan() == ({"a.md"}, set())


def test_what_is_missing_is_named(tmp_path, monkeypatch):
    source = Source(tmp_path, kind="rclone", remote="nowhere:x", config="rclone.conf", everyone=True)
    with pytest.raises(SourceError, match="didn't find section in config file"):
        source.scan()
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SourceError, match="rclone is not installed"):
        source.scan()


@pytest.fixture
def remote(server):
    return {"kind": "rclone", "remote": f":webdav,url='{server.home}':", "allow": ["staff"]}


@pytest.mark.parametrize("settings", [{}, {"access": {"pay": ["hr"]}}, {"allow": ["hr"], "everyone": True}])
def test_it_has_to_say_who_may_read(tmp_path, remote, server, settings):
    server.answer = Drive({"a.md": "Text"})
    with pytest.raises(Invalid, match=r"sources\.s: .*allow.*everyone"):
        Source(tmp_path, kind="rclone", remote=remote["remote"], **settings).scan()
    for said in ({"everyone": True}, {"allow": []}, {"access": {"**": ["hr"]}}):
        assert Source(tmp_path, kind="rclone", remote=remote["remote"], **said).scan()[0] == {"a.md"}


@pytest.mark.parametrize("together", [True, False])
def test_no_name_is_a_local_path(tmp_path, remote, server, monkeypatch, together):
    names = ["a／..／..／..／x.md", "Minutes 1／2／2026.md", "．．/y.md", "Pay.md", "pay.md", f"{'long ' * 60}.md"]
    server.answer = Drive({name: f"Text {number}" for number, name in enumerate(names)})
    source, on_disk, remove = Source(tmp_path, **remote), [], shutil.rmtree
    monkeypatch.setattr(shutil, "rmtree", lambda path, **more: on_disk.extend(tmp_path.rglob("*.md")) or remove(path))
    source.scan()
    connector, items = source.connector, [source.items[name] for name in names]
    with connector.fetching(items if together else []):
        assert [connector.fetch(item).payload.decode() for item in items] == [*server.answer.files.values()]
    assert [*on_disk, *tmp_path.rglob("*.md")] == []


@pytest.mark.parametrize(("stated_size", "count"), [(3, 1), (3, 2), (900, 1), (900, 2)])
def test_a_size_that_differs_from_the_download_s_is_read(tmp_path, remote, server, stated_size, count):
    server.answer = drive = Drive({f"{number}.md": "The whole text" for number in range(count)})
    drive.stated_size, source = stated_size, Source(tmp_path, **remote)
    source.scan()
    connector, items = source.connector, [*source.items.values()]
    with connector.fetching(items):
        assert [connector.fetch(item).payload for item in items] == [b"The whole text"] * count
    assert sum(request.command == "GET" for request in server.requests) == count
    drive.stated_size += 1
    with connector.fetching(items), pytest.raises(Vanished):
        connector.fetch(items[0])


def test_a_folder_that_cannot_be_listed_holds_only_its_own_files(tmp_path, remote, server):
    names = ["a.md", "pay (old)/b.md", "pay (old)/x/c.md", "pay/d.md", "#recycle/e.md"]
    server.answer = drive = Drive(dict.fromkeys(names, "Text"))
    drive.refused, source = {"#recycle"}, Source(tmp_path, **remote)
    assert (len(source.scan()[0]), source.listing.incomplete) == (4, None)
    drive.refused.add("pay (old)")
    del drive.files["pay/d.md"]
    assert (source.scan(), source.listing.unreached) == ((set(), {"pay/d.md"}), {*names[1:3]})
    assert "cannot list 'pay (old)/': rclone lsjson failed (403)" in source.listing.incomplete
