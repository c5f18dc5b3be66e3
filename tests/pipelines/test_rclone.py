import os
import shutil
import subprocess
import time

import pytest

from freshline_pipelines.connectors.contract import SourceError
from tests.pipelines.scanning import Source, write

NAMES = ["a.md", "-b c.md", "#ü*[1].md", "pay/ d.md"]


@pytest.fixture
def drive(tmp_path, webdav):
    root = webdav[0] / tmp_path.name
    write(root, {name: f"Text of {name}" for name in NAMES})
    for name in NAMES:
        os.utime(root / name, (0, 10**9))
    return root, webdav[1] + root.name


def test_a_scan_takes_one_run_to_list_and_one_to_fetch_and_follows_a_rename(world, drive, monkeypatch):
    (root, remote), runs, popen = drive, [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda command, **more: runs.append(command[1]) or popen(command, **more))
    scanner = world.declare("drive", kind="rclone", remote=remote, access={"pay": ["hr"]})
    assert (scanner.scan().added, scanner.scan().unchanged, runs) == (4, 4, ["lsjson", "copy", "lsjson"])
    assert sorted(world.texts("text", min_relevance=0)) == sorted(f"Text of {name}" for name in NAMES[:3])
    shutil.move(root / "pay", root / "open")
    assert scanner.scan().changed == 1
    assert ("pay/ d.md", "open/ d.md") in [
        (each.id, each.uri) for each in world.search("text", min_relevance=0).evidence
    ]
    assert not any(scanner.connector.scratch.iterdir())


def test_an_edit_within_one_tick_of_the_remote_s_clock_is_not_missed(tmp_path, drive, monkeypatch):
    source = Source(tmp_path, kind="rclone", remote=drive[1], include="a.md")
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: 10**9 + 0.5)
        source.scan()
    assert source.scan() == ({"a.md"}, set())


def test_what_is_missing_is_named(tmp_path, monkeypatch):
    source = Source(tmp_path, kind="rclone", remote="nowhere:x", config="rclone.conf")
    with pytest.raises(SourceError, match="didn't find section in config file"):
        source.scan()
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SourceError, match="rclone is not installed"):
        source.scan()
