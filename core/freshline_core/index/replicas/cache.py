"""A node's private copies of segment files. Its replicas map the same copy, and so share its memory.

Nothing writes to a copy once it is there, and removing it leaves those who have mapped it unharmed.
"""

import mmap
import os
import secrets
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from freshline.errors import Unavailable
from freshline_core.index.segments.manifest import SegmentFile, get_catalog, segment_folder
from freshline_core.ledger.ledger import Ledger
from freshline_core.storage import Store

REPLACED = "replaced_ledgers"
"""A setting: the ids of the ledgers that restores have replaced with this one."""


def node_folder(ledger: Ledger) -> Path:
    """In the temporary folder, which the launcher gives each of its nodes for itself."""
    folder = _node_folder(ledger.id)
    folder.mkdir(0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise Unavailable(f"{folder} is open to other users, so segments cannot be kept there; remove it")
    return folder


def mapped(folder: Path, store: Store, tenant: str, file: SegmentFile) -> mmap.mmap | bytes | None:
    """The file, checked as it is copied from the store. `None` if it is missing or damaged there."""
    path = _folder_of(folder, tenant) / Path(file.name).name
    with suppress(OSError, ValueError):
        # Copies are not synced, so one from before the machine started may not be whole.
        if path.stat().st_mtime > time.time() - time.monotonic() and len(found := _map(path)) == file.size:
            return found
    if (data := file.fetch(store)) is None:
        return None
    draft = path.with_name(f"{path.name}.{secrets.token_hex(4)}")
    try:
        folder.mkdir(0o700, exist_ok=True)
        path.parent.mkdir(exist_ok=True)
        draft.write_bytes(data)
        return _map(draft.replace(path))
    except OSError:  # With a full disk it is held in memory.
        with suppress(OSError):
            draft.unlink()
        return data


def sweep(ledger: Ledger, folder: Path, tenant: str | None = None) -> None:
    """Removes the copies of files that no manifest names any more, for one tenant or for all."""
    tenants = [tenant] if tenant else [bytes.fromhex(each.name).decode() for each in folder.glob("*")]
    for name in tenants:
        copies = list(_folder_of(folder, name).glob("*"))
        named = {file.name for file in get_catalog(ledger, name).files} if copies else set()
        for path in copies:
            if f"{segment_folder(name)}/{path.name.partition('.')[0]}.arrow" not in named:
                path.unlink(missing_ok=True)


def forget_replaced(ledger: Ledger) -> None:
    """Removes this node's copies from before a restore."""
    for id in ledger.setting(REPLACED) or ():
        shutil.rmtree(_node_folder(id), ignore_errors=True)


def forget(folder: Path, tenant: str) -> None:
    shutil.rmtree(_folder_of(folder, tenant), ignore_errors=True)


def _node_folder(ledger_id: str) -> Path:
    return Path(tempfile.gettempdir()) / f"freshline-{os.getuid()}-{ledger_id}"


def _folder_of(folder: Path, tenant: str) -> Path:
    return folder / tenant.encode().hex()


def _map(path: Path) -> mmap.mmap:
    with path.open("rb") as stream:
        return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
