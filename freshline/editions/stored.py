"""What a version keeps of its edition. It is sealed with the rest, so all of it is plain lists, numbers and bytes."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from freshline.clock import to_us
from freshline.editions import sentences
from freshline.editions.heads import Said, read_head
from freshline.editions.keys import MARKED
from freshline.editions.labels import first_day_of
from freshline.editions.marks import Marks, Reference, read_marks
from freshline.editions.names import Name, Status
from freshline.editions.sentences import Prints

_FIELDS = [field.name for field in fields(Marks)]
_REFERENCES = ("replaces", "successors", "instead")
_MOST_REPLACED = 512


class Stored(NamedTuple):
    said: Said
    prints: bytes
    wording: int
    """A checksum of the text without its white space. These three follow from the text alone."""
    keys: bytes
    marks: list[Any]
    replaced: bytes = b""
    """The prints of the latest sentences that its revisions have replaced."""

    @classmethod
    def of(cls, path: str, title: str | None, text: str) -> "Stored":
        said, wording = read_head(title, text), crc32("".join(text.split()).encode(errors="replace"))
        return cls(said, sentences.prints(text).tobytes(), wording, b"", []).named(path, title, {})

    def named(self, path: str, title: str | None, metadata: Mapping[str, Any]) -> "Stored":
        marks = read_marks(path, title, self.said, metadata)
        keys = np.array(marks.keys + [MARKED] * marks.is_marked, np.uint64).tobytes()
        return self._replace(keys=keys, marks=[_plain(getattr(marks, name)) for name in _FIELDS])

    def after(self, earlier: "Stored") -> "Stored":
        """As the revision that follows it."""
        now, before = prints_of(self.prints), prints_of(earlier.prints)
        replaced = np.concatenate([prints_of(earlier.replaced), sentences.replaced(before, now)])
        return self._replace(replaced=replaced[~np.isin(replaced, now)][-_MOST_REPLACED:].tobytes())

    def turns_us(self, now_us: int) -> int | None:
        """When it will come into effect, or else cease to have any."""
        effective, until = (self.marks[_FIELDS.index(name)] for name in ("effective", "until"))
        times_us = (to_us(first_day_of(day, after=after)) for day, after in ((effective, False), (until, True)) if day)
        return next((each for each in times_us if each > now_us), None)

    def read(self) -> Marks:
        found = dict(zip(_FIELDS, map(_frozen, self.marks), strict=True))
        found["status"] = found["status"] and Status(*found["status"])
        for field in _REFERENCES:
            found[field] = tuple(Reference(path, names, Name("", None, *label)) for path, names, label in found[field])
        return Marks(**found)


def prints_of(data: bytes) -> Prints:
    return np.frombuffer(data, np.uint64)


def _plain(value: Any) -> Any:
    if isinstance(value, Name):
        value = value.number, value.day
    return [*map(_plain, value)] if isinstance(value, tuple) else value


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value
