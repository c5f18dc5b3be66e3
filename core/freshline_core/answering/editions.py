"""Answers that set two editions side by side: what changed between them, or how they disagree."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from freshline.api.search import Evidence
from freshline_core.answering.blocks import Block, blocks
from freshline_core.answering.subjects import terms_of
from freshline_core.answering.wording import Claim, name_of
from freshline_core.editions import sentences
from freshline_core.editions.lines import is_about_document
from freshline_core.editions.questions import subject_of
from freshline_core.editions.sentences import Prints, Shares
from freshline_core.text.languages import ENGLISH_FUNCTION_WORDS, guess_language
from freshline_core.text.terms import query_terms

_FIELD = re.compile(r"\w+(?: \w+){0,2}: (?=.{1,60}$)")
_ALIKE = 0.55
"""Of two blocks' words, for one to be the other's new wording."""
_MOST_CHARACTERS = 700
_NEARLY_AS_GOOD, _FAR_BETTER = 0.85, 1.5
_NEW_TERMS = 2
"""One word that only another edition has may be the asker's way to put it."""
_REWRITTEN = 0.3
"""Two editions that share less of their sentences than this."""
_MOST_COMPARED, _TRIED_IN_REWRITTEN = 16, 3


class Lineage(NamedTuple):
    """Where a passage's document stands in its family."""

    family: int
    place: int
    """From the earliest."""
    prints: Prints
    """Of its whole text."""


class _Quoted(NamedTuple):
    number: int
    """Its passage's place in the evidence, from 1."""
    block: Block

    @property
    def text(self) -> str:
        return f"{self.block.lead}\n{self.block.text}" if self.block.kind == "row" else self.block.text


@dataclass
class _Edition:
    prints: Prints
    blocks: list[_Quoted]

    def lacks(self, quoted: _Quoted) -> bool:
        """A block that is too short for a print, such as "Default: 8", says something else under another heading."""
        block, headings = quoted.block, self._headings.get(quoted.block.wording, set())
        if own := sentences.prints(block.text).tolist():
            return not (headings or self._printed.issuperset(own))
        return not (headings if block.heading is None else headings & {block.heading, None})

    @cached_property
    def _printed(self) -> frozenset[int]:
        return frozenset(self.prints.tolist())

    @cached_property
    def _headings(self) -> dict[str, set[str | None]]:
        found: dict[str, set[str | None]] = {}
        for _, block in self.blocks:
            found.setdefault(block.wording, set()).add(block.heading)
        return found


_Difference = tuple[_Quoted | None, _Quoted | None]
"""Before and after."""


