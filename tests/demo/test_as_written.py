"""The README and the tutorial, typed into a shell as they are written, and the guides' configurations.

In those pages a `text` block is the output of the block before it, where `…` stands for anything.
"""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest

from freshline.client.discovery import live_url
from freshline_core.config import load_config
from freshline_pipelines.connectors import connector_of
from freshline_serve.cli import demo
from tests.running import eventually

ROOT = Path(__file__).parents[2]
README, TUTORIAL = ROOT / "README.md", ROOT / "docs/tutorial.md"
GUIDES = sorted((ROOT / "docs/guides").glob("*.md"))
SERVE = ["make", "up", "FOLDER=your/docs"]
VARYING = re.compile(
    r"\d{4}-\d\d-\d\d([ T][\d:.]+Z)?|\d\d:\d\d UTC|revision \d+|confirmed [\w. ]+? earlier|Confidence \d+%|answer \w+,"
)


class Block(NamedTuple):
    language: str
    code: str
    output: str | None


def blocks(page):
    found = re.findall(r"^```(\w+)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", page.read_text(), re.M | re.S)
    return [Block(language, code, output or None) for language, code, output in found]


def make_commands(page):
    lines = (line for block in blocks(page) for line in block.code.splitlines())
    return [shlex.split(line, comments=True) for line in lines if line.startswith("make ")]


def reads_as(shown, printed):
    """But for times, ids and where the lines break."""
    shown, printed = (VARYING.sub("*", " ".join(text.split())) for text in (shown, printed))
    return re.fullmatch(".*".join(re.escape(part.strip()) for part in shown.split("…")), printed) is not None


class Terminal:
    """Runs one block at a time. A block has the variables that those before it set."""

    def __init__(self, checkout):
        self.checkout = checkout
        self._variables = shlex.quote(str(checkout.with_name("variables")))
        inherited = re.compile(r"MAKE|MFLAGS|CONFIG$|FRESHLINE_(URL|TOKEN|DATA)")
        self.environment = {name: value for name, value in os.environ.items() if not inherited.match(name)}
        self.environment |= {"XDG_STATE_HOME": str(checkout.with_name("state")), "PORT": "0"}

    def run(self, code):
        keep = f"export -p | grep -v '^declare -[a-z]*r' > {self._variables}"  # All but those that are read-only.
        script = f"touch {self._variables}; . {self._variables}; trap {shlex.quote(keep)} EXIT\n{code}"
        command = ["bash", "-ae", "-o", "pipefail", "-c", script]
        return subprocess.run(command, cwd=self.checkout, env=self.environment, capture_output=True, text=True)

    def follow(self, block):
        code = {"sh": block.code, "python": f"python -c {shlex.quote(block.code)}"}[block.language]
        if block.output is None:
            time.sleep(1)  # As a reader would. The tutorial notes a time in whole seconds.
            done = self.run(code)
            assert done.returncode == 0, code + done.stdout + done.stderr
            return
        deadline = time.monotonic() + 60  # Such a block changes nothing, so it can be repeated until an edit shows.
        while not reads_as(block.output, (done := self.run(code)).stdout):
            assert time.monotonic() < deadline, code + done.stdout + done.stderr


@pytest.fixture
def terminal(tmp_path):
    """In a checkout that is installed already, where `your/docs` holds the demo's handbook."""
    checkout = tmp_path / "checkout"
    shutil.copytree(Path(demo.__file__).parent / "sample/handbook", checkout / "your/docs")
    for entry in ROOT.iterdir():
        if not entry.name.startswith(".") and entry.name != "your":
            (checkout / entry.name).symlink_to(entry)
    (checkout / ".venv").mkdir()
    (checkout / ".venv/bin").symlink_to(Path(sys.executable).parent)
    (checkout / ".venv/installed").touch()
    return Terminal(checkout)


@contextmanager
def serving(terminal):
    log = terminal.checkout.with_name("up.log")
    with log.open("w") as output:
        where = {"cwd": terminal.checkout, "env": terminal.environment, "stdout": output, "stderr": output}
        process = subprocess.Popen(SERVE, start_new_session=True, **where)
    try:
        eventually(lambda: "Freshline is ready" in log.read_text() or process.poll() is not None, timeout_s=600)
        assert process.poll() is None, log.read_text()
        yield
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGINT)  # Ctrl-C.
        process.wait(60)


def test_the_tutorial_and_the_readme_run_as_written(terminal):
    with serving(terminal):
        for block in [*blocks(TUTORIAL), *blocks(README)]:
            if not block.code.startswith("make "):
                terminal.follow(block)
    assert live_url(terminal.checkout / ".freshline") is None
    assert not (terminal.checkout / "your/docs/freshline-tutorial").exists()


def test_their_make_commands_are_the_one_that_is_run_above_or_other_real_targets(terminal):
    """`make demo` has a test of its own, and `make test` is what runs this."""
    assert make_commands(TUTORIAL) == [SERVE]
    assert make_commands(README) == [["make", "demo"], SERVE, ["make", "test"]]
    done = terminal.run("make --dry-run demo test")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.stem)
def test_a_guides_configurations_load(guide, tmp_path):
    configurations = [block.code for block in blocks(guide) if block.language == "yaml"]
    assert configurations
    for text in configurations:
        (file := tmp_path / "freshline.yaml").write_text(text)
        for source in load_config(file).sources.values():
            connector_of(source.kind).Settings.model_validate(source.model_extra)
