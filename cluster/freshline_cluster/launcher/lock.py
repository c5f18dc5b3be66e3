"""One user of a folder at a time."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from freshline.errors import Conflict, Invalid


@contextmanager
def exclusive(data: Path) -> Iterator[None]:
    """Create the folder if needed, and hold it. The kernel lets go when the process dies, so no lock is ever stale."""
    try:
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor = os.open(data, os.O_RDONLY | os.O_DIRECTORY)
    except OSError as error:
        raise Invalid(f"cannot use {data} as the data folder: {error.strerror}") from None
    try:
        if not os.access(data, os.W_OK, effective_ids=True):
            raise Invalid(f"cannot use {data} as the data folder: it is read-only; choose another with --data")
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Conflict(
                f"the data folder {data} is already in use by another Freshline; stop that, or choose another folder"
            ) from None
        yield
    finally:
        os.close(descriptor)
