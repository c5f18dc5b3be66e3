"""GET with limits, retries and secrets. Messages name the host alone, since a URL may hold a key."""

import time
from collections.abc import Mapping
from contextlib import closing
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

import httpx
from pydantic import AfterValidator, Field, model_validator

from freshline.clock import Duration
from freshline.config import Section
from freshline_pipelines.connectors.common.disk import read_settled, version
from freshline_pipelines.connectors.common.files import refuse_if_large
from freshline_pipelines.connectors.common.settings import Text, Variable, digest, secret
from freshline_pipelines.connectors.contract import SourceError, Vanished

MAX_BODY_BYTES = 128 * 2**20
MAX_WAIT_S = 30

_BACKOFF_S = (0.5, 2)
_RETRIED = {429, 500, 502, 503, 504}


def _web_address(url: str) -> str:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.userinfo:
        raise ValueError("expected an http or https URL without a password; secrets go in token_env or headers_env")
    return url


Url = Annotated[str, AfterValidator(_web_address)]


class WebSettings(Section):
    headers: dict[str, str] = Field(default_factory=dict)
    headers_env: dict[str, Variable] = Field(default_factory=dict)
    token_env: Variable | None = None
    timeout: Duration = 30


class Reply(NamedTuple):
    body: bytes
    response: httpx.Response

    def validators(self, settings: Section) -> dict[str, Any]:
        """A cursor with which the next request can be conditional."""
        pairs = {"If-None-Match": "etag", "If-Modified-Since": "last-modified"}
        headers = self.response.headers
        return {digest(settings): {asked: headers[given] for asked, given in pairs.items() if given in headers}}

    @property
    def unchanged(self) -> bool:
        return self.response.status_code == httpx.codes.NOT_MODIFIED


class Session:
    def __init__(self, settings: WebSettings, home: str) -> None:
        self._settings, self._home = settings, httpx.URL(home)
        headers = {"User-Agent": "freshline", "Cache-Control": "no-cache", **settings.headers}
        headers |= {name: secret(variable) for name, variable in settings.headers_env.items()}
        if settings.token_env:
            headers["Authorization"] = f"Bearer {secret(settings.token_env)}"
        if not all(text.isascii() and text.isprintable() for pair in headers.items() for text in pair):
            raise SourceError("a header or token holds a character that HTTP does not allow")
        self._client = httpx.Client(
            headers=headers, timeout=settings.timeout, follow_redirects=True, event_hooks={"request": [self._stay_home]}
        )

    def close(self) -> None:
        self._client.close()

    def get(self, url: httpx.URL | str, cursor: Mapping[str, Any]) -> Reply:
        conditions = cursor.get(digest(self._settings), {})
        reply = self._get_once(url, conditions)
        for backoff_s in _BACKOFF_S:
            if reply.response.status_code not in _RETRIED:
                break
            if (wait_s := _retry_after_s(reply.response, backoff_s)) > MAX_WAIT_S:
                raise SourceError(f"{self._home.host} asks to be left alone for {wait_s:.0f}s; lengthen interval")
            time.sleep(wait_s)
            reply = self._get_once(url, conditions)
        if not (reply.response.is_success or (reply.unchanged and conditions)):
            raise SourceError(f"{self._home.host} answered with status {reply.response.status_code}")
        return reply

    def _get_once(self, url: httpx.URL | str, conditions: Mapping[str, str]) -> Reply:
        deadline, body = time.monotonic() + self._settings.timeout, bytearray()
        try:
            with self._client.stream("GET", url, headers=conditions) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    refuse_if_large(len(body), MAX_BODY_BYTES)
                    if time.monotonic() > deadline:  # httpx times each read, so a trickle would never end.
                        raise httpx.ReadTimeout("")
        except httpx.HTTPError as error:
            raise SourceError(f"the request to {self._home.host} failed: {type(error).__name__}") from None
        return Reply(bytes(body), response)

    def _stay_home(self, request: httpx.Request) -> None:
        """A server must not be able to send us, and our secrets, to another one."""
        url, home = request.url, self._home
        if (url.host, url.port) != (home.host, home.port) or url.scheme not in (home.scheme, "https"):
            raise SourceError(f"{home.host} points to {url.scheme}://{url.netloc.decode()}; if you trust it, set url")


class DownloadSettings(WebSettings):
    """One file, on the web or on disk."""

    url: Url | None = None
    path: Text | None = None

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if (self.url is None) == (self.path is None):
            raise ValueError("set either url or path")
        return self

    def download(self, base: Path, cursor: Mapping[str, Any]) -> tuple[bytes | None, dict[str, Any]]:
        """The file, or `None` if it is unchanged; and the next cursor."""
        if self.url is None:
            return self._read(base / Path(self.path or "").expanduser(), cursor)
        with closing(Session(self, self.url)) as session:
            reply = session.get(self.url, cursor)
        return (None, dict(cursor)) if reply.unchanged else (reply.body, reply.validators(self))

    def _read(self, path: Path, cursor: Mapping[str, Any]) -> tuple[bytes | None, dict[str, Any]]:
        try:
            status = path.stat()
            refuse_if_large(status.st_size, MAX_BODY_BYTES)
            now = {digest(self): version(status)}
            return None if now == cursor else read_settled(path, version(status))[0], now
        except OSError as error:
            raise SourceError(f"cannot read {path}: {error.strerror}") from None
        except Vanished:
            raise SourceError("the file is still being written") from None


def _retry_after_s(response: httpx.Response, default_s: float) -> float:
    stated = response.headers.get("retry-after", "")
    try:
        if stated.isdigit():
            return int(stated)
        return max(0, (parsedate_to_datetime(stated) - datetime.now(UTC)).total_seconds())
    except (ValueError, TypeError):
        return default_s