class Comparison:
    """The differences between the editions of the best passage's document, as far as the evidence shows them."""

    def __init__(self, question: str, evidence: Sequence[Evidence], lineages: Mapping[int, Lineage]) -> None:
        self._question, self._evidence, self._lineages = question, evidence, lineages
        editions: dict[int, _Edition] = {}
        for number, (family, place, prints) in lineages.items():
            if 1 in lineages and family == lineages[1].family:
                quoted = (_Quoted(number, each) for each in blocks(evidence[number - 1].text) if each.kind != "code")
                editions.setdefault(place, _Edition(prints, [])).blocks.extend(quoted)
        names = " ".join(f"{evidence[number - 1].title} {name_of(evidence[number - 1])}" for number in lineages)
        self._language, steps = guess_language(question), list(pairwise(editions[place] for place in sorted(editions)))
        self._asked = _subject(question, names, self._language)
        found = [each for old, new in reversed(steps) for each in self._between(old, new)]
        found = [each for each in found if not any(it and is_about_document(it.text) for it in each)] or found
        shares = self._shares([_wording(each) for each in found])
        leading = np.argsort(-shares, kind="stable")[:_MOST_COMPARED]
        self._unchanged = self._same_in(steps) if steps and not shares.any() else None
        self._differences, self._held = [found[place] for place in leading], shares[leading]

    @property
    def texts(self) -> list[str]:
        """For a reranker, which knows that mileage is paid by the mile."""
        return [_wording(each) for each in self._differences]

    def claims(self, reranked: Sequence[float] = ()) -> list[Claim]:
        """Those that the question is about, or else the first few. `reranked` has the first `texts`' scaled scores."""
        if same := self._unchanged:
            return [Claim(same.text, (same.number,), name=name_of(self._evidence[same.number - 1]), remark="unchanged")]
        merits = self._held + np.pad(np.array(reranked, float), (0, len(self._held) - len(reranked)))
        claims: list[Claim] = []
        for place in np.argsort(-merits, kind="stable"):
            more = _claims(self._differences[place], self._evidence)
            is_full = sum(len(each.text) for each in (*claims, *more)) > _MOST_CHARACTERS
            if claims and (is_full or (len(self._asked) and merits[place] < _NEARLY_AS_GOOD * merits.max())):
                break
            claims += [each for each in more if each not in claims]
        places = {each: self._lineages[each.numbers[0]].place for each in claims}
        is_one_history = len(self._asked) and len(set(places.values())) == len(claims)
        return sorted(claims, key=places.__getitem__) if is_one_history else claims

    def _same_in(self, steps: Sequence[tuple[_Edition, _Edition]]) -> _Quoted | None:
        """A block of the latest that has all that was asked about, and that every other has too."""
        for each in steps[-1][1].blocks if len(self._asked) else ():
            is_asked = np.isin(self._asked, terms_of(each.block.wording, self._language)).all()
            if is_asked and not any(old.lacks(each) for old, _ in steps):
                return each
        return None

    def _between(self, old: _Edition, new: _Edition) -> Iterator[_Difference]:
        """Where one was written anew, no sentence is another's. Each then speaks through its best."""
        if not (old.blocks and new.blocks and _is_rewritten(old, new)):
            yield from _differences(old, new)
            return
        shares = (self._shares([_wording((each, None)) for each in edition.blocks]) for edition in (old, new))
        before, after = (np.argsort(-each, kind="stable")[:_TRIED_IN_REWRITTEN] for each in shares)
        yield from ((old.blocks[one], new.blocks[other]) for one in before for other in after)

    def _shares(self, texts: Sequence[str]) -> Shares:
        return _shares(self._asked, texts, self._language)


def is_about(question: str, passage: Evidence, text: str) -> bool:
    """Whether a question about a change means this part of a document, or names no part."""
    language = guess_language(question)
    asked = _subject(question, f"{passage.title} {name_of(passage)}", language)
    return not len(asked) or bool(np.isin(asked, terms_of(f"{passage.location.heading} {text}", language)).any())


def _subject(question: str, names: str, language: str) -> Prints:
    """The terms that say which part of a document is meant."""
    others = terms_of(" ".join([names, *ENGLISH_FUNCTION_WORDS]), language)
    return np.setdiff1d(terms_of(subject_of(question), language), others)


def say_more(
    question: str, title: str | None, own: Sequence[str], prints: Prints, others: Sequence[tuple[str, Prints]]
) -> bool:
    """Whether passages of other editions have a sentence that this edition lacks, and the question is about that."""
    ours, added = _Edition(prints, [_Quoted(0, each) for text in own for each in blocks(text)]), []
    for text, its in (each for each in others if sentences.likeness(prints, each[1]) >= _REWRITTEN):
        theirs = _Edition(its, [_Quoted(0, each) for each in blocks(text)])
        added += [after for before, after in _differences(ours, theirs) if after and not before]
    if not added:
        return False
    language = guess_language(question)
    asked = np.setdiff1d(terms_of(question, language), terms_of(title or "", language))
    lacking = np.setdiff1d(query_terms(question, [language]).hashes, terms_of("\n".join([title or "", *own]), language))
    if any(np.isin(lacking, terms_of(each.block.wording, language)).sum() >= _NEW_TERMS for each in added):
        return True
    shares = _shares(asked, [_wording((each, None)) for each in (*ours.blocks, *dict.fromkeys(added))], language)
    return bool(shares[len(ours.blocks) :].max() > _FAR_BETTER * shares[: len(ours.blocks)].max(initial=0))


