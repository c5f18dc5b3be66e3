"""One pass over a website, from a sitemap or from a page. It asks for nothing off the site or against robots.txt."""

import mimetypes
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from threading import Lock
from typing import NamedTuple

import httpx
from protego import Protego

from freshline_pipelines.connectors.common import pages
from freshline_pipelines.connectors.common.files import Rules
from freshline_pipelines.connectors.common.visits import Barred, Gone, Kind, Visit, folder_of, path_of, read
from freshline_pipelines.connectors.common.web import Reply, Session
from freshline_pipelines.connectors.contract import SourceError, unless_busy

AGENT = "freshline"
_MAX_REDIRECTS = 5
_MAX_FAILURES = 10
_FOR_GOOD = (301, 308)


class Found(NamedTuple):
    url: str
    visit: Visit
    reply: Reply | None
    """`None` if it is as it was."""


class Pace:
    def __init__(self, delay_s: float) -> None:
        self.delay_s, self._next_s, self._lock = delay_s, 0.0, Lock()

    def wait(self) -> None:
        with self._lock:
            if (wait_s := self._next_s - time.monotonic()) > 0:
                time.sleep(wait_s)
            self._next_s = time.monotonic() + self.delay_s


class Crawl:
    def __init__(self, start: str, session: Session, pace: Pace, rules: Rules, before: Mapping[str, Visit]) -> None:
        self._start = pages.address(httpx.URL(start), "") or httpx.URL(start)
        self._session, self._pace, self._rules, self._before = session, pace, rules, before
        self._robots, session.age_s = self._read_robots(), 0
        pace.delay_s = max(pace.delay_s, float(self._robots.crawl_delay(AGENT) or 0))
        self._prefix, self._failures = "/", 0
        self.visits: dict[str, Visit] = {}
        self.missed: dict[str, SourceError] = {}
        self.redirects: dict[str, str] = {}
        """Where each address that redirects led in the end."""

    def pages(self, known: Iterable[str], limit: int) -> Iterator[Found]:
        """Raises if the start cannot be read. What else cannot is noted in `missed`."""
        try:
            first = self._visit(self._start, "sitemap" if self._start.path.endswith((".xml", ".gz")) else None, "")
        except (Gone, Barred) as error:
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
        found: Found | None = first
        while found:
            visit = self.visits[found.url] = found.visit
            if visit.kind == "page":
                yield found
            if is_crawl or visit.kind != "page":
                follow(visit.links, "sitemap" if visit.kind == "index" else "page")
            found = self._next(waiting, limit)

    def _next(self, waiting: deque[tuple[str, Kind, str]], limit: int) -> Found | None:
        while waiting and self._failures < _MAX_FAILURES:
            url, kind, lastmod = waiting.popleft()
            if url in self.visits:
                continue
            if len(self.visits) + len(self.missed) > limit:
                self.missed[url] = SourceError(
                    f"the site has more than {limit:,} addresses; raise max_pages, or exclude"
                )
                return None
            with unless_busy() as caught:
                if (found := self._visit(httpx.URL(url), kind, lastmod)).url not in self.visits:
                    return found
            for error in caught:
                # Without one of its sitemaps, the listing lacks all that is in it.
                self.missed[url] = error if kind == "page" else SourceError(str(error))
                self._failures += not isinstance(error, Gone | Barred)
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

    def _visit(self, url: httpx.URL, kind: Kind | None, lastmod: str) -> Found:
        asked, is_for_good = str(url), True
        for _ in range(_MAX_REDIRECTS + 1):
            if not self._robots.can_fetch(str(url), AGENT):
                raise (Gone if is_for_good else Barred)("robots.txt forbids it")
            before = self._before.get(str(url))
            if before and self._is_as_listed(url, before, lastmod):
                return Found(str(url), before, None)
            reply = self._ask(url, before.conditions if before else {})
            if before and reply.unchanged:
                return Found(str(url), before, None)
            if not reply.response.has_redirect_location:
                return Found(str(url), read(reply, kind)._replace(lastmod=_settled(lastmod)), reply)
            is_for_good &= reply.response.status_code in _FOR_GOOD
            target = pages.address(url, reply.response.headers["location"])
            if target is None or not self._is_inside(target) or self._rules.excludes(path_of(target)):
                raise (Gone if is_for_good else Barred)("it redirects to what is not part of the source")
            url, self.redirects[asked] = target, str(target)
        raise Barred("it redirects in a circle")

    def _is_as_listed(self, url: httpx.URL, before: Visit, lastmod: str) -> bool:
        """For servers that offer no version of their own. The sitemap may go on listing a page that is gone."""
        if before.kind != "page" or before.conditions or not lastmod or before.lastmod != lastmod:
            return False
        return self._ask(url, {}, "HEAD").response.status_code == httpx.codes.OK

    def _ask(self, url: httpx.URL, conditions: Mapping[str, str], method: str = "GET") -> Reply:
        self._pace.wait()
        return self._session.request(url, conditions, method=method)

    def _read_robots(self) -> Protego:
        """By RFC 9309: where there is none, all is allowed, and while it cannot be reached, nothing."""
        reply = self._session.request(self._start.join("/robots.txt"), {}, follow=True)
        if (status := reply.response.status_code) >= 500 or status == httpx.codes.TOO_MANY_REQUESTS:
            raise SourceError(f"{self._start.host} answered for robots.txt with status {status}")
        return Protego.parse(reply.body[: 2**20].decode("utf-8-sig", "replace") if reply.response.is_success else "")


def _settled(lastmod: str) -> str:
    """A `lastmod` vouches for a page only once the day or the second that it names is over, everywhere."""
    try:
        moment = datetime.fromisoformat(lastmod)
    except ValueError:
        return ""
    end = moment + timedelta(seconds=1) if moment.tzinfo else moment.replace(tzinfo=UTC) + timedelta(hours=36)
    return lastmod if end < datetime.now(UTC) else ""
