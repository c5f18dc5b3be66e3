"""Orders edits by a query. It reads only the text that is shown, so hidden text can move nothing."""

from collections.abc import Collection, Sequence

import numpy as np

from freshline.index.postings import Mask
from freshline.query.changes.edits import Edit
from freshline.text.terms import name_terms, passage_terms, query_terms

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
        self._size = 0
        """How many edits with text it has been given."""

    def add(self, edit: Edit, language: str) -> None:
        document = edit.document
        words = "\n".join(f"{each.heading or ''}\n{each.text}" for each in edit.passages)
        anywhere = np.concatenate(
            [passage_terms(words, language), name_terms(document.title, document.path or document.id, language)]
        )
        gist = passage_terms(f"{edit.lost}\n{edit.gained}", language)
        held = np.stack([np.isin(self._terms.hashes, each >> 16) for each in (anywhere, gist)])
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

    def _rank(self, edit: Edit) -> int | None:
        return self._ranks.get(edit.new.passage) if edit.new and edit.is_current else None
