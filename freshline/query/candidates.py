"""From a corpus to candidates in fused order."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from freshline import ranking
from freshline.index.postings import Floats, Ints
from freshline.index.search import Corpus, Counts, Nominees, Probe
from freshline.models import ModelInfo
from freshline.query.messages import SCORED
from freshline.text import spelling
from freshline.text.codes import proper_names
from freshline.text.terms import QueryTerms, query_terms

_TYPED_CHARACTERS = 500
"""A longer query was pasted, and has words enough that are right."""


class Candidates(NamedTuple):
    """Best first."""

    scored: np.ndarray
    documents: Ints
    versions: Ints
    support: ranking.Support
    support_of: Callable[[Collection[int]], ranking.Support]
    """Among some of the passages."""
    corrected_query: str | None = None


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


def warm() -> None:
    """Loads what a first query would otherwise spend its budget on."""
    for text in ("Was ist die erste Frage?", "第一個問題", "What was asked on 3 May?"):
        query_terms(text, ["en"])
    spelling.dictionary("en")


def find_candidates(corpus: Corpus, asking: Asking) -> Candidates:
    text, terms, counts = _spelled(corpus, asking)
    frequency = np.minimum(counts.frequency, counts.passages)
    idf = np.log1p((counts.passages - frequency + 0.5) / (frequency + 0.5))
    worth, mean_length = (terms.weights * idf).astype(np.float32), max(counts.length, 1) / max(counts.passages, 1)
    vector = asking.embed(text) if asking.embed else None
    probe = Probe(terms.hashes, worth, mean_length, vector, asking.depth, asking.now_us, asking.numbers)
    found = corpus.nominees(probe)
    if asking.narrower:
        found = Nominees.joined([found, asking.narrower.nominees(probe)])
    held = found.held | found.held_by_name
    signals = ranking.Signals(
        lexical=found.lexical + worth @ (held & ~found.held) / (1 + ranking.BM25_K1),
        dense=found.dense,
        identifiers=held[terms.identifiers].sum(axis=0),
        coverage=terms.coverage(idf, held),
        title=terms.coverage(idf, found.held_by_name),
        prior=found.prior,
        passages=counts.passages,
        ideal_lexical=terms.ideal(worth, frequency),
        names_a_stranger=not all(
            _is_known(terms, counts, asking.languages, name) for name in proper_names(text[:_TYPED_CHARACTERS])
        ),
    )
    scored = np.zeros(len(found.numbers), SCORED)
    scored["passage"], scored["lexical"], scored["dense"] = found.numbers, found.lexical, found.dense
    scored["fused"] = ranking.fuse(text, signals, asking.embedder)
    order = np.lexsort((found.identities, -scored["fused"]))
    weak = frozenset(found.numbers[ranking.weak(text, signals, asking.embedder)].tolist())
    support = ranking.support(text, signals, asking.embedder)._replace(weak=weak)

    def support_of(passages: Collection[int]) -> ranking.Support:
        among = np.isin(found.numbers, [*passages])
        columns: dict[str, Any] = {
            name: each[among] for name, each in vars(signals).items() if isinstance(each, np.ndarray)
        }
        return ranking.support(text, replace(signals, **columns), asking.embedder)._replace(weak=weak)

    corrected = None if text == asking.text else text
    return Candidates(scored[order], found.documents[order], found.versions[order], support, support_of, corrected)


def _spelled(corpus: Corpus, asking: Asking) -> tuple[str, QueryTerms, Counts]:
    """The query with its misspellings corrected. One whose terms all occur costs nothing more."""
    text, languages = asking.text, asking.languages
    terms = query_terms(text, languages)
    counts = corpus.counts(terms.hashes)
    if not counts.frequency.all() and len(text) <= _TYPED_CHARACTERS:
        is_known = partial(_is_known, terms, counts, languages)
        text = spelling.correct(text, languages, is_known, lambda hashes: corpus.counts(hashes).frequency)
    if text != asking.text:
        terms = query_terms(text, languages)
        counts = corpus.counts(terms.hashes)
    return text, terms, counts


def _is_known(terms: QueryTerms, counts: Counts, languages: Collection[str], word: str) -> bool:
    """Of a word of the query. A function word, which has no term there, is known."""
    return not _terms_of(word, frozenset(languages)).issubset(terms.hashes[counts.frequency == 0].tolist())


@lru_cache(4_096)
def _terms_of(word: str, languages: frozenset[str]) -> frozenset[int]:
    return frozenset(query_terms(word, languages).hashes.tolist())
