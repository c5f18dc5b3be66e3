"""What a crawler needs to know of a page or a sitemap. The text itself is left to the parsers."""

import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import httpx
from lxml import etree

from freshline_pipelines.connectors.common.settings import digest
from freshline_pipelines.connectors.common.web.client import unzipped
from freshline_pipelines.connectors.contract import SourceError

_SITEMAP = re.compile(rb"<(?:\w+:)?(?:urlset|sitemapindex)[\s>]")
_FRAME = "ancestor::nav or ancestor::header or ancestor::footer or ancestor::aside or ancestor::dialog"
_NO_TEXT = "ancestor::script or ancestor::style"
_SIGN_IN_TITLE = re.compile(r"\W*(?:sign|log)[ -]?(?:in|on)\W*(?:$|[-|·–—:]|to\b)", re.IGNORECASE)
_NOT_FOUND = re.compile(
    r"\W*(?:(?:oops|whoops|sorry|error|http|fehler|erreur)\W*)*(?:404(?:\W*error)?\W*)?(?:"
    r"(?<=404)|(?<=404 error)|(?:(?:the|this|that|requested|page|article|document|content|url"
    r"|you(?: are|['’]re| were)? (?:looking for|requested)) )*(?:(?:was |is )?not found"
    r"|(?:could ?n[o'’]t|can ?not|can['’]t) be found|does ?n[o'’]t exist|no longer exists)"
    r"|we (?:could ?n[o'’]t|cannot|can['’]t) find (?:the|this|that) page[\w '’]*"
    r"|(?:seite )?nicht gefunden|page (?:introuvable|non trouvée)|p[áa]gina (?:n(?:o|ão) encontrada|non trovata)"
    r"|pagina niet gevonden|страница не найдена|ページが見つかりません|页面(?:不存在|未找到)"
    r")(?:\W*404)?\W*",
    re.IGNORECASE,
)
_TITLE_PARTS = re.compile(r"\s[-|·•–—]\s|::|[.!]\s")
_REFRESH = re.compile(r"""\s*(\d{1,9})[\d.]*[\s;,]+(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.+))""", re.IGNORECASE)
_MAX_REFRESH_S = 30
"""A page that stays for longer is meant to be read, as one that signs an idle reader out."""
_MAX_NOTICE_CHARS = 600
_MAX_STUB_CHARS = 200


class Refresh(NamedTuple):
    target: str
    is_at_once: bool


class Page(NamedTuple):
    version: str
    """Of the text alone, since many servers put a fresh token in every reply."""
    links: Sequence[str] = ()
    tags: Sequence[tuple[str, str]] = ()
    """The name and content of each `meta` element."""
    refresh: Refresh | None = None
    is_sign_in: bool = False
    is_not_found: bool = False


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
    if (root := _parse(body)) is None:
        return Page(digest(""))

    def found(path: str) -> list[str]:
        return [*map(str, root.xpath(path))]  # type: ignore[arg-type]

    base = next(filter(None, (address(url, href) for href in found("//base/@href"))), url)
    followed = (each for each in root.iter("a", "area") if "nofollow" not in each.get("rel", "").lower())
    links = (address(base, href) for href in dict.fromkeys(each.get("href") for each in followed) if href is not None)
    beside_forms = found(f"//body//text()[not({_NO_TEXT} or {_FRAME} or ancestor::form)]")
    is_notice = len("".join("".join(beside_forms).split())) < _MAX_NOTICE_CHARS
    titles = found("//title/text()")
    asks = found(f"//input[translate(@type, 'PASWORD', 'pasword') = 'password'][not({_FRAME})]/@type") or (
        found(f"//form//input[not({_FRAME})]/@name") and any(map(_SIGN_IN_TITLE.match, titles))
    )
    # In `noscript`, a page that has something to say only sends those without scripts to a notice about that.
    refreshes = (
        refresh(meta.get("content", ""), base, url)
        for meta in root.iter("meta")
        if meta.get("http-equiv", "").lower() == "refresh"
        and not (meta.xpath("ancestor::noscript") and len("".join(beside_forms).strip()) > _MAX_STUB_CHARS)
    )
    headings = found(f"//h1[not({_FRAME})]//text()") or [*filter(str.strip, beside_forms)][:1]
    return Page(
        digest(found(f"//text()[not({_NO_TEXT})] | //@alt")),
        [*dict.fromkeys(str(link) for link in links if link)],
        [(meta.get("name", ""), meta.get("content", "")) for meta in root.iter("meta")],
        next(filter(None, refreshes), None),
        is_notice and bool(asks),
        is_notice and any(map(_says_not_found, [*titles[:1], "".join(headings)])),
    )


def refresh(content: str, base: httpx.URL, url: httpx.URL) -> Refresh | None:
    """Where a `Refresh` header or tag soon takes the reader, unless that is the same page."""
    if not (found := _REFRESH.match(content)) or int(found[1]) > _MAX_REFRESH_S:
        return None
    target = address(base, found[2] or found[3] or found[4] or "")
    return Refresh(str(target), int(found[1]) == 0) if target and target != url else None


def words(body: bytes) -> str:
    root = _parse(body)
    texts = [] if root is None else root.xpath(f"//text()[not({_NO_TEXT})]")
    return " ".join(" ".join(map(str, texts)).split())  # type: ignore[arg-type]


def _parse(body: bytes) -> etree._Element | None:
    return etree.fromstring(body, etree.HTMLParser(huge_tree=True)) if body.strip() else None


def _says_not_found(heading: str) -> bool:
    return any(_NOT_FOUND.fullmatch(part) for part in _TITLE_PARTS.split(" ".join(heading.split())[:200]))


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
