"""A follow-up as a question that stands alone: "Is it paid?" becomes "Is paternity leave paid?".

Many follow-ups change the subject, and words that are carried over would drag those back. So only one that shows, by a
pronoun, by how it begins or by naming nothing, that it leans on an earlier turn is changed.
"""

import re
from collections.abc import Sequence
from itertools import groupby

from freshline_core.text.codes import CALENDAR
from freshline_core.text.languages import CHINESE_ASKS, ENGLISH_FUNCTION_WORDS, function_words, guess_language
from freshline_core.text.terms import is_unspaced, query_length
from freshline_core.text.usage import LANGUAGES, usage

_COURTESY = r"""(?:(?:many\ )?thanks?(?:\ you)?(?:\ (?:so|very)\ much|\ a\ lot|\ again)?
    (?:\ for\ (?:that|(?:the|your)\ (?:help|info\w*|answer)))?|thx|ty|cheers|ok(?:ay)?|alright|great|perfect|cool|nice
  | awesome|brilliant|got\ it|i\ see|understood|no\ worries|(?:that\ )?(?:makes\ sense|helps)|sounds\ good
  | that(?:['’]s|\ is)\ (?:all|great|helpful)|hi|hello|hey|good\ (?:morning|afternoon|evening)|(?:good)?bye
  | danke(?:\ schön)?|vielen\ dank|hallo|(?:muchas\ )?gracias|hola|merci(?:\ beaucoup)?|bonjour|谢谢你?|好的|你好)"""
_PAUSE = r"\W*+$|\s*+[^\w\s'’-]++\s++|[,，。！!]"
"""What sets a courtesy apart. The dot of `hello.py` does not, and that of `.env` is the question's."""
_COURTESIES = re.compile(rf"\W*+(?:{_COURTESY}(?:{_PAUSE}|\s+(?={_COURTESY})))*+", re.IGNORECASE | re.X)
_REACTION = re.compile(
    r"""(?:(?:yes|yeah|yep|no|nope|please|thanks|sure|really|why|not|are\ you|go\ on|tell\ me\ more|who\ \w+
      | that(?:['’]s|\ is)\ (?:it|wrong)|ja|nein|oui|non|sí)\b\W*+)++""",
    re.IGNORECASE | re.VERBOSE,
)
"""A turn that names no subject, so the one before it still holds."""
_PREFACE = re.compile(
    r"""(?:(?:sorry|oh|well|wait|no|yes|btw|by\ the\ way|(?:\w+\ ){0,2}(?:more|last|quick|another)\ (?:thing|question))
        [,:.!]\s++|(?:actually|also),?\s++)*+""",
    re.IGNORECASE | re.VERBOSE,
)
_BARE = re.compile(
    r"""(?:and\ )?(?:(?P<asking>how\ (?!so|come)\w+|when|where)
      | (?:what(?:['’]s|\ is|\ are)\ )?the\ (?P<measure>(?:price|cost|fee|deadline|limit)s?))\W*""",
    re.IGNORECASE | re.VERBOSE,
)
"""A question that names nothing of which it is asked."""
_ELLIPSIS = re.compile(r"(?:(?:(?:and|but|so),? )?(?:(?:what|how) about|i meant?)|and|und) (\w.*)", re.IGNORECASE)
_PRONOUN = re.compile(
    r"""\b(?!(?-i:IT)\b)(?:(?<!time\ is\ )it
        (?!(?:['’]s)?(?:\ \w+){0,3}\ (?:to(?!\ (?:an?|the|my|our|your|another|someone)\b)|that|if)\ \w
           | \ (?:support|team|department|(?:help\ ?)?desk)\b)
      | (?P<plural>they|them|their)|(?P<person>he|she|him|his|her)|its
      | (?:that|this|those|these)(?!\ (?:day|week|weekend|month|quarter|year|time|morning|afternoon|evening)s?\b)
        (?:\ ones?)?(?=\W*$|\ (?:is|are|was|were|be|to|for|in|on|with|(?-i:[a-z])\w*\W*$)))\b
      | (?P<foreign>\b(?:(?<!gibt\ )es(?!\ gibt)|das|dafür|davon|dazu|eso|esto|cela|ça)\b(?!\ (?-i:[A-ZÄÖÜ]))
        | (?<!其)[它他她]|[这那]个?(?=[是要有能可]))""",
    re.IGNORECASE | re.VERBOSE,
)
_OWNERS = ("its", "their", "his", "her")
_RELATIVE = re.compile(r"\b(?:an?|any|the|some)(?: \w+){1,2} (?<! is )(?<! of )that \w", re.IGNORECASE)
_PREPOSITION = r"(?:for|in|at|on|from|to|with|without|during|after|before|under|by|if|when)\b"
_SCOPE = re.compile(r" (?:in|for|on|at)(?: the)?(?: (?!I\b)[A-Z\d](?:[\w.-]*\w)?)+| in (?:the )?\w+(?=\W*$)")
"""Where, when or for which product a question is asked."""
_VERBS = re.compile(
    r"""(?:(?<=\bI\ )|(?<=\bwe\ )|(?<=\byou\ ))(?-i:[a-z]+)(?=\ \w)
      | (?P<before>\b(?:do|does|did)\ (?:\w+\ )+)(?:close|start|begin|end|expire|last|run|cost|apply)(?=\W*$)
      | \b(?:open|closed|due|available)(?=\W*$)""",
    re.IGNORECASE | re.VERBOSE,
)
"""Words that their place shows to be no part of a subject: "can I *buy* stamps", "when does the shop *close*"."""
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
    if is_small_talk(question):
        return question
    last = subject = standing = ""
    for turn in (each for each in [*earlier, question] if not is_small_talk(each)):
        standing = turn = _without_courtesies(turn)
        if _REACTION.fullmatch(turn[:_LONGEST]):
            continue
        turn = _spelt_out(turn) if last and len(turn) <= _LONGEST else turn
        may_lean = bool(last) and len(turn) <= _LONGEST and query_length(turn) <= _MOST_WORDS
        if may_lean and (pronoun := _unbound(turn)) and subject and _agrees(pronoun, subject):
            standing = _with_subject(turn, pronoun, subject, last)
        else:
            if may_lean and (found := _ELLIPSIS.fullmatch(turn)):
                standing = _completed(found[1].rstrip("?？.! "), last) or standing
            subject = _subject_of(standing[-_LONGEST:])
        last = standing[-_LONGEST:]
    return standing


