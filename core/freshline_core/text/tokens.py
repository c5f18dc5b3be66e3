"""Counts tokens as an embedder does, mostly without calling its tokenizer."""

import hashlib

import regex

from freshline_core.config import EmbeddingConfig, is_hosted
from freshline_core.models import cache
from freshline_core.models.markup import readable_words
from freshline_core.models.runtimes import load_tokenizer

_MAX_WINDOW = 256
"""A longer passage would blur its vector and cost a reader more, whatever the model could take."""
_MAX_WORDS = 200_000
_MAX_WORD_LENGTH = 32
_NOT_LATIN = regex.compile(r"[\p{L}--\p{Latin}--\p{Common}]", regex.V1)
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")
_LETTERS_PER_TOKEN = 3
_PIECE = regex.compile(r"[A-Za-z]{1,7}|[0-9]{1,2}|[\p{Latin}\p{Cyrillic}\p{Greek}]{1,3}|\S")
"""About a token of a usual vocabulary."""


def counter_for(model_name: str) -> "TokenCounter | TokenEstimate":
    return TokenEstimate(model_name) if is_hosted(model_name) else TokenCounter(model_name)


class TokenEstimate:
    """For a hosted model, whose tokenizer is not here. Passages are sized for half of its window, in case."""

    version = "estimate1"

    def __init__(self, model_name: str) -> None:
        self.window = min(EmbeddingConfig.from_name(model_name).max_tokens // 2, _MAX_WINDOW)

    def count(self, text: str) -> int:
        return len(_PIECE.findall(" ".join(readable_words(text))))


class TokenCounter:
    """No usual tokenizer looks across a space, so a text costs the sum of its words, which mostly repeat."""

    def __init__(self, model_name: str) -> None:
        folder, info = cache.locate(model_name, "embedder")
        self._tokenizer = load_tokenizer(folder)
        self._reads_only_english = info.calibration.languages == ("en",)
        self._words: dict[str, int] = {}
        self.window = min(info.max_tokens, _MAX_WINDOW) - len(self._tokenizer.encode(info.passage_prompt))
        """The tokens left for a passage, after the prompt and the special tokens."""
        self.version = hashlib.sha256(repr(sorted(self._tokenizer.get_vocab().items())).encode()).hexdigest()[:12]

    def count(self, text: str) -> int:
        words = readable_words(text)
        try:
            return sum(map(self._words.__getitem__, words))
        except KeyError:
            return sum(self._words.get(word) or self._learn(word) for word in words)

    def _learn(self, word: str) -> int:
        if self._reads_only_english and not word.isascii() and len(_NOT_LATIN.findall(word, 0, _MAX_WORD_LENGTH)) > 1:
            # The model would spell this out in bytes, and make nothing of it. Its passages are sized for people.
            count = len(word) if _UNSPACED.search(word) else len(word) // _LETTERS_PER_TOKEN + 1
        else:
            count = len(self._tokenizer.encode_batch_fast([f" {word}"], add_special_tokens=False)[0])
        if len(word) <= _MAX_WORD_LENGTH:
            if len(self._words) >= _MAX_WORDS:
                self._words.clear()
            self._words[word] = count
        return count
