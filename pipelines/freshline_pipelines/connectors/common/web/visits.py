"""What a website's reply comes to: a document, a sitemap, or the reason why it is neither."""

import mimetypes
import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

import httpx

from freshline_pipelines.connectors.common.settings import digest
from freshline_pipelines.connectors.common.web import pages, robots
from freshline_pipelines.connectors.common.web.client import Reply
from freshline_pipelines.connectors.contract import SourceError
from freshline_pipelines.parsers import supported

Kind = Literal["page", "sitemap", "index", "redirect", "missing"]
"""`missing` is an error page that is sent as a success."""

_FOR_GOOD = (301, 308)
_ABOUT_AN_ERROR = re.compile(r"[^/]/[^/]*(?:(?<![a-z\d])404(?!\d)|not[-_ ]?found)[^/]*/?$", re.IGNORECASE)
"""Such as `/errors/404`, where a manual explains it. A site's own error page is at its root."""


class Visit(NamedTuple):
    """What an address held, without its text. It stands in for a reply that says nothing has changed."""

    kind: Kind
    version: str = ""
    """Empty unless it is a document."""
    links: Mapping[str, str] = {}
    """Each with its `lastmod`, if it comes from a sitemap."""
    conditions: Mapping[str, str] = {}
    lastmod: str = ""
    size: int = 0
    is_for_good: bool = False
    """Of a redirect, whose target is its one link."""


class Gone(SourceError):
    """There is no document at the address, and one that was there is deleted."""


class AccessDenied(SourceError):
    """We are not let in, which says nothing about what is there."""


def read(reply: Reply, kind: Kind | None, was_redirected: bool = False) -> Visit:
    """`kind` is what it should be, if that is known."""
    response, status = reply.response, reply.response.status_code
    if response.has_redirect_location:
        return _redirect(pages.address(response.url, response.headers["location"]), status in _FOR_GOOD)
    if status != httpx.codes.OK:
        failure = (
            Gone if status in (404, 410) else SourceError if status >= 500 or status in (408, 429) else AccessDenied
        )
        raise failure(f"the server answered with status {status}")
    if kind == "sitemap" or (kind is None and pages.is_sitemap(reply.body)):
        sitemap = pages.read_sitemap(reply.body, response.url)
        return Visit("index" if sitemap.is_index else "sitemap", "", sitemap.entries, reply.conditions)
    page = pages.Page(digest(reply.body))
    if (filename := filename_of(reply)).endswith(".html"):
        page = pages.read_page(payload_of(reply), response.url)
    elif not supported(filename):
        raise Gone("unsupported type")
    if refresh := pages.refresh(response.headers.get("refresh", ""), response.url, response.url) or page.refresh:
        return _redirect(*refresh)
    if page.is_not_found and (was_redirected or not _ABOUT_AN_ERROR.search(response.url.path)):
        raise Gone("it says that the page is not found")
    if page.is_sign_in:
        raise AccessDenied("it is a sign-in form")
    refused = robots.directives(page.tags, response.headers.get_list("x-robots-tag"))
    links = {} if refused & {"nofollow", "none"} else dict.fromkeys(page.links, "")
    version = "" if refused & {"noindex", "none"} else page.version
    return Visit("page", version, links, reply.conditions, size=len(reply.body))


def _redirect(target: httpx.URL | str | None, is_for_good: bool) -> Visit:
    return Visit("redirect", links={str(target): ""} if target else {}, is_for_good=is_for_good)


def path_of(url: httpx.URL) -> str:
    """`/pay` and `/pay/` are both `pay/index.html`, so that the rules for `pay/**` cover them."""
    folder = folder_of(url.path)
    return (f"{folder}index.html" if folder.startswith(url.path) else url.path).lstrip("/")


def filename_of(reply: Reply) -> str:
    """With the suffix of the type that the server states, unless that is a vague one."""
    path = path_of(reply.response.url)
    stated = reply.response.headers.get("content-type", "").partition(";")[0].strip().lower()
    if stated in ("", "text/plain", "application/octet-stream") and supported(path):
        return path
    is_html = stated in ("", "application/xhtml+xml")
    suffix = ".html" if is_html else mimetypes.guess_extension(stated, strict=False) or ""
    return path if path.endswith(suffix) else path + suffix


def payload_of(reply: Reply) -> bytes:
    is_text = reply.response.headers.get("content-type", "").lower().startswith("text/")
    return pages.with_stated_encoding(reply.body, reply.response) if is_text else reply.body


def folder_of(path: str) -> str:
    """A last step with a suffix is a file. `/v1.2` has none."""
    head, _, last = path.rpartition("/")
    return f"{head}/" if not last or re.search(r"\.[A-Za-z]\w*$", last) else f"{path}/"
