"""An XMLTV guide. Each programme is a listing that is valid from its start to its stop."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from lxml import etree
from pydantic import Field

from freshline_core.clock import Duration
from freshline_pipelines.connectors.common.counting import report
from freshline_pipelines.connectors.common.rows.cells import to_moment
from freshline_pipelines.connectors.common.settings import Metadata, Zone, digest
from freshline_pipelines.connectors.common.web.client import DownloadSettings, unzipped
from freshline_pipelines.connectors.contract import Connector, Item, Known, Listing, Record, SourceError
from freshline_pipelines.parsers.parsed import one_line

_TIME = re.compile(r"(\d{8})(\d\d|\d{4}|\d{6})? *([-+]\d\d:?\d\d|[A-Z]+)?")
_UNIT_S = {"seconds": 1, "minutes": 60, "hours": 3600}


class XmltvSettings(DownloadSettings):
    timezone: Zone = "UTC"
    """For times without a zone. The format itself says UTC."""
    default_length: Duration = 3600
    metadata: Metadata = Field(default_factory=dict)


class _Programme(NamedTuple):
    element: etree._Element
    channel: str
    start: datetime
    stop: datetime | None

    @property
    def id(self) -> str:
        """Programmes that share a slot are told apart by their place in the clump."""
        place = self.element.get("clumpidx", "0").partition("/")[0].strip()
        return f"{self.channel}/{self.start:%Y-%m-%dT%H:%M:%SZ}" + ("" if place == "0" else f"/{place}")


class Xmltv(Connector[XmltvSettings]):
    Settings = XmltvSettings

    def _programmes(self, guide: etree._Element) -> list[_Programme]:
        programmes = []
        for element in guide.iterfind("programme"):
            channel, start = one_line(element.get("channel")), self._time(element, "start")
            if not channel or start is None:
                raise SourceError(f"line {element.sourceline}: a programme needs a channel and a start")
            programmes.append(_Programme(element, channel, start, self._time(element, "stop")))
        return programmes

    def _inferred_stop(self, programme: _Programme, starts: list[datetime]) -> datetime:
        """The channel's next start comes first, because a stated length leaves out the breaks."""
        if (following := bisect_right(starts, programme.start)) < len(starts):
            return starts[following]
        return programme.start + timedelta(seconds=_length_s(programme.element) or self.settings.default_length)

    def list(self, known: Mapping[str, Known], cursor: Mapping[str, Any]) -> Listing:
        payload, listing, _ = self.settings.download(self.base, cursor)
        if payload is None:
            return listing
        guide = _parse(payload)
        names = {channel.get("id"): _first(channel, "display-name") for channel in guide.iterfind("channel")}
        programmes = self._programmes(guide)
        starts = _starts_by_channel(programmes)
        items: dict[str, Item] = {}
        for number, programme in enumerate(programmes, 1):
            report(number, len(programmes))
            if (id_ := programme.id) in items:
                listing.duplicate_keys.append(id_)
                continue
            stated = programme.stop if programme.stop and programme.stop > programme.start else None
            stop = stated or self._inferred_stop(programme, starts[programme.channel])
            record = self._record(programme, names.get(programme.channel) or programme.channel, stop)
            items[id_] = Item(id_, id_, digest(record), record=record)
        listing.items = list(items.values())
        return listing

    def _record(self, programme: _Programme, channel_name: str, stop: datetime) -> Record:
        element = programme.element
        titles, year = _all(element, "title"), _first(element, "date")[:4]
        facts = {
            "channel": programme.channel,
            "channel_name": channel_name,
            "categories": _all(element, "category"),
            "countries": _all(element, "country"),
            "credits": _all(element, "credits/*"),
            "episode": _first(element, "episode-num"),
            "rating": _first(element, "rating/value"),
            "year": int(year) if year.isdecimal() else None,
            "stop_inferred": stop != programme.stop,
        }
        # Without times or channel, so that a repeat or a new slot embeds nothing.
        paragraphs = [*titles, *_all(element, "sub-title"), *_all(element, "desc")]
        paragraphs += [", ".join(_all(element, path)) for path in ("category", "credits/*")]
        return Record(
            text="\n\n".join(filter(None, paragraphs)),
            title=titles[0] if titles else None,
            uri=_first(element, "url") or None,
            valid_from=programme.start,
            valid_until=stop,
            metadata={name: value for name, value in facts.items() if value not in (None, "", [])}
            | self.settings.metadata,
        )

    def _time(self, element: etree._Element, attribute: str) -> datetime | None:
        if not (text := one_line(element.get(attribute))):
            return None
        with suppress(ValueError, OverflowError):
            if found := _TIME.fullmatch(text):
                day, clock, zone = found.groups("")
                if isinstance(moment := to_moment(f"{day}T{clock:0<6} {zone}", self.settings.timezone), datetime):
                    return moment.astimezone(UTC)
        raise SourceError(f"line {element.sourceline}: {attribute} {text[:40]!r} is not like 20260930201500 +0200")


def _parse(payload: bytes) -> etree._Element:
    try:
        parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
        guide = etree.fromstring(unzipped(payload).lstrip(), parser)
    except etree.XMLSyntaxError as error:
        raise SourceError(f"line {error.lineno}: the guide is cut short, or is not well-formed XML") from None
    if guide.tag != "tv":
        raise SourceError("this is not an XMLTV guide: its root is not <tv>")
    return guide


def _starts_by_channel(programmes: list[_Programme]) -> dict[str, list[datetime]]:
    starts = defaultdict(list)
    for programme in sorted(programmes, key=lambda programme: programme.start):
        starts[programme.channel].append(programme.start)
    return starts


def _length_s(programme: etree._Element) -> int:
    length = programme.find("length")
    if length is None or not re.fullmatch(r"\d{1,5}", amount := one_line(length.text)):
        return 0
    return int(amount) * _UNIT_S.get(length.get("units", ""), 0)


def _all(element: etree._Element, path: str) -> list[str]:
    return list(dict.fromkeys(filter(None, (one_line(found.text) for found in element.iterfind(path)))))


def _first(element: etree._Element, path: str) -> str:
    return one_line(element.findtext(path))


CONNECTOR = Xmltv
