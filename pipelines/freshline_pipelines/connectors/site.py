"""The pages of a website. Listing has to ask for each, so it asks conditionally and keeps the few that changed."""

from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar

import httpx
import orjson
from pydantic import BeforeValidator, Field

from freshline.retrying import http_date
from freshline_core.clock import Duration
from freshline_pipelines.connectors.common.files.source import FileConnector, PathSettings, Rules, version_of
from freshline_pipelines.connectors.common.web import visits
from freshline_pipelines.connectors.common.web.client import Reply, Session, Url, WebSettings
from freshline_pipelines.connectors.common.web.crawl import Crawl, CrawlDelay
from freshline_pipelines.connectors.common.web.visits import AccessDenied, Gone, Visit
from freshline_pipelines.connectors.contract import Item, Known, Listing, Record, Vanished, unless_busy

_REVISION = 2
"""Raise it when replies are read differently, so that no page is taken to be as it was."""
_MAX_KEPT_BYTES = 128 * 2**20
"""Beyond this, a page that has changed is asked for a second time when it is fetched."""


class SiteSettings(PathSettings, WebSettings):
    url: Url
    delay: Annotated[Duration | None, BeforeValidator(lambda value: None if value in (0, "0s", "0ms") else value)] = 0.1
    max_pages: int = Field(50_000, ge=1)


class Site(FileConnector[SiteSettings]):
    Settings = SiteSettings
    SCOPE: ClassVar[set[str]] = {"url"}

    def list(self, known: Mapping[str, Known], cursor: Mapping[str, Any]) -> Listing:
        rules, items, kept_bytes = Rules(self.settings), {}, 0
        with closing(Session(self.settings, self.settings.url)) as session:
            walk = Crawl(self.settings.url, session, self._pace, rules, before := self._recall())
            for url, visit, reply in walk.pages(known, self.settings.max_pages):
                self.step()
                if not rules.wants(path := self.path_of(url)):
                    continue
                if not visit.version:
                    rules.skip(url, "it asks not to be indexed")
                    continue
                item = replace(rules.item(url, path, visit.version, visit.size), locator=url)
                is_new = url not in known or known[url].fingerprint != item.fingerprint
                if reply and is_new and (kept_bytes := kept_bytes + visit.size) <= _MAX_KEPT_BYTES:
                    item = replace(item, record=self._record(url, reply))
                items[url] = item
        failures, unread, gone = [], set[str](), set[str]()
        for url, error in walk.missed.items():
            was_there = {each for each in walk.way_of(url) if each in known}
            if isinstance(error, Gone) or (isinstance(error, AccessDenied) and not was_there):
                rules.skip(url.partition("?")[0], str(error))
                gone.add(url)
            else:
                failures.append(f"cannot read {url.partition('?')[0]}: {error}")
                unread |= was_there
        self._remember({**(before if failures else {}), **walk.notes, **walk.visits})
        listing = rules.listing([item for url, item in items.items() if not _is_alias(url, items)], {})
        listing.incomplete, listing.age_s = next(iter(failures), None), session.age_s
        if failures:
            listing.unreached = (unread if walk.is_whole else known.keys()) - gone - walk.visits.keys()
        return listing

    def fetch(self, item: Item) -> Record:
        if item.record:
            return item.record
        self._pace.wait()
        with unless_busy():
            reply = self._session.request(item.locator, {})
            if visits.read(reply, "page").version == version_of(item):
                return self._record(item.locator, reply)
            self._memory.unlink(missing_ok=True)  # The server may have called a page unchanged that was not.
        raise Vanished

    def path_of(self, locator: str) -> str:
        return visits.path_of(httpx.URL(locator))

    def _record(self, url: str, reply: Reply) -> Record:
        return Record(
            payload=visits.payload_of(reply),
            filename=visits.filename_of(reply),
            uri=url,
            changed_at=http_date(reply.response.headers.get("last-modified", "")),
            metadata=self.settings.metadata,
        )

    def _recall(self) -> dict[str, Visit]:
        with suppress(OSError, ValueError, TypeError):
            revision, made = orjson.loads(self._memory.read_bytes())
            return {url: Visit(*fields) for url, fields in made.items()} if revision == _REVISION else {}
        return {}

    def _remember(self, made: Mapping[str, Visit]) -> None:
        self.scratch.mkdir(0o700, parents=True, exist_ok=True)
        self._memory.write_bytes(orjson.dumps([_REVISION, {url: [*visit] for url, visit in made.items()}]))

    @property
    def _memory(self) -> Path:
        """Each address's validators and links, without which a page that has not changed would lead nowhere."""
        return self.scratch / "visits.json"

    @cached_property
    def _pace(self) -> CrawlDelay:
        return CrawlDelay(self.settings.delay or 0)

    @cached_property
    def _session(self) -> Session:
        return Session(self.settings, self.settings.url)


def _is_alias(url: str, items: Mapping[str, Item]) -> bool:
    """Such as `/a/index.html` or `/a/?from=menu`, where `/a/` has the same text."""
    bare = url.partition("?")[0]
    plainer = {bare, bare.removesuffix("index.html"), f"{bare}/"} - {url}
    return any(other in items and version_of(items[other]) == version_of(items[url]) for other in plainer)


CONNECTOR = Site
