"""Whether two documents with one title and nearly one text are one thing, whatever their paths.

People rename files and keep their own copies, in more ways than a list of words can know. But they also fill in one
template for each site or customer. Those lie side by side, or their texts name what their paths name.
"""

import re
from zlib import crc32

import numpy as np

from freshline.editions.heads import HEAD_CHARS
from freshline.editions.marks import Marks
from freshline.editions.words import fold

_WORD = re.compile(r"[^\W\d_]{2,}")
_PROPER = re.compile(r"(?<=[a-z,:|] )[A-Z]\w+")
_BYLINE = re.compile(r"^(?:#.*|(?=.{0,140}$).*(?:19|20|/)\d\d.*)$", re.MULTILINE)
_SERIAL = re.compile(r"(?:[a-z]{1,4} )?\d{3,}")


def vocabulary_of(text: str) -> bytes:
    """Of its head: a checksum of the proper names, and then each word in 16 bits."""
    head = text[:HEAD_CHARS]
    names = " ".join(sorted(set(_PROPER.findall(_BYLINE.sub("", head)))))
    return np.array([_hash(names), *sorted(map(_hash, set(_WORD.findall(fold(head)))))], np.uint16).tobytes()


def own_words(marks: Marks, other: Marks) -> set[str]:
    """Those of its name that the other's names lack."""
    return set(_WORD.findall(marks.name)) - {*other.name.split(), *(other.title or "").split()}


def are_twins(one: Marks, other: Marks) -> bool:
    """Of two whose texts are much alike."""
    if not (one.title and one.title == other.title and one.vocabulary and other.vocabulary):
        return False
    if _lie_side_by_side(one, other) or _tells_of_its_own(one, other) or _tells_of_its_own(other, one):
        return False
    have_same_names = one.vocabulary[:2] == other.vocabulary[:2]
    if any("#" not in code and code in other.codes for code in one.codes):
        return have_same_names
    if _SERIAL.fullmatch(one.name) or _SERIAL.fullmatch(other.name):  # A system's export, or forms that were filled in.
        return have_same_names and bool(one.number and other.number)
    ours, theirs = own_words(one, other), own_words(other, one)
    if (ours and theirs) or re.findall(r"\d+", one.name) != re.findall(r"\d+", other.name):
        return False
    return have_same_names or (one.folders == other.folders and not (ours or theirs))


def _lie_side_by_side(one: Marks, other: Marks) -> bool:
    is_as_deep = len(one.folders) == len(other.folders)
    return is_as_deep and sum(map(str.__ne__, one.folders, other.folders)) == 1


def _tells_of_its_own(marks: Marks, other: Marks) -> bool:
    """Whether its path has a word that only its own text repeats."""
    ours, theirs = (set(np.frombuffer(each.vocabulary, np.uint16)[1:].tolist()) for each in (marks, other))
    return not (ours - theirs).isdisjoint(map(_hash, _named(marks) - _named(other)))


def _named(marks: Marks) -> set[str]:
    return set(_WORD.findall(" ".join((*marks.folders, marks.name))))


def _hash(word: str) -> int:
    return crc32(word.encode(errors="replace")) & 0xFFFF
