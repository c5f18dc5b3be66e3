"""One pass over a website, from a sitemap or from a page. It asks for nothing off the site or against robots.txt."""

import mimetypes
import time
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from functools import cached_property
from secrets import token_hex
from threading import Lock
from typing import NamedTuple

import httpx

from freshline_pipelines.connectors.common.counting import report
from freshline_pipelines.connectors.common.files.source import Rules
from freshline_pipelines.connectors.common.web import pages
from freshline_pipelines.connectors.common.web.client import Reply, Session
from freshline_pipelines.connectors.common.web.robots import AGENT, read_robots
from freshline_pipelines.connectors.common.web.visits import (
    AccessDenied,
    Gone,
    Kind,
    Visit,
    folder_of,
    path_of,
    payload_of,
    read,
)
from freshline_pipelines.connectors.contract import SourceError, unless_busy

_MAX_REDIRECTS = 5
_MAX_FAILURES = 10


class CrawledPage(NamedTuple):
    url: str
    visit: Visit
    reply: Reply | None
    """`None` if it is as it was."""


class CrawlDelay:
    def __init__(self, delay_s: float) -> None:
        self.delay_s, self._next_s, self._lock = delay_s, 0.0, Lock()

    def wait(self) -> None:
        with self._lock:
            if (wait_s := self._next_s - time.monotonic()) > 0:
                time.sleep(wait_s)
            self._next_s = time.monotonic() + self.delay_s


