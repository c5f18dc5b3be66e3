"""What each model sees of a question, with the right outcome. The features are the service's own."""

import random
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

import numpy as np

from freshline.api.search import Evidence
from freshline_core import ranking
from freshline_core.answering import unnamed
from freshline_core.answering.extractive.quoting import Option
from freshline_core.answering.extractive.verdict import searched
from freshline_core.evaluation import Question
from freshline_core.query.gate import as_evidence
from freshline_core.query.quoting import Heard
from freshline_core.ranking import order
from freshline_core.text.follow_ups import resolved
from training.core import Core
from training.fitting import Example
from training.sets import QuestionSet

_LISTED = 50
_SMALL_CORPORA = (1, 4, 16, 64)
"""In documents."""
_UNRELATED = 3
"""So few documents of a drive are taken not to bear on a question about another of them."""
_WORTH = {"left out": 0.3}
"""Another document often answers as well as the one that is left out, so such a label is less sure."""


def _example(of: QuestionSet, model: str, features: dict, label: object, kind: str = "") -> Example:
    return Example(model, of.corpus, f"{of.name} {kind}", of.weight, features, label)


def _leaders(core: Core, of: QuestionSet, count: int) -> Iterator[tuple[ranking.Signals, list, np.ndarray]]:
    """Those that an identifier puts first are compared only with each other."""
    for question in of.questions if of.tests_order else ():
        found = core.candidates(question.text, _without({question.id} if of.is_pasted else ()))
        if question.gains and len(found.signals) == 1:
            rivals = found.scored["fused"][:count] > found.scored["fused"][0] - order.IDENTIFIER_BONUS / 2
            hits = core.hits(found, rivals.sum())
            right = np.array([question.is_right(hit.id, hit.text) for hit in hits])
            yield found.signals[0].at(np.arange(len(hits))), hits, right


def _without(ids: object) -> dict | None:
    return {"$id": {"not": sorted(ids)}} if ids else None


def of_matching(core: Core, of: QuestionSet, _: Sequence[QuestionSet]) -> Iterator[Example]:
    for signals, _hits, right in _leaders(core, of, _LISTED):
        model = "paragraph match" if ranking.is_pasted(signals.query) else "match"
        yield _example(of, model, order.match_features(signals), right)


def of_conversations(core: Core, of: QuestionSet, _: Sequence[QuestionSet]) -> Iterator[Example]:
    """Real follow-ups, and as much weight again of questions that change the subject abruptly."""
    texts, draw = [each.text for each in of.questions], random.Random(of.name)
    abrupt = [(draw.sample(texts, 2), each) for each in of.questions if of.is_drive or of.weight > 1]
    for earlier, question in (each for each in of.follow_ups or abrupt if each[1].gains):
        found = core.candidates(resolved(question.text, earlier), None)
        features = order.conversation_features(found.scored["fused"], core.earlier_words(found, earlier))
        if found.scored["fused"][0] < order.IDENTIFIER_BONUS:
            right = np.array([question.is_right(hit.id, hit.text) for hit in core.hits(found, _LISTED)])
            listed = {name: each[: len(right)] for name, each in features.items()}
            yield Example("conversation", of.corpus, "real" if of.follow_ups else "abrupt", 1, listed, right)


def of_text(core: Core, of: QuestionSet, _: Sequence[QuestionSet]) -> Iterator[Example]:
    for signals, hits, right in _leaders(core, of, ranking.RERANK_DEPTH):
        if not ranking.is_pasted(signals.query):
            passages, fused = [(hit.heading, hit.text, hit.start) for hit in hits], ranking.fuse(signals)
            yield _example(of, "text", order.text_features(signals.query, fused, passages), right)
            match = fused % order.IDENTIFIER_BONUS
            for strength in match[:8][right[:8]]:
                yield _example(of, "padding", {"share": strength / match.max()}, True)


