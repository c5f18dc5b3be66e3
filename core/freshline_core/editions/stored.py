"""What a version keeps of its edition. It is sealed with the rest, so all of it is plain lists, numbers and bytes."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from operator import attrgetter
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from freshline_core.editions import sentences
from freshline_core.editions.heads import Said, read_head
from freshline_core.editions.keys import MARKED
from freshline_core.editions.marks import Marks, Reference, read_marks
from freshline_core.editions.names import Name, Status
from freshline_core.editions.sentences import Prints
from freshline_core.editions.twins import vocabulary_of
from freshline_core.editions.windows import bound_us

_FIELDS = [field.name for field in fields(Marks) if field.name != "vocabulary"]
_of_marks = attrgetter(*_FIELDS)
_FEWEST_TWIN_SENTENCES = 4
_REFERENCES = ("replaces", "successors", "instead")


class Stored(NamedTuple):
    said: Said
    prints: bytes
    wording: int
    """A checksum of the text without its white space."""
    vocabulary: bytes
    """These four follow from the text alone."""
    keys: bytes
    marks: list[Any]
    """Empty where they were not read."""

    @classmethod
    def of(cls, path: str, title: str | None, text: str) -> "Stored":
        plain = cls.without_marks(text)
        vocabulary = vocabulary_of(text) if len(prints_of(plain.prints)) >= _FEWEST_TWIN_SENTENCES else b""
        return plain._replace(said=read_head(title, text), vocabulary=vocabulary).named(path, title, {})

    @classmethod
    def without_marks(cls, text: str) -> "Stored":
        """Enough to tell what the next revision corrects."""
        wording = crc32("".join(text.split()).encode(errors="replace"))
        return cls({}, sentences.prints(text).tobytes(), wording, b"", b"", [])

    def named(self, path: str, title: str | None, metadata: Mapping[str, Any]) -> "Stored":
        marks = read_marks(path, title, self.said, metadata)
        keys = np.array(marks.keys + [MARKED] * marks.is_marked, np.uint64).tobytes()
        return self._replace(keys=keys, marks=[_plain(it) if isinstance(it, tuple) else it for it in _of_marks(marks)])

    def period_us(self) -> tuple[int | None, int | None]:
        """When it may come into effect, and when it ceases to have any."""
        if not self.marks:
            return None, None
        marks = self.read()
        starts, ends = marks.effective or marks.hinted_start, marks.until or marks.covers_until
        return bound_us(starts, after=False), bound_us(ends, after=True)

    def read(self) -> Marks:
        found = dict(zip(_FIELDS, _frozen(self.marks), strict=False))
        found["status"] = found["status"] and Status(*found["status"])
        for field in _REFERENCES:
            found[field] = tuple(Reference(path, names, Name("", None, *label)) for path, names, label in found[field])
        return Marks(**found, vocabulary=self.vocabulary)


def prints_of(data: bytes) -> Prints:
    return np.frombuffer(data, np.uint64)


def _plain(value: Any) -> Any:
    if isinstance(value, Name):
        value = value.number, value.day
    return [*map(_plain, value)] if isinstance(value, tuple) else value


def _frozen(values: Sequence[Any]) -> tuple[Any, ...]:
    return tuple([_frozen(each) if type(each) in (list, tuple) else each for each in values])
