"""Pure functions from the index's signals to an order, and to a judgement of whether anything is relevant."""

from freshline_core.ranking.order import (
    ODDS,
    QUICK_ODDS,
    QUICK_RERANK_DEPTH,
    RERANK_DEPTH,
    RERANKERS,
    STRONG_DEPTH,
    Opinion,
    blend,
    contenders,
    fuse,
    in_conversation,
    interleave,
    refine,
    score_of,
    weak,
)
from freshline_core.ranking.relevance import MIN_RELEVANCE, Support, reads, relevance, support
from freshline_core.ranking.signals import BM25_B, BM25_K1, NOMINEES, Signals, is_pasted

VERSION = "9"
"""Recorded with every answer. Raise it with any change that can alter a score."""

__all__ = [
    "BM25_B",
    "BM25_K1",
    "MIN_RELEVANCE",
    "NOMINEES",
    "ODDS",
    "QUICK_ODDS",
    "QUICK_RERANK_DEPTH",
    "RERANKERS",
    "RERANK_DEPTH",
    "STRONG_DEPTH",
    "VERSION",
    "Opinion",
    "Signals",
    "Support",
    "blend",
    "contenders",
    "fuse",
    "in_conversation",
    "interleave",
    "is_pasted",
    "reads",
    "refine",
    "relevance",
    "score_of",
    "support",
    "weak",
]
