"""An RSS or Atom feed. It shows only its latest entries, so one that scrolls off is neither deleted nor confirmed."""

import re
from calendar import timegm
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from io import BytesIO
from typing import Any, NamedTuple
from urllib.parse import urljoin
from xml.sax import SAXParseException

import feedparser
from pydantic import Field

from freshline_core.clock import to_us
from freshline_pipelines.connectors.common.counting import report
from freshline_pipelines.connectors.common.rows.cells import to_moment
from freshline_pipelines.connectors.common.settings import Metadata, digest
from freshline_pipelines.connectors.common.web.client import DownloadSettings
from freshline_pipelines.connectors.contract import Connector, Item, Known, Listing, Record, SourceError
from freshline_pipelines.parsers.parsed import one_line, tidy
from freshline_pipelines.parsers.web.html import fragment_to_markdown

_CLOSED = re.compile(rb"</(?:\w+:)?(?:rss|feed|RDF)\s*>")
"""Many feeds are slightly malformed, and feedparser copes. One that lacks its end is another matter."""


class FeedSettings(DownloadSettings):
    metadata: Metadata = Field(default_factory=dict)


class _Dates(NamedTuple):
    """An entry's, in seconds, or 0. A feed may be in the order of either. They end its fingerprint."""

    published: int
    updated: int

    def __str__(self) -> str:
        return f"{self.published} {self.updated}"

    @classmethod
    def of(cls, entry: Mapping[str, Any]) -> "_Dates":
        published, updated = (timegm(at) if (at := entry.get(f"{name}_parsed")) else 0 for name in cls._fields)
        return cls(published or updated, updated or published)

    @classmethod
    def known(cls, entry: Known) -> "_Dates":
        return cls(*map(int, entry.fingerprint.rstrip("?").split()[1:] or (0, 0)))


def _withdrawn(known: Mapping[str, Known], listed: Mapping[str, _Dates], order: Sequence[str]) -> set[str]:
    """The entries that are gone though an older one is still there, or though their neighbours on both sides are."""
    places = {name: place for place, name in enumerate(order)}
    unmoved = (digest(id_) for id_, dates in listed.items() if id_ in known and _Dates.known(known[id_]) == dates)
    stayed = [places[name] for name in unmoved if name in places]
    between = range(min(stayed, default=0), max(stayed, default=0))
    dated = [each for each in listed.values() if all(each)]

    def is_withdrawn(entry: Known) -> bool:
        published, updated = _Dates.known(entry)
        has_older = any(each.published < published and each.updated < updated for each in dated)
        return has_older or places.get(digest(entry.id), -1) in between

    return {id_ for id_, entry in known.items() if id_ not in listed and is_withdrawn(entry)}


class Feed(Connector[FeedSettings]):
    Settings = FeedSettings

    def list(self, known: Mapping[str, Known], cursor: Mapping[str, Any]) -> Listing:
        payload, listing, url = self.settings.download(self.base, cursor.get("download", {}))
        listing.cursor = {"download": listing.cursor, "order": cursor.get("order", [])}
        if payload is None:
            return listing
        # As a stream: feedparser would take bare bytes for the name of a file.
        feed = feedparser.parse(BytesIO(payload.lstrip()))
        if not feed.get("version"):
            raise SourceError("this is not an RSS or Atom feed")
        if isinstance(error := feed.get("bozo_exception"), SAXParseException) and not _CLOSED.search(payload):
            raise SourceError(f"the feed is cut short at line {error.getLineNumber()}")
        # Not through feedparser, which would resolve the ids against it too.
        base = url or next((link.get("href", "") for link in feed.feed.get("links", []) if link.rel == "self"), "")
        records: dict[str, Record] = {}
        dates: dict[str, _Dates] = {}
        for number, entry in enumerate(feed.entries, 1):
            report(number, len(feed.entries))
            record = self._record(dict(entry), base or feed.feed.get("link", ""))
            if not (id_ := one_line(entry.get("id")) or entry.get("link") or record.title):
                listing.skipped.append((f"entry {number}", "it has no id, link or title"))
                continue
            dates[id_] = _Dates.of(dict(entry))
            if (other := records.setdefault(id_, record)) is not record:
                listing.duplicate_keys.append(id_)
                records[id_] = max(other, record, key=lambda each: to_us(each.changed_at or date.min))
        listing.items = [Item(id_, id_, f"{digest(each)} {dates[id_]}", record=each) for id_, each in records.items()]
        listing.unreached = known.keys() - records.keys() - _withdrawn(known, dates, listing.cursor["order"])
        listing.cursor["order"] = [*map(digest, records)]
        return listing

    def _record(self, entry: dict[str, Any], base: str) -> Record:
        title = one_line(_markdown(entry.get("title_detail")))
        # Content that is kept elsewhere, or is no text, comes with a summary.
        body = next(filter(None, map(_markdown, [*entry.get("content", []), entry.get("summary_detail")])), "")
        facts = {
            "author": one_line(entry.get("author")),
            "categories": [tag.term for tag in entry.get("tags", []) if tag.term],
        }
        return Record(
            text=body or title,
            title=title or None,
            uri=_link(entry, base),
            changed_at=_changed_at(entry),
            metadata={name: value for name, value in facts.items() if value} | self.settings.metadata,
        )


def _markdown(content: Mapping[str, str] | None) -> str:
    if not content or not re.match(r"text/|.*xml$", content["type"]):
        return ""
    return fragment_to_markdown(content["value"]) if content["type"].endswith("ml") else tidy(content["value"])


def _link(entry: Mapping[str, Any], base: str) -> str | None:
    """For an entry without a link, feedparser gives the id, which need not be an address."""
    link = entry.get("link")
    if not link or (link == entry.get("id") and not entry.get("links") and not link.startswith("http")):
        link = next((content["src"] for content in entry.get("content", []) if content.get("src")), None)
    with suppress(ValueError):
        return urljoin(base, link) if link else None
    return None


def _changed_at(entry: Mapping[str, Any]) -> datetime | date | None:
    """Not feedparser's own reading, which drops the offset and assumes one where there is none."""
    with suppress(ValueError):
        return to_moment(entry.get("updated") or entry.get("published") or "")
    return None


CONNECTOR = Feed
