"""Whether two documents with one title and nearly one text are one thing, whatever their paths.

People rename files and keep their own copies, in more ways than a list of words can know. But they also fill in one
template for each site or customer. Those lie side by side, or their texts name what their paths name.
"""

import re
from collections.abc import Iterable
from zlib import crc32

import numpy as np

from freshline_core.editions.lines import HEAD_CHARS
from freshline_core.editions.marks import Marks
from freshline_core.editions.words import fold, has, pattern, proper_names, tables, without_occasion

_WORD = re.compile(r"[^\W\d_]{2,}")
_BYLINE = re.compile(r"^(?:#.*|(?=.{0,140}$).*(?:19|20|/)\d\d.*|[^\n.]{1,80}(?=\n\f|\s*\Z))$", re.MULTILINE)
"""Also a heading, and the foot of a page."""
_PLAIN_TITLE = re.compile(r"\A(?![^\n]{0,80} (?:for|to|at|in|with) [A-Z])[^\n.:|]{1,80}\n")
"""Its capitals are no names, unless it says whom or where it is for."""
SERIAL = re.compile(r"(?:[a-z]{1,4} )?\d{3,}")


def vocabulary_of(text: str) -> bytes:
    """Of its head, in 16 bits each: how many proper names it has, those names, and then all its words."""
    head = text[:HEAD_CHARS]
    names, every = proper_names(_BYLINE.sub("", _PLAIN_TITLE.sub("", head))), set(_WORD.findall(fold(head)))
    return np.array([len(names), *map(_hash, names), *sorted(map(_hash, every))], np.uint16).tobytes()


def _names_and_words(marks: Marks) -> tuple[set[int], set[int]]:
    count, *hashes = np.frombuffer(marks.vocabulary, np.uint16).tolist() or [0]
    return set(hashes[:count]), set(hashes[count:])


def have_same_names(one: Marks, other: Marks) -> bool:
    """Whether their heads have the same proper names."""
    is_known = bool(one.vocabulary) == bool(other.vocabulary)
    return is_known and _names_and_words(one)[0] == _names_and_words(other)[0]


def swap_names(one: Marks, other: Marks) -> bool:
    """A revision may gain names or lose them. A form that is filled in for another site swaps them."""
    ours, theirs = _names_and_words(one)[0], _names_and_words(other)[0]
    return not (ours <= theirs or theirs <= ours)


def own_words(marks: Marks, other: Marks) -> set[str]:
    """Those of its name that the other's names lack, singular or plural. The 27 of "Fares 27" is its year."""
    known = {word.removesuffix("s") for word in f"{other.name} {other.title or ''}".split()}
    known.update(str(day[0] % 100) for day in (marks.day, marks.covers) if day)
    name = marks.name if has(other.name, "occasions") else without_occasion(marks.name)
    return {word for word in name.split() if word.removesuffix("s") not in known}


def lacks_any(marks: Marks, words: Iterable[str]) -> bool:
    """Whether its head lacks one of these."""
    return not _names_and_words(marks)[1].issuperset(map(_hash, words))


def own_folder(marks: Marks, other: Marks) -> set[str]:
    """The words of the last of its folders that the other's path lacks."""
    return set(next((each for each in reversed(marks.folders) if each not in other.folders), "").split())


def are_twins(one: Marks, other: Marks, *, are_much_alike: bool) -> bool:
    """Of two whose texts are alike. Two revisions of one controlled document may differ more, even in their titles."""
    have_one_code = any("#" not in code and code in other.codes for code in one.codes)
    are_revisions = have_one_code and bool(one.number and other.number) and one.number != other.number
    are_copies = are_much_alike and bool(one.title) and one.title == other.title
    if not ((are_revisions or are_copies) and one.vocabulary and other.vocabulary):
        return False
    name_the_same = have_same_names(one, other)
    if other.is_interim and one.folders == other.folders and not own_words(one, other):
        return name_the_same and not is_for_a_month(other)  # Its name may tell why it was needed.
    if lie_side_by_side(one, other) and not _have_one_owner(one, other):
        return False
    if _tells_of_its_own(one, other) or _tells_of_its_own(other, one):
        return False
    if have_one_code:
        is_one_text = (one.is_rule and other.is_rule) or (are_copies and not swap_names(one, other))
        return name_the_same or (are_revisions and is_one_text)
    if SERIAL.fullmatch(one.name) or SERIAL.fullmatch(other.name):  # A system's export, or forms that were filled in.
        return name_the_same and bool(one.number and other.number)
    ours, theirs = own_words(one, other), own_words(other, one)
    if (ours and theirs) or is_for_a_month(one) != is_for_a_month(other):
        return False
    return name_the_same or (one.folders == other.folders and not (ours or theirs))


def is_for_a_month(marks: Marks) -> bool:
    """As "Opening hours in December" is, which holds beside the usual ones."""
    *_, before, last = "", "", *marks.path.split()
    return before in ("in", "during", "for") and bool(pattern("months").fullmatch(last))


def lie_side_by_side(one: Marks, other: Marks) -> bool:
    """As in `Leeds` and `York`, but not `Finance` and `Policies`."""
    differing = [pair for pair in zip(one.folders, other.folders, strict=False) if pair[0] != pair[1]]
    if len(one.folders) != len(other.folders) or len(differing) != 1:
        return False
    if has(" / ".join(differing[0]), "transit") or _are_one_department(*differing[0]):
        return False
    return all(pattern("rules", "document", "containers", "common").sub("", each).strip() for each in differing[0])


def _are_one_department(*folders: str) -> bool:
    return any(all(re.fullmatch(names, each) for each in folders) for names in tables()[0]["departments"])


def _have_one_owner(one: Marks, other: Marks) -> bool:
    """Both give as their owner the team whose folder one is in: it was renamed, or another team took a copy."""
    owner = set((one.owner or "").split()) if one.owner == other.owner else set()
    return any(folder and folder <= owner for folder in (own_folder(one, other), own_folder(other, one)))


def _tells_of_its_own(marks: Marks, other: Marks) -> bool:
    """Whether its path has a word that only its own text repeats."""
    ours, theirs = _names_and_words(marks)[1], _names_and_words(other)[1]
    return not (ours - theirs).isdisjoint(map(_hash, _named(marks) - _named(other)))


def _named(marks: Marks) -> set[str]:
    path = " ".join((*marks.folders, without_occasion(marks.name)))
    return set(_WORD.findall(pattern("rules", "transit").sub("", path)))


def _hash(word: str) -> int:
    return crc32(word.encode(errors="replace")) & 0xFFFF