def _without_courtesies(text: str) -> str:
    found = _COURTESIES.match(text[:_LONGEST])
    return text[found.end() :] if found and (any(map(str.isalnum, found[0])) or found[0] == text) else text


def _spelt_out(turn: str) -> str:
    """Without its preface, and with a pronoun for what it leaves unsaid: "Sorry, how much?" is "how much is it?"."""
    turn = _PREFACE.sub("", turn, count=1)
    if not (bare := _BARE.fullmatch(turn)):
        return turn
    return f"{bare['asking']} is it?" if bare["asking"] else f"What is the {bare['measure']} of it?"


def _unbound(turn: str) -> re.Match[str] | None:
    """Its first pronoun, unless an earlier clause gives that a meaning: "I lost my badge, how do I replace it?"."""
    if not (pronoun := _PRONOUN.search(turn)):
        return None
    if pronoun["foreign"] and guess_language(turn) in ("en", pronoun[0].lower()):  # In Spanish, "es" is a verb.
        return None
    *clauses, own = re.split(r"[,.;:?!，。]| and | but ", turn[: pronoun.start()])
    if pronoun[0].lower() in _OWNERS[1:] and len(" ".join(_phrases(own)).split()) > 1:
        return None  # "Can managers see their reviews?"
    return None if any(_phrases(each) for each in clauses) or _RELATIVE.search(turn) else pronoun


def _agrees(pronoun: re.Match[str], subject: str) -> bool:
    """A name can be "she" or "they", and a plural "they"."""
    if pronoun["person"] or pronoun["plural"]:
        return not subject.islower() or bool(pronoun["plural"] and subject.endswith("s"))
    return True


def _with_subject(turn: str, pronoun: re.Match[str], subject: str, last: str) -> str:
    """The last question's place and time still hold, unless this one has its own."""
    if subject.lower() in turn.lower():
        return turn
    if pronoun["foreign"]:
        return f"{turn} ({subject})"
    own = {_is_time(each) for each in _SCOPE.findall(turn)}
    scope = "".join(each for each in _SCOPE.findall(last) if _is_time(each) not in own and subject not in each)
    owning = "’s" * (pronoun[0].lower() in _OWNERS)
    return f"{turn[: pronoun.start()]}{subject}{scope}{owning}{turn[pronoun.end() :]}"


