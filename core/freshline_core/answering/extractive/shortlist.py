"""The blocks that may be quoted, and the features by which a fitted model tells which of them holds the answer."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, groupby, pairwise

import numpy as np
from numpy.typing import NDArray

from freshline.api.search import Evidence
from freshline_core.answering.blocks import Block, blocks
from freshline_core.answering.checks import all_of
from freshline_core.answering.days import is_of_another_day
from freshline_core.answering.extractive.quoting import Option, shared_path
from freshline_core.answering.subjects import exact_subjects, lacking, listed_subjects, terms_of
from freshline_core.models import Reading
from freshline_core.models.markup import readable
from freshline_core.ranking import contenders
from freshline_core.ranking.fitted import Features
from freshline_core.ranking.forms import form_of
from freshline_core.text.languages import guess_language, language_of_passage
from freshline_core.text.terms import query_terms, with_telling_names, word_sequence

_MOST_PASSAGES, _FEWEST_PASSAGES, _MOST_ROWS, _MOST_BLOCKS = 5, 2, 4, 16
"""The last two are of each passage."""


class Shortlist:
    def __init__(self, question: str, evidence: Sequence[Evidence], strengths: Mapping[int, float]) -> None:
        """`strengths` has the passages that may be quoted, by their places in the evidence."""
        self._question, self._evidence, self._strengths = question, evidence, strengths
        self.options = _options(question, {number: evidence[number - 1] for number in self._competing()})
        """Passage by passage, the strongest first."""
        self._passages = [[*each] for _, each in groupby(self.options, lambda option: option.number)]

    def _competing(self) -> list[int]:
        """Only the passages that name most of what the question names exactly, such as a setting or a day."""
        question, evidence, wanted = self._question, self._evidence, exact_subjects(self._question)
        named = {
            number: (not is_of_another_day(question, each), -len(lacking(all_of(each), wanted)))
            for number, each in enumerate(evidence, 1)
            if number in self._strengths
        }
        numbers = [number for number, count in named.items() if count == max(named.values())]
        numbers.sort(key=lambda number: -self._strengths[number])
        # What is out of force is quoted only where it matches best, or beside its like.
        states = ("current", evidence[numbers[0] - 1].edition.state)
        numbers = [number for number in numbers if evidence[number - 1].edition.state in states]
        # Blocks are weighed by the question's words, which would favour any passage in its language over the best one.
        if (language := language_of_passage(evidence[numbers[0] - 1].text)) != guess_language(question, language):
            numbers = [number for number in numbers if language_of_passage(evidence[number - 1].text) == language]
        count = contenders(np.array([self._strengths[number] for number in numbers]))
        return numbers[: min(max(count, _FEWEST_PASSAGES), _MOST_PASSAGES)]

    @property
    def lines(self) -> list[str]:
        """For a reranker: each option, with what it stands under."""
        labels = {options[0].number: self._label(options[0].number) for options in self._passages}
        leads = ("" if each.block.kind == "row" else f"{readable(each.block.lead)} " for each in self.options)
        return [f"{labels[it.number]}{lead}{it.block.wording}" for it, lead in zip(self.options, leads, strict=True)]

    @property
    def texts(self) -> list[str]:
        """For a reader: each passage."""
        return ["".join(self._pieces(options)).rstrip() for options in self._passages]

    def _pieces(self, options: Sequence[Option]) -> list[str]:
        return [self._label(options[0].number), *(f"{each.block.wording} " for each in options)]

    def _label(self, number: int) -> str:
        passage = self._evidence[number - 1]
        label = "".join(f"{name}. " for name in dict.fromkeys([passage.title, passage.location.heading]) if name)
        told = with_telling_names(label + passage.text, passage.uri or passage.id, self._question)
        return told.removesuffix(passage.text)

    def features(self, scores: Sequence[float], readings: Sequence[Reading]) -> Features:
        """Of the first options: those of the passages that the models had time for, or of all if they had none."""
        ends = [*accumulate(map(len, self._passages))]
        scored = sum(end <= len(scores) for end in ends)
        read = min(scored, len(readings))
        options = self.options[: ends[(read or scored) - 1]]
        features = dict(self._plain(options))
        if scored:
            own = np.array(scores[: len(options)])
            features |= {"score": own, "score before": _before(options, own), "score after": _after(options, own)}
            features["score of its lead-in"] = features["score before"] * features["is introduced"]
        if read:
            pairs = list(zip(self._passages[:read], readings, strict=False))
            marked = np.concatenate([self._marked(*pair) for pair in pairs])
            margin = np.concatenate([np.full(len(its), np.tanh(reading.margin / 5)) for its, reading in pairs])
            features |= {"marked": np.sqrt(marked), "margin": margin, "marked surely": marked * (1 + margin)}
        return features

    def _plain(self, options: Sequence[Option]) -> Features:
        asks_a_figure = form_of(self._question)["asks a figure"]
        strengths = np.array([self._strengths[each.number] for each in options])
        own = np.array([each.own for each in options])
        return {
            "passage": (strengths - strengths.max()).clip(min=-10),
            "share": np.array([each.share for each in options]),
            "own share": own,
            "share before": _before(options, own),
            "phrases": np.array([each.phrases for each in options]),
            "length": np.log([len(each.block.wording) + 20 for each in options]),
            "has the figure": np.array([asks_a_figure and each.has_figure for each in options], float),
            "has a figure": np.array([each.has_figure for each in options], float),
            "is first": np.array([not each.place for each in options], float),
            "introduces": np.array([each.block.introduces for each in options], float),
            "is introduced": _before(options, np.array([each.block.introduces for each in options], float)),
            **{f"is {kind}": np.array([it.block.kind == kind for it in options], float) for kind in ("row", "code")},
        }

    def _marked(self, options: Sequence[Option], reading: Reading) -> NDArray[np.float64]:
        """The reader's chance that the answer starts in each."""
        ends = [*accumulate(map(len, self._pieces(options)))]
        places = np.searchsorted(ends, [offset for offset, _ in reading.starts], "right")
        return np.bincount(places, [share for _, share in reading.starts], len(ends) + 1)[1:-1].astype(np.float64)


