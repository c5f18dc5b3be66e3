"""Confluence Cloud's REST API, and who may read what there."""

from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple, TypeVar

import httpx
import orjson

from freshline_pipelines.connectors.common.settings import Text, secret
from freshline_pipelines.connectors.common.web import Session, Url, WebSettings
from freshline_pipelines.connectors.contract import Allow, SourceError, unless_busy

Json = Mapping[str, Any]
T = TypeVar("T")

_MAX_FAILURES = 10
_KINDS = ("user", "group")
_EXPAND = [f"restrictions.{kind}" for kind in _KINDS]
_VIEW = {"key": "read", "targetType": "space"}


class WikiSettings(WebSettings):
    url: Url
    email: Text | None = None


class Api:
    def __init__(self, settings: WikiSettings, on_step: Callable[[], None]) -> None:
        basic = None
        if settings.email and settings.token_env:
            basic = f"Basic {b64encode(f'{settings.email}:{secret(settings.token_env)}'.encode()).decode()}"
        self.session = Session(settings, settings.url, basic)
        self.root, self._on_step = settings.url.rstrip("/"), on_step

    def get(self, path: str, **parameters: Any) -> Json:
        self._on_step()
        reply = self.session.get(httpx.URL(self.root + path, params=parameters), {})
        try:
            body: Json = orjson.loads(reply.body)
        except orjson.JSONDecodeError:
            raise SourceError("the reply is cut short, or is not JSON; check url, email and the token") from None
        return body

    def all(self, path: str, **parameters: Any) -> Iterator[Json]:
        """Of a `next` link only the query is used: the API's two versions start their paths at different places."""
        seen = set()
        while (asked := repr(parameters)) not in seen:
            seen.add(asked)
            body = self.get(path, **parameters)
            yield from body["results"]
            if link := body.get("_links", {}).get("next"):
                parameters |= httpx.URL(link).params
            elif "start" in parameters and _is_full(body):
                parameters["start"] = int(parameters["start"]) + len(body["results"])
            else:
                return
        raise SourceError("a page of results repeats an earlier one")


class Party(NamedTuple):
    kind: str
    id: str


Level = frozenset[Party]
"""Those whom one restriction, or the space, lets in. A reader has to pass every level."""


class Readers:
    """Works out access for one listing. Whatever cannot be read lets no one in, and is noted in `problem`."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._restrictions: dict[str, Level] = {}
        self._parents: dict[str, tuple[str, str] | None] = {}
        self._names: dict[str, str] = {}
        self._failures: list[str] = []
        self._members, self._principals = cache(self._read_members), cache(self._find_principals)

    @property
    def problem(self) -> str | None:
        return f"some pages are hidden, as their access cannot be read: {self._failures[0]}" if self._failures else None

    def learn(self, key: str, pages: Iterable[Json]) -> None:
        """A search gives restrictions in bulk. Its index lags, so what it leaves out is asked for singly."""
        self._parents |= {page["id"]: _parent(page) for page in pages}
        cql, expand = f'type=page and space="{key}"', ",".join(f"restrictions.read.{each}" for each in _EXPAND)
        with unless_busy(), suppress(KeyError):
            for found in self._api.all("/rest/api/content/search", cql=cql, expand=expand, limit=100):
                lists = found["restrictions"]["read"]["restrictions"]
                if not any(_is_full(lists[kind]) for kind in _KINDS):
                    self._restrictions[found["id"]] = self._level(lists)

    def of_space(self, id_: str) -> Level:
        """Roles and anonymous access name no one, so they let no one in."""

        def read() -> Level:
            grants = self._api.all(f"/api/v2/spaces/{id_}/permissions", limit=250)
            viewers = (each["principal"] for each in grants if each["operation"] == _VIEW)
            return frozenset(Party(each["type"], each["id"]) for each in viewers if each["type"] in _KINDS)

        return self._or_no_one(read, frozenset())

    def of_page(self, id_: str, space: Level | None) -> Allow:
        """`None` if nothing restricts it."""

        def read() -> Allow:
            levels = {level for level in map(self._restriction, self._lineage(id_)) if level}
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

    def _lineage(self, id_: str) -> list[str]:
        """A parent may be a folder, a whiteboard or a database, whose restrictions are inherited like a page's."""
        lineage = [id_]
        while parent := self._parents[lineage[-1]]:
            kind, id_ = parent
            if id_ in lineage:
                raise SourceError("pages were moved while they were being listed")
            if id_ not in self._parents:
                self._parents[id_] = _parent(self._ask().get(f"/api/v2/{kind}s/{id_}"))
            lineage.append(id_)
        return lineage

    def _restriction(self, id_: str) -> Level:
        """Empty if there is none."""
        path = f"/rest/api/content/{id_}/restriction/byOperation/read"
        level, start = frozenset[Party](), 0
        while id_ not in self._restrictions:
            lists = self._ask().get(path, expand=",".join(_EXPAND), start=start, limit=200)["restrictions"]
            more = self._level(lists) - level
            full = [len(lists[kind]["results"]) for kind in _KINDS if _is_full(lists[kind])]
            level, start = level | more, start + min(full, default=0)
            if not (more and full):
                self._restrictions[id_] = level
        return self._restrictions[id_]

    def _level(self, lists: Json) -> Level:
        groups = {group["id"]: group["name"] for group in lists["group"]["results"]}
        self._names |= groups
        users = (Party("user", user.get("accountId") or "") for user in lists["user"]["results"])
        return frozenset((*users, *(Party("group", id_) for id_ in groups)))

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
            parties |= {Party("user", id_) for id_ in passing - covered}
        return tuple(sorted(f"{kind}:{self._name(id_) if kind == 'group' else id_}" for kind, id_ in parties if id_))

    def _read_members(self, party: Party) -> frozenset[str]:
        if party.kind == "user":
            return frozenset([party.id])
        members = self._ask().all(f"/rest/api/group/{party.id}/membersByGroupId", start=0, limit=200)
        return frozenset(member["accountId"] for member in members)

    def _name(self, group: str) -> str:
        if group not in self._names:
            self._names[group] = self._ask().get("/rest/api/group/by-id", id=group)["name"]
        return self._names[group]


def _parent(content: Json) -> tuple[str, str] | None:
    return (content.get("parentType") or "page", content["parentId"]) if content.get("parentId") else None


def _is_full(array: Json) -> bool:
    """Whether a list of the API's first version may go on."""
    return bool(array["results"]) and len(array["results"]) >= array.get("limit", 0)