def contrary(claim: Claim, other: int, evidence: Sequence[Evidence]) -> list[Claim]:
    """The claim and what another passage says in its place, each with its name. Nothing if they agree on it."""
    (number,) = claim.numbers
    passages = [(each, evidence[each - 1].text) for each in (number, other)]
    ours, theirs = (_Edition(sentences.prints(text), [_Quoted(at, it) for it in blocks(text)]) for at, text in passages)
    differing = [new for old, new in _differences(ours, theirs) if old and new and old.block.text in claim.text]
    if not differing:
        return []
    opposed = Claim(" … ".join(each.text for each in differing), (other,), name=name_of(evidence[other - 1]))
    return [claim._replace(name=name_of(evidence[number - 1])), opposed._replace(remark="disagrees")]


def _is_rewritten(old: _Edition, new: _Edition) -> bool:
    """A table's rows are too short to have prints, so those at hand count too."""
    known = {subject for each in old.blocks for subject in _subjects(each.block)}
    kept = sum(each.block.kind == "row" and not known.isdisjoint(_subjects(each.block)) for each in new.blocks)
    return max(sentences.likeness(old.prints, new.prints), kept / len(new.blocks)) < _REWRITTEN


def _differences(old: _Edition, new: _Edition) -> Iterator[_Difference]:
    """Only a few passages of each are at hand, so whether a block is in the other edition is asked of its prints."""
    gone, added = ([each for each in one.blocks if other.lacks(each)] for one, other in ((old, new), (new, old)))
    for after in added:
        alike = {before: _likeness(before.block, after.block) for before in gone}
        if alike and alike[before := max(alike, key=alike.__getitem__)] >= _ALIKE:
            gone.remove(before)
            yield before, after
        elif not _was_reworded(after, new, old):
            yield None, after
    yield from ((before, None) for before in gone if not _was_reworded(before, old, new))


def _was_reworded(quoted: _Quoted, its: _Edition, other: _Edition) -> bool:
    """Its counterpart is then in a passage that is not at hand. One that is too short to tell counts so too."""
    own = sentences.prints(quoted.block.text)
    return not len(own) or bool(np.isin(own, sentences.replaced(its.prints, other.prints)).any())


def _likeness(one: Block, other: Block) -> float:
    """A short one has few words besides the one that changed, so what it is about counts too."""
    if one.heading and other.heading and (a := _FIELD.match(one.wording)) and (b := _FIELD.match(other.wording)):
        return float((one.heading, a[0]) == (other.heading, b[0]))
    ours, theirs = sentences.words_of(one.text), sentences.words_of(other.text)
    is_of_one_thing = bool(set(_subjects(one)) & set(_subjects(other)))
    return SequenceMatcher(None, ours, theirs, autojunk=False).ratio() + _ALIKE * is_of_one_thing


def _subjects(block: Block) -> Iterator[tuple[str, ...]]:
    """Its words but for its figures, and a row's first cell."""
    first = sentences.words_of(block.text.lstrip("| ").partition("|")[0]) if block.kind == "row" else []
    yield from filter(None, (tuple(word for word in sentences.words_of(block.text) if word.isalpha()), tuple(first)))


def _wording(difference: _Difference) -> str:
    return " ".join(f"{each.block.heading or ''} {each.block.wording}" for each in difference if each).strip()


def _shares(asked: Prints, texts: Sequence[str], language: str) -> Shares:
    """How much of the question's terms each text holds. A rare term counts for more."""
    held = np.array([np.isin(asked, terms_of(text, language)) for text in texts], bool).reshape(len(texts), len(asked))
    worth = np.log1p(len(texts) / (held.sum(axis=0) + 0.5)) * held.any(axis=0)
    shares: Shares = held @ worth / (worth.sum() or 1)
    return shares


def _claims(difference: _Difference, evidence: Sequence[Evidence]) -> list[Claim]:
    remarks = ("removed" if difference[1] is None else None, "added" if difference[0] is None else None)
    return [
        Claim(each.text, (each.number,), name=name_of(evidence[each.number - 1]), remark=remark)
        for each, remark in zip(difference, remarks, strict=True)
        if each
    ]
