"""What a node keeps on disk.

In its folder:  ray.token                 for the dashboard, job submission and Prometheus
                ray.dashboard             the dashboard's address, while the node runs
                prometheus-targets.json   Prometheus's service discovery, while the node runs
                logs/ray, logs/ray.1      this run's logs and the last one's

Sockets and everything else are in a private scratch folder, which goes when the node does.
"""

import os
import secrets
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from freshline_cluster.launcher.processes import mark_of

SESSION = "session_freshline"
TOKEN = "ray.token"
DASHBOARD = "ray.dashboard"

_TARGETS = "prometheus-targets.json"
# Neither the data folder nor TMPDIR will do: a socket's path has room for about a hundred characters.
_SCRATCH_ROOT = Path("/tmp")


def ensure_token(folder: Path) -> Path:
    """The token is kept between runs, so that a browser stays signed in to the dashboard."""
    path = folder / TOKEN
    with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+") as file:
        os.fchmod(file.fileno(), 0o600)
        if not file.read():
            file.write(secrets.token_hex(32))
    return path


@contextmanager
def scratch_for(folder: Path) -> Iterator[Path]:
    """The caller holds the folder's lock, so any scratch folder already named after it was left by a crash."""
    prefix = f"fl-{zlib.crc32(mark_of(folder).encode()):08x}-"
    for leftover in _SCRATCH_ROOT.glob(f"{prefix}*"):
        remove_scratch(folder, leftover)
    scratch = Path(tempfile.mkdtemp(prefix=prefix, dir=_SCRATCH_ROOT))
    try:
        _link_session(folder, ray_temp(scratch) / SESSION)
        yield scratch
    finally:
        remove_scratch(folder, scratch)


def remove_scratch(folder: Path, scratch: Path) -> None:
    for name in (_TARGETS, DASHBOARD):
        (folder / name).unlink(missing_ok=True)
    shutil.rmtree(scratch, ignore_errors=True)


def ray_temp(scratch: Path) -> Path:
    """One level down, because Ray makes its own folders writable by everyone."""
    return scratch / "ray"


def ray_logs(folder: Path) -> Path:
    """One level down, for the same reason."""
    return folder / "logs" / "ray"


def _link_session(folder: Path, session: Path) -> None:
    session.mkdir(parents=True)
    (session / "logs").symlink_to(_fresh_logs(folder))
    (folder / _TARGETS).unlink(missing_ok=True)
    (folder / _TARGETS).symlink_to(session / "prom_metrics_service_discovery.json")


def _fresh_logs(folder: Path) -> Path:
    logs = ray_logs(folder)
    previous = logs.with_suffix(".1")
    logs.parent.mkdir(mode=0o700, exist_ok=True)
    shutil.rmtree(previous, ignore_errors=True)
    with suppress(FileNotFoundError):
        logs.rename(previous)
    logs.mkdir()
    return logs
