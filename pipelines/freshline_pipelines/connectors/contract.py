"""What a connector is: it lists a source and fetches what changed. Scans do the rest (see `scan.py`). It may
also give the changes since a cursor, for `scanning/follower.py`.

A connector is one module in this package, named after its `kind`, whose `CONNECTOR` is a `Connector` subclass.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property
from threading import Event
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypeVar

from freshline_core import scratch
from freshline_core.clock import Clock
from freshline_core.config import Config, Section
from freshline_core.freshness.cursors import Reached
from freshline_core.ledger.sources.policies import AccessFrom
from freshline_core.shards.changes import Change, Content

CANARY = "freshline-canary"


class SourceError(Exception):
    """The source, or one item of it, cannot be read. The message names the cause and holds no text or secret."""


class Busy(SourceError):
    """The source asks to be left alone, as with `Retry-After`. This ends the scan, and none starts before then."""

    def __init__(self, who: str, wait_s: float) -> None:
        super().__init__(who, wait_s)
        self.who, self.wait_s = who, wait_s

    def __str__(self) -> str:
        return f"{self.who} asks to be left alone for {self.wait_s:.0f}s"


class Expired(SourceError):
    """The log cannot be opened at the cursor, or read past it. It is opened with its first, once that is stored."""


class Taken(SourceError):
    """The log has another follower, as while one service takes over from another."""


@contextmanager
def unless_busy() -> Iterator[list[SourceError]]:
    """Catches a failure that the scan can go on after, and puts it in the list."""
    caught: list[SourceError] = []
    try:
        yield caught
    except Busy:
        raise
    except SourceError as error:
        caught.append(error)


Allow = tuple[str, ...] | None
"""Principals, sorted. `None` leaves access to the source's default."""


class Known(NamedTuple):
    """A document that is not deleted, as an earlier scan listed it."""

    id: str
    locator: str
    fingerprint: str
    """Empty if the document could not be fetched."""
    allow: Allow = None
    doubt: int | None = None
    doubted_by: int | None = None
    """For the scan: what earlier ones could not confirm of it, and since which."""


@dataclass(frozen=True, slots=True)
class Record:
    """One document as the source has it: either `text` (Markdown), or a file's `payload` and `filename`."""

    text: str | None = None
    payload: bytes | None = None
    filename: str | None = None
    title: str | None = None
    uri: str | None = None
    revision_label: str | None = None
    changed_at: datetime | date | None = None
    """The source's own word, with its offset; never the time of reading."""
    valid_from: datetime | None = None
    valid_until: datetime | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    """JSON scalars, or lists of them."""
    earlier: Sequence["Record"] = ()
    """The revisions that no scan saw, oldest first. They go into its history, and are never served."""

    def content(self, unreadable: str | None = None) -> Content:
        names = ("text", "payload", "filename", "title", "uri", "metadata", "valid_from", "valid_until")
        return Content(unreadable=unreadable, **{name: getattr(self, name) for name in names})


@dataclass(frozen=True, slots=True)
class Item:
    """One entry of a listing. It is pickled to the worker that fetches it."""

    id: str
    """Stable: a renamed file keeps the id that `Known` has for it."""
    locator: str
    """Where the source holds it now: a path, an object's key, a row's key."""
    fingerprint: str
    """Differs whenever the record may differ. An item whose fingerprint is known is not fetched."""
    allow: Allow = None
    size: int = 0
    record: Record | None = None
    """Set where listing has already read it, as with a feed's entries."""
    earlier: Sequence[str] = field(default=(), kw_only=True)
    """The connector's own names for its record's `earlier`."""
    changed_at: datetime | None = field(default=None, kw_only=True)
    """When a log says that it changed. Its record's own time counts first."""

    @property
    def needs_worker(self) -> bool:
        """Whether it should be fetched away from the process that runs the scan, however few such items there are."""
        return False


