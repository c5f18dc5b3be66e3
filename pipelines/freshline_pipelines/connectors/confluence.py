"""The pages of Confluence Cloud's spaces and their attachments, each with those who may read it there."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, partial
from itertools import chain, islice, takewhile
from typing import Annotated, Any, ClassVar

import httpx
from pydantic import Field

from freshline_core.config import Config
from freshline_core.ledger.sources.policies import AccessFrom
from freshline_pipelines.connectors.common.confluence.api import Api, Json, WikiSettings
from freshline_pipelines.connectors.common.confluence.people import People
from freshline_pipelines.connectors.common.confluence.permissions import Permissions
from freshline_pipelines.connectors.common.confluence.storage_format import to_html
from freshline_pipelines.connectors.common.counting import counted
from freshline_pipelines.connectors.common.files.source import refuse_if_large
from freshline_pipelines.connectors.common.settings import Metadata, OneOrMore, digest
from freshline_pipelines.connectors.common.web.client import Session, Url
from freshline_pipelines.connectors.contract import (
    Allow,
    Connector,
    Delta,
    Item,
    Known,
    Listing,
    Log,
    Polled,
    Record,
    SourceError,
    Subscriber,
    Vanished,
    unless_busy,
)
from freshline_pipelines.parsers import supported

_REVISION = 2
"""Raise it when pages are read differently, so that unchanged ones are read again."""
_TYPICAL_PAGE_BYTES = 10_000
_MAX_EDITS = 100
"""Of more, a listing reads the access with fewer requests."""


class ConfluenceSettings(WikiSettings):
    spaces: Annotated[OneOrMore[Annotated[str, Field(pattern=r"^[\w~:.@-]+$")]], Field(min_length=1)]
    attachments: bool = True
    poll: bool = True
    """Between scans, for the pages that were edited."""
    media_url: Url = "https://api.media.atlassian.com"
    """The one other host that a download may be redirected to. It is sent no credentials."""
    metadata: Metadata = Field(default_factory=dict)


@dataclass(frozen=True, slots=True, kw_only=True)
class _Content(Item):
    page: str
    """Its own id, or that of the page which it is attached to."""
    bodiless: Record


class Confluence(Connector[ConfluenceSettings]):
    Settings = ConfluenceSettings
    SCOPE: ClassVar[set[str]] = {"url", "spaces", "attachments", "by_email", "principals"}

    def __init__(self, settings: ConfluenceSettings, config: Config, name: str) -> None:
        super().__init__(settings, config, name)
        self._has_default = config.sources[name].allow is not None
        """The source's `allow` then stands for the spaces' permissions."""

    @property
    def access_from(self) -> AccessFrom:
        return "restrictions"

    def scope(self) -> object:
        return super().scope(), self._has_default

    def list(self, known: Mapping[str, Known], cursor: Mapping[str, Any]) -> Listing:
        api, listing = Api(self.settings, self.step), Listing(hides=True)
        permissions, pages, failed = Permissions(api, self.settings), dict[str, _Content](), dict[str, str]()
        with closing(api.session), _as_described():
            spaces = self._spaces(api)
            for key in self.settings.spaces:
                if key not in spaces:
                    failed[key] = f"there is no space {key} that the token may see"
                    continue
                with unless_busy() as failures:
                    pages |= {page.id: page for page in counted(self._pages(api, permissions, key, spaces[key]))}
                if failures:
                    failed[key] = f"cannot list the space {key}: {failures[0]}"
            if failed.keys() == {*self.settings.spaces} and spaces:
                raise SourceError(next(iter(failed.values())))
            items = dict(pages)
            with unless_busy() as failures:
                items |= {item.id: item for item in counted(self._attachments(api, pages, listing))}
        listing.items, listing.age_s, listing.warnings = [*items.values()], api.session.age_s, permissions.warnings
        listing.incomplete = next(iter(failed.values()), None) or permissions.problem or next(map(str, failures), None)
        if listing.incomplete and spaces:
            absent = (each for id_, each in known.items() if id_ not in items)
            listing.unreached = {each.id for each in absent if _is_within(each, failed, pages if failures else ())}
        return listing

    def look(self, locators: Collection[str], known: Mapping[str, Known]) -> Listing | None:
        """Only pages that are still in their spaces."""
        if any(each.count("/") != 1 for each in locators):
            return None
        api, pages = Api(self.settings, self.step), []
        with closing(api.session), _as_described():
            spaces = self._spaces(api)
            for key, id_ in (each.split("/") for each in locators):
                page = api.get(f"/api/v2/pages/{id_}")
                pages += [(key, page)] * (page["status"] == "current" and page["spaceId"] == spaces.get(key))
            return self._with_access(api, spaces, pages)

    @property
    def has_log(self) -> bool:
        return self.settings.poll

    def follow(self, cursor: Mapping[str, Any], subscriber: Subscriber) -> Log:
        return Polled(self._edited, cursor)

    def _edited(self, cursor: Mapping[str, Any]) -> Delta:
        """The cursor has the time of each space's last edit. Deletions, restrictions and attachments leave none."""
        api, delta, pages = Api(self.settings, self.step), Delta(), []
        with closing(api.session), _as_described():
            spaces = self._spaces(api)
            for key, id_ in spaces.items():
                newest = api.all(f"/api/v2/spaces/{id_}/pages", status="current", sort="-modified-date", limit=25)
                first = [*islice(newest, 1)]
                since = cursor.get(key, _edited_s(first[0]) if first else 0)
                edited = [*islice(takewhile(partial(_is_edited, since), chain(first, newest)), _MAX_EDITS + 1)]
                delta.cursor[key] = max([since, *map(_edited_s, edited)])
                pages += [(key, page) for page in edited]
            listing = self._with_access(api, spaces, pages) if len(pages) <= _MAX_EDITS else None
        delta.listing, delta.needs_listing = listing or Listing(), listing is None
        return delta

    def _spaces(self, api: Api) -> dict[str, str]:
        """The id of each that the token may see, by its key."""
        found = api.all("/api/v2/spaces", keys=",".join(self.settings.spaces))
        return {each["key"]: each["id"] for each in found if each["key"] in self.settings.spaces}

    def _with_access(self, api: Api, spaces: Mapping[str, str], pages: Sequence[tuple[str, Json]]) -> Listing | None:
        """Each page comes after its space's key. `None` if some of their access cannot be read."""
        permissions = Permissions(api, self.settings)
        keys = () if self._has_default else {key for key, _ in pages}
        viewers = {key: permissions.of_space(key, spaces[key]) for key in keys}
        permissions.place(page for _, page in pages)
        items: list[Item] = [self._item(it, key, permissions.of_page(it["id"], viewers.get(key))) for key, it in pages]
        return None if permissions.problem else Listing(items, age_s=api.session.age_s)

    def fetch(self, item: Item) -> Record:
        assert isinstance(item, _Content)
        refuse_if_large(item.size)
        with _as_described():
            return replace(item.bodiless, payload=self._page(item) if item.id == item.page else self._download(item))

    def _pages(self, api: Api, permissions: Permissions, key: str, id_: str) -> Iterator[_Content]:
        found = [*api.all(f"/api/v2/spaces/{id_}/pages", status="current", sort="id", limit=250)]
        permissions.learn(key, found)
        viewers = None if self._has_default else permissions.of_space(key, id_)
        return (self._item(page, key, permissions.of_page(page["id"], viewers)) for page in found)

    def _attachments(self, api: Api, pages: Mapping[str, _Content], listing: Listing) -> Iterator[_Content]:
        """From the whole site's list, which takes far fewer requests than one for each page."""
        for file in api.all("/api/v2/attachments", status="current", limit=250) if self.settings.attachments else ():
            if page := pages.get(file.get("pageId", "")):
                item = self._item(file, page.bodiless.metadata["space"], page.allow)
                if supported(file["title"]):
                    yield item
                else:
                    listing.skipped.append((item.bodiless.uri or item.id, "unsupported type"))

    def _item(self, content: Json, space: str, allow: Allow) -> _Content:
        id_, page, version = content["id"], content.get("pageId"), content["version"]
        record = Record(
            filename=content["title"] if page else f"{id_}.html",
            title=None if page else content["title"],
            uri=self.settings.url.rstrip("/") + content["_links"]["webui"],
            revision_label=str(version["number"]),
            changed_at=datetime.fromisoformat(version["createdAt"]),
            metadata={"space": space, **self.settings.metadata},
        )
        size = content.get("fileSize", _TYPICAL_PAGE_BYTES)
        locator = f"{space}/{page}/{id_}" if page else f"{space}/{id_}"
        return _Content(id_, locator, digest((record, _REVISION)), allow, size, page=page or id_, bodiless=record)

    def _page(self, item: _Content) -> bytes:
        page = self._api.get(f"/api/v2/pages/{item.id}", **{"body-format": "storage"})
        if str(page["version"]["number"]) != item.bodiless.revision_label:
            raise Vanished
        return to_html(page["body"]["storage"]["value"], self._people.display_name).encode()

    def _download(self, item: _Content) -> bytes:
        api = self._api
        path = f"{api.root}/rest/api/content/{item.page}/child/attachment/{item.id}/download"
        reply = api.session.request(httpx.URL(path, params={"version": item.bodiless.revision_label}), {})
        for _ in range(3):
            if following := reply.response.next_request:
                reply = (api.session if api.session.is_home(following.url) else self._media).request(following.url, {})
        if not reply.response.is_success:
            raise SourceError(f"the download was answered with status {reply.response.status_code}")
        return reply.body

    @cached_property
    def _api(self) -> Api:
        return Api(self.settings, self.step)

    @cached_property
    def _people(self) -> People:
        return People(lambda: self._api, self.settings)

    @cached_property
    def _media(self) -> Session:
        return self._api.session.stranger(self.settings.media_url)


def _edited_s(page: Json) -> float:
    return datetime.fromisoformat(page["version"]["createdAt"]).timestamp()


def _is_edited(since_s: float, page: Json) -> bool:
    return _edited_s(page) > since_s


def _is_within(document: Known, spaces: Collection[str], attached_to: Collection[str]) -> bool:
    """Whether it may be in one of the spaces, or attached to one of the pages. An old locator is the id alone."""
    match document.locator.split("/"):
        case [space, _]:
            return space in spaces
        case [space, page, _]:
            return space in spaces or page in attached_to
    return bool(spaces or attached_to)


@contextmanager
def _as_described() -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise SourceError(f"a reply has no {error}; is url that of Confluence Cloud, ending in /wiki?") from None


CONNECTOR = Confluence