def of_relevance(core: Core, of: QuestionSet, every: Sequence[QuestionSet]) -> Iterator[Example]:
    """A yes is a question whose answer a search finds. A no is of another corpus, or of a few other documents."""
    draw, ids = random.Random(of.name), sorted(core.ids)
    others = [
        question
        for its in every
        if its.corpus != of.corpus and its.is_pasted == of.is_pasted and its.subject != of.subject
        for question in its.questions
    ]
    for question in (each for each in of.questions if each.gains and of.tests_order):
        few = [id for id in draw.sample(ids, min(draw.choice(_SMALL_CORPORA), len(ids))) if id not in question.gains]
        cases = {
            "whole": (question, _without({question.id})),
            "few": (question, {"$id": [*question.gains, *few[1:]]}),
            "elsewhere": (draw.choice(others), None),
            "few others": (draw.choice(others), {"$id": few}),
        }
        if of.is_drive:
            keyword = max(draw.choice(others).text.split(), key=len)
            cases["keyword"] = (question._replace(text=keyword), {"$id": few})
            cases["few of its own"] = (question, {"$id": few[:_UNRELATED]})
        if of.is_encyclopaedia:
            titles = {core.ids[id] for id in question.gains}
            cases["left out"] = (question, _without({id for id, title in core.ids.items() if title in titles}))
        for (kind, (asked, filters)), dense in product(cases.items(), (True, False)):
            found, is_yes = core.candidates(asked.text, filters, dense), kind in ("whole", "few")
            signals, hits = found.signals[0], core.hits(found, 8)
            # Among a few passages, any would be within eight. And words find a page in another language only by chance.
            leaders = hits[: 1 + signals.passages // 8] if dense or not of.is_across else []
            support = ranking.support(signals, [hit.text for hit in hits])
            is_fair = not is_yes or any(asked.is_right(hit.id, hit.text) for hit in leaders)
            if support.features and is_fair and not support.is_exact:
                yield _example(of, support.model, support.features, is_yes, kind)
                if (reranked := support.reranked(core.scores(signals.query, hits[:2]))) != support:
                    yield _example(of, support.model, reranked.features, is_yes, kind)


def of_reranking(core: Core, of: QuestionSet, _: Sequence[QuestionSet]) -> Iterator[Example]:
    for question in (each for each in of.questions if each.gains and of.tests_order and not of.is_pasted):
        run = core.run(question.text)
        fused = np.array(run.found.fused)
        rivals = fused > fused.max() - order.IDENTIFIER_BONUS / 10
        right = np.array([question.is_right(hit.id, hit.text) for hit in run.found.hits])
        for count in range(len(run.opinions)):
            features = order.reranking_features(run.found.fused, run.opinions[: count + 1])
            yield _example(of, "reranking", {name: it[rivals] for name, it in features.items()}, right[rivals])


def _hearings(core: Core, question: Question, filters: dict | None = None) -> Iterator[tuple[list[Evidence], list]]:
    """For each part, as it is with all the models, with the reranker alone, and with none."""
    run = core.run(question.text, filters)
    evidence = [*map(as_evidence, run.decision.served)]
    for part in run.found.parts if evidence and not run.found.is_only_elsewhere else ():
        if not unnamed(part.text, evidence):
            quoter, scores, readings = heard = core.hear(run, part, evidence)
            variants = [heard] * bool(readings) + [Heard(quoter, scores)] * bool(scores) + [Heard(quoter)]
            yield evidence, part, variants, len(run.found.parts)


def of_blocks(core: Core, of: QuestionSet, _: Sequence[QuestionSet]) -> Iterator[Example]:
    for question in (each for each in of.questions if each.gains and (each.evidence or each.answer)):
        for evidence, _part, variants, _count in _hearings(core, question):
            right = _right_blocks(question, evidence, variants[0].quoter.shortlist.options)
            for quoter, scores, readings in variants:
                yield _example(of, "block", quoter.shortlist.features(scores, readings), right)


def _right_blocks(question: Question, evidence: Sequence[Evidence], options: Sequence[Option]) -> np.ndarray:
    """Those of a right passage that hold the answer, or failing that the words that mark it as right."""
    is_in_right = [question.is_right(each.id, each.text) for each in evidence]
    for pattern in filter(None, (question.answer, question.evidence)):
        right = np.array([is_in_right[it.number - 1] and bool(pattern.search(it.block.text)) for it in options])
        if right.any():
            break
    return right


def of_verdicts(core: Core, of: QuestionSet, _: Sequence[QuestionSet]) -> Iterator[Example]:
    """Few questions are unanswerable as they were written, so others are asked without the documents that answer."""
    for place, question in enumerate(of.questions if of.tests_answers else ()):
        cases = [("answerable" if question.gains else "unanswerable", question, None)]
        if question.gains and (question.evidence or question.answer) and (of.weight > 1 or not place % 3):
            cases.append(("left out", question._replace(gains={}), _without(question.gains)))
        for kind, asked, filters in cases:
            for _evidence, part, variants, count in _hearings(core, asked, filters):
                if count > 1:
                    continue
                example = partial(_example, of._replace(weight=of.weight * _WORTH.get(kind, 1)), kind=kind)
                yield example("promise", searched(part.support), bool(asked.gains))
                for quoter, scores, readings in variants:
                    quotation = quoter.quotation(scores, readings)
                    yield example(quotation.judge, quotation.grounds, bool(asked.gains))
                    if pattern := question.answer or question.evidence or not question.gains:
                        text = " ".join(f"{each.place} {each.text}" for each in quotation.claims)
                        is_right = bool(asked.gains and pattern.search(text))
                        if kind != "left out":
                            yield _example(of, "right", quotation.grounds, is_right)