@dataclass(slots=True)
class Listing:
    items: list[Item] = field(default_factory=list)
    incomplete: str | None = None
    """Why some of the source may be missing. Unless `unreached` says which part, nothing is then removed, and the
    watermark stays."""
    unreached: set[str] | None = None
    """The ids of the known documents that it can say nothing of, such as those in a folder that cannot be listed. They
    are neither confirmed nor removed, and all else is."""
    unchanged: bool = False
    """The source is just as it was when `cursor` was returned, so `items` is left empty."""
    hides: bool = False
    """True where absence may mean that access was taken away. What is absent and cannot be removed yet is hidden."""
    is_certain: bool = False
    """It cannot have been cut short, nor be of another source than the last. What it lacks is gone, however much."""
    snapshot_at: datetime | None = None
    """The time that an export states for itself; it confirms the source as of then, not as of the scan."""
    age_s: float = 0
    """How long a cache had held the oldest reply. The source is confirmed as of that much earlier."""
    removed_at: Mapping[str, datetime] = field(default_factory=dict)
    """When documents were deleted, by locator, where the source says."""
    cursor: dict[str, Any] = field(default_factory=dict)
    """JSON without document text, handed to the next listing if this scan completes."""
    skipped: list[tuple[str, str]] = field(default_factory=list)
    """What was asked for and is no document: its place, and the reason."""
    warnings: list[str] = field(default_factory=list)
    """For the status: what looks wrong and stops nothing, such as a rule that matches no file."""
    page_tokens: list[str] = field(default_factory=list)
    duplicate_keys: list[str] = field(default_factory=list)
    rekeyed: list[tuple[str, str]] = field(default_factory=list)
    """(removed id, added id) pairs that look like one thing under a new key."""


@dataclass(slots=True)
class Delta:
    """What has changed since the one before, or since the cursor."""

    listing: Listing = field(default_factory=Listing)
    """The documents that have changed, with their access. It has them as they are now, and not as they were then."""
    removed: dict[str, datetime | None] = field(default_factory=dict)
    """By id, with when. Such a source's ids are its locators."""
    revision: int = 0
    """The log's position, as the revision of all these."""
    events: list[Change] = field(default_factory=list)
    """In the place of those three, where the log is all that there is. Each has its revision."""
    cleared_by: int = 0
    """The revision of an event that deletes every document."""
    needs_listing: bool = False
    """The log does not say all that has changed up to here, as after a cursor that has expired."""
    cursor: dict[str, Any] = field(default_factory=dict)
    """JSON without any document's text or id."""
    ahead: dict[str, Any] = field(default_factory=dict)
    """The part of the cursor that is stored before the changes are."""
    reached: dict[str, Reached] = field(default_factory=dict)
    """By partition, or under "" if there are none. Only a log that holds every change can say."""
    position: str | None = None
    retained_bytes: int | None = None
    """These two are for the status."""


class Subscriber(NamedTuple):
    name: str
    """Stays the same, and is no other source's or installation's."""
    clock: Clock
    tick_s: float
    """How often to find out how far the log is complete."""
    failures: int = 0
    """In a row, until now."""


class Log(ABC):
    """A source's changes from a cursor on. After any failure it is closed, and opened again at the last cursor."""

    def wait(self) -> None:  # noqa: B027
        """Until there may be something to read, or for a tick. One that has to be polled does not wait."""

    @abstractmethod
    def read(self) -> Delta: ...

    def committed(self, cursor: Mapping[str, Any]) -> None:  # noqa: B027
        """It is durable with all its changes, so the source need not keep what came before."""

    def close(self) -> None:  # noqa: B027
        pass


class Polled(Log):
    """For a source that keeps nothing open, and can be asked what has changed since a cursor."""

    def __init__(self, since: Callable[[Mapping[str, Any]], Delta], cursor: Mapping[str, Any]) -> None:
        self._since, self._cursor = since, cursor

    def read(self) -> Delta:
        delta = self._since(self._cursor)
        self._cursor = delta.cursor
        return delta


S = TypeVar("S", bound=Section)

Spread = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]
"""A `map` that runs on other workers, and keeps the order."""


def _nothing() -> None:
    pass


