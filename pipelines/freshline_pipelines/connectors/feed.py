"""An RSS or Atom feed. It shows only its latest entries, so one that scrolls off is not deleted."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime
from io import BytesIO
from typing import Any
from urllib.parse import urljoin
from xml.sax import SAXParseException

import feedparser
from pydantic import Field

from freshline.clock import to_us
from freshline_pipelines.connectors.common.cells import to_moment
from freshline_pipelines.connectors.common.settings import Metadata, digest
from freshline_pipelines.connectors.common.web import DownloadSettings
from freshline_pipelines.connectors.contract import Connector, Item, Known, Listing, Record, SourceError
from freshline_pipelines.parsers.html import fragment_to_markdown
from freshline_pipelines.parsers.parsed import one_line, tidy

_CLOSED = re.compile(rb"</(?:\w+:)?(?:rss|feed|RDF)\s*>")
"""Many feeds are slightly malformed, and feedparser copes. One that lacks its end is another matter."""


class FeedSettings(DownloadSettings):
    metadata: Metadata = Field(default_factory=dict)


class Feed(Connector[FeedSettings]):
    Settings = FeedSettings

    def list(self, known: Mapping[str, Known], cursor: Mapping[str, Any]) -> Listing:
        payload, listing, url = self.settings.download(self.base, cursor)
        listing.removes = False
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
        for number, entry in enumerate(feed.entries, 1):
            record = self._record(dict(entry), base or feed.feed.get("link", ""))
            if not (id_ := one_line(entry.get("id")) or entry.get("link") or record.title):
                listing.skipped.append((f"entry {number}", "it has no id, link or title"))
            elif (other := records.setdefault(id_, record)) is not record:
                listing.duplicate_keys.append(id_)
                records[id_] = max(other, record, key=lambda each: to_us(each.changed_at or date.min))
        listing.items = [Item(id_, id_, digest(record), record=record) for id_, record in records.items()]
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