def _before(options: Sequence[Option], values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of the block before each in its section, or 0."""
    return np.append(0, values[:-1] * [after.follows(before) for before, after in pairwise(options)])


def _after(options: Sequence[Option], values: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.append(values[1:] * [after.follows(before) for before, after in pairwise(options)], 0)


def _options(question: str, passages: dict[int, Evidence]) -> list[Option]:
    language = guess_language(question)
    query, phrases = query_terms(question, [language]), set(pairwise(word_sequence(question, language)))

    def held(*texts: str | None) -> NDArray[np.bool_]:
        return np.isin(query.hashes, terms_of(" ".join(filter(None, texts)), language))

    parted = [blocks(each.text) or [Block("sentence", each.text or each.id, None)] for each in passages.values()]
    owned = [np.array([held(block.heading, block.wording) for block in each]) for each in parted]
    every = np.concatenate(owned)
    # A word that few blocks hold counts for more. A code that none holds was only a way to write its words.
    worth = query.weights * np.log1p(len(every) / (every.sum(axis=0) + 0.5)) * ((query.words >= 0) | every.any(axis=0))
    worth /= worth.sum() or 1
    options, listed = [], listed_subjects(question)
    for (number, passage), parts, own in zip(passages.items(), parted, owned, strict=True):
        above = " ".join(filter(None, (passage.title, passage.uri or passage.id, *shared_path(passage))))
        terms, found = own | held(above), []
        for place, block in enumerate(parts):
            in_order = len(phrases.intersection(pairwise(word_sequence(block.text, language)))) / max(len(phrases), 1)
            shares = float(terms[place] @ worth), float(own[place] @ worth), in_order
            named = frozenset(listed).difference(lacking(f"{above} {block.heading or ''} {block.text}", listed))
            found.append(Option(number, (passage.source, passage.id), place, block, terms[place], *shares, named))
        found.sort(key=lambda each: -each.own - each.phrases)
        rows = [each for each in found if each.block.kind == "row"][:_MOST_ROWS]
        others = [each for each in found if each.block.kind != "row"][:_MOST_BLOCKS]
        options += sorted(rows + others, key=lambda each: each.place)
    return options
