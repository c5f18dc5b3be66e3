"""An RSS or Atom feed. It shows only its latest entries, so one that scrolls off is not deleted."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime
from io import BytesIO
from typing import Any
from xml.sax import SAXParseException

import feedparser
from pydantic import Field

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
        payload, next_cursor = self.settings.download(self.base, cursor)
        listing = Listing(unchanged=payload is None, removes=False, cursor=next_cursor)
        if payload is None:
            return listing
        # As a stream: feedparser would take bare bytes for the name of a file.
        feed = feedparser.parse(BytesIO(payload.lstrip()))
        if not feed.get("version"):
            raise SourceError("this is not an RSS or Atom feed")
        if isinstance(error := feed.get("bozo_exception"), SAXParseException) and not _CLOSED.search(payload):
            raise SourceError(f"the feed is cut short at line {error.getLineNumber()}")
        items: dict[str, Item] = {}
        for entry in feed.entries:
            record = self._record(dict(entry))
            if not (id_ := one_line(entry.get("id")) or record.uri or record.title):
                listing.skipped += 1
            elif id_ in items:
                listing.duplicate_keys.append(id_)
            else:
                items[id_] = Item(id_, id_, digest(record), record=record)
        listing.items = list(items.values())
        return listing

    def _record(self, entry: dict[str, Any]) -> Record:
        title = one_line(_markdown(entry.get("title_detail")))
        body = _markdown(entry["content"][0] if entry.get("content") else entry.get("summary_detail"))
        facts = {
            "author": one_line(entry.get("author")),
            "categories": [tag.term for tag in entry.get("tags", []) if tag.term],
        }
        return Record(
            text=body or title,
            title=title or None,
            uri=entry.get("link") or None,
            changed_at=_changed_at(entry),
            metadata={name: value for name, value in facts.items() if value} | self.settings.metadata,
        )


def _markdown(content: Mapping[str, str] | None) -> str:
    if not content:
        return ""
    return fragment_to_markdown(content["value"]) if "html" in content["type"] else tidy(content["value"])


def _changed_at(entry: Mapping[str, Any]) -> datetime | date | None:
    """Not feedparser's own reading, which drops the offset and assumes one where there is none."""
    with suppress(ValueError):
        return to_moment(entry.get("updated") or entry.get("published") or "")
    return None


CONNECTOR = Feed
