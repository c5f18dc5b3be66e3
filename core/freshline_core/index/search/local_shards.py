"""Everything that a query can ask of the shards that one replica holds."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from freshline_core.index.search import families, listing
from freshline_core.index.search.eligibility import Eligible
from freshline_core.index.search.hybrid import Search
from freshline_core.index.search.listing import Browse, Contender, Page
from freshline_core.index.search.scope import Scope
from freshline_core.index.segments.postings import Ints, Mask
from freshline_core.index.snapshot import Snapshot
from freshline_core.layout import Shard

_GLANCE_ROWS = 256


class Survey(NamedTuple):
    """What the mask leaves of some shards."""

    shards: dict[str, int]
    """The version of each."""
    sources: set[int]
    """Those in which the caller may see something."""
    has_matches: bool
    has_matches_outside_window: bool
    has_vectors: bool
    fields: set[str]
    """Those of the fields asked about that a visible document has."""
    lapsed: set[int]
    has_marks: bool
    """Whether a visible document has any that could tell one edition from another."""
    languages: set[str]
    """Those that eligible passages are in, if that was asked."""

    @classmethod
    def gathered(cls, parts: Sequence["Survey"]) -> "Survey":
        shards, sources, matches, outside, vectors, fields, lapsed, marks, languages = zip(*parts, strict=True)
        versions = dict(sorted(entry for each in shards for entry in each.items()))
        found = set().union(*sources), any(matches), any(outside), any(vectors)
        return cls(versions, *found, set().union(*fields), set().union(*lapsed), any(marks), set().union(*languages))


class LocalShards(Search):
    def __init__(self, snapshot: Snapshot, shards: Collection[Shard], scope: Scope) -> None:
        super().__init__(Eligible(snapshot, shards, scope))
        self._shards = shards

    def survey(self, fields: Collection[str], with_languages: bool) -> Survey:
        eligible, sources, known = self.eligible, set[int](), set[str]()
        for versions, visible, *_ in eligible.judged:
            seen = (
                versions.sources
                if len(versions.sources) == 1
                else np.flatnonzero(np.bincount(versions.source[visible]))
            )
            sources.update(seen.tolist())
            for field in set(fields) - known:
                rows = versions.fields.holders(versions.fields.values(field, with_null=True))
                if _any_of(visible, rows):
                    known.add(field)
        return Survey(
            {str(shard): eligible.snapshot.catalog.shards[shard].version for shard in self._shards},
            sources,
            any(judged.eligible.any() for judged in eligible.judged),
            eligible.has_matches_outside_window,
            eligible.has_vectors,
            known,
            eligible.lapsed,
            any((visible & versions.is_marked).any() for versions, visible, *_ in eligible.judged),
            self._languages() if with_languages else set(),
        )

    def _languages(self) -> set[str]:
        found: set[str] = set()
        for part, mask in self.eligible.passages:
            found.update(
                language for language, rows in part.languages.items() if language not in found and _any_of(mask, rows)
            )
        return found

    def fields(self) -> set[tuple[int, str]]:
        """Each source's number with each field that a visible document of it has."""
        found: set[tuple[int, str]] = set()
        for versions, visible, *_ in self.eligible.judged:
            for field in versions.fields:
                rows = versions.fields.holders(versions.fields.values(field, with_null=True))
                sources = np.flatnonzero(np.bincount(versions.source.take(rows[visible.take(rows)])))
                found.update((source, field) for source in sources.tolist())
        return found

    def values(self, field: str, documents: Ints) -> dict[int, list[str]]:
        """By document, for those that are eligible and have any."""
        found: dict[int, list[str]] = {}
        for (versions, *_), _, rows in self.eligible.versions_of(documents):
            among = np.zeros(len(versions), bool)
            among[rows] = True
            found |= {int(versions.document[row]): held for row, held in versions.fields.held_by(field, among).items()}
        return found

    def keys_of(self, documents: Ints) -> list[int]:
        return families.keys_of(self.eligible, documents)

    def marked(self, keys: Collection[int]) -> list[int]:
        return families.marked(self.eligible, keys)

    def relatives(self, keys: Collection[int]) -> list[families.Relative]:
        return families.relatives(self.eligible, keys)

    def page(self, browse: Browse) -> Page:
        return listing.page(self.eligible, browse)

    def contenders(self, browse: Browse) -> list[Contender]:
        return listing.contenders(self.eligible, browse)


def _any_of(mask: Mask, rows: NDArray[Any]) -> bool:
    return bool(mask.take(rows[:_GLANCE_ROWS]).any() or mask.take(rows).any())
