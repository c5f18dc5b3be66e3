import os
import time
from datetime import UTC, datetime
from queue import Queue
from threading import Event, Thread

import pytest

from freshline.errors import Invalid
from freshline_pipelines.connectors.contract import SourceError, Vanished
from freshline_pipelines.parsers import MAX_FILE_BYTES
from tests.pipelines.scanning import Source, write


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


def scanned(root, files, **settings):
    write(root, files if isinstance(files, dict) else dict.fromkeys(files, "text"))
    source = Source(root, kind="folder", path=".", **settings)
    source.scan()
    return source


def test_what_is_skipped(root):
    write(root, {"../outside.md": "text"})
    (root / "out.md").symlink_to("../outside.md")
    (root / "up").symlink_to("..")
    (root / "loop.md").symlink_to("loop.md")
    (root / "ours.md").symlink_to("data/a.md")
    os.mkfifo(root / "pipe.md")
    source = scanned(root, ["a.md", "b/c.TXT", ".a.md", ".git/a.md", "~$a.docx", "a.md.part", "data/a.md", "a.zip"])
    assert set(source.items) == {"a.md", "b/c.TXT"}
    assert source.listing.incomplete is None
    assert dict(source.listing.skipped) == {
        **dict.fromkeys(["a.zip", "up"], "unsupported type"),
        **dict.fromkeys(["loop.md", "ours.md", "out.md"], "a link to what is not part of the source"),
        "pipe.md": "not a regular file",
    }


def test_include_and_exclude(root):
    files = ["a.md", "a.txt", "x/b.md", "x/drafts/c.md", "old/d.md", "x/old/e.md"]
    source = scanned(root, files, include="*.md", exclude=["drafts", "/old/"])
    assert set(source.items) == {"a.md", "x/b.md", "x/old/e.md"}


@pytest.mark.parametrize("pattern", ["pay/**", "pay", "pay/", "./pay/*", "/pay", "Pay/**", "{pay,hr}/**"])
def test_every_way_to_name_a_folder_restricts_it(root, pattern):
    source = scanned(root, ["a.md", "payroll.md", "pay/2026/a.md"], access={pattern: ["hr"]})
    assert {id_: item.allow for id_, item in source.items.items() if item.allow} == {"pay/2026/a.md": ("hr",)}


def test_overlapping_globs_and_links_only_narrow_access(root):
    (root / "link.md").symlink_to("pay/a.md")
    access = {"pay": ["hr", "board"], "pay/top": ["board", "cfo"], "*.txt": []}
    source = scanned(root, ["pay/a.md", "pay/top/a.md", "pay/a.txt"], access=access)
    assert {id_: item.allow for id_, item in source.items.items()} == {
        "pay/a.md": ("board", "hr"),
        "link.md": ("board", "hr"),
        "pay/top/a.md": ("board",),
        "pay/a.txt": (),
    }


def test_a_glob_that_could_match_nothing_is_refused(root):
    with pytest.raises(Invalid, match=r"sources\.s\.access"):
        scanned(root, [], access={"pay\\**": ["hr"]})


def test_a_change_of_access_changes_only_the_files_that_it_covers(root):
    source = scanned(root, ["a.md", "pay/a.md"])
    source.settings["access"] = {"pay": ["hr"]}
    assert source.scan() == ({"pay/a.md"}, set())


def test_a_rename_keeps_the_id_and_the_next_file_there_gets_another(root):
    source = scanned(root, ["x/a.md"], base_url="https://example.com/")
    (root / "x").rename(root / "y z")
    assert source.scan() == ({"x/a.md"}, set())
    assert source.fetch("x/a.md").uri == "https://example.com/y%20z/a.md"
    write(root, {"x/a.md": "another"})
    source.scan()
    assert source.paths == {"x/a.md": "y z/a.md", "x/a.md (2)": "x/a.md"}


def test_a_rename_and_a_new_file_in_its_place_between_two_scans(root):
    source = scanned(root, ["a.md"])
    (root / "a.md").rename(root / "b.md")
    write(root, {"a.md": "another"})
    source.scan()
    assert source.paths == {"a.md": "b.md", "a.md (2)": "a.md"}


