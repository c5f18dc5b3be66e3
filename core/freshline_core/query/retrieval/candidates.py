"""From a corpus to candidates in fused order."""

from collections.abc import Callable, Collection, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from freshline_core import ranking
from freshline_core.editions.questions import read_question
from freshline_core.index.search.hybrid import Corpus, Nominees, Probe, TermStatistics
from freshline_core.index.segments.postings import Floats, Ints
from freshline_core.models import ModelInfo
from freshline_core.query.messages import SCORED
from freshline_core.ranking.signals import Scores
from freshline_core.text import spelling
from freshline_core.text.codes import proper_names
from freshline_core.text.parts import parts_of
from freshline_core.text.terms import QueryTerms, query_terms

_TYPED_CHARACTERS = 500
"""A longer query was pasted, and has words enough that are right."""


class Candidates(NamedTuple):
    """Best first."""

    scored: np.ndarray
    documents: Ints
    versions: Ints
    signals: list[ranking.Signals]
    """For each part of the query."""
    corrected_query: str | None = None

    @property
    def is_relevant(self) -> bool:
        return any(ranking.relevance(ranking.support(each)) >= ranking.MIN_RELEVANCE for each in self.signals)


class Asking(NamedTuple):
    text: str
    languages: Collection[str]
    embedder: ModelInfo
    embed: Callable[[str], Floats] | None
    """`None` leaves out the dense stage."""
    depth: int
    now_us: int
    numbers: Sequence[int] | None = None
    """The candidates, where a replay takes them from the record."""
    narrower: Corpus | None = None
    """One without the editions that have crowded out the rest, which nominates as many again."""
    earlier: str = ""
    """What the same person asked just before."""


def warm() -> None:
    """Loads what a first query would otherwise spend its budget on."""
    for text in ("Was ist die erste Frage?", "第一個問題", "What was asked on 3 May?"):
        query_terms(text, ["en"])
    spelling.dictionary("en")


def find_candidates(corpus: Corpus, asking: Asking) -> Candidates:
    whole = _spelled(corpus, asking)
    texts = parts_of(whole.text)
    is_one = len(texts) == 1 or read_question(whole.text).is_about_change
    parts = [whole] if is_one else [_Counted.of(corpus, text, asking.languages) for text in texts]
    probes = [each.probe(asking) for each in parts]
    nominees = [each.nominees(probe) for probe in probes for each in (corpus, asking.narrower) if each]
    if is_one:
        described = [Nominees.joined(nominees) if asking.narrower else nominees[0]]
    else:  # Each part scores the others' nominees too, as it will in a replay.
        numbers = np.unique(np.concatenate([each.numbers for each in nominees])).tolist()
        described = [corpus.nominees(probe._replace(numbers=numbers)) for probe in probes]
    signals = [part.signals(asking, probe, its) for part, probe, its in zip(parts, probes, described, strict=True)]
    found, scored = described[0], np.zeros(len(described[0].numbers), SCORED)
    scored["passage"], scored["lexical"], scored["dense"] = found.numbers, found.lexical, found.dense
    scored["fused"] = ranking.interleave([*map(ranking.fuse, signals)])
    if asking.earlier and len(scored):
        scored["fused"] = ranking.in_conversation(scored["fused"], earlier_words(corpus, asking, found.numbers))
    order = np.lexsort((found.identities, -scored["fused"]))
    corrected = None if whole.text == asking.text else whole.text
    return Candidates(
        scored[order], found.documents[order], found.versions[order], [each.at(order) for each in signals], corrected
    )


def earlier_words(corpus: Corpus, asking: Asking, numbers: Ints) -> Scores:
    """How well each of these passages matches the earlier turns, by its words."""
    earlier = _Counted.of(corpus, asking.earlier, asking.languages)
    probe = earlier.probe(asking._replace(embed=None, numbers=numbers.tolist()))
    found = corpus.nominees(probe)
    words = dict(zip(found.numbers.tolist(), earlier.signals(asking, probe, found).words, strict=True))
    return np.array([words[number] for number in numbers.tolist()])


class _Counted(NamedTuple):
    """A query's terms, with how often the corpus holds each."""

    text: str
    terms: QueryTerms
    counts: TermStatistics

    @classmethod
    def of(cls, corpus: Corpus, text: str, languages: Collection[str]) -> "_Counted":
        terms = query_terms(text, languages)
        return cls(text, terms, corpus.counts(terms.hashes))

    @property
    def idf(self) -> Floats:
        frequency = np.minimum(self.counts.frequency, self.counts.passages)
        return np.asarray(np.log1p((self.counts.passages - frequency + 0.5) / (frequency + 0.5)))

    def probe(self, asking: Asking) -> Probe:
        worth = (self.terms.weights * self.idf).astype(np.float32)
        mean_length = max(self.counts.length, 1) / max(self.counts.passages, 1)
        vector = asking.embed(self.text) if asking.embed else None
        return Probe(self.terms.hashes, worth, mean_length, vector, asking.depth, asking.now_us, asking.numbers)

    def signals(self, asking: Asking, probe: Probe, found: Nominees) -> ranking.Signals:
        (text, terms, counts), idf, held = self, self.idf, found.held | found.held_by_name
        lexical = found.lexical + probe.worth @ (held & ~found.held) / (1 + ranking.BM25_K1)
        names = proper_names(text[:_TYPED_CHARACTERS])
        return ranking.Signals(
            query=text,
            words=lexical.astype(np.float64) / (terms.ideal(probe.worth, counts.frequency) or 1),
            similarity=asking.embedder.calibration.scale(found.dense.astype(np.float64)),
            identifiers=held[terms.identifiers].sum(axis=0),
            coverage=terms.coverage(idf, held),
            title=terms.coverage(idf, found.held_by_name),
            prior=found.prior,
            passages=counts.passages,
            known=float(terms.coverage(idf, counts.frequency[:, None] > 0)[0]),
            has_unknown_name=not all(self.knows(asking.languages, name) for name in names),
            has_known_word=bool(counts.frequency[terms.telling].any()),
        )

    def knows(self, languages: Collection[str], word: str) -> bool:
        """Of a word of the query. A function word, which has no term there, is known."""
        absent = self.terms.hashes[self.counts.frequency == 0].tolist()
        return not _terms_of(word, frozenset(languages)).issubset(absent)


def _spelled(corpus: Corpus, asking: Asking) -> _Counted:
    """The query with its misspellings corrected. One whose terms all occur costs nothing more."""
    text, languages = asking.text, asking.languages
    typed = _Counted.of(corpus, text, languages)
    if not typed.counts.frequency.all() and len(text) <= _TYPED_CHARACTERS:
        is_known = partial(typed.knows, languages)
        text = spelling.correct(text, languages, is_known, lambda hashes: corpus.counts(hashes).frequency)
    return typed if text == asking.text else _Counted.of(corpus, text, languages)


@lru_cache(4_096)
def _terms_of(word: str, languages: frozenset[str]) -> frozenset[int]:
    return frozenset(query_terms(word, languages).hashes.tolist())
