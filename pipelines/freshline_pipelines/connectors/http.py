"""A JSON API that lists its rows in pages."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from typing import Any, ClassVar, Self

import httpx
import orjson
from pydantic import Field, model_validator

from freshline_core.config import Section
from freshline_pipelines.connectors.common.rows.keys import list_rows
from freshline_pipelines.connectors.common.rows.mapping import RowConnector, RowSettings
from freshline_pipelines.connectors.common.rows.tables import object_rows
from freshline_pipelines.connectors.common.settings import Text, digest
from freshline_pipelines.connectors.common.web.client import Reply, Session, Url, WebSettings
from freshline_pipelines.connectors.contract import Known, Listing, SourceError


class Paging(Section):
    """With none of these, the `Link` header is followed."""

    next: Text | None = None
    cursor: Text | None = None
    cursor_param: Text = "cursor"
    offset_param: Text | None = None
    page_param: Text | None = None
    first_page: int = Field(default=1, ge=0)

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if sum(map(bool, (self.next, self.cursor, self.offset_param, self.page_param))) > 1:
            raise ValueError("set only one of next, cursor, offset_param and page_param")
        return self


class HttpSettings(RowSettings, WebSettings):
    url: Url
    items: Text | None = None
    total: Text | None = None
    paging: Paging = Paging()
    max_pages: int = Field(10_000, ge=1)


class _Pages:
    """One pass through the API. A short page proves nothing: servers cap the size that they are asked for."""

    def __init__(self, settings: HttpSettings, session: Session, on_step: Callable[[], None]) -> None:
        self._settings, self._session, self._on_step = settings, session, on_step
        self._seen: set[str] = set()
        self.totals: set[int] = set()
        self.tokens: list[str] = []
        self.count = 0

    def first(self, cursor: Mapping[str, Any]) -> Reply:
        return self._session.get(self._numbered(), cursor)

    def objects(self, reply: Reply) -> Iterator[tuple[str, Any]]:
        while True:
            self._on_step()
            body, objects = self._read(reply)
            for fields in objects:
                self.count += 1
                yield f"item {self.count}", fields
            if (url := self._next(reply, body, objects)) is None:
                return
            if len(self.tokens) >= self._settings.max_pages:
                raise SourceError(f"there are more than {self._settings.max_pages} pages; raise max_pages")
            reply = self._session.get(url, {})

    def _read(self, reply: Reply) -> tuple[Any, list[Any]]:
        # A digest, because the address of a page may hold a credential.
        self.tokens.append(digest(str(reply.response.url)))
        page = f"page {len(self.tokens)}"
        try:
            body = orjson.loads(reply.body.removeprefix(BOM_UTF8))
        except orjson.JSONDecodeError:
            raise SourceError(f"{page} is cut short, or is not JSON") from None
        if not isinstance(objects := _dig(body, self._settings.items), list):
            raise SourceError(f"{page} has no list at {self._settings.items or 'its top level'}; set items")
        if (content := digest(objects or self.tokens[-1])) in self._seen:
            raise SourceError(f"{page} repeats an earlier one; check paging")
        self._seen.add(content)
        if self._settings.total and str(total := _dig(body, self._settings.total)).isdecimal():
            self.totals.add(int(total))
        return body, objects

    def _next(self, reply: Reply, body: Any, objects: list[Any]) -> httpx.URL | None:
        paging = self._settings.paging
        if paging.offset_param or paging.page_param:
            reached_total = self.totals and self.count >= max(self.totals)
            return self._numbered() if objects and not reached_total else None
        if paging.cursor:
            token = _dig(body, paging.cursor)
            return httpx.URL(self._settings.url).copy_set_param(paging.cursor_param, token) if token else None
        link = _dig(body, paging.next) if paging.next else reply.next_link
        try:
            return reply.response.url.join(link) if link else None
        except (httpx.InvalidURL, TypeError):
            raise SourceError(f"page {len(self.tokens)} has a next link that is not a URL") from None

    def _numbered(self) -> httpx.URL:
        url, paging = httpx.URL(self._settings.url), self._settings.paging
        if paging.offset_param:
            return url.copy_set_param(paging.offset_param, self.count)
        if paging.page_param:
            return url.copy_set_param(paging.page_param, paging.first_page + len(self.tokens))
        return url


class Http(RowConnector[HttpSettings]):
    Settings = HttpSettings
    SCOPE: ClassVar[set[str]] = {*RowConnector.SCOPE, "url", "items"}

    def list(self, known: Mapping[str, Known], cursor: Mapping[str, Any]) -> Listing:
        with closing(Session(self.settings, self.settings.url)) as session:
            pages = _Pages(self.settings, session, self.step)
            if (first := pages.first(cursor)).unchanged:
                return Listing(unchanged=True, cursor=dict(cursor), age_s=session.age_s)
            listing = list_rows(object_rows(pages.objects(first), self.settings), self.settings, known)
        listing.page_tokens, listing.age_s = pages.tokens, session.age_s
        listing.incomplete = self._shortfall(pages, listing)
        # An unchanged first page says nothing about the others, nor would it restate the snapshot's time.
        if len(pages.tokens) == 1 and listing.snapshot_at is None:
            listing.cursor = first.validators(self.settings)
        return listing

    def _shortfall(self, pages: _Pages, listing: Listing) -> str | None:
        if not self.settings.total:
            return None
        if not pages.totals:
            return f"no page has a number at {self.settings.total}; correct total"
        if len(pages.totals) > 1:
            return "the total changed between pages, so items may have been passed over"
        # When rows shift between pages, one that comes twice stands in for one that never came.
        received = pages.count if len(pages.tokens) == 1 else len(listing.items) + len(listing.skipped)
        total = max(pages.totals)
        return f"the server states {total} items and sent {received} with distinct keys" if received < total else None


def _dig(value: Any, path: str | None) -> Any:
    """Follows `a.b.c`. A name may itself hold dots, as `@odata.nextLink` does."""
    if not path:
        return value
    if not isinstance(value, dict):
        return None
    if path in value:
        return value[path]
    head, _, rest = path.partition(".")
    return _dig(value.get(head), rest)


CONNECTOR = Http
