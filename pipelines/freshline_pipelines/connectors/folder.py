"""A folder on a local or mounted disk. Listing it reads no contents."""

import os
import stat
import time
from collections.abc import Collection, Iterator, Mapping
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from threading import Event
from typing import ClassVar, NamedTuple

from freshline_pipelines.connectors.common.files.disk import SETTLE_S, read_settled, version, watch_paths
from freshline_pipelines.connectors.common.files.source import (
    CANARY_FILE,
    FileConnector,
    FileSettings,
    Rules,
    assign_ids,
    hidden,
    moves,
    refuse_if_large,
    version_of,
)
from freshline_pipelines.connectors.common.settings import Text
from freshline_pipelines.connectors.contract import Allow, Item, Known, Listing, Record, SourceError, Vanished


class FolderSettings(FileSettings):
    path: Text
    watch: bool = True
    canary: bool = False


class _File(NamedTuple):
    version: str
    size: int
    target: str | None
    """Where a link points, from the root."""


class _Walk:
    """One look at the folder."""

    def __init__(self, root: Path, data: Path, settings: FolderSettings) -> None:
        self._root, self._data = root, data
        self.rules = Rules(settings)
        self.files: dict[str, _File] = {}
        self.problems: dict[str, str] = {}
        """By the folder, with its slash, or the file that could not be looked at."""
        self._is_real = cache(lambda folder: _real(root / folder) == root / folder and os.path.lexists(root / folder))

    def add_tree(self) -> None:
        folders = [""]
        while folders:
            folder = folders.pop()
            try:
                folders += self._add_folder(folder)
            except OSError as error:
                self.problems[folder] = f"cannot list {str(self._root / folder)!r}: {error.strerror}"

    def add_named(self, path: str) -> None:
        """For a path that the walk did not arrive at by itself, whose folder may since have become a link."""
        if self._is_real(path.rpartition("/")[0]) and self.rules.admits(path):
            self._add_file(path)

    def listing(self, ids: Mapping[str, str], known: Mapping[str, Known]) -> Listing:
        items = [self.rules.item(ids[path], path, *file) for path, file in self.files.items()]
        listing = self.rules.listing(items, known)
        listing.incomplete = next(iter(self.problems.values()), None)
        if self.problems and "" not in self.problems:
            folders = tuple(path for path in self.problems if path.endswith("/"))
            paths = {id_: document.locator for id_, document in known.items()}
            listing.unreached = {
                id_ for id_, path in paths.items() if path in self.problems or path.startswith(folders)
            }
        return listing

    def _add_folder(self, folder: str) -> list[str]:
        subfolders = []
        with os.scandir(self._root / folder) as entries:
            for entry in entries:
                path = folder + entry.name
                if not entry.is_dir(follow_symlinks=False):
                    if self.rules.admits(path):
                        self._add_file(path)
                elif not (hidden(f"{path}/") or self.rules.excludes(f"{path}/") or Path(entry) == self._data):
                    subfolders.append(f"{path}/")
        return subfolders

    def _add_file(self, path: str) -> None:
        target = None
        try:
            status = os.lstat(f"{self._root}/{path}")
            if stat.S_ISLNK(status.st_mode) and (target := self._target(path)):
                status = (self._root / target).lstat()
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            self.problems[path] = f"cannot look at {path!r}: {error.strerror}"
            return
        if stat.S_ISREG(status.st_mode):
            self.files[path] = _File(version(status), status.st_size, target)
        elif stat.S_ISLNK(status.st_mode):
            self.rules.skip(path, "a link to what is not part of the source")
        else:
            self.rules.skip(path, "not a regular file")

    def _target(self, link: str) -> str | None:
        real = _real(self._root / link)
        if not real.is_relative_to(self._root) or real.is_relative_to(self._data):
            return None
        target = real.relative_to(self._root).as_posix()
        return None if self.rules.excludes(target) else target