class Crawl:
    def __init__(
        self, start: str, session: Session, delay: CrawlDelay, rules: Rules, before: Mapping[str, Visit]
    ) -> None:
        self._start = pages.address(httpx.URL(start), "") or httpx.URL(start)
        self._session, self._delay, self._rules, self._before = session, delay, rules, before
        self._robots, session.age_s = read_robots(self._start, session), 0
        delay.delay_s = max(delay.delay_s, float(self._robots.crawl_delay(AGENT) or 0))
        self._prefix, self._failures = "/", 0
        self._known: Collection[str] = ()
        self.visits: dict[str, Visit] = {}
        self.missed: dict[str, SourceError] = {}
        self.notes: dict[str, Visit] = {}
        """The addresses that are redirects or error pages."""
        self.is_whole = True
        """False if a sitemap could not be read or the crawl was cut off, so that any page may have been left out."""

    def pages(self, known: Collection[str], limit: int) -> Iterator[CrawledPage]:
        """Raises if the start cannot be read. What else cannot is noted in `missed`."""
        self._known = known
        try:
            first = self._visit(self._start, "sitemap" if self._start.path.endswith((".xml", ".gz")) else None, "")
        except (Gone, AccessDenied) as error:
            raise SourceError(f"cannot read {self._start.host}{self._start.path}: {error}") from None
        if is_crawl := first.visit.kind == "page":
            self._prefix = folder_of(self._start.path)
            if not self._is_inside(httpx.URL(first.url)):
                raise SourceError(f"{self._start.host} leads out of {self._prefix}; set url to where the pages are")
        waiting: deque[tuple[str, Kind, str]] = deque()
        seen = {str(self._start), first.url}

        def follow(links: Mapping[str, str], kind: Kind) -> None:
            for url in sorted(links.keys() - seen):
                seen.add(url)
                if kind == "sitemap" or self._is_wanted(url, is_crawl):
                    waiting.append((url, kind, links[url]))

        # A page that has lost its links is still there, perhaps behind one that is down for maintenance.
        follow(dict.fromkeys(known if is_crawl else (), ""), "page")
        found: CrawledPage | None = first
        while found:
            visit = self.visits[found.url] = found.visit
            if visit.kind == "page":
                yield found
            if is_crawl or visit.kind != "page":
                follow(visit.links, "sitemap" if visit.kind == "index" else "page")
            report(asked := len(self.visits), asked + len(waiting))
            found = self._next(waiting, limit)

    def way_of(self, url: str) -> set[str]:
        """The address and those that it redirects to, now or when it last answered."""
        way, waiting = set(), [url]
        while waiting:
            way.add(url := waiting.pop())
            for visit in (self.notes.get(url), self._before.get(url)):
                waiting += visit.links.keys() - way if visit and visit.kind == "redirect" else ()
        return way

    def _next(self, waiting: deque[tuple[str, Kind, str]], limit: int) -> CrawledPage | None:
        while waiting and self._failures < _MAX_FAILURES:
            url, kind, lastmod = waiting.popleft()
            if url in self.visits:
                continue
            if len(self.visits) + len(self.missed) > limit:
                self.missed[url] = SourceError(
                    f"the site has more than {limit:,} addresses; raise max_pages, or exclude"
                )
                self.is_whole = False
                return None
            with unless_busy() as caught:
                if (found := self._visit(httpx.URL(url), kind, lastmod)).url not in self.visits:
                    return found
            for error in caught:
                # Without one of its sitemaps, the listing lacks all that is in it.
                self.missed[url] = error if kind == "page" else SourceError(str(error))
                self._failures += not isinstance(error, Gone | AccessDenied)
                self.is_whole &= kind == "page"
        self.is_whole &= not waiting
        return None

    def _is_wanted(self, link: str, is_crawl: bool) -> bool:
        url = httpx.URL(link)
        path = path_of(url)
        if not self._is_inside(url):
            if not is_crawl:
                self.missed[link] = Gone("it is off the site")
            return False
        # A page that is not included may still lead to some that are.
        if self._rules.excludes(path) or not (is_crawl or self._rules.wants(path)):
            return False
        if (mimetypes.guess_type(path)[0] or "").startswith(("image/", "audio/", "video/", "font/", "application/zip")):
            self.missed[link] = Gone("unsupported type")
            return False
        return True

    def _is_inside(self, url: httpx.URL) -> bool:
        return (
            self._session.is_home(url) and f"{url.path}/".startswith(self._prefix) and ".." not in url.path.split("/")
        )

    def _visit(self, url: httpx.URL, kind: Kind | None, lastmod: str) -> CrawledPage:
        is_for_good = True
        for redirects in range(_MAX_REDIRECTS + 1):
            if not self._robots.can_fetch(str(url), AGENT):
                raise (Gone if is_for_good else AccessDenied)("robots.txt forbids it")
            before = self._before.get(str(url))
            if before and self._is_as_listed(url, before, lastmod):
                return CrawledPage(str(url), before, None)
            reply = self._ask(url, before.conditions if before else {})
            if before and before.conditions and reply.unchanged:
                return CrawledPage(str(url), before, None)
            visit = read(reply, kind, redirects > 0)
            may_have_changed = before.version != visit.version if before else str(url) in self._known
            if visit.version and may_have_changed and self._is_error_page(reply):
                self.notes[str(url)] = Visit("missing")
                raise Gone("it is the site's page for what does not exist")
            if visit.kind != "redirect":
                return CrawledPage(str(url), visit._replace(lastmod=_settled(lastmod)), reply)
            self.notes[str(url)], is_for_good = visit, is_for_good and visit.is_for_good
            target = next(map(httpx.URL, visit.links), None)
            if target is None or not self._is_inside(target) or self._rules.excludes(path_of(target)):
                raise (Gone if is_for_good else AccessDenied)("it redirects to what is not part of the source")
            url = target
        raise AccessDenied("it redirects in a circle")

    def _is_as_listed(self, url: httpx.URL, before: Visit, lastmod: str) -> bool:
        """For servers that offer no version of their own. The sitemap may go on listing a page that is gone."""
        if before.kind != "page" or before.conditions or not lastmod or before.lastmod != lastmod:
            return False
        return self._ask(url, {}, "HEAD").response.status_code == httpx.codes.OK

    def _ask(self, url: httpx.URL, conditions: Mapping[str, str], method: str = "GET") -> Reply:
        self._delay.wait()
        return self._session.request(url, conditions, method=method)

    def _is_error_page(self, reply: Reply) -> bool:
        """Whether a page that has changed now says what a made-up address does, apart from the address itself.

        Some sites give their front page for any address, and that one is still itself.
        """
        url = reply.response.url
        is_front = not self.visits or path_of(url) == f"{self._prefix}index.html"[1:]
        if is_front or not self._made_up:
            return False
        made_up, text = self._made_up
        spellings = zip(_spellings(made_up), _spellings(url), strict=True)
        return pages.words(payload_of(reply)) in {text.replace(theirs, own) for theirs, own in spellings}

    @cached_property
    def _made_up(self) -> tuple[httpx.URL, str] | None:
        """An address that cannot exist, and its text, if the site sends that as a success."""
        url = self._start.copy_with(path=f"{self._prefix}{token_hex(12)}", query=None)
        if not self._robots.can_fetch(str(url), AGENT):
            return None
        reply = self._ask(url, {})
        text = pages.words(payload_of(reply)) if reply.response.status_code == httpx.codes.OK else ""
        return (url, text) if text else None


def _spellings(url: httpx.URL) -> tuple[str, ...]:
    return url.path, url.raw_path.decode(), url.path.strip("/"), url.path.rstrip("/").rpartition("/")[2]


def _settled(lastmod: str) -> str:
    """A `lastmod` vouches for a page only once the day or the second that it names is over, everywhere."""
    try:
        moment = datetime.fromisoformat(lastmod)
    except ValueError:
        return ""
    end = moment + timedelta(seconds=1) if moment.tzinfo else moment.replace(tzinfo=UTC) + timedelta(hours=36)
    return lastmod if end < datetime.now(UTC) else ""
