"""Counts tokens as an embedder does, mostly without calling its tokenizer."""

import hashlib

from freshline.models import cache
from freshline.models.runtimes import load_tokenizer

_MAX_WORDS = 200_000
_MAX_WORD_LENGTH = 32


class TokenCounter:
    def __init__(self, model_name: str) -> None:
        folder, info = cache.locate(model_name, "embedder")
        self._tokenizer = load_tokenizer(folder)
        # BERT's tokenizer never looks across a space, so a text costs the sum of its words, which mostly repeat.
        self._by_word = type(self._tokenizer.pre_tokenizer).__name__ == "BertPreTokenizer"
        self._words: dict[str, int] = {}
        self.window = info.max_tokens - len(self._tokenizer.encode(info.passage_prompt))
        """The tokens left for a passage, after the prompt and the special tokens."""
        self.version = hashlib.sha256(repr(sorted(self._tokenizer.get_vocab().items())).encode()).hexdigest()[:12]

    def count(self, text: str) -> int:
        if not self._by_word:
            return self._tokenise(text)
        words = text.replace("\n", " ").split(" ")
        try:
            return sum(map(self._words.__getitem__, words))
        except KeyError:
            return sum(self._words.get(word) or self._learn(word) for word in words if word)

    def _learn(self, word: str) -> int:
        count = self._tokenise(word)
        if len(word) <= _MAX_WORD_LENGTH:
            if len(self._words) >= _MAX_WORDS:
                self._words.clear()
            self._words[word] = count
            self._words[""] = 0
        return count

    def _tokenise(self, text: str) -> int:
        return len(self._tokenizer.encode_batch_fast([text], add_special_tokens=False)[0])
