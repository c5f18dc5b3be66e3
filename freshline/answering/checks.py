"""What needs no model: whether the evidence names what was asked about."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from freshline.answering.days import lacks_the_day
from freshline.api.search import Evidence
from freshline.text.codes import CALENDAR, proper_names, written_identifiers
from freshline.text.dates import without_days
from freshline.text.terms import normalise, passage_terms, query_length, query_terms
from freshline.text.usage import usage

_VERSION = re.compile(r"(?<![\w.$€£])[vV]?(\d++(?:\.\d++)++)(?![\w%])")
_CODE = re.compile(r"(?<![\w.-])(?:[A-Za-z]++-?\d++[A-Za-z]*+|\d{3,}+[a-z])(?![\w.-])", re.ASCII)
_CAMEL_CASE = re.compile(r"(?<![\w.])[a-z]{3,}+(?:[A-Z][a-z]{2,}+)++\b")
_FIGURE = re.compile(r"\d++(?:[.,:]\d++)*+")
_WORD = re.compile(r"\w+|[.,;:?!\n]")
_ALL_OTHERS = re.compile(
    r"\b(?:(?:all|any|every|in|for) other|(?:else|any|every)where|outside|rest of|worldwide)\b", re.IGNORECASE
)
"""A passage that says this may hold for a name that it does not give."""
_BESIDE = r"(?:['’]s)?(?:,|(?: \w+)?,? (?:and|or|vs\.?|versus|und|oder|y|et))(?: (?:of|for|in|the))* "
_MAX_SUBJECTS = 16
_EVERYDAY = 4.5
"""The usage of a word that occurs once in 30,000."""


def all_of(passage: Evidence) -> str:
    """Everything that a reader of the evidence would know it by."""
    names = (passage.source, passage.title, passage.id, passage.uri, passage.location.heading, passage.edition.label)
    return "\n".join([*filter(None, names), *map(str, passage.metadata.values()), passage.text])


def subjects(question: str) -> list[str]:
    """With its proper names, where capitals mean that."""
    return list(dict.fromkeys([*exact_subjects(question), *proper_names(without_days(question))]))[:_MAX_SUBJECTS]


def exact_subjects(question: str) -> list[str]:
    """What has no other name: settings, versions and codes."""
    question = without_days(question)
    settings = [each.rpartition(".")[2] for each in written_identifiers(question) if not _VERSION.search(each)]
    found = [*settings, *_CAMEL_CASE.findall(question), *_VERSION.findall(question), *_CODE.findall(question)]
    return list(dict.fromkeys(found))[:_MAX_SUBJECTS]


def listed_subjects(question: str) -> list[str]:
    """Those that it asks about side by side, as in "the budgets of Marlin and Heron"."""
    named = "|".join(map(re.escape, subjects(question)))
    pairs = re.findall(rf"(?=({named}){_BESIDE}({named}))", question) if named else []
    return list(dict.fromkeys(each for pair in pairs for each in pair))


def lacking(text: str, wanted: Sequence[str]) -> list[str]:
    """The subjects that a text does not name. Version 2.3 is named by 2.3.1, and not by 2.31."""
    terms = terms_of(text, "en") if wanted else np.empty(0, np.uint64)

    def is_named(subject: str) -> bool:
        if _VERSION.fullmatch(subject):
            major, *rest = subject.split(".")
            # `12.50` is more likely an amount, unless the text has versions like it.
            is_amount = len(rest) == 1 and not re.search(rf"(?<![\d.]){major}\.\d", text)
            return is_amount or bool(re.search(rf"(?<![\d.]){re.escape(subject)}(?!\d)", text))
        if re.search(rf"(?<![^\W_]){re.escape(subject)}(?![^\W_])", text, re.IGNORECASE | re.ASCII):
            return True
        spelled = query_terms(subject, ["en"])
        is_code = spelled.words < 0
        return bool(np.isin(spelled.hashes[is_code] if is_code.any() else spelled.hashes, terms).any())

    return [subject for subject in wanted if not is_named(subject)]


def unnamed(question: str, evidence: Sequence[Evidence]) -> str | None:
    """A subject of the question that occurs nowhere in the evidence."""
    if lacks_the_day(question, evidence):
        return "that day"
    wanted = exact_subjects(question)
    names = proper_names(without_days(question))[:_MAX_SUBJECTS]
    if names and not _ALL_OTHERS.search(evidence[0].text):
        asked, taken = _places_of_names(question), set().union(*_places_of_names(all_of(evidence[0])).values())
        # "The Orca project" is not the Marlin project. But "my PC" may be the asker's own word for what the text has.
        wanted += [name for name in names if name.istitle() and not taken.isdisjoint(asked.get(name, ()))]
    return next(iter(lacking("\n".join(map(all_of, evidence)), wanted)), None)


def _places_of_names(text: str) -> dict[str, set[str]]:
    """For each word with a capital, the words around it, as in "_ project" and "office in _"."""
    words, places = ["", "", *_WORD.findall(text), ""], defaultdict[str, set[str]](set)
    for first, before, word, after in zip(words, words[1:], words[2:], words[3:], strict=False):
        if word.istitle() and query_length(word) and word not in CALENDAR:
            if not before.isalnum() and usage([word.lower()]).max() >= _EVERYDAY:
                continue  # "Lost laptop" has its capital only for being first.
            phrases = (f"_ {after}", f"{first} {before} _")
            places[word] |= {each.lower() for each in phrases if query_length(each.replace("_", ""))}
    return places


def terms_of(text: str, language: str) -> NDArray[np.uint64]:
    return passage_terms(text, language) >> np.uint64(16)


def figures(text: str) -> set[str]:
    """Without the marks and zeros that only style adds: 1,200.00 is 1200."""
    return {re.sub(r"[.,:]00\Z|,(?=\d{3})|\A0+(?=\d)", "", figure) for figure in _FIGURE.findall(normalise(text))}
