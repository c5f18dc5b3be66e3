"""Who may read what in Confluence."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from typing import TypeVar

from freshline_pipelines.connectors.common.confluence.api import Api, Json, WikiSettings, is_full
from freshline_pipelines.connectors.common.confluence.people import People, UserOrGroup
from freshline_pipelines.connectors.common.web.client import Refused
from freshline_pipelines.connectors.contract import Allow, SourceError, unless_busy

T = TypeVar("T")

_MAX_FAILURES = 10
_MAX_NAMED = 10
_KINDS = ("user", "group")
_EXPAND = [f"restrictions.{kind}" for kind in _KINDS]
_VIEW = {"key": "read", "targetType": "space"}

Level = frozenset[UserOrGroup]
"""Those whom one restriction, or the space, lets in. A reader has to pass every level."""


class Permissions:
    """Works out access for one listing. Whatever cannot be read lets no one in, and is noted in `problem`."""

    def __init__(self, api: Api, settings: WikiSettings) -> None:
        self._api, self._people = api, People(self._ask, settings)
        self._restrictions: dict[str, Level] = {}
        self._parents: dict[str, tuple[str, str] | None] = {}
        self._unseen: set[str] = set()
        """What the token does not find, such as someone's draft."""
        self._under_unseen: list[str] = []
        self._unresolved: list[str] = []
        self._failures: list[str] = []
        self._members, self._principals = self._people.members, cache(self._find_principals)

    @property
    def problem(self) -> str | None:
        return f"some pages are hidden, as their access cannot be read: {self._failures[0]}" if self._failures else None

    @property
    def warnings(self) -> list[str]:
        lists = {
            "pages that are hidden, as they lie under a draft or something else that the token cannot see": (
                self._under_unseen
            ),
            "accounts that show no e-mail address, and need an entry in principals": self._people.without_address,
        }
        named = (
            f"{what} ({len(all_)}): {', '.join(sorted(all_)[:_MAX_NAMED])}" for what, all_ in lists.items() if all_
        )
        return [*self._unresolved, *named]

    def place(self, pages: Iterable[Json]) -> None:
        self._parents |= {page["id"]: _parent(page) for page in pages}

    def learn(self, key: str, pages: Iterable[Json]) -> None:
        """A search gives restrictions in bulk. Its index lags, so what it leaves out is asked for singly."""
        self.place(pages)
        cql, expand = f'type=page and space="{key}"', ",".join(f"restrictions.read.{each}" for each in _EXPAND)
        with unless_busy(), suppress(KeyError):
            for found in self._api.all("/rest/api/content/search", cql=cql, expand=expand, limit=100):
                lists = found["restrictions"]["read"]["restrictions"]
                if not any(is_full(lists[kind]) for kind in _KINDS):
                    self._restrictions[found["id"]] = self._level(lists)

    def of_space(self, key: str, id_: str) -> Level:
        """Roles and anonymous access name no one, so they let no one in."""

        def read() -> Level:
            grants = self._api.all(f"/api/v2/spaces/{id_}/permissions", limit=250)
            viewers = [_party(each["principal"]) for each in grants if each["operation"] == _VIEW]
            parties = {viewer: self._parties(viewer) for viewer in viewers}
            level = frozenset(party for found in parties.values() for party in found)
            if unknown := ", ".join(f"{kind} {name}" for (kind, name), found in parties.items() if not found):
                note = f"the space {key} is open to {unknown}, whose members cannot be read; set the source's allow"
                if not level:
                    raise SourceError(note)
                self._unresolved.append(note)
            return level

        return self._or_no_one(read, frozenset())

    def of_page(self, id_: str, space: Level | None) -> Allow:
        """`None` if nothing restricts it."""

        def read() -> Allow:
            if (levels := self._levels(id_)) is None:
                self._under_unseen.append(id_)
                return ()
            levels |= set() if space is None else {space}
            return self._principals(frozenset(levels)) if levels else None

        no_one: Allow = ()
        return self._or_no_one(read, no_one)

    def _or_no_one(self, read: Callable[[], T], no_one: T) -> T:
        with unless_busy() as caught, suppress(KeyError, TypeError):
            return read()
        self._failures.append(str(caught[0]) if caught else "a reply lacks what the API's description promises")
        return no_one

    def _ask(self) -> Api:
        """Once the server has failed often, what is not known yet is not waited for."""
        if len(self._failures) >= _MAX_FAILURES:
            raise SourceError(self._failures[0])
        return self._api

    def _parties(self, viewer: UserOrGroup) -> list[UserOrGroup]:
        if viewer.kind in _KINDS:
            return [viewer]
        return self._people.in_class(viewer.id) if viewer.kind.lower().replace("_", "-") == "access-class" else []

    def _levels(self, id_: str) -> set[Level] | None:
        """The restrictions of a page and of all above it: pages, folders, whiteboards and databases.

        `None` if one of them is not found. That is an answer and no failure, and may stay so for months.
        """
        place: tuple[str, str] | None = "page", id_
        levels: dict[str, Level] = {}
        while place:
            kind, id_ = place
            if id_ in levels:
                raise SourceError("pages were moved while they were being listed")
            if id_ in self._unseen:
                return None
            try:
                if id_ not in self._parents:
                    self._parents[id_] = _parent(self._ask().get(f"/api/v2/{kind}s/{id_}"))
                levels[id_], place = self._restriction(id_), self._parents[id_]
            except Refused as refusal:
                if not refusal.is_missing:
                    raise
                self._unseen.add(id_)
                return None
        return {level for level in levels.values() if level}

    def _restriction(self, id_: str) -> Level:
        """Empty if there is none."""
        path = f"/rest/api/content/{id_}/restriction/byOperation/read"
        level, start = frozenset[UserOrGroup](), 0
        while id_ not in self._restrictions:
            lists = self._ask().get(path, expand=",".join(_EXPAND), start=start, limit=200)["restrictions"]
            more = self._level(lists) - level
            full = [len(lists[kind]["results"]) for kind in _KINDS if is_full(lists[kind])]
            level, start = level | more, start + min(full, default=0)
            if not (more and full):
                self._restrictions[id_] = level
        return self._restrictions[id_]

    def _level(self, lists: Json) -> Level:
        return frozenset(self._people.learn(lists["user"]["results"], lists["group"]["results"]))

    def _find_principals(self, levels: frozenset[Level]) -> tuple[str, ...]:
        """An `allow` is one list, of which any entry will do. So a group stands in it only if all its members pass
        every level, and whoever passes otherwise is named singly."""
        parties = set(frozenset.intersection(*levels))
        if not any(level <= parties for level in levels):
            passing = frozenset.intersection(*(frozenset().union(*map(self._members, level)) for level in levels))
            groups = {party for level in levels for party in level if party.kind == "group"}
            parties |= {group for group in groups if self._members(group) and self._members(group) <= passing}
            named = {party.id for level in levels for party in level if party.kind == "user"}
            covered = frozenset().union(*map(self._members, parties)) - named
            parties |= {UserOrGroup("user", id_) for id_ in passing - covered}
        return tuple(sorted({each for party in parties if party.id for each in self._people.principals(party)}))


def _party(principal: Json) -> UserOrGroup:
    return UserOrGroup(principal["type"], principal.get("id") or "")


def _parent(content: Json) -> tuple[str, str] | None:
    return (content.get("parentType") or "page", content["parentId"]) if content.get("parentId") else None
