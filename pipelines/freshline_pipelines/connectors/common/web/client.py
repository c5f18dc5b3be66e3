"""GET with limits, retries and secrets. Messages name the host alone, since a URL may hold a key."""

import gzip
import logging
import re
import time
import zlib
from collections.abc import Mapping
from contextlib import closing
from io import BytesIO
from itertools import count
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

import httpx
from pydantic import AfterValidator, Field, model_validator

from freshline.retrying import RETRIES, http_date, retry_after_s, should_retry, wait_s
from freshline_core.clock import Duration
from freshline_core.config import Section
from freshline_pipelines.connectors.common.files.disk import read_settled, version
from freshline_pipelines.connectors.common.files.source import refuse_if_large
from freshline_pipelines.connectors.common.settings import Text, Variable, digest, secret
from freshline_pipelines.connectors.contract import Busy, Listing, SourceError, Vanished

MAX_BODY_BYTES = 128 * 2**20
MAX_WAIT_S = 30

_MAX_AGE_S = 10**9
_REFUSALS = {400, 403, 404}
_PARAMETER = re.compile(r"""\s*;\s*([^\s=;,]*)\s*(?:=\s*(?:"((?:[^"\\]|\\.)*)"|([^;,"]*)))?""")
_LINK = re.compile(rf"[\s,]*<([^>]*)>((?:{_PARAMETER.pattern})*+)\s*(?:,|$)")

logging.getLogger("httpx").setLevel(logging.WARNING)  # It would log each URL.


def _web_address(url: str) -> str:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.userinfo:
        raise ValueError("expected an http or https URL without a password; secrets go in token_env or headers_env")
    return url


Url = Annotated[str, AfterValidator(_web_address)]


class Refused(SourceError):
    """The server's considered answer: there is no such thing, or not for us."""

    def __init__(self, message: str, is_missing: bool = False) -> None:
        super().__init__(message)
        self.is_missing = is_missing


class WebSettings(Section):
    headers: dict[str, str] = Field(default_factory=dict)
    headers_env: dict[str, Variable] = Field(default_factory=dict)
    token_env: Variable | None = None
    timeout: Duration = 30
    trust_cache: bool = False
    """For a cache that is emptied whenever something is published, so that an old reply is still the right one."""


class Reply(NamedTuple):
    body: bytes
    response: httpx.Response

    @property
    def conditions(self) -> dict[str, str]:
        """The headers that ask for it again only if it has changed."""
        pairs, headers = {"If-None-Match": "etag", "If-Modified-Since": "last-modified"}, self.response.headers
        conditions = {asked: text for asked, given in pairs.items() if (text := headers.get(given)) and text.isascii()}
        modified, sent = (http_date(headers.get(name, "")) for name in ("last-modified", "date"))
        if modified and sent and modified >= sent:  # Another edit within that second would look like none.
            conditions.pop("If-Modified-Since", None)
        return conditions

    def validators(self, settings: Section) -> dict[str, Any]:
        """A cursor with which the next request can be conditional."""
        return {digest(settings): self.conditions}

    @property
    def unchanged(self) -> bool:
        return self.response.status_code == httpx.codes.NOT_MODIFIED

    @property
    def next_link(self) -> str | None:
        """By RFC 8288. httpx's own reading misses `rel="next last"`, which would pass a page off as the last."""
        rest = self.response.headers.get("link", "")
        while link := _LINK.match(rest):
            pairs = reversed(_PARAMETER.findall(link[2]))  # Of a repeated parameter, the first counts.
            parameters = {name.lower(): quoted or bare for name, quoted, bare in pairs}
            if "next" in parameters.get("rel", "").lower().replace("'", "").split() and not parameters.get("anchor"):
                return link[1].strip()
            rest = rest[link.end() :]
        if rest.strip(" \t,"):
            raise SourceError(f"{self.response.url.host} sent a Link header that cannot be read; set paging")
        return None