def test_a_file_and_its_link_keep_their_own_ids_when_their_folder_is_renamed(root):
    write(root, {"x/a.md": "text"})
    (root / "x/link.md").symlink_to("a.md")
    source = scanned(root, [])
    (root / "x").rename(root / "y")
    source.scan()
    assert source.paths == {"x/a.md": "y/a.md", "x/link.md": "y/link.md"}


def test_the_same_inode_with_other_content_is_another_document(root):
    source = scanned(root, ["a.md"])
    (root / "a.md").rename(root / "b.md")
    write(root, {"b.md": "another"})
    assert source.scan() == ({"b.md"}, {"a.md"})


def test_saving_through_a_temporary_file_is_an_edit(root):
    source = scanned(root, ["a.md", "a.new.md"])
    (root / "a.new.md").replace(root / "a.md")
    assert source.scan() == ({"a.md"}, {"a.new.md"})


def test_a_file_that_an_editor_has_moved_aside_is_not_deleted(root, monkeypatch):
    source = scanned(root, ["a.md"])
    (root / "a.md").rename(root / "a.md~")
    monkeypatch.setattr(time, "sleep", lambda _: write(root, {"a.md": "saved"}))
    assert source.scan() == ({"a.md"}, set())


def test_an_edit_that_keeps_size_and_time_is_seen(root):
    source = scanned(root, {"a.md": "30"})
    source.fetch("a.md")
    before = (root / "a.md").stat()
    write(root, {"a.md": "60"})
    os.utime(root / "a.md", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert source.scan() == ({"a.md"}, set())


@pytest.mark.parametrize("year", [2001, 2099])
def test_changed_at_is_the_modification_time(root, year):
    source, moment = scanned(root, ["a.md"]), datetime(year, 2, 3, tzinfo=UTC)
    os.utime(root / "a.md", (0, moment.timestamp()))
    source.scan()
    assert source.fetch("a.md").changed_at == moment


def test_a_file_that_is_gone_or_still_being_written_is_left_for_later(root):
    source = scanned(root, ["a.md", "b.md"])
    write(root, {"a.md": "text and more"})
    (root / "b.md").unlink()
    for id_ in source.items:
        with pytest.raises(Vanished):
            source.fetch(id_)


def test_a_large_file_is_refused_unread(root):
    source = scanned(root, ["a.md"])
    os.truncate(root / "a.md", MAX_FILE_BYTES + 1)
    source.scan()
    with pytest.raises(SourceError, match="too large"):
        source.fetch("a.md")


def test_an_unreadable_subfolder_makes_the_listing_incomplete(root, monkeypatch):
    source, scandir = scanned(root, ["a.md", "pay/a.md"]), os.scandir

    def refuse(path):  # File modes would not stop root.
        if path.name == "pay":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse)
    assert source.scan() == (set(), set())
    assert source.listing.incomplete.endswith("pay': Permission denied")


def test_look_handles_edits_and_leaves_the_rest_to_a_listing(root):
    source = scanned(root, ["a.md", "gone.md", "x/b.md", "a.zip"])
    known = source.known
    write(root, {"a.md": "edited", "new.md": "text"})
    (root / "gone.md").unlink()
    (item,) = source.connector.look(["a.md", "a.zip"], {"a.md": known["a.md"]}).items
    assert source.connector.fetch(item).payload == b"edited"
    assert source.connector.look(["gone.md"], {"gone.md": known["gone.md"]}) is None
    assert [source.connector.look([path], {}) for path in ("new.md", "x", "moved-away")] == [None] * 3


def test_watch_reports_an_atomic_save_as_its_file_and_ignores_our_data(root):
    source, batches, stop = scanned(root, ["a.md", "data/ledger"]), Queue(), Event()
    watcher = Thread(target=lambda: [batches.put(batch) for batch in source.connector.watch(stop)])
    watcher.start()
    try:
        assert batches.get(timeout=10) is None
        write(root, {"data/ledger": "more", "a.md.tmp": "saved"})
        (root / "a.md.tmp").replace(root / "a.md")
        assert batches.get(timeout=10) == {"a.md"}
    finally:
        stop.set()
        watcher.join()
