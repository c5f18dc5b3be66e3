"""What needs no model: whether the evidence names what was asked about."""

import re
from collections import defaultdict
from collections.abc import Sequence

from freshline.api.search import Evidence
from freshline_core.answering.days import lacks_the_day
from freshline_core.answering.subjects import exact_subjects, lacking, names_in
from freshline_core.text.codes import CALENDAR
from freshline_core.text.terms import normalise, query_length
from freshline_core.text.usage import usage

_FIGURE = re.compile(r"\d++(?:[.,:]\d++)*+")
_WORD = re.compile(r"\w+|[.,;:?!\n]")
_ALL_OTHERS = re.compile(
    r"\b(?:(?:all|any|every|in|for) other|(?:else|any|every)where|outside|rest of|worldwide)\b", re.IGNORECASE
)
"""A passage that says this may hold for a name that it does not give."""
_EVERYDAY = 4.5
"""The usage of a word that occurs once in 30,000."""


def all_of(passage: Evidence) -> str:
    """Everything that a reader of the evidence would know it by."""
    names = (passage.source, passage.title, passage.id, passage.uri, passage.location.heading, passage.edition.label)
    return "\n".join([*filter(None, names), *map(str, passage.metadata.values()), passage.text])


def unnamed(question: str, evidence: Sequence[Evidence]) -> str | None:
    """A subject of the question that occurs nowhere in the evidence."""
    if lacks_the_day(question, evidence):
        return "that day"
    wanted, names = exact_subjects(question), names_in(question)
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


def figures(text: str) -> set[str]:
    """Without the marks and zeros that only style adds: 1,200.00 is 1200."""
    return {re.sub(r"[.,:]00\Z|,(?=\d{3})|\A0+(?=\d)", "", figure) for figure in _FIGURE.findall(normalise(text))}
