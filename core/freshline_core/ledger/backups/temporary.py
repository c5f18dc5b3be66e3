"""Folders that hold a copy of the ledger for a while. No erasure reaches into one, so none may outlive its process.

Each is locked while it is in use. The kernel lets go when a process dies, which is how `sweep` knows a leftover.
"""

import fcntl
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from freshline.errors import Unavailable

STAGING = "restoring-"
_MARK = "freshline-copy-"
_COPIES = f"*{_MARK}{'[0-9a-f]' * 16}"


@contextmanager
def folder(parent: Path | None = None, prefix: str = "", known_to: Path | None = None) -> Iterator[Path]:
    """Private, and gone afterwards unless it was renamed. A sweep of the folder `known_to` finds it too."""
    parent = (parent or Path(tempfile.gettempdir())).absolute()
    path = parent / f"{prefix}{_MARK}{secrets.token_hex(8)}"
    try:
        parent.mkdir(0o700, parents=True, exist_ok=True)
        _sweep(parent, _COPIES)
        with ExitStack() as stack:
            path.mkdir(0o700)
            stack.enter_context(_locked(path, wait=True))
            if known_to:
                with suppress(OSError):  # It may be read-only.
                    (known_to / path.name).symlink_to(path)
                    stack.callback((known_to / path.name).unlink, missing_ok=True)
            try:
                yield path
            finally:
                shutil.rmtree(path, ignore_errors=True)
    except OSError as error:
        raise Unavailable(f"cannot write in {parent}: {error.strerror or error}") from None


def sweep(data: Path) -> None:
    """Removes what killed commands have left in a data folder, in the temporary folder, and beside backups."""
    try:
        _sweep(data, f"{STAGING}*")
        for parent in (data, Path(tempfile.gettempdir())):
            _sweep(parent, _COPIES)
    except OSError as error:
        raise Unavailable(f"cannot remove {error.filename}, a leftover copy of the ledger: {error.strerror}") from None


def _sweep(parent: Path, pattern: str) -> None:
    for entry in list(parent.glob(pattern)):
        with suppress(BlockingIOError, FileNotFoundError):
            if entry.lstat().st_uid != os.getuid():
                continue
            path = entry.readlink() if entry.is_symlink() else entry
            if path.name == entry.name and path.is_dir():
                with _locked(path):
                    if not any(path.iterdir()):  # It may be about to be locked.
                        continue
                    shutil.rmtree(path)
            if path != entry:
                entry.unlink()


@contextmanager
def _locked(path: Path, *, wait: bool = False) -> Iterator[None]:
    """Raises `BlockingIOError` if it is in use, unless it is to `wait`."""
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)