class Connector(ABC, Generic[S]):
    """Cheap to construct and to pickle: the constructor touches neither disk nor network."""

    Settings: ClassVar[type[Section]]
    SCOPE: ClassVar[set[str]] = set()
    """The settings that decide who may see what, and that take a scan to apply. A change suspends the source."""
    BY_LOCATOR: ClassVar[set[str]] = set()
    """Those that `permitted` applies at once."""
    LOG: ClassVar[Literal["edits", "whole"]] = "edits"
    """What `follow` gives. A `whole` log has deletions and access too, so it confirms the source without a scan."""
    IS_LISTED: ClassVar[bool] = True
    """Otherwise the log is all that there is."""

    def __init__(self, settings: S, config: Config, name: str) -> None:
        self.settings = settings
        self.base = config.base
        """What relative paths start from."""
        self.data = config.data
        """Freshline's own data folder, which is never listed."""
        self.scratch = scratch.folder(config.data, config.sources[name].tenant, name)
        """For what can be fetched again, such as a clone. An erasure empties it."""
        self.spread: Spread | None = None
        """Set where there are workers to share a large listing."""
        self.reached: Mapping[str, Any] = {}
        """The cursor of the last complete scan under these settings, even where `list` is given none."""
        self.step: Callable[[], None] = _nothing
        """To call now and then in a long listing. It shows that the scan is not stuck, and raises to end it."""

    def __getstate__(self) -> dict[str, Any]:
        """Without its cached properties: clients hold secrets, which each worker reads from its own environment."""
        cached = {name for name in vars(self) if isinstance(getattr(type(self), name, None), cached_property)}
        return {name: value for name, value in vars(self).items() if name not in cached} | {"step": _nothing}

    @abstractmethod
    def list(self, known: Mapping[str, Known], cursor: Mapping[str, Any]) -> Listing:
        """The whole source. `known` is keyed by id and loads on first use, so an unchanged source need not touch it."""

    def fetch(self, item: Item) -> Record:
        """Raises `SourceError` to quarantine the item, and `Vanished` to leave it to a later scan."""
        if item.record is None:
            raise NotImplementedError
        return item.record

    def fetching(self, items: Sequence[Item]) -> AbstractContextManager[None]:
        """Surrounds the fetching of a batch, for sources that give many items more cheaply than each alone."""
        return nullcontext()

    @property
    def access_from(self) -> AccessFrom:
        return "settings"

    def scope(self) -> object:
        """As JSON. Defaults are left out, so that a setting which a later version adds changes nothing."""
        return self.settings.model_dump(mode="json", include=self.SCOPE, exclude_defaults=True)

    def permitted(self, known: Mapping[str, Known]) -> Mapping[str, Allow]:
        """The documents that the settings admit, each with its access, without asking the source."""
        return {id_: document.allow for id_, document in known.items()}

    def watch(self, stop: Event) -> Iterator[Collection[str] | None]:
        """Yields locators that may have changed, or `None` when only a full listing can tell. By default, nothing."""
        return iter(())

    def look(self, locators: Collection[str], known: Mapping[str, Known]) -> Listing | None:
        """Lists only these locators; `known` holds just the documents at them, and those left out are removed.

        `None` asks for a full listing instead.
        """
        return None

    @property
    def has_log(self) -> bool:
        return self.LOG == "whole"

    def first_cursor(self, subscriber: Subscriber) -> dict[str, Any]:
        """At first, and after a change of `SCOPE`. It is stored before `follow` makes anything to be released."""
        return {}

    def follow(self, cursor: Mapping[str, Any], subscriber: Subscriber) -> Log:
        """Where it `has_log`."""
        raise NotImplementedError

    def forced(self, cursor: Mapping[str, Any]) -> dict[str, Any]:
        """The cursor once someone has accepted what holds its log back. An empty one starts again."""
        return {**cursor}

    def retained_bytes(self, cursor: Mapping[str, Any]) -> int | None:
        """What the source keeps for this cursor's sake, while no `Delta` can say. `None` if that is not known."""
        return None

    @classmethod
    def release(cls, cursor: Mapping[str, Any]) -> None:
        """Frees what the source keeps for this cursor's sake. The settings are gone by then."""

    @property
    def canary_locator(self) -> str | None:
        """Where the settings let a canary be written to the source."""
        return None

    def write_canary(self, text: str | None) -> None:
        """`None` removes it."""
        raise NotImplementedError


class Vanished(Exception):
    """The item went away or is still being written."""
