"""Sources that hold files: which paths count, who may read them, and which document each one is."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from itertools import count
from posixpath import basename
from typing import Annotated, ClassVar, TypeVar
from urllib.parse import quote

from pydantic import Field, computed_field

from freshline.api.common import Principals
from freshline_core.access import usual
from freshline_core.config import Section
from freshline_pipelines.connectors.common.counting import report
from freshline_pipelines.connectors.common.files.globs import Glob, Globs, plain
from freshline_pipelines.connectors.common.settings import Metadata, OneOrMore, Text, digest
from freshline_pipelines.connectors.contract import CANARY, Allow, Connector, Item, Known, Listing, Record, SourceError
from freshline_pipelines.parsers import MAX_FILE_BYTES, supported

_HIDDEN = re.compile(r"(?:^|/)(?:\.|~\$)|(?:~|\.(?:tmp|temp|part|partial|crdownload|swp)|___jb_\w+___)$")
_DISCARDED = re.compile(
    r"(?:^|/)(?:"
    r"[#@$.]recycle(?:[. _]?bin)?|(?:network )?recycle bin(?: \d+| - volume_\d+)?|recycler/s-1-[\d-]+|(?-i:RECYCLE[DR])"
    r"|\.trash(?:es|-\d+)?|network trash folder|trashbox|files_trashbin|files_versions|@sharebin"
    r"|[#@~.]snapshots?|@recently-snapshot|@sharesnap|@gmt-[\d.-]+|\.zfs|\.stversions|\.dropbox\.cache|_gsdata_"
    r"|@eadir|__macosx|dfsrprivate|system volume information|lost\+found"
    r")/",
    re.IGNORECASE,
)
"""Where drives keep what was deleted, earlier states, and their own affairs. A plain `trash` may be a topic."""
_UNSTORABLE = re.compile(r"[\0\ud800-\udfff]")


class PathSettings(Section):
    include: Annotated[OneOrMore[Glob], Field(min_length=1)] | None = None
    exclude: OneOrMore[Glob] = Field(default_factory=list)
    access: dict[Glob, Principals] = Field(default_factory=dict)
    metadata: Metadata = Field(default_factory=dict)

    @computed_field
    def rules_revision(self) -> int:
        """Raise it when the same settings match other paths, so that stored documents come under them at the start."""
        return 2

    @property
    def in_records(self) -> object:
        """The settings that end up in every record, and so in every fingerprint."""
        return self.metadata


class FileSettings(PathSettings):
    base_url: Text | None = None

    @property
    def in_records(self) -> object:
        return self.base_url, self.metadata

    def record(self, path: str, payload: bytes, changed_at: datetime | None, label: str | None = None) -> Record:
        uri = f"{self.base_url.rstrip('/')}/{quote(path)}" if self.base_url else path
        return Record(
            payload=payload, filename=path, uri=uri, changed_at=changed_at, revision_label=label, metadata=self.metadata
        )


CANARY_FILE = f"{CANARY}.md"


class Rules:
    """The settings' globs, compiled for one listing."""

    def __init__(self, settings: PathSettings) -> None:
        self._excludes = Globs(settings.exclude)
        self._has_bins = isinstance(settings, FileSettings)
        self._includes = Globs(settings.include) if settings.include else None
        self._access = [(Globs([pattern]), {*map(usual, allow)}) for pattern, allow in settings.access.items()]
        self._settings_digest = digest(settings.in_records)[:8]
        self._skipped: dict[str, str] = {}
        self._admitted = 0

    def excludes(self, path: str) -> bool:
        return self._excludes(path) or (self._has_bins and _DISCARDED.search(path) is not None)

    def wants(self, path: str) -> bool:
        return not self.excludes(path) and (self._includes is None or self._includes(path))

    def admits(self, path: str) -> bool:
        """Notes the files that are asked for and cannot be read."""
        if not self.wants(path):
            return False
        if "../" in path and ".." in path.split("/"):
            self.skip(path, "the name has a `..`, so it is unclear which rules apply to it")
        elif hidden(plain(path)):
            return False
        elif _UNSTORABLE.search(path):
            self.skip(path, "the name is not UTF-8 text")
        elif not supported(path):
            self.skip(path, "unsupported type")
        self._admitted += path not in self._skipped
        report(self._admitted)
        return path not in self._skipped

    def skip(self, path: str, reason: str) -> None:
        self._skipped[path] = reason

    def allow(self, path: str, target: str | None = None) -> Allow:
        """Where several globs match the path, or a link's target, only principals that all of them name may read."""
        lists = [allow for matches, allow in self._access if matches(path) or (target and matches(target))]
        return tuple(sorted(set.intersection(*lists))) if lists else None

    def item(self, id_: str, path: str, version: str, size: int, target: str | None = None) -> Item:
        allow = self.allow(path, target)
        return Item(id_, path, f"{version} {digest((path, allow, self._settings_digest))}", allow, size)

    def listing(self, items: list[Item], known: Mapping[str, Known]) -> Listing:
        """A file that went while a new one of its name came was probably moved, though nothing proves it."""
        listed = {item.id for item in items}
        gone = [(document, basename(document.locator)) for id_, document in known.items() if id_ not in listed]
        new = {item.id: basename(item.locator) for item in items if gone and item.id not in known}
        skipped = sorted((_UNSTORABLE.sub("\ufffd", path), reason) for path, reason in self._skipped.items())
        rekeyed = sorted((old, id_) for id_, old in moves(gone, new).items())
        return Listing(items, skipped=skipped, warnings=self._unmatched(), rekeyed=rekeyed)

    def _unmatched(self) -> list[str]:
        rules = [
            *(("access", each) for each, _ in self._access),
            ("include", self._includes),
            ("exclude", self._excludes),
        ]
        return [
            f'{key}: "{pattern}" matches no file; check its spelling'
            for key, globs in rules
            for pattern in (globs.unmatched if globs else ())
        ]


