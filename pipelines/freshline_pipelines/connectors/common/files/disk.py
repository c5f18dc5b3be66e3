"""Reading and watching files that someone else may be writing."""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from threading import Event

from freshline_pipelines.connectors.contract import SourceError, Vanished

SETTLE_S = 0.05
"""How long a file must have been left alone. Longer than the kernel's clock tick, within which edits look alike."""


def version(status: os.stat_result) -> str:
    """The change time comes last. No program can set it back, but a rename moves it too."""
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def settle(status: os.stat_result, settle_s: float) -> None:
    if 0 <= (age_s := time.time() - status.st_ctime) < settle_s:
        time.sleep(settle_s - age_s)


def read_settled(path: Path, expected_version: str, settle_s: float = SETTLE_S) -> tuple[bytes, os.stat_result]:
    """Raises `Vanished` unless the file is that version from start to end."""
    # Non-blocking, or a pipe put in the file's place would hang the open.
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        status = os.fstat(file.fileno())
        if version(status) != expected_version:
            raise Vanished
        settle(status, settle_s)
        payload = file.read(status.st_size)
        if version(os.fstat(file.fileno())) != expected_version:
            raise Vanished
    return payload, status


def watch_paths(root: Path, matters: Callable[[str], bool], stop: Event) -> Iterator[set[str] | None]:
    """Batches of changed paths below `root`. The first is `None`, for whatever happened before the watch began."""
    from watchfiles import Change, watch

    batches = watch(
        root,
        watch_filter=None,
        step=60,  # It polls, and fifty idle folders must stay cheap.
        debounce=200,
        rust_timeout=1_000,
        yield_on_timeout=True,
        stop_event=stop,
        ignore_permission_denied=True,
    )
    try:
        for number, batch in enumerate(batches):
            # What came and went within one batch was an editor's temporary file.
            fleeting = {path for change, path in batch if change == Change.added and not os.path.lexists(path)}
            paths = {os.path.relpath(path, root) for _, path in batch if path not in fleeting}
            if number == 0 or "." in paths:
                yield None
            elif changed := set(filter(matters, paths)):
                yield changed
    except (OSError, RuntimeError) as error:
        raise SourceError(f"cannot watch {root}: {error}") from None
