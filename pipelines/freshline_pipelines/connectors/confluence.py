"""The pages of Confluence Cloud's spaces and their attachments, each with those who may read it there."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Annotated, Any, ClassVar

import httpx
from pydantic import Field

from freshline.config import Config
from freshline.ledger.sources import AccessFrom
from freshline_pipelines.connectors.common.files import refuse_if_large
from freshline_pipelines.connectors.common.settings import Metadata, OneOrMore, digest
from freshline_pipelines.connectors.common.storage_format import to_html
from freshline_pipelines.connectors.common.web import Session, Url, WebSettings
from freshline_pipelines.connectors.common.wiki import Api, Json, Readers, WikiSettings
from freshline_pipelines.connectors.contract import (
    Allow,
    Connector,
    Item,
    Known,
    Listing,
    Record,
    SourceError,
    Vanished,
    unless_busy,
)
from freshline_pipelines.parsers import supported

_TYPICAL_PAGE_BYTES = 10_000


class ConfluenceSettings(WikiSettings):
    spaces: Annotated[OneOrMore[Annotated[str, Field(pattern=r"^[\w~:.@-]+$")]], Field(min_length=1)]
    attachments: bool = True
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
    SCOPE: ClassVar[set[str]] = {"url", "spaces", "attachments"}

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
        readers, pages = Readers(api), dict[str, _Content]()
        with closing(api.session), _as_described():
            spaces = {
                each["key"]: each["id"] for each in api.all("/api/v2/spaces", keys=",".join(self.settings.spaces))
            }
            for key in self.settings.spaces:
                if key not in spaces:
                    listing.incomplete = f"there is no space {key} that the token may see"
                    continue
                found = [*api.all(f"/api/v2/spaces/{spaces[key]}/pages", status="current", sort="id", limit=250)]
                readers.learn(key, found)
                viewers = None if self._has_default else readers.of_space(spaces[key])
                pages |= {page["id"]: self._item(page, key, readers.of_page(page["id"], viewers)) for page in found}
            items = dict(pages)
            with unless_busy() as failures:
                items |= {item.id: item for item in self._attachments(api, pages, listing)}
        listing.items, listing.age_s = [*items.values()], api.session.age_s
        listing.incomplete = listing.incomplete or readers.problem or next(map(str, failures), None)
        return listing

    def fetch(self, item: Item) -> Record:
        assert isinstance(item, _Content)
        refuse_if_large(item.size)
        with _as_described():
            return replace(item.bodiless, payload=self._page(item) if item.id == item.page else self._download(item))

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
        return _Content(id_, id_, digest((record, allow)), allow, size, page=page or id_, bodiless=record)

    def _page(self, item: _Content) -> bytes:
        page = self._api.get(f"/api/v2/pages/{item.id}", **{"body-format": "storage"})
        if str(page["version"]["number"]) != item.bodiless.revision_label:
            raise Vanished
        return to_html(page["body"]["storage"]["value"]).encode()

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
    def _media(self) -> Session:
        return Session(WebSettings(timeout=self.settings.timeout), self.settings.media_url)


@contextmanager
def _as_described() -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise SourceError(f"a reply has no {error}; is url that of Confluence Cloud, ending in /wiki?") from None


CONNECTOR = Confluence