F = TypeVar("F", bound=PathSettings)


class FileConnector(Connector[F]):
    BY_LOCATOR: ClassVar[set[str]] = {"include", "exclude", "access", "rules_revision"}

    def permitted(self, known: Mapping[str, Known]) -> Mapping[str, Allow]:
        rules, paths = Rules(self.settings), {id_: self.path_of(each.locator) for id_, each in known.items()}
        return {id_: rules.allow(path) for id_, path in paths.items() if rules.wants(path)}

    def require_canary_admitted(self) -> None:
        if not Rules(self.settings).admits(CANARY_FILE):
            raise SourceError(f"`include` or `exclude` leaves out {CANARY_FILE}")

    def path_of(self, locator: str) -> str:
        """What the globs are matched against."""
        return locator


def hidden(path: str) -> bool:
    """Dotfiles, and the names under which editors and downloads keep unfinished files."""
    return _HIDDEN.search(path) is not None


def version_of(entry: Known | Item) -> str:
    return entry.fingerprint.rpartition(" ")[0]


def refuse_if_large(size_bytes: int, limit_bytes: int = MAX_FILE_BYTES) -> None:
    if size_bytes > limit_bytes:
        raise SourceError(f"too large: the limit is {limit_bytes // 2**20} MiB")


def moves(departed: Iterable[tuple[Known, str]], arrived: Mapping[str, str]) -> dict[str, str]:
    """Pairs documents with paths that have the same trait, such as a hash. Among copies, like names go together."""
    ids: dict[str, str] = {}
    left = sorted(departed, key=lambda pair: pair[0].locator)
    for name_of in (basename, lambda _: ""):
        waiting: defaultdict[tuple[str, str], deque[str]] = defaultdict(deque)
        for document, trait in left:
            waiting[trait, name_of(document.locator)].append(document.id)
        for path in sorted(arrived.keys() - ids.keys()) if left else ():
            if candidates := waiting.get((arrived[path], name_of(path))):
                ids[path] = candidates.popleft()
        taken = set(ids.values())
        left = [pair for pair in left if pair[0].id not in taken]
    return ids


def renames(known: Mapping[str, Known], now: Mapping[str, str], identity: Callable[[str], str]) -> dict[str, str]:
    """Pairs the paths that went with those that came, by the `identity` of their versions. `now` has each version."""
    held = {document.locator for document in known.values()}
    departed = [(each, identity(version_of(each))) for each in known.values() if each.locator not in now]
    return moves(departed, {path: identity(version) for path, version in now.items() if path not in held})


def assign_ids(paths: Iterable[str], known: Mapping[str, Known], moved: Mapping[str, str]) -> dict[str, str]:
    """The id for each path. `moved` has the id of each file that is known to have come from another path."""
    id_at = {document.locator: document.id for document in known.values()}
    ids = dict.fromkeys(paths, "")
    taken = set()
    # A file that is moved over a document is how editors save, so there the path counts for more than the move.
    for claims in ({path: id_ for path, id_ in moved.items() if path not in id_at}, id_at, moved):
        for path, id_ in claims.items():
            if ids.get(path) == "" and id_ not in taken:
                ids[path] = id_
                taken.add(id_)
    return {path: id_ or _unused_id(path, known) for path, id_ in ids.items()}


def _unused_id(path: str, known: Mapping[str, Known]) -> str:
    """No listed path ends in a bracket, so the numbered id cannot be another new file's."""
    if path not in known:
        return path
    return next(id_ for number in count(2) if (id_ := f"{path} ({number})") not in known)
