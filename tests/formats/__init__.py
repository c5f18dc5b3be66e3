"""Data that released versions wrote, and what they said of it. `make.py` makes it."""

import json
import tarfile
from datetime import datetime
from pathlib import Path

from freshline_core.clock import to_us
from tests.core.world import Clock

RELEASED = (1, 2)


def unpack(name, folder):
    """Returns the release's replies, and a clock that goes on from the last of them."""
    with tarfile.open(Path(__file__).parent / name) as archive:
        archive.extractall(folder, filter="data")
    replies, clock = json.loads((folder / "replies.json").read_text()), Clock()
    clock.now_us = to_us(datetime.fromisoformat(replies["status"]["generated_at"])) + 60_000_000
    return replies, clock
