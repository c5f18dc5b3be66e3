"""The features by which fitted models tell whether the evidence answers at all, and whether a quotation is right."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from freshline.api.search import Evidence
from freshline_core.answering.checks import all_of
from freshline_core.answering.subjects import lacking, names_in
from freshline_core.ranking import Support
from freshline_core.ranking.fitted import Features, chance, weigh
from freshline_core.ranking.forms import form_of, is_narrative


def judge_of(evidence: Sequence[Evidence], grounds: Features) -> str:
    return (
        "narrative answerable" if "margin" in grounds and is_narrative([it.text for it in evidence]) else "answerable"
    )


def grounds_of(
    question: str,
    evidence: Sequence[Evidence],
    support: Support,
    blocks: Features,
    chances: NDArray[np.float64],
    quoted: Sequence[int],
) -> Features:
    """`blocks` and `chances` are of the shortlist, and `quoted` are places in it."""
    grounds = {
        **searched(support),
        "own case": form_of(question)["own case"],
        "name lacking": float(bool(lacking("\n".join(map(all_of, evidence)), names_in(question)))),
        "covered": float(chances[quoted].sum()),
        "lead": math.log(chances[quoted[0]]),
        "phrases": float(blocks["phrases"].max()),
        "is row": float(blocks["is row"][quoted[0]]),
    }
    if "score" not in blocks:
        return grounds | {"share": float(blocks["share"].max())}
    grounds["score"] = float(chances @ blocks["score"])
    if "margin" in blocks:
        grounds |= {"margin": float(blocks["margin"].max()), "mean margin": float(chances @ blocks["margin"])}
    return grounds


def searched(support: Support) -> Features:
    known = support.features
    return {
        "relevance": float(np.clip(weigh(support.model, known), -4, 8)) if known else 0,
        **{name: known.get(name, 0) for name in ("known", "length", "words")},
        "is foreign": float(support.model == "foreign relevance"),
        "is unspaced": float(support.model == "unspaced relevance"),
    }


def promise_of(support: Support) -> float:
    """How often a search with this support has found the answer."""
    return round(chance("promise", searched(support)), 3)
