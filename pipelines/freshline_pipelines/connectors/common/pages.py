"""What a crawler needs to know of a page or a sitemap. The text itself is left to the parsers."""

import re
from codecs import BOM_UTF8
from contextlib import suppress
from typing import NamedTuple

import httpx
from lxml import etree

from freshline_pipelines.connectors.common.settings import digest
from freshline_pipelines.connectors.common.web import unzipped
from freshline_pipelines.connectors.contract import SourceError

_SITEMAP = re.compile(rb"<(?:\w+:)?(?:urlset|sitemapindex)[\s>]")
_FRAME = "ancestor::nav or ancestor::header or ancestor::footer or ancestor::aside or ancestor::dialog"
_NO_TEXT = "ancestor::script or ancestor::style"
_SIGN_IN_TITLE = re.compile(r"\W*(?:sign|log)[ -]?(?:in|on)\W*(?:$|[-|·–—:]|to\b)", re.IGNORECASE)
_MAX_SIGN_IN_CHARS = 600


class Page(NamedTuple):
    version: str
    """Of the text alone, since many servers put a fresh token in every reply."""
    links: list[str]
    is_sign_in: bool
    robots: str
    """Its directives, such as `noindex`."""


class Sitemap(NamedTuple):
    is_index: bool
    entries: dict[str, str]
    """Each address with its `lastmod`, or with nothing."""


def with_stated_encoding(body: bytes, response: httpx.Response) -> bytes:
    """The header outranks what a page says of itself, and parsers see no headers. A byte order mark outranks both."""
    with suppress(UnicodeError, LookupError):
        if (stated := response.charset_encoding) and not body.startswith((BOM_UTF8, b"\xff\xfe", b"\xfe\xff")):
            return BOM_UTF8 + body.decode("cp1252" if stated == "iso-8859-1" else stated).encode()
    return body


def read_page(body: bytes, url: httpx.URL) -> Page:
    root = etree.fromstring(body, etree.HTMLParser(huge_tree=True)) if body.strip() else None
    if root is None:
        return Page(digest(""), [], False, "")

    def found(path: str) -> list[str]:
        return [*map(str, root.xpath(path))]  # type: ignore[arg-type]

    base = next(filter(None, (address(url, href) for href in found("//base/@href"))), url)
    links = (address(base, href) for href in dict.fromkeys(found("//a/@href | //area/@href")))
    beside_forms = "".join("".join(found(f"//body//text()[not({_NO_TEXT} or {_FRAME} or ancestor::form)]")).split())
    asks = found(f"//input[translate(@type, 'PASWORD', 'pasword') = 'password'][not({_FRAME})]/@type") or (
        found(f"//form//input[not({_FRAME})]/@name") and any(map(_SIGN_IN_TITLE.match, found("//title/text()")))
    )
    return Page(
        digest(found(f"//text()[not({_NO_TEXT})] | //@alt")),
        [*dict.fromkeys(str(link) for link in links if link)],
        bool(asks) and len(beside_forms) < _MAX_SIGN_IN_CHARS,
        " ".join(found("//meta[translate(@name, 'ROBTS', 'robts') = 'robots']/@content")),
    )


def is_sitemap(body: bytes) -> bool:
    return body.startswith(b"\x1f\x8b") or _SITEMAP.search(body[:4096]) is not None


def read_sitemap(body: bytes, url: httpx.URL) -> Sitemap:
    try:
        root = etree.fromstring(unzipped(body).lstrip(), etree.XMLParser(resolve_entities=False, no_network=True))
    except etree.XMLSyntaxError:
        raise SourceError("it is cut short, or is not a sitemap") from None
    if (kind := etree.QName(root).localname) not in ("urlset", "sitemapindex"):
        raise SourceError("it is not a sitemap")
    entries = ((each.findtext("{*}loc") or "", each.findtext("{*}lastmod") or "") for each in root.iterfind("*"))
    located = {str(at): lastmod.strip() for loc, lastmod in entries if loc.strip() and (at := address(url, loc))}
    return Sitemap(kind == "sitemapindex", located)


def address(base: httpx.URL, link: str) -> httpx.URL | None:
    """In one spelling, or `None` if it is not one on the web."""
    with suppress(httpx.InvalidURL, ValueError):
        url = base.join(link.strip())
        if url.scheme in ("http", "https") and url.host and not url.userinfo:
            return url.copy_with(raw_path=url.raw_path, fragment=None)
    return None