class Folder(FileConnector[FolderSettings]):
    Settings = FolderSettings
    SCOPE: ClassVar[set[str]] = {"path"}

    def list(self, known: Mapping[str, Known], cursor: Mapping[str, object]) -> Listing:
        walk = self._walk()
        walk.add_tree()
        if missing := [document.locator for document in known.values() if document.locator not in walk.files]:
            # Some editors move the old file away before they write the new one.
            time.sleep(SETTLE_S)
            for path in missing:
                walk.add_named(path)
        return walk.listing(assign_ids(walk.files, known, _moves(walk.files, known)), known)

    def look(self, locators: Collection[str], known: Mapping[str, Known]) -> Listing | None:
        """Only edits. What appears or goes may be half of a rename, or a whole folder."""
        id_at = {document.locator: document.id for document in known.values()}
        walk, root = self._walk(), self._root()
        for path in locators:
            walk.add_named(path)
            if path not in walk.files and not os.path.isfile(root / path):  # noqa: PTH113 (it never raises)
                return None
        return walk.listing(id_at, known) if walk.files.keys() == id_at.keys() else None

    def permitted(self, known: Mapping[str, Known]) -> Mapping[str, Allow]:
        """A link is under its target's rules too, and only the disk knows the target."""
        root, allowed = self._root(), {}
        walk = _Walk(root, _real(self.data), self.settings)
        for id_, allow in super().permitted(known).items():
            path, before = known[id_].locator, known[id_].allow
            walk.add_named(path)
            if path in walk.files:
                allowed[id_] = walk.rules.allow(path, walk.files[path].target)
            elif not os.path.islink(f"{root}/{path}"):  # noqa: PTH114 (it never raises)
                # It is out of reach, and may have been a link, so it gains no reader before a scan has seen it.
                allowed[id_] = allow if before is None else tuple(p for p in before if allow is None or p in allow)
        return allowed

    def fetch(self, item: Item) -> Record:
        refuse_if_large(item.size)
        try:
            # The version holds the inode, so this is the very file that was listed, not a link put in its place.
            payload, status = read_settled(self._root() / item.locator, version_of(item))
        except (FileNotFoundError, NotADirectoryError):
            raise Vanished from None
        except OSError as error:
            raise SourceError(f"cannot read the file: {error.strerror}") from None
        return self.settings.record(item.locator, payload, datetime.fromtimestamp(status.st_mtime, UTC))

    def watch(self, stop: Event) -> Iterator[Collection[str] | None]:
        if not self.settings.watch:
            return iter(())
        root, data, rules = self._root(), _real(self.data), Rules(self.settings)

        def matters(path: str) -> bool:
            ours = data.is_relative_to(root) and (root / path).is_relative_to(data)
            return not (ours or hidden(path) or rules.excludes(path))

        return watch_paths(root, matters, stop)

    @property
    def canary_locator(self) -> str | None:
        return CANARY_FILE if self.settings.canary else None

    def write_canary(self, text: str | None) -> None:
        """Never through a link that someone has put in its place."""
        self.require_canary_admitted()
        file = self._root() / CANARY_FILE
        try:
            file.unlink(missing_ok=True)
            if text:
                with file.open("x") as written:
                    written.write(text)
        except OSError as error:
            raise SourceError(f"cannot write {CANARY_FILE}: {error.strerror}") from None

    def _root(self) -> Path:
        return _real(self.base / Path(self.settings.path).expanduser())

    def _walk(self) -> _Walk:
        root, data = self._root(), _real(self.data)
        if root == data:
            raise SourceError("the folder is Freshline's own data folder; keep the data somewhere else")
        return _Walk(root, data, self.settings)


def _real(path: Path) -> Path:
    """Unlike `Path.resolve`, this does not raise on a loop of links."""
    return Path(os.path.realpath(path))


def _moves(files: Mapping[str, _File], known: Mapping[str, Known]) -> dict[str, str]:
    """A rename keeps the inode, size and modification time. The inode alone proves nothing: it is soon reused."""
    before = {document.locator: _identity(version_of(document)) for document in known.values()}
    now = {path: _identity(file.version) for path, file in files.items()}
    departed = [
        (each, before[each.locator]) for each in known.values() if now.get(each.locator) != before[each.locator]
    ]
    return moves(departed, {path: identity for path, identity in now.items() if before.get(path) != identity})


def _identity(file_version: str) -> str:
    return file_version.rpartition(":")[0]


CONNECTOR = Folder
