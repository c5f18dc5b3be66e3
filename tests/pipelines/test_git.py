import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from freshline.errors import Invalid
from freshline_pipelines.connectors.contract import SourceError
from tests.pipelines.repositories import commit, git
from tests.pipelines.scanning import Source

TEXT = "".join(f"Line {number} of the policy.\n" for number in range(20))


@pytest.fixture
def root(tmp_path):
    commit(tmp_path / "root", {"a.md": TEXT, "b c é.md": "Other", "logo.zip": "", ".ci/notes.md": ""})
    return tmp_path / "root"


@pytest.fixture
def source(root):
    source = Source(root.parent, kind="git", url="root", ref="main")
    source.scan()
    return source


def test_each_file_has_its_own_last_commit(root, source):
    first = git(root, "rev-parse", "HEAD")
    commit(root, {})
    second = commit(root, {"a.md": "Edited"}, at="2026-03-04T05:06:07-07:00")
    assert source.scan() == ({"a.md"}, set())
    records = [source.fetch(id_) for id_ in ("a.md", "b c é.md")]
    assert [(record.revision_label, record.changed_at.isoformat()) for record in records] == [
        (second, "2026-03-04T05:06:07-07:00"),
        (first, "2026-01-02T03:04:05+08:00"),
    ]
    assert source.connector.list({}, {}).items == source.listing.items


def test_a_merged_change_has_the_time_of_the_merge(root, source):
    git(root, "switch", "-qc", "topic")
    commit(root, {"a.md": "Edited"})
    git(root, "switch", "-q", "main")
    git(root, "merge", "-q", "--no-ff", "-m", "Merge", "topic", at="2026-06-01T00:00:00+00:00")
    source.scan()
    assert source.fetch("a.md").changed_at.month == 6


def test_links_and_uncommitted_work_are_left_out(root, source):
    (root / "link.md").symlink_to("a.md")
    commit(root, {})
    (root / "a.md").write_text("Uncommitted")
    assert source.scan() == (set(), set())
    assert source.listing.skipped == [("logo.zip", "unsupported type")]


def test_renames_are_followed_through_several_commits(root, source):
    git(root, "mv", "a.md", "x.md")
    commit(root, {"x.md": TEXT + "More"})
    git(root, "mv", "x.md", "y.md")
    commit(root, {})
    commit(root, {"y.md": "Rewritten", "a.md": "Another"})
    source.scan()
    assert source.paths == {"a.md": "y.md", "a.md (2)": "a.md", "b c é.md": "b c é.md"}
    assert source.fetch("a.md").uri == "y.md"


def test_rewritten_history(root, source):
    git(root, "mv", "a.md", "x.md")
    commit(root, {}, "--amend")
    assert source.scan() == ({"a.md"}, set())
    assert source.paths["a.md"] == "x.md"


def test_an_annotated_tag(root):
    git(root, "tag", "-am", "Release", "v1")
    commit(root, {"later.md": "Later"})
    assert Source(root.parent, kind="git", url="root", ref="v1").scan()[0] == {"a.md", "b c é.md"}


def test_a_ref_is_never_an_option(tmp_path):
    with pytest.raises(Invalid, match=r"sources\.s\.ref"):
        Source(tmp_path, kind="git", url="root", ref="--all").scan()


def test_a_token_is_sent_and_never_shown(tmp_path, server, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    server.answer = lambda _: (403, {}, b"")
    with pytest.raises(SourceError, match=r"git fetch failed.*403") as raised:
        Source(tmp_path, kind="git", url=server.url, token_env="TOKEN").scan()
    assert "hunter2" not in str(raised.value)
    assert server.requests[0].headers["Authorization"].startswith("Basic ")


def test_a_deletion_has_the_time_of_its_commit(tmp_path):
    commit(tmp_path / "root", {"a.md": "text", "b.md": "more"})
    source = Source(tmp_path, kind="git", url="root")
    source.scan()
    (tmp_path / "root/a.md").unlink()
    commit(tmp_path / "root", {}, at="2026-03-04T05:06:07+00:00")
    commit(tmp_path / "root", {"b.md": "later"})
    source.scan()
    assert {path: at.isoformat() for path, at in source.listing.removed_at.items()} == {
        "a.md": "2026-03-04T05:06:07+00:00"
    }


def test_a_remote_that_never_finishes_is_hung_up_on(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        scan = pool.submit(
            Source(tmp_path, kind="git", url=f"http://127.0.0.1:{listener.getsockname()[1]}", timeout=2).scan
        )
        listener.settimeout(10)
        with listener.accept()[0] as connection, connection.makefile("rb") as request:
            connection.settimeout(10)
            assert request.read().startswith(b"GET ")
        assert "took more than 2s" in str(scan.exception())


def test_a_clone_of_which_only_a_part_is_left_is_made_whole(source):
    (source.connector.scratch / "clone.git" / "HEAD").unlink()
    assert source.scan() == (set(), set())
