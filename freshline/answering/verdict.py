"""Whether a block that is on the subject also answers the question.

The models learnt from questions for a fact, put in a text's own words, and judge those well. Keywords, requests for a
way to do something and questions about the asker's own case they undervalue, so those are refused only when the models
find next to nothing.
"""

import re
from typing import NamedTuple

from freshline.ranking.relevance import is_own_case
from freshline.text.codes import written_identifiers

_BAR = 0.92
_LOW_BAR = 0.0
_UNREAD_BAR = 0.5
_RERANKED_CEILING = 1.25
"""Beyond this, a reranker only says how closely the subject matches."""
_DOUBT_WEIGHT = 0.02
_ASSENT_WEIGHT = 0.1
"""Of the reader's margin. It misses an answer more often than it finds one in error."""
_ROW_SHARE = 0.3
_KEYWORDS = 5
_ASKS_A_FACT = re.compile(r"\b(?:who|what|when|where|which|why|how)\b", re.IGNORECASE)
_ASKS_OTHERWISE = re.compile(
    r"""\s*(?:how\ to|is|are|do|does|can|will|should|may
      |add|change|configure|create|disable|enable|find|fix|get|install|make|remove|run|set|show|stop|turn|use)\b""",
    re.IGNORECASE | re.VERBOSE,
)


class Grounds(NamedTuple):
    reranked: float | None
    """The mean of the rerankers' scaled scores of the passage."""
    margin: float | None
    """The reader's."""
    is_prose: bool = True
    """Only there does it mean anything that the reader finds no answer: it misses those in lists and code."""
    row_share: float = 0
    """Of the question's words, if the block is a row that has all of its figures. The models read tables poorly."""
    is_of_that_time: bool = False
    """Its edition was in force at the time that the question names. The models only see that it lacks that date."""


def is_answer(question: str, grounds: Grounds) -> bool:
    if grounds.row_share >= _ROW_SHARE:
        return True
    merit = 1 if grounds.reranked is None else min(grounds.reranked, _RERANKED_CEILING)
    if grounds.margin is not None and (grounds.is_prose or grounds.margin > 0):
        merit += grounds.margin * (_ASSENT_WEIGHT if grounds.margin > 0 else _DOUBT_WEIGHT)
    if grounds.is_of_that_time or _is_undervalued(question):
        return merit >= _LOW_BAR
    return merit >= (_UNREAD_BAR if grounds.margin is None else _BAR)


def _is_undervalued(question: str) -> bool:
    are_keywords = len(question.split()) <= _KEYWORDS and not _ASKS_A_FACT.search(question)
    return (
        are_keywords or is_own_case(question) or bool(_ASKS_OTHERWISE.match(question) or written_identifiers(question))
    )
