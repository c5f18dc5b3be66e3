"""What a record may keep of the assistant's turns.

They quote documents that the record does not show, or that have been erased already, and no erasure would find that
text here. So they are kept only as far as they repeat the passages under whose secrets the record is sealed.
"""

import re
from functools import cached_property

from freshline_core.query.conversation import Conversation
from freshline_core.query.gate import Decision
from freshline_core.text.languages import ENGLISH_FUNCTION_WORDS, guess_language, stop_words

_PASSAGES, _TURN_CHARACTERS = 20, 2_000
_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"[^\W{_UNSPACED}]"
_WORD = re.compile(rf"([{_UNSPACED}])|{_LETTER}+")
_BETWEEN_SENTENCES = re.compile(r"[\n“”]|(?<=[.!?]) |(?<=[。！？])|(?<=\d{4}-\d\d-\d\d): |(?<=UTC）)：")
"""Or between a claim and its date."""


class AssistantTurns:
    def __init__(self, talk: Conversation, decision: Decision) -> None:
        self._talk, self._shown = talk, [*decision.served, *decision.withheld][:_PASSAGES]

    def kept(self, turn: str, gap: str) -> str:
        """Its sentences that the passages hold, with `gap` in place of the others."""
        kept: list[str] = []
        for sentence in filter(None, map(_spaced, _BETWEEN_SENTENCES.split(turn[:_TURN_CHARACTERS]))):
            if sentence in self._passages:
                kept.append(sentence)
            elif kept[-1:] != [gap]:
                kept.append(gap)
        return " ".join(kept)

    def borrowed(self, question: str) -> list[re.Pattern[str]]:
        """A pattern for each word that a rewritten question can only have from the assistant."""
        talk = self._talk
        if not (words := _words(question) - _words(talk.typed, *talk.asked)):
            return []
        language = guess_language(question)
        words &= _words(*(each.content for each in talk.turns if each.role == "assistant"))
        words -= _words(self._passages) | (ENGLISH_FUNCTION_WORDS if language == "en" else stop_words(language))
        found = (each for each in _WORD.finditer(question) if each[0].casefold() in words)
        return [re.compile(it[1] or rf"(?<!{_LETTER}){it[0]}(?!{_LETTER})", re.IGNORECASE) for it in found]

    @cached_property
    def _passages(self) -> str:
        return "\n".join(_spaced(text or "") for hit, *_ in self._shown for text in (hit.title, hit.heading, hit.text))


def _spaced(text: str) -> str:
    return " ".join(text.split())


def _words(*texts: str) -> set[str]:
    return {each[0].casefold() for text in texts for each in _WORD.finditer(text)}
