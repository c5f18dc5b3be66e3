"""One ref of a git repository. Every listing fetches first, so only a remote that answers confirms anything."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

from freshline_core.clock import Duration
from freshline_pipelines.connectors.common.files.source import (
    FileConnector,
    FileSettings,
    Rules,
    assign_ids,
    refuse_if_large,
    renames,
    version_of,
)
from freshline_pipelines.connectors.common.programs.git import Blob, Change, Repository
from freshline_pipelines.connectors.common.settings import Text, Variable, digest, secret
from freshline_pipelines.connectors.contract import Item, Known, Listing, Record, Vanished

_REMOTE = re.compile(r"[^/]+:")
_MOST_EARLIER, _EARLIER_BYTES = 100, 16 * 2**20
"""Of one file in one scan. They are committed together with it."""


class GitSettings(FileSettings):
    url: Text
    ref: str = Field("HEAD", pattern=r"^\w[^\s:*?^~\\\x00]*$")
    token_env: Variable | None = None
    timeout: Duration = 600
    import_commits: int = Field(0, ge=0, le=_MOST_EARLIER)
    """How many of each file's earlier commits the first scan takes into its history."""


class Git(FileConnector[GitSettings]):
    """A file's version is `blob commit time`. Scans hand it back, so only new commits have to be read."""

    Settings = GitSettings
    SCOPE: ClassVar[set[str]] = {"url", "ref"}

    def list(self, known: Mapping[str, Known], cursor: Mapping[str, Any]) -> Listing:
        head = self._update()
        next_cursor = {"commit": head, "settings": digest(self.settings)}
        if next_cursor == cursor:
            return Listing(unchanged=True, cursor=next_cursor)
        rules = Rules(self.settings)
        blobs = {blob.path: blob for blob in self._repository.blobs(head) if rules.admits(blob.path)}
        since = (cursor or self.reached).get("commit")
        recent = [*self._repository.changes(head, since)] if since and self._repository.follows(head, since) else []
        versions = self._versions(blobs, known, recent, head)
        # Once history has been rewritten, only the same content shows a rename.
        moved = _logged_renames(recent, known) if recent and cursor else renames(known, versions, _blob_of)
        ids = assign_ids(blobs, known, moved)
        items = [rules.item(ids[path], path, versions[path], blob.size) for path, blob in blobs.items()]
        if since and recent:
            # A branch that has merged the ref, and then taken its place, brings commits that lack what was seen.
            later = self._repository.built_on(head, since)
            trails = _trails(each for each in recent if each.commit in later)
            items = [_with_earlier(each, trails, known.get(each.id), _MOST_EARLIER) for each in items]
        elif not since and (most := self.settings.import_commits) and any(each.id not in known for each in items):
            trails = _trails(self._repository.changes(head, None))
            items = [each if each.id in known else _with_earlier(each, trails, None, most) for each in items]
        listing = rules.listing(items, known)
        listing.cursor, listing.removed_at = next_cursor, _removals(recent, blobs)
        return listing

    def fetch(self, item: Item) -> Record:
        refuse_if_large(item.size)
        sha, commit, committed_at = version_of(item).split()
        if (payload := self._repository.read(sha)) is None:
            self._update()  # This worker may be on another machine than the one that listed.
            if (payload := self._repository.read(sha)) is None:
                raise Vanished
        record = self.settings.record(item.locator, payload, datetime.fromisoformat(committed_at), commit)
        return replace(record, earlier=[*self._earlier(item)][::-1])

    def _earlier(self, item: Item) -> Iterator[Record]:
        """Newest first."""
        room = _EARLIER_BYTES
        for sha, commit, committed_at in map(str.split, reversed(item.earlier)):
            if (payload := self._repository.read(sha, room)) is None:
                return
            room -= len(payload)
            yield self.settings.record(item.locator, payload, datetime.fromisoformat(committed_at), commit)

    @property
    def _repository(self) -> Repository:
        return Repository(self.scratch / "clone.git", self.settings.timeout)

    def _update(self) -> str:
        url, variable = self.settings.url, self.settings.token_env
        place = url if _REMOTE.match(url) else str((self.base / Path(url).expanduser()).absolute())
        return self._repository.fetch(place, self.settings.ref, secret(variable) if variable else None)

    def _versions(
        self, blobs: Mapping[str, Blob], known: Mapping[str, Known], recent: Iterable[Change], head: str
    ) -> dict[str, str]:
        versions = {
            document.locator: version_of(document)
            for document in known.values()
            if (blob := blobs.get(document.locator)) and document.fingerprint.startswith(blob.sha)
        }
        versions |= _last_changes(recent, blobs)
        if len(versions) < len(blobs):
            return _last_changes(self._repository.changes(head, None), blobs) | versions
        return versions


def _blob_of(version: str) -> str:
    return version.partition(" ")[0]


def _last_changes(changes: Iterable[Change], blobs: Mapping[str, Blob]) -> dict[str, str]:
    return {path: f"{blobs[path].sha} {commit} {time}" for commit, time, path, *_ in changes if path in blobs}


def _trails(changes: Iterable[Change]) -> dict[str | None, list[str]]:
    """Each file's versions since it came to its path. What it said under another was for that path's readers."""
    trails: dict[str | None, list[str]] = {}
    for commit, time, path, renamed_from, blob in changes:
        trails.pop(renamed_from, None)
        if blob:
            trails.setdefault(path, []).append(f"{blob} {commit} {time}")
        else:
            trails.pop(path, None)
    return trails


def _with_earlier(item: Item, trails: Mapping[str | None, list[str]], known: Known | None, most: int) -> Item:
    """A scan that failed may have brought the document part of the way."""
    trail, held = trails.get(item.locator, []), known and version_of(known)
    unseen = trail[trail.index(held) + 1 if held in trail else 0 : -1]
    return replace(item, earlier=unseen[-most:]) if unseen else item


def _removals(changes: Iterable[Change], blobs: Mapping[str, Blob]) -> dict[str, datetime]:
    """The last commit that names a path which is gone took it away."""
    times = {path: time for _, time, *paths, _ in changes for path in paths if path and path not in blobs}
    return {path: datetime.fromisoformat(time) for path, time in times.items()}


def _logged_renames(changes: Iterable[Change], known: Mapping[str, Known]) -> dict[str, str]:
    """Commit by commit, so that a file renamed in one and rewritten in the next is still followed."""
    id_at = {document.locator: document.id for document in known.values()}
    moved: dict[str, str] = {}
    for change in changes:
        if change.renamed_from in id_at:
            moved.pop(change.renamed_from, None)
            moved[change.path] = id_at[change.path] = id_at.pop(change.renamed_from)
    return moved


CONNECTOR = Git
