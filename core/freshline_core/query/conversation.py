"""The turns before a question. They are the caller's text: they shape what is searched for, and grant nothing."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from freshline.api.search import Turn
from freshline_core.text.follow_ups import is_small_talk, resolved

_TURNS, _RANKED_TURNS, _RANKED_CHARACTERS = 12, 2, 500


class Conversation(NamedTuple):
    typed: str
    """The question, where the query's own text is what is searched for."""
    turns: Sequence[Turn]
    is_recorded: bool = False
    """What the question was taken to ask is then settled, and no generator is asked again."""

    @classmethod
    def of(cls, typed: str, history: Sequence[Turn]) -> Self:
        """Only the last few turns count."""
        return cls(typed, [each for each in history if each.role != "system"][-_TURNS:])

    @property
    def asked(self) -> list[str]:
        return [each.content for each in self.turns if each.role == "user"]

    @property
    def question(self) -> str:
        return resolved(self.typed, self.asked)

    @property
    def is_small_talk(self) -> bool:
        return is_small_talk(self.typed)

    @property
    def earlier(self) -> str:
        questions = [each[:_RANKED_CHARACTERS] for each in self.asked if not is_small_talk(each)]
        return " ".join(questions[-_RANKED_TURNS:])
