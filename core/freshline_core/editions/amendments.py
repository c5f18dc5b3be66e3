"""A document that changes a part of another, which stays in force: an amendment, an erratum, or a memo of a change."""

import re
from collections.abc import Iterable
from functools import cache

from freshline_core.editions import labels, sentences
from freshline_core.editions.marks import Marks
from freshline_core.editions.twins import own_folder
from freshline_core.editions.words import any_of, ends_in, fold, gist, has, pattern, tables, words

_FIRST = (labels.number_of("1"), labels.number_of("a"))
_QUOTING = re.compile(r": [\"“‘]|(?<=read): |(?<=reads): |(?<=follows): ")
_SENTENCE_END, _LEAD_CHARS = re.compile(r"\. (?=[A-Z])|\n\n"), 300
_FOR_SOME = re.compile(r"\W*(?:For|At|In(?! (?i:the|clause|section|paragraph))) ")


def is_in_effect(amendment: Marks, today: labels.Day) -> bool:
    if amendment.amends is None or amendment.status:
        return False
    begins, ends = amendment.amends
    return labels.compare(begins, today) <= 0 <= labels.compare(ends, today)


def fit(amendment: Marks, text: str, other: Marks) -> int:
    """How many words of the other's name the amendment has, in its own or in this text. 0 if it is the older."""
    if amendment.name == other.name or _is_older(amendment, text, other) or _is_in_own_folder(amendment, other):
        return 0
    if _is_named_so(other):  # Of two amendments of one thing, the later counts.
        return int(_subject(amendment) == _subject(other) and _place(amendment) > _place(other))
    # "Leave policy: Ireland addendum" changes nothing for the rest, and nor does a site's own leave policy.
    is_narrower = set(_subject(amendment).split()) > set(_subject(other).split())
    if is_narrower or (not _is_named_so(amendment) and other.title and amendment.title == other.title):
        return 0
    named, told = f" {amendment.name} / {amendment.title} ", f" {gist(fold(text))} "
    fitting = (name for name in other.names if f" {name} " in named or (" " in name and f" {name} " in told))
    return max((len(name.split()) for name in fitting), default=0)


def is_surely_later(amendment: Marks, text: str, other: Marks) -> bool:
    """Of one that fits. Any amendment is later than a first edition, but a document may have been issued again."""
    is_first = (other.number or (1,)) in _FIRST and not has(other.name_marks, "newer")
    if is_first and not (other.revised or other.replaces or other.named_day):
        return True
    is_named = bool(other.number) and _version_named(amendment, text) == other.number
    return is_named or _is_named_so(other) or labels.compare(_day(amendment), _day(other)) > 0


def _version_named(amendment: Marks, text: str) -> labels.Number:
    """That of the document that it amends. One in its own head is its own."""
    folded = fold(text)
    told = (each for each in labels.versions().finditer(folded) if ends_in(folded[: each.start()], "amending"))
    return next(map(labels.number_of, told), (amendment.numbered_by != "text" and amendment.number) or ())


def are_of_one_thing(documents: Iterable[Marks]) -> bool:
    """One original at most, and its amendments."""
    return len({(each.folders, each.name) for each in documents if not _is_named_so(each)}) <= 1


def changes(question: str, text: str, amendment: str, amended: Marks) -> bool:
    """Whether the amendment has another figure for the text's sentence that the question is about."""
    usual = [*words(" ".join(amended.names)), *tables()[0]["rewording"]]
    return sentences.is_changed_in(question, _plain(text), _plain(amendment), usual)


def _is_older(amendment: Marks, text: str, other: Marks) -> bool:
    """The other has a later date or a higher version than the one that is named, or has taken its amendments in."""
    is_of_earlier = () < _version_named(amendment, text) < (other.number or ())
    return is_of_earlier or labels.compare(_day(amendment), _day(other)) < 0 or has(other.path, "consolidated")


def _is_in_own_folder(amendment: Marks, other: Marks) -> bool:
    return _is_named_so(amendment) and is_filed_apart(amendment, other)


def is_filed_apart(amendment: Marks, other: Marks) -> bool:
    """In a folder such as `York`, where it amends that site's document."""
    general = pattern("rules", "document", "containers", "common", "amendments", "supplements")
    named = filter(str.isalpha, own_folder(amendment, other))  # A folder for each year is no site's.
    return not all(map(general.fullmatch, named))


def _is_named_so(marks: Marks) -> bool:
    return has(f"{marks.name} / {marks.title}", "amendments", "supplements")


def _day(marks: Marks) -> labels.Day:
    return (marks.amends and marks.amends[0]) or marks.day or ()


def _subject(marks: Marks) -> str:
    rest = pattern("amendments", "supplements").sub("", marks.name)
    return " ".join(word for word in words(rest) if word != "no" and word.isalpha())


def _place(marks: Marks) -> tuple[labels.Day, list[int]]:
    return _day(marks), [*map(int, re.findall(r"\d+", marks.name))]


def _plain(text: str) -> str:
    """Without the figures that are no amounts. New wording that it quotes is a sentence of its own."""
    return _references().sub(" ", labels.dates().sub(" ", _QUOTING.sub(_set_apart, text)))


def _set_apart(quoting: re.Match[str]) -> str:
    """Not wording that is for one place or group, or that is only told of."""
    lead = _SENTENCE_END.split(quoting.string[max(quoting.start() - _LEAD_CHARS, 0) : quoting.start()])[-1]
    is_change = has(fold(lead), "parts", "amending") and not has(fold(lead), "negations", "maybe_draft", "elder")
    is_general = not (has(fold(lead), "groups", "elsewhere") or _FOR_SOME.match(lead))
    return "\n\n" if is_change and is_general else quoting[0]


@cache
def _references() -> re.Pattern[str]:
    day = rf"\b\d\d?(?:st|nd|rd|th)? {any_of('months')}"
    numbers = rf"{any_of('parts')} \d+(?:\.\d+)*|^\W*\d+(?:\.\d+)*[.)]? (?=(?-i:[A-Z]))"
    return re.compile(rf"{numbers}|{day}|\bfor \w+ on or after\b", re.I | re.M)
