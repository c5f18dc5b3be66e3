"""A follow-up as a question that stands alone: "Is it paid?" becomes "Is paternity leave paid?".

Many follow-ups change the subject, and words that are carried over would drag those back. So only one that shows, by a
pronoun or by how it begins, that it leans on an earlier turn is changed.
"""

import re
from collections.abc import Sequence
from itertools import groupby

from freshline.text.codes import proper_names
from freshline.text.languages import ENGLISH_FUNCTION_WORDS, guess_language, stop_words
from freshline.text.terms import is_unspaced, query_length
from freshline.text.usage import LANGUAGES, usage

_COURTESY = r"""(?:(?:many\ )?thanks?(?:\ you)?(?:\ (?:so|very)\ much|\ a\ lot|\ again)?
    (?:\ for\ (?:that|(?:the|your)\ (?:help|info\w*|answer)))?|thx|ty|cheers|ok(?:ay)?|alright|great|perfect|cool|nice
  | awesome|brilliant|got\ it|i\ see|understood|no\ worries|(?:that\ )?(?:makes\ sense|helps)|sounds\ good
  | that(?:['’]s|\ is)\ (?:all|great|helpful)|hi|hello|hey|good\ (?:morning|afternoon|evening)|(?:good)?bye
  | danke(?:\ schön)?|vielen\ dank|hallo|(?:muchas\ )?gracias|hola|merci(?:\ beaucoup)?|bonjour|谢谢你?|好的|你好)"""
_COURTESIES = re.compile(rf"\W*+(?:{_COURTESY}(?:\s*[^\w\s'’-]\W*+|\s*$|\s+(?={_COURTESY})))*+", re.IGNORECASE | re.X)
_ELLIPSIS = re.compile(r"(?:(?:(?:and|but|so),? )?(?:(?:what|how) about|i meant?)|and|und) (\w.*)", re.IGNORECASE)
_PRONOUN = re.compile(
    r"""\b(?!(?-i:IT)\b)(?:it(?!(?:['’]s)?(?:\ \w+){0,3}\ (?:to|that|if)\ \w)
      | they|them|he|she|him|(?P<owner>its|their|his|her)
      | (?:that|this|those|these)(?!\ (?:day|week|month|quarter|year|time)s?\b)(?:\ ones?)?
        (?=\W*$|\ (?:is|are|was|were|be|to|for|in|on|with|\w+\W*$)))\b
      | (?P<foreign>\b(?:es|das|dafür|davon|dazu|eso|esto|cela|ça)\b(?!\ (?-i:[A-ZÄÖÜ]))
        | [它他她]|[这那]个?(?=[是要有能可]))""",
    re.IGNORECASE | re.VERBOSE,
)
_PREPOSITION = r"(?:for|in|at|on|from|to|with|without|during|after|before|under|by|if|when)\b"
_FRAME = frozenset(
    """long often soon far old big large get gets need needs want know tell explain find use take takes work works mean
    means happen happens allowed possible please kind kinds type types way may must am not no all up out over""".split()  # noqa: SIM905
)
"""Beside function words: those that ask, and do not say what about."""
_WORD = re.compile(r"\w(?:[\w.+#/-]*\w)?|[^\w\s'’]")
_MOST_WORDS, _LONGEST = 6, 500
"""A follow-up with more content words, or characters, says enough by itself."""
_COMMONEST = 7


def is_small_talk(text: str) -> bool:
    return len(text) <= _LONGEST and not _without_courtesies(text)


def resolved(question: str, earlier: Sequence[str]) -> str:
    """`earlier` is what the same person has asked, the oldest first."""
    last = subject = standing = ""
    for turn in (each for each in [*earlier, question] if not is_small_talk(each)):
        standing = turn = _without_courtesies(turn)
        may_lean = bool(last) and len(turn) <= _LONGEST and query_length(turn) <= _MOST_WORDS
        if may_lean and (pronoun := _unbound(turn)) and subject:
            standing = _with_subject(turn, pronoun, subject)
        else:
            if may_lean and (found := _ELLIPSIS.fullmatch(turn)):
                standing = _completed(found[1].rstrip("?？.! "), last) or turn
            subject = _subject_of(standing[-_LONGEST:])
        last = standing[-_LONGEST:]
    return standing or question


def _without_courtesies(text: str) -> str:
    found = _COURTESIES.match(text[:_LONGEST])
    return text[found.end() :] if found and (any(map(str.isalnum, found[0])) or found[0] == text) else text


def _unbound(turn: str) -> re.Match[str] | None:
    """Its first pronoun, unless an earlier clause gives that a meaning: "I lost my badge, how do I replace it?"."""
    if not (pronoun := _PRONOUN.search(turn)) or (pronoun["foreign"] and guess_language(turn) == "en"):
        return None
    *clauses, _ = re.split(r"[,.;:?!，。]| and | but ", turn[: pronoun.start()])
    return None if any(_phrases(each) for each in clauses) else pronoun


def _with_subject(turn: str, pronoun: re.Match[str], subject: str) -> str:
    if subject.lower() in turn.lower():
        return turn
    if pronoun["foreign"]:
        return f"{turn} ({subject})"
    return f"{turn[: pronoun.start()]}{subject}{'’s' * bool(pronoun['owner'])}{turn[pronoun.end() :]}"


def _completed(rest: str, last: str) -> str | None:
    """The last question again, with `rest` in the place of what it stands for. `None` if `rest` is a whole question."""
    first, last = rest.split()[0].lower(), last.rstrip("?？.! ")
    if preposition := re.match(_PREPOSITION, rest, re.IGNORECASE):
        kept = re.sub(rf"(?i) {preposition[0]} (?!.* {_PREPOSITION}).*", "", last)
        return f"{kept} {rest}?"
    if first in ENGLISH_FUNCTION_WORDS - {"the", "a", "an", "my", "our"} or not (new := _phrases(rest)):
        return None
    old, head = _phrases(last), new[-1].split()[-1].lower()
    alike = [each for each in old if head in each.lower().split()]
    named = proper_names(last) if new[0].istitle() else []
    qualifying = [each for each in old[1:][-1:] if re.search(rf"{_PREPOSITION} (?:\w+ )?{re.escape(each)}$", last)]
    replaced = next(iter([*alike, *named[-1:], *qualifying]), _subject_of(last))
    is_english = guess_language(last) == "en"
    return f"{last.replace(replaced, ' '.join(new), 1)}?" if replaced and is_english else None


def _subject_of(question: str) -> str:
    """Its phrase with the rarest words. In other languages than English, all of its phrases."""
    phrases, language = _phrases(question), guess_language(question)
    if language != "en":
        return " ".join(phrases)
    column = LANGUAGES.index(language)
    return max(phrases, key=lambda it: (_COMMONEST - usage(it.lower().split())[:, column]).sum(), default="")


def _phrases(text: str) -> list[str]:
    """The runs of words that say what it is about."""
    language = guess_language(text)
    small = ENGLISH_FUNCTION_WORDS | _FRAME if language == "en" else stop_words(language)
    if is_unspaced(text):
        text = re.split(r"多[少久长]|什么|怎么|如何|哪|谁|几|[吗呢]", text)[0]  # The topic comes first.
    runs = groupby(_WORD.findall(text), lambda word: word[0].isalnum() and word.lower() not in small)
    return [" ".join(words) for is_telling, words in runs if is_telling]
