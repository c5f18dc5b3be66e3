"""A query that asks two things is searched as two, since no one passage may hold both."""

import re

from freshline.text.languages import ENGLISH_FUNCTION_WORDS, guess_language, stop_words
from freshline.text.terms import is_unspaced, query_length

_ASKS = r"""(?:(?:at|by|for|from|in|on|to|until|under|with)\ )?(?:what|which|who|whom|whose|when|where|why|how)\b
  | (?:is|are|was|were|do|does|did|can|could|should|will|must|may|am)\ (?:i|we|you|it|they|there|that|the|an?|my|our)\b
  | (?:wie|was|wer|wann|wo|warum|welche[mnrs]?|qué|quién|cuándo|dónde|cómo|cuánt[ao]s?|cuál|quel(?:le)?s?
    |quand|où|combien|comment)\b"""
_QUESTION = re.compile(rf"[？?]|\b(?:{_ASKS})|^(?:is|are|do|does|can|should)\b", re.IGNORECASE | re.VERBOSE)
_JOINT = re.compile(
    rf"""(?<=[？?])(?=.*[？?]\s*$)\s*(?:(?:and|also)\b,?\s*)*(?=[^\s？?])
      | (?:(?<=\?)\s+|[,;]?\s+(?=and\ |und\ |y\ |et\ )|;\s+)(?:(?:and|also|und|y|et),?\s+)*¿?(?={_ASKS})""",
    re.IGNORECASE | re.VERBOSE,
)
_REFERS_BACK = re.compile(
    r"\b(?:it|its|they|them|their|that|this|those|these|he|she|his|her|so|es|das|dafür|eso|cela)\b|[它他她这那其]",
    re.IGNORECASE,
)
_MOST_PARTS, _FEWEST_WORDS, _LONGEST = 3, 3, 500


def parts_of(query: str) -> list[str]:
    """A later part that does not say what it is about gets the words of the first: "…, and who approves it?"."""
    first, *others = _JOINT.split(query.strip()) if len(query) <= _LONGEST else [query]
    are_whole = all(len(each.split()) >= _FEWEST_WORDS or is_unspaced(each) for each in (first, *others))
    if not (0 < len(others) < _MOST_PARTS and are_whole and _QUESTION.search(first) and query_length(first)):
        return [query]
    language = guess_language(first)
    small = ENGLISH_FUNCTION_WORDS if language == "en" else stop_words(language)
    subject = " ".join(word for word in first.strip("¿?？").split() if word.lower().partition("'")[0] not in small)
    return [first, *(f"{each} ({subject})" if _leans(each) else each for each in others)]


def _leans(part: str) -> bool:
    return query_length(part) < (4 if _REFERS_BACK.search(part) else 2)