def _completed(rest: str, last: str) -> str | None:
    """The last question again, with `rest` in the place of what it stands for. `None` if that is in doubt."""
    first, last = rest.split()[0].lower(), last.rstrip("?？.! ")
    if preposition := re.match(_PREPOSITION, rest, re.IGNORECASE):
        parts = re.split(rf"(?i)(?= {_PREPOSITION})", last)
        same = [it for it in parts if it.lower().startswith(f" {first} ") and _is_time(it) == _is_time(rest)]
        kept = "".join(each for each in parts if each not in same[-1:])
        is_rival = _rivals(rest[preposition.end() :], kept) and guess_language(last) == "en"
        return None if is_rival else f"{kept} {rest}?"
    if first in ENGLISH_FUNCTION_WORDS - {"the", "a", "an", "my", "our"}:
        return None
    if len(new := _phrases(rest)) != 1 or guess_language(last) != "en":
        return None
    replaced = _replaced_by(new[0], last)
    return re.sub(rf"(?<!\w){re.escape(replaced)}(?!\w)", lambda _: new[0], last, count=1) + "?" if replaced else None


def _replaced_by(new: str, last: str) -> str | None:
    """A name gives way only to a name and a number to a number, and only where there is no choice."""
    old, head = _phrases(last), new.split()[-1].lower()
    if all(map(_is_specific, new.split())):
        rivals = _rivals(new, last)
        return rivals[0] if len(rivals) == 1 else None
    if alike := [each for each in old if head in each.lower().split()]:
        return alike[0]
    if _specifics(last):
        return None
    if len(old) > 1 and re.search(rf"{_PREPOSITION} (?:\w+ )?{re.escape(old[-1])}$", last):
        return old[-1]
    return subject if len((subject := _subject_of(last)).split()) <= 2 else None


def _rivals(new: str, question: str) -> list[str]:
    """The question's names if `new` has a name, and its numbers and dates if `new` has one of those."""
    kinds = {_is_time(word) for word in _WORD.findall(new) if _is_specific(word)}
    return [each for each in _specifics(question) if _is_time(each) in kinds]


def _specifics(question: str) -> list[str]:
    """Its names and numbers. An abbreviation is one only as a place: "in the UK", and not "the VPN"."""
    scope = "".join(_SCOPE.findall(question))

    def kind(word: str) -> bool | None:
        is_term = word.isalpha() and word.isupper() and word not in scope
        return _is_time(word) if _is_specific(word) and not is_term else None

    return [" ".join(words) for key, words in groupby(_WORD.findall(question)[1:], kind) if key is not None]


def _is_specific(word: str) -> bool:
    return word != "I" and (word[0].isupper() or word[0].isdigit())


def _is_time(words: str) -> bool:
    """Or a version, or any other number."""
    return any(map(str.isdigit, words)) or not CALENDAR.isdisjoint(words.split())


def _subject_of(question: str) -> str:
    """Its phrase with the rarest words. In other languages than English, all of its phrases."""
    phrases, language = _phrases(question), guess_language(question)
    if language != "en":
        return " ".join(phrases)
    unscoped = _SCOPE.sub(",", question)
    phrases = _phrases(_VERBS.sub(r"\g<before>,", unscoped), language) or _phrases(unscoped) or phrases
    column = LANGUAGES.index(language)
    return max(phrases, key=lambda it: (_COMMONEST - usage(it.lower().split())[:, column]).sum(), default="")


def _phrases(text: str, language: str | None = None) -> list[str]:
    """The runs of words that say what it is about."""
    language = language or guess_language(text)
    small = function_words(language) | _FRAME if language == "en" else function_words(language)
    if is_unspaced(text):
        text = re.split(CHINESE_ASKS, text)[0]  # The topic comes first.
    runs = groupby(_WORD.findall(text), lambda word: word[0].isalnum() and word.lower() not in small)
    return [" ".join(words) for is_telling, words in runs if is_telling]
