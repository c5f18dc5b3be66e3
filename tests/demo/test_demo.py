import os
import re
import subprocess
import sys

import psutil

SCENES = (
    r"1\. The edition in force.*31 euros.*superseded.*22 euros.*31 euros",
    r"2\. An answer.*30 days",
    r"3\. An edit.*14 days.*Known to hold",
    r"4\. A revocation.*18%.*no-authorized-evidence",
    r"5\. A stale abstention.*18:40.*stale-evidence",
    r"6\. An as-of query.*30 days",
)


def test_the_demo_shows_its_scenes_and_leaves_nothing_behind(tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path), "FRESHLINE_TOKEN": "for another service"}
    command = [sys.executable, "-m", "freshline_serve.cli", "demo"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert re.search(".*".join(SCENES), done.stdout, re.S), done.stdout
    assert list(tmp_path.glob("*freshline*")) == []
    environments = (process.info["environ"] or {} for process in psutil.process_iter(["environ"]))
    assert not any(str(tmp_path) in found.get("FRESHLINE_DATA", "") for found in environments)
