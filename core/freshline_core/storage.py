"""Named blobs in a folder or on S3: segments, and the copies of erasure marks that outlive a restore."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple, Protocol

from freshline.errors import Invalid, Unavailable
from freshline_core.clock import to_us
from freshline_core.config import Config


class Blob(NamedTuple):
    size: int
    written_us: int


class Store(Protocol):
    def put(self, name: str, data: bytes | memoryview) -> None:
        """Whole and durable on return, or not there at all."""

    def get(self, name: str) -> bytes | None: ...

    def delete(self, name: str) -> None:
        """A missing name is no error."""

    def list(self, folder: str) -> dict[str, Blob]:
        """All that lies under a folder, by name."""


def open_store(config: Config) -> Store:
    if config.storage.segments is None:
        return FolderStore(config.data)
    if not config.storage.segments.startswith("s3://"):
        raise Invalid("storage.segments: expected s3://bucket/prefix; leave it out to use the data folder")
    return S3Store(config.storage.segments)


@contextmanager
def _translated(kind: type[Exception]) -> Iterator[None]:
    try:
        yield
    except kind as error:
        raise Unavailable(f"the segment store cannot be used: {str(error).splitlines()[0]}") from None


class FolderStore:
    def __init__(self, root: Path) -> None:
        self._root = root

    def put(self, name: str, data: bytes | memoryview) -> None:
        path = self._root / name
        partial = path.with_name(f"{secrets.token_hex(8)}.partial")
        with _translated(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with partial.open("wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def get(self, name: str) -> bytes | None:
        with _translated(OSError):
            try:
                return (self._root / name).read_bytes()
            except FileNotFoundError:
                return None

    def delete(self, name: str) -> None:
        with _translated(OSError):
            (self._root / name).unlink(missing_ok=True)

    def list(self, folder: str) -> dict[str, Blob]:
        found = {}
        with _translated(OSError):
            for path in (self._root / folder).glob("*"):
                with suppress(FileNotFoundError):
                    status = path.stat()
                    found[f"{folder}/{path.name}"] = Blob(status.st_size, status.st_mtime_ns // 1_000)
        return found


class S3Store:
    """Endpoint, region and credentials come from the usual `AWS_` variables."""

    def __init__(self, url: str) -> None:
        from obstore import exceptions, store  # Only a cluster pays for this import.

        self._error = exceptions.BaseError
        retries = {"max_retries": 2, "retry_timeout": timedelta(seconds=10)}
        with _translated(self._error):
            self._store = store.S3Store.from_url(url, retry_config=retries)  # type: ignore[arg-type]

    def put(self, name: str, data: bytes | memoryview) -> None:
        with _translated(self._error):
            self._store.put(name, memoryview(data).cast("B"))  # Arrow's views are of signed bytes.

    def get(self, name: str) -> bytes | None:
        with _translated(self._error):
            try:
                return bytes(self._store.get(name).bytes())
            except FileNotFoundError:
                return None

    def delete(self, name: str) -> None:
        with _translated(self._error):
            self._store.delete(name)

    def list(self, folder: str) -> dict[str, Blob]:
        with _translated(self._error):
            entries = self._store.list(folder).collect()
        return {entry["path"]: Blob(entry["size"], to_us(entry["last_modified"])) for entry in entries}
