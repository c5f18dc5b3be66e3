"""What a scan is for a source that has a log and no listing: a wait until its follower has read that to the end."""

import time

from freshline_core.freshness import cursors
from freshline_core.freshness.watermarks import partitions_of
from freshline_pipelines.connectors.contract import SourceError
from freshline_pipelines.scanning.reader import SourceReader

_PATIENCE_S, _PAUSE_S = 30, 0.05


def catch_up(reader: SourceReader, started_us: int, *, force: bool) -> None:
    """`force` first lifts what holds the log's partitions back."""
    this = reader.ledger, reader.tenant, reader.name
    while force and (stream := cursors.load(*this)):
        forced = stream._replace(cursor=reader.connector.forced(stream.cursor))
        force = not cursors.commit(*this, stream, forced, {})
    seen, give_up = None, 0.0
    while True:
        reader.require_current()
        stream = cursors.load(*this)
        with reader.ledger.database.read() as connection:
            partitions = partitions_of(connection, reader.tenant, reader.name)
        behind = {name: each for name, each in partitions.items() if (each.watermark_us or 0) < started_us}
        if stream and stream.error:
            raise SourceError(stream.error)
        if stream and stream.rules == reader.rules and partitions and not behind:
            return
        if (offsets := [each.offset for each in partitions.values()]) != seen:
            seen, give_up = offsets, time.monotonic() + _PATIENCE_S
        needs_force = stream and stream.cursor != reader.connector.forced(stream.cursor)
        if needs_force and (held := [(name, each.held) for name, each in behind.items() if each.held]):
            raise SourceError(f"partition {held[0][0]}: {held[0][1]}")
        if time.monotonic() > give_up:
            raise SourceError(f"partition {min(behind)} has stalled" if behind else "its log is not being followed")
        time.sleep(_PAUSE_S)
