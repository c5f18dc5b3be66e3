"""Orders edits by a query. It reads only the text that is shown, so hidden text can move nothing."""

from collections.abc import Collection, Sequence

import numpy as np

from freshline_core.index.segments.postings import Hashes, Mask
from freshline_core.query.changes.edits import Edit
from freshline_core.text.terms import name_terms, passage_terms, query_terms

_MIN_COVERAGE = 1 / 3
_VOUCHED_FOR = 3
"""A search's first passages need share no word with the query."""
_GIST_WEIGHT = _SEARCH_WEIGHT = 0.5


class Ranking:
    def __init__(self, text: str, languages: Collection[str], leaders: Sequence[int]) -> None:
        """`leaders` are the passages that a search for the same text served."""
        self._terms, self._ranks = query_terms(text, languages), {each: rank for rank, each in enumerate(leaders)}
        self._edits: list[Edit] = []
        self._held: list[Mask] = []
        self._in_names: dict[int, Mask] = {}
        """By version."""
        self._size = 0
        """How many edits with text it has been given."""

    def add(self, edit: Edit, language: str) -> None:
        document, words = edit.document, "\n".join(f"{each.heading or ''}\n{each.text}" for each in edit.passages)
        if document.version not in self._in_names:
            named = name_terms(document.title, document.path or document.id, language)
            self._in_names[document.version] = self._among(named)
        in_words, gist = self._among(passage_terms(words, language)), f"{edit.lost}\n{edit.gained}"
        is_all = gist.split() == words.split()  # As for a passage that is new.
        in_gist = in_words if is_all else self._among(passage_terms(gist, language))
        held = np.stack([in_words | self._in_names[document.version], in_gist])
        self._size += bool(words)
        if self._rank(edit) is not None or held.any():
            self._edits.append(edit)
            self._held.append(held)

    def best_first(self) -> list[Edit]:
        """The relevant ones. Among equals, the newest is first."""
        if not self._edits:
            return []
        anywhere, in_gist = np.stack(self._held).transpose(1, 2, 0)
        counts = anywhere[:, [bool(each.passages) for each in self._edits]].sum(axis=1)
        idf = 1 + np.log((self._size + 1) / (counts + 1))
        coverages = (self._terms.coverage(idf, each).tolist() for each in (anywhere, in_gist))
        scored = []
        for edit, coverage, of_gist in zip(self._edits, *coverages, strict=True):
            rank = self._rank(edit)
            if coverage >= _MIN_COVERAGE or (rank is not None and rank < _VOUCHED_FOR):
                score = coverage + _GIST_WEIGHT * of_gist + (0 if rank is None else _SEARCH_WEIGHT / (1 + rank))
                scored.append(((-round(score, 4), -edit.position, edit.place), edit))
        return [edit for _, edit in sorted(scored, key=lambda each: each[0])]

    def _among(self, terms: Hashes) -> Mask:
        """Which of the query's they hold."""
        return np.asarray((self._terms.hashes[:, None] == terms >> 16).any(axis=1))

    def _rank(self, edit: Edit) -> int | None:
        return self._ranks.get(edit.new.passage) if edit.new and edit.is_current else None
