"""Replacing both SQLite files of a data folder as one step, which a kill cannot leave half taken."""

import os
import shutil
from pathlib import Path

from freshline_core.ledger.ledger import FILES

_COMMITTED = "restore-in-progress"


def swap(data: Path, staged: Path) -> None:
    """`staged` is a folder inside `data`, with both files closed."""
    sync(staged)
    staged.rename(data / _COMMITTED)
    finish_swap(data)


def finish_swap(data: Path) -> None:
    if not (committed := data / _COMMITTED).is_dir():
        return
    sync(data)
    for name in FILES:
        if (committed / name).exists():
            for suffix in ("-wal", "-shm"):
                (data / f"{name}{suffix}").unlink(missing_ok=True)
            sync(data)  # The old log must never meet the new file.
            (committed / name).replace(data / name)
    sync(data)
    shutil.rmtree(committed)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
