"""The files of any remote that rclone has. Access comes from our rules: the drive's own sharing is not read."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, ClassVar

from freshline.errors import Invalid
from freshline_core.clock import Duration
from freshline_core.config import Config
from freshline_pipelines.connectors.common.files.source import (
    FileConnector,
    FileSettings,
    Rules,
    assign_ids,
    hidden,
    refuse_if_large,
    renames,
    version_of,
)
from freshline_pipelines.connectors.common.programs.rclone import File, Remote
from freshline_pipelines.connectors.common.settings import Text, digest
from freshline_pipelines.connectors.contract import Item, Known, Listing, Record, Vanished, unless_busy
from freshline_pipelines.parsers import MAX_FILE_BYTES

_COARSEST_TIME_S = 2
_NO_ID = "-"


class RcloneSettings(FileSettings):
    remote: Text
    config: Text | None = None
    timeout: Duration = 3_600
    everyone: bool = False
    """Every reader may see the files that no rule in `access` matches."""


class Rclone(FileConnector[RcloneSettings]):
    """A file's version is `identity size time`, where the identity is the drive's own, if it gives one."""

    Settings = RcloneSettings
    SCOPE: ClassVar[set[str]] = {"remote"}

    def __init__(self, settings: RcloneSettings, config: Config, name: str) -> None:
        super().__init__(settings, config, name)
        has_allow = config.sources[name].allow is not None
        if has_allow and settings.everyone:
            raise Invalid(f"sources.{name}: set either allow or everyone")
        if not (has_allow or settings.everyone or "**" in settings.access):
            raise Invalid(
                f"sources.{name}: say who may read the files that no rule in access matches, as the drive's own "
                "sharing is not read; set allow (to [] for no one), or `everyone: true`"
            )

    def list(self, known: Mapping[str, Known], cursor: Mapping[str, Any]) -> Listing:
        rules, started_s = Rules(self.settings), time.time()
        files: dict[str, File] = {}
        twins = set()
        found, failed = self._remote.files()
        for file in found:
            if rules.admits(path := file["Path"]) and files.setdefault(path, file) is not file:
                twins.add(path)
        for path in twins | {path for path in files if "\n" in path or "\r" in path}:
            rules.skip(path, "several files have this name" if path in twins else "the name has a line break")
            del files[path]
        versions = {path: _version(file, started_s) for path, file in files.items()}
        unlisted = tuple(each for path in failed if not (hidden(each := f"{path}/") or rules.excludes(each)))
        reached = {id_: each for id_, each in known.items() if not each.locator.startswith(unlisted)}
        ids = assign_ids(files, known, renames(reached, versions, _identity))
        items = [rules.item(ids[path], path, versions[path], max(file["Size"], 0)) for path, file in files.items()]
        listing = rules.listing(items, reached)
        if unlisted:
            listing.incomplete = f"cannot list {unlisted[0]!r}: {failed[unlisted[0][:-1]]}"
            listing.unreached = known.keys() - reached.keys() - {*ids.values()}
        return listing

    @contextmanager
    def fetching(self, items: Sequence[Item]) -> Iterator[None]:
        """One run of rclone for the batch: starting it and signing in take longer than a small file."""
        wanted = {item.locator: item for item in items if item.size <= MAX_FILE_BYTES}
        with unless_busy():  # Each is then tried alone, which tells whose fault it was.
            self._copies.update(self._read_many(wanted) if len(wanted) > 1 else {})
        try:
            yield
        finally:
            for path in wanted:
                self._copies.pop(path, None)

    def fetch(self, item: Item) -> Record:
        refuse_if_large(item.size)
        if (payload := self._copies.get(path := item.locator)) is None:
            payload = self._remote.read(path)
            if (item.size and not payload) or not self._unchanged({path: item}):
                raise Vanished
        listed_s = float(version_of(item).split()[2])
        return self.settings.record(path, payload, datetime.fromtimestamp(listed_s, UTC) if listed_s else None)

    def _read_many(self, items: Mapping[str, Item]) -> dict[str, bytes]:
        """Where a copy is not as it was listed, the remote is asked whether the file has changed."""
        copies = self._remote.read_many(items, self.scratch)
        sure = {path for path, (payload, at_s) in copies.items() if _is_as_listed(items[path], len(payload), at_s)}
        if doubted := {path: items[path] for path in copies.keys() - sure}:
            sure |= self._unchanged(doubted)
        return {path: copies[path][0] for path in sure}

    def _unchanged(self, items: Mapping[str, Item]) -> set[str]:
        now = self._remote.look(items)
        return {
            path
            for path, item in items.items()
            if (file := now.get(path)) and _is_as_listed(item, file["Size"], _modified_s(file))
        }

    @cached_property
    def _copies(self) -> dict[str, bytes]:
        return {}

    @property
    def _remote(self) -> Remote:
        settings = self.settings
        return Remote(settings.remote, self.base, settings.config, settings.timeout, self.step)


def _modified_s(file: File) -> float:
    return max(datetime.fromisoformat(file["ModTime"]).timestamp(), 0) if file["ModTime"] else 0


def _is_as_listed(item: Item, size: int, modified_s: float) -> bool:
    """A Google document has no size until it is exported, and some remotes keep no times."""
    listed_size, listed_s = map(float, version_of(item).split()[1:3])
    return listed_size in (-1, size) and (not listed_s or abs(modified_s - listed_s) < 1)


def _version(file: File, listed_s: float) -> str:
    modified_s = _modified_s(file)
    version = f"{digest(file['ID']) if file.get('ID') else _NO_ID} {file['Size']} {modified_s}"
    # Another edit within the same tick of the remote's clock would look like none, so the next scan reads it again.
    return f"{version} {listed_s}" if abs(listed_s - modified_s) < _COARSEST_TIME_S else version


def _identity(version: str) -> str:
    """Without the drive's own, a file that has the size and time of one that is gone is that one."""
    return " ".join(version.split()[: 3 if version.startswith(_NO_ID) else 1])


CONNECTOR = Rclone
