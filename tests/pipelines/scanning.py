"""The part of a scan that connectors can see: what was listed last time, and the cursor."""

import json
import time

from freshline_core.config import parse_config
from freshline_pipelines.connectors import open_connector
from freshline_pipelines.connectors.contract import Known


class Source:
    def __init__(self, base, **settings):
        self.base, self.settings = base, settings
        self.items, self.cursor = {}, {}

    @property
    def connector(self):
        """A new one each time, as after a restart."""
        return open_connector("s", parse_config({"sources": {"s": self.settings}, "data": "data"}, self.base))

    @property
    def known(self):
        return {id_: Known(id_, item.locator, item.fingerprint, item.allow) for id_, item in self.items.items()}

    @property
    def paths(self):
        return {id_: item.locator for id_, item in self.items.items()}

    def scan(self):
        """The ids that were added or changed, and the ids that were removed."""
        before = self.known
        self.listing = listing = self.connector.list(before, self.cursor)
        listed = {item.id: item for item in listing.items}
        assert len(listed) == len(listing.items)
        keeps_all = listing.unchanged or (listing.incomplete and listing.unreached is None)
        self.items = {id_: self.items[id_] for id_ in (before if keeps_all else listing.unreached or ())} | listed
        if not listing.incomplete:
            self.cursor = json.loads(json.dumps(listing.cursor))
        return {id_ for id_, known in self.known.items() if before.get(id_) != known}, before.keys() - self.items

    def fetch(self, id_):
        return self.connector.fetch(self.items[id_])


def write(root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)


def eventually(condition, timeout_s=10):
    deadline = time.monotonic() + timeout_s
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()
