"""A real edit history: the documents at its start, and its commits."""

import json
import lzma
import zlib
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple


class Edit(NamedTuple):
    id: str
    path: str
    text: str | None
    """The whole document, or `None` if it was deleted."""


class History(NamedTuple):
    base: list[Edit]
    commits: list[list[Edit]]


def read_history(folder: Path, one_in: int) -> History:
    """Every change to one document in so many, chosen by a hash of its id."""

    def edits(name: str) -> Iterator[tuple[str, Edit]]:
        with lzma.open(folder / name) as lines:
            for row in map(json.loads, lines):
                if zlib.crc32((id := str(row["source_id"])).encode()) % one_in == 0:
                    yield row["commit"], Edit(id, row["path"], row["text"])

    commits = groupby(edits("changes.jsonl.xz"), key=lambda each: each[0])
    return History([edit for _, edit in edits("base.jsonl.xz")], [[edit for _, edit in group] for _, group in commits])
