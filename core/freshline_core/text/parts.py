"""A query that asks two things is searched as two, since no one passage may hold both."""

import re

from freshline_core.text.codes import proper_names
from freshline_core.text.follow_ups import is_small_talk
from freshline_core.text.languages import CHINESE_ASKS, function_words, guess_language
from freshline_core.text.terms import is_unspaced, query_length

_ASKS = r"""(?:(?:at|by|for|from|in|on|to|until|under|with)\ )?(?:what|which|who|whom|whose|when|where|why|how)\b
  | (?:is|are|was|were|do|does|did|can|could|should|will|must|may|am)\ (?:i|we|you|it|they|there|that|the|an?|my|our)\b
  | (?:wie|was|wer|wann|wo|warum|welche[mnrs]?|qué|quién|cuándo|dónde|cómo|cuánt[ao]s?|cuál|quel(?:le)?s?
    |quand|où|combien|comment)\b"""
_QUESTION = re.compile(rf"[？?]|\b(?:{_ASKS})|^(?:is|are|do|does|can|should)\b", re.IGNORECASE | re.VERBOSE)
_JOINT = re.compile(
    rf"""(?:(?<=？)|(?<=[^\s?]\?)(?![!-~]))(?=.*[？?]\s*$)\s*(?:(?:and|also)\b,?\s*)*(?=[^\s？?”’」])
      | (?:(?<=[^\s?]\?)\s+|[,;]?\s+(?=and\ |und\ |y\ |et\ )|;\s+)(?:(?:and|also|und|y|et),?\s+)*¿?(?={_ASKS})""",
    re.IGNORECASE | re.VERBOSE,
)
_CHINESE_QUESTION = re.compile(rf"(?<!不管|无论)(?<![了好十])(?:{CHINESE_ASKS})(?!乎|.{{0,8}}[都也])")
"""Not "whoever", "several" or "almost". Chinese joins two questions with a bare comma."""
_CLAUSE_GOES_ON = re.compile(
    r"""\w\ (?<!\bin\ )(?<!\bat\ )(?<!\bby\ )(?<!\bfor\ )(?<!\band\ )(?:what|which|who|when|where|why|how|if|whether)\b
    [^,;?]*?(?<![,;])\ and\ (?!(?:\w+\ ){1,3}(?:do|does|did|can|should|must|will)\ (?:i|we|you|it|they|the)\b)""",
    re.IGNORECASE | re.VERBOSE,
)
"""As in "staff who work nights and who live far away", where no second question begins."""
_PLEA = re.compile(
    r"\W*(?:(?:can|could) (?:you|anyone|someone) (?:please )?(?:help|advise)(?: me)?|any (?:ideas|help|thoughts))"
    r"(?:,? please)?\W*",
    re.IGNORECASE,
)
_REFERS_BACK = re.compile(
    r"\b(?:it|its|they|them|their|that|this|those|these|he|she|his|her|so|es|das|dafür|eso|cela)\b|[它他她这那其]",
    re.IGNORECASE,
)
_MOST_PARTS, _FEWEST_WORDS, _LONGEST = 3, 3, 500


def parts_of(query: str) -> list[str]:
    """A later part that does not say what it is about gets the words of the first: "…, and who approves it?"."""
    if len(query) > _LONGEST or _CLAUSE_GOES_ON.search(query):
        return [query]
    first, *others = dict.fromkeys(_JOINT.split(_with_marks(query.strip())))
    others = [each for each in others if not (is_small_talk(each) or _PLEA.fullmatch(each))]
    are_whole = all(len(each.split()) >= _FEWEST_WORDS or is_unspaced(each) for each in (first, *others))
    if not (0 < len(others) < _MOST_PARTS and are_whole and _QUESTION.search(first) and query_length(first)):
        return [query]
    return [first, *(f"{each} ({' '.join(lent)})" if (lent := _lent(first, each)) else each for each in others)]


def _with_marks(query: str) -> str:
    """A Chinese query in which every clause asks gets a question mark after each."""
    clauses = re.split("[，,；]", query.rstrip("？?。"))
    return "？".join([*clauses, ""]) if clauses[1:] and all(map(_CHINESE_QUESTION.search, clauses)) else query


def _lent(first: str, part: str) -> list[str]:
    """A part with a name of its own gets no other. One that speaks of the same thing gets at least its name."""
    names, words = proper_names(first), _content_words(first)
    if query_length(part) < (4 if _REFERS_BACK.search(part) else 2):
        is_other = proper_names(part) and not _REFERS_BACK.search(part)
        return [word for word in words if not (is_other and word.partition("'")[0] in names)]
    is_of_the_same = not {*map(str.lower, words)}.isdisjoint(map(str.lower, _content_words(part)))
    return names if is_of_the_same and not proper_names(part) else []


def _content_words(part: str) -> list[str]:
    small = function_words(guess_language(part))
    return [word for word in part.strip("¿?？").split() if word.lower().partition("'")[0] not in small]