class Session:
    """Talks to one host. `age_s` is the longest that a cache has held any of its replies."""

    def __init__(self, settings: WebSettings, home: str, authorization: str | None = None) -> None:
        self._settings, self._home = settings, httpx.URL(home)
        headers = {"User-Agent": "freshline", "Cache-Control": "no-cache", **settings.headers}
        headers |= {name: secret(variable) for name, variable in settings.headers_env.items()}
        if settings.token_env:
            headers["Authorization"] = authorization or f"Bearer {secret(settings.token_env)}"
        if not all(text.isascii() and text.isprintable() for pair in headers.items() for text in pair):
            raise SourceError("a header or token holds a character that HTTP does not allow")
        hooks = {"request": [self._stay_home]}
        self._client = httpx.Client(headers=headers, timeout=settings.timeout, event_hooks=hooks)
        self.age_s = 0

    def close(self) -> None:
        self._client.close()

    def stranger(self, host: str) -> "Session":
        """For another host, which is sent none of our headers and secrets."""
        return Session(WebSettings(timeout=self._settings.timeout), host)

    def get(self, url: httpx.URL | str, cursor: Mapping[str, Any]) -> Reply:
        """Follows redirects, and raises unless the reply is a success or says that nothing has changed."""
        conditions = cursor.get(digest(self._settings), {})
        reply = self.request(url, conditions, follow=True)
        if not (reply.response.is_success or (reply.unchanged and conditions)):
            message = f"{self._home.host} answered with status {(status := reply.response.status_code)}"
            raise Refused(message, status == httpx.codes.NOT_FOUND) if status in _REFUSALS else SourceError(message)
        return reply

    def request(
        self, url: httpx.URL | str, conditions: Mapping[str, str], *, method: str = "GET", follow: bool = False
    ) -> Reply:
        """Whatever the server says, once it has had its retries."""
        for attempt in count(1):
            reply = self._request_once(method, url, conditions, follow)
            status, headers = reply.response.status_code, reply.response.headers
            if (pause_s := retry_in_s(self._home.host, status, headers.get("retry-after"), attempt)) is None:
                break
            time.sleep(pause_s)
        if not self._settings.trust_cache and (age := re.match(r"[0-9]+", headers.get("age", ""))):
            self.age_s = max(self.age_s, min(int(age[0][:11]), _MAX_AGE_S))
        return reply

    def is_home(self, url: httpx.URL) -> bool:
        home = self._home
        return (url.host, url.port) == (home.host, home.port) and url.scheme in (home.scheme, "https")

    def _request_once(self, method: str, url: httpx.URL | str, conditions: Mapping[str, str], follow: bool) -> Reply:
        deadline, body = time.monotonic() + self._settings.timeout, bytearray()
        try:
            with self._client.stream(method, url, headers=conditions, follow_redirects=follow) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    refuse_if_large(len(body), MAX_BODY_BYTES)
                    if time.monotonic() > deadline:  # httpx times each read, so a trickle would never end.
                        raise httpx.ReadTimeout("")
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise SourceError(f"the request to {self._home.host} failed: {type(error).__name__}") from None
        return Reply(bytes(body), response)

    def _stay_home(self, request: httpx.Request) -> None:
        """A server must not be able to send us, and our secrets, to another one."""
        if not self.is_home(url := request.url):
            elsewhere = f"{url.scheme}://{url.netloc.decode()}"
            raise SourceError(f"{self._home.host} points to {elsewhere}; if you trust it, set url")


class Download(NamedTuple):
    payload: bytes | None
    """`None` if it is unchanged."""
    listing: Listing
    """Still without items."""
    url: str = ""
    """Where it was found in the end, without the query, which may hold a key."""


class DownloadSettings(WebSettings):
    """One file, on the web or on disk."""

    url: Url | None = None
    path: Text | None = None

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if (self.url is None) == (self.path is None):
            raise ValueError("set either url or path")
        return self

    def download(self, base: Path, cursor: Mapping[str, Any]) -> Download:
        if self.url is None:
            return self._read(base / Path(self.path or "").expanduser(), cursor)
        with closing(Session(self, self.url)) as session:
            reply = session.get(self.url, cursor)
        if reply.unchanged:
            return Download(None, Listing(unchanged=True, cursor=dict(cursor), age_s=session.age_s))
        listing = Listing(cursor=reply.validators(self), age_s=session.age_s)
        return Download(reply.body, listing, str(reply.response.url.copy_with(query=None)))

    def _read(self, path: Path, cursor: Mapping[str, Any]) -> Download:
        try:
            status = path.stat()
            refuse_if_large(status.st_size, MAX_BODY_BYTES)
            now = {digest(self): version(status)}
            payload = None if now == cursor else read_settled(path, version(status))[0]
        except OSError as error:
            raise SourceError(f"cannot read {path}: {error.strerror}") from None
        except Vanished:
            raise SourceError("the file is still being written") from None
        return Download(payload, Listing(unchanged=payload is None, cursor=now))


def retry_in_s(who: str, status: int, retry_after: str | None, attempt: int) -> float | None:
    """How long to wait before asking again, or `None` to take the reply. Raises `Busy` where the scan cannot wait."""
    if status < httpx.codes.BAD_REQUEST:
        return None
    if (stated_s := retry_after_s(retry_after)) is None:
        return wait_s(attempt) if should_retry(status, attempt) else None
    if attempt > RETRIES or stated_s > MAX_WAIT_S:
        raise Busy(who, stated_s)
    return stated_s


def logged_wait_s(log: str) -> float:
    """The longest `Retry-After` in the log of a program that makes the requests for us."""
    return max((retry_after_s(value) or 0 for value in re.findall(r"(?im)(?:^| )retry-after:(.*)", log)), default=0)


def unzipped(payload: bytes) -> bytes:
    """For files that are published either plain or gzipped."""
    if payload.startswith(b"\x1f\x8b"):
        try:
            payload = gzip.GzipFile(fileobj=BytesIO(payload)).read(MAX_BODY_BYTES + 1)
        except (EOFError, OSError, zlib.error):
            raise SourceError("the gzip file is cut short or damaged") from None
        refuse_if_large(len(payload), MAX_BODY_BYTES)
    return payload
