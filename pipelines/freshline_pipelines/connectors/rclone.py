"""The files of any remote that rclone has. Access comes from our rules: the drive's own sharing is not read."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

from freshline.clock import Duration
from freshline_pipelines.connectors.common.files import (
    FileConnector,
    FileSettings,
    Rules,
    assign_ids,
    moves,
    refuse_if_large,
    version_of,
)
from freshline_pipelines.connectors.common.remote import Remote
from freshline_pipelines.connectors.common.settings import Text, digest
from freshline_pipelines.connectors.contract import Item, Known, Listing, Record, Vanished, unless_busy
from freshline_pipelines.parsers import MAX_FILE_BYTES

_COARSEST_TIME_S = 2
_NO_ID = "-"


class RcloneSettings(FileSettings):
    remote: Text
    config: Text | None = None
    timeout: Duration = 3_600


class Rclone(FileConnector[RcloneSettings]):
    """A file's version is `identity size time`, where the identity is the drive's own, if it gives one."""

    Settings = RcloneSettings
    SCOPE: ClassVar[set[str]] = {"remote"}

    def list(self, known: Mapping[str, Known], cursor: Mapping[str, Any]) -> Listing:
        rules, started_s = Rules(self.settings), time.time()
        files: dict[str, dict[str, Any]] = {}
        twins = set()
        for file in self._remote.files():
            if rules.admits(path := file["Path"]) and files.setdefault(path, file) is not file:
                twins.add(path)
        for path in twins | {path for path in files if "\n" in path or "\r" in path}:
            rules.skip(path, "several files have this name" if path in twins else "the name has a line break")
            del files[path]
        versions = {path: _version(file, started_s) for path, file in files.items()}
        ids = assign_ids(files, known, _moves(versions, known))
        items = [rules.item(ids[path], path, versions[path], max(file["Size"], 0)) for path, file in files.items()]
        return rules.listing(items, known)

    @contextmanager
    def fetching(self, items: Sequence[Item]) -> Iterator[None]:
        """One run of rclone for the batch: starting it and signing in take longer than a small file."""
        paths = [item.locator for item in items if item.size <= MAX_FILE_BYTES]
        with unless_busy():  # Each is then tried alone, which tells whose fault it was.
            self._copies.update(self._copy(paths) if len(paths) > 1 else {})
        try:
            yield
        finally:
            for path in paths:
                self._copies.pop(path, None)

    def fetch(self, item: Item) -> Record:
        refuse_if_large(item.size)
        if not (copy := self._copies.get(item.locator) or self._copy([item.locator]).get(item.locator)):
            raise Vanished
        (payload, modified_s), (_, size, listed_s, *_) = copy, version_of(item).split()
        # A Google document has no size until it is exported, and some remotes keep no times.
        if int(size) not in (-1, len(payload)) or (float(listed_s) and abs(modified_s - float(listed_s)) >= 1):
            raise Vanished
        changed_at = datetime.fromtimestamp(float(listed_s), UTC) if float(listed_s) else None
        return self.settings.record(item.locator, payload, changed_at)

    def _copy(self, paths: Sequence[str]) -> dict[str, tuple[bytes, float]]:
        self.scratch.mkdir(0o700, parents=True, exist_ok=True)
        with TemporaryDirectory(dir=self.scratch) as folder:
            self._remote.copy(paths, Path(folder))
            copies = {path: Path(folder, path.lstrip("/")) for path in paths}
            return {path: (file.read_bytes(), file.stat().st_mtime) for path, file in copies.items() if file.is_file()}

    @cached_property
    def _copies(self) -> dict[str, tuple[bytes, float]]:
        return {}

    @property
    def _remote(self) -> Remote:
        settings = self.settings
        return Remote(settings.remote, self.base, settings.config, settings.timeout, self.step)


def _version(file: Mapping[str, Any], listed_s: float) -> str:
    modified_s = max(datetime.fromisoformat(file["ModTime"]).timestamp(), 0) if file["ModTime"] else 0
    version = f"{digest(file['ID']) if file.get('ID') else _NO_ID} {file['Size']} {modified_s}"
    # Another edit within the same tick of the remote's clock would look like none, so the next scan reads it again.
    return f"{version} {listed_s}" if abs(listed_s - modified_s) < _COARSEST_TIME_S else version


def _moves(versions: Mapping[str, str], known: Mapping[str, Known]) -> dict[str, str]:
    """Without an identity, a file that has the size and time of one that is gone is that one."""

    def identity(version: str) -> str:
        return " ".join(version.split()[: 3 if version.startswith(_NO_ID) else 1])

    held = {document.locator for document in known.values()}
    departed = [(each, identity(version_of(each))) for each in known.values() if each.locator not in versions]
    return moves(departed, {path: identity(version) for path, version in versions.items() if path not in held})


CONNECTOR = Rclone
