"""One ref of a git repository. Every listing fetches first, so only a remote that answers confirms anything."""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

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
from freshline_pipelines.connectors.common.repository import Blob, Change, Repository
from freshline_pipelines.connectors.common.settings import Text, Variable, digest, secret
from freshline_pipelines.connectors.contract import Item, Known, Listing, Record, Vanished

_REMOTE = re.compile(r"[^/]+:")


class GitSettings(FileSettings):
    url: Text
    ref: str = Field("HEAD", pattern=r"^\w[^\s:*?^~\\\x00]*$")
    token_env: Variable | None = None
    timeout: Duration = 600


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
        since = cursor.get("commit")
        recent = [*self._repository.changes(head, since)] if since and self._repository.follows(head, since) else []
        versions = self._versions(blobs, known, recent, head)
        ids = assign_ids(blobs, known, _renames(recent, known) if recent else _same_content(blobs, known))
        items = [rules.item(ids[path], path, versions[path], blob.size) for path, blob in blobs.items()]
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
        return self.settings.record(item.locator, payload, datetime.fromisoformat(committed_at), commit)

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


def _last_changes(changes: Iterable[Change], blobs: Mapping[str, Blob]) -> dict[str, str]:
    return {path: f"{blobs[path].sha} {commit} {time}" for commit, time, path, _ in changes if path in blobs}


def _removals(changes: Iterable[Change], blobs: Mapping[str, Blob]) -> dict[str, datetime]:
    """The last commit that names a path which is gone took it away."""
    times = {path: time for _, time, *paths in changes for path in paths if path and path not in blobs}
    return {path: datetime.fromisoformat(time) for path, time in times.items()}


def _renames(changes: Iterable[Change], known: Mapping[str, Known]) -> dict[str, str]:
    """Commit by commit, so that a file renamed in one and rewritten in the next is still followed."""
    id_at = {document.locator: document.id for document in known.values()}
    moved: dict[str, str] = {}
    for change in changes:
        if change.renamed_from in id_at:
            moved.pop(change.renamed_from, None)
            moved[change.path] = id_at[change.path] = id_at.pop(change.renamed_from)
    return moved


def _same_content(blobs: Mapping[str, Blob], known: Mapping[str, Known]) -> dict[str, str]:
    """All that shows a rename once history has been rewritten."""
    held = {document.locator for document in known.values()}
    departed = [(each, each.fingerprint.partition(" ")[0]) for each in known.values() if each.locator not in blobs]
    return moves(departed, {path: blob.sha for path, blob in blobs.items() if path not in held})


CONNECTOR = Git
