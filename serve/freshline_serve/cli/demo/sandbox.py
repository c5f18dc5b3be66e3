"""A service of the demo's own, on a copy of the sample, which leaves nothing behind."""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from freshline.client import Client
from freshline.client.discovery import live_url
from freshline.errors import Unavailable
from freshline_serve.cli.terminal.output import say, working

_SAMPLE = Path(__file__).parent / "sample"
_POLL_S = 0.1
_STOP_TIMEOUT_S = 60


@contextmanager
def sample_service() -> Iterator[tuple[Client, Path]]:
    """Yields a client, and the folder that holds the sample."""
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    with TemporaryDirectory(prefix="freshline-demo-") as name:
        folder = Path(shutil.copytree(_SAMPLE, Path(name) / "sample"))
        data = Path(name) / "data"
        _isolate(data)
        say("Starting Freshline on a copy of a small ferry line's documents. The first start prepares the models.")
        with _running(folder / "freshline.yaml", data, Path(name) / "up.log"), Client() as client:
            yield client, folder


def _isolate(data: Path) -> None:
    """The tour's commands find this service and no other, and the user's own commands do not find this one."""
    os.environ.update(FRESHLINE_DATA=str(data), XDG_STATE_HOME=str(data.with_name("state")))
    for variable in ("FRESHLINE_URL", "FRESHLINE_TOKEN"):
        os.environ.pop(variable, None)


@contextmanager
def _running(config: Path, data: Path, log: Path) -> Iterator[None]:
    command = [sys.executable, "-m", "freshline_serve.cli", "up", f"--config={config}", f"--data={data}", "--port=0"]
    with log.open("wb") as output:
        child = subprocess.Popen(command, cwd=config.parent, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        with working("Starting"):
            while live_url(data) is None:
                if child.poll() is not None:
                    last_words = log.read_text(errors="replace").strip().rpartition("\n")[2]
                    raise Unavailable(f"the service did not start: {last_words.removeprefix('freshline: ')}")
                time.sleep(_POLL_S)
        yield
    finally:
        _stop(child)


def _stop(child: subprocess.Popen[bytes]) -> None:
    child.terminate()
    try:
        with working("Stopping"):
            child.wait(_STOP_TIMEOUT_S)
    finally:
        child.kill()  # Its launcher takes Ray down even then.
        child.wait()
