"""Whether passages bear out a sentence that a language model wrote.

Figures and names are compared exactly. An entailment model judges the meaning of the rest. Where there is none, or the
sentence is in another language or does arithmetic, which that model cannot follow, the words are compared instead.
"""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

import numpy as np

from freshline.api.search import DropReason, Evidence
from freshline_core.answering.amounts import (
    amounts,
    asserted,
    changes_sign,
    in_digits,
    results,
    values,
    with_named_months,
)
from freshline_core.answering.blocks import blocks
from freshline_core.answering.checks import all_of
from freshline_core.answering.subjects import lacking, subjects, terms_of
from freshline_core.models import Entailer
from freshline_core.models.markup import readable
from freshline_core.text.languages import guess_language, stop_words
from freshline_core.text.terms import query_terms

_NEGATIONS = {
    "en": r"\b(?:not|no|never|none|cannot|neither|nor|without)\b|n['’]t\b",
    "de": r"\b(?:nicht|nie|niemals|kein\w*|ohne)\b",
    "es": r"\b(?:no|nunca|ning[uú]n\w*|sin)\b",
    "fr": r"\b(?:ne|jamais|aucune?|sans)\b|\bn['’]",
    "it": r"\b(?:non|mai|nessun\w*|senza)\b",
    "nl": r"\b(?:niet|nooit|geen|zonder)\b",
    "pt": r"\b(?:não|nunca|nenhum\w*|sem)\b",
    "ru": r"\b(?:не|нет|нельзя|без)\b",
    "zh": "[不没未无]",
}
_CLAUSE_END = re.compile(r"[,;] |[，；]| (?:and|but) ")
_RECKONS = re.compile(
    r"\b(?:total\w*|in all|(?:al)?together|combined|sum|difference|(?:more|less|\w+er) (?:\w+ ){0,4}than)\b",
    re.IGNORECASE,
)
_PREMISES = 3
_LIKELY = 0.5
_MIN_WORDS_HELD = 0.6


def objection(sentence: str, cited: Sequence[Evidence], question: str, model: Entailer | None) -> DropReason | None:
    """`None` if it is supported."""
    text = "\n".join(map(all_of, cited))
    own_language, language = _languages(sentence, cited)
    is_english = language == own_language == "en"
    dated = with_named_months if is_english else str
    claim, question = readable(in_digits(dated(sentence), own_language)), in_digits(dated(question), own_language)
    parts = [in_digits(dated(part), language) for each in cited for part in _parts(each)]
    setting = in_digits(dated(" ".join(map(_setting, cited))), language)
    figures, stated = asserted(dated(sentence), own_language), values(" ".join([setting, *parts]))
    if not figures and claim.strip(".!。").casefold() in stop_words(own_language):
        return "unchecked"  # Such as a bare yes, which says nothing without the question.
    is_translated = own_language != language
    closest, cover = (parts, parts) if is_translated else _grounds(claim, question, parts, language)
    grounds = " ".join([setting, *cover])
    reckoned = _reckoned(figures - stated, claim, question, " ".join(cover))
    if figures - stated - reckoned - values(question) or (not reckoned and changes_sign(claim, " ".join(parts))):
        return "figure"
    if not is_translated and lacking(text, subjects(sentence)):
        return "name"
    if claim in parts:
        return None
    if model and is_english and not reckoned:
        return None if _is_entailed(claim, closest, grounds, model) else "unsupported"
    if figures - reckoned - values(grounds):
        return "figure"
    if is_translated:
        return None  # It shares no words with its source.
    return None if _has_words(claim, question, " ".join([setting, *parts]), cover, language) else "unsupported"


def is_translation(sentence: str, cited: Sequence[Evidence]) -> bool:
    """Then only its figures can be checked."""
    return len(set(_languages(sentence, cited))) > 1


def _languages(sentence: str, cited: Sequence[Evidence]) -> tuple[str, str]:
    language = guess_language(" ".join(each.text for each in cited)[:2_000], guess_language(sentence))
    return guess_language(sentence, language), language


def _parts(passage: Evidence) -> Iterator[str]:
    """What it says, in pieces that each stand alone."""
    for block in blocks(passage.text):
        yield f"{readable(block.lead)} {block.wording}" if block.lead and block.kind != "row" else block.wording
    dates = {"valid from": passage.valid_from, "valid until": passage.valid_until}
    fields = passage.metadata | dates | {"changed on": passage.freshness.changed_at}
    yield from (f"{name}: {value}." for name, value in fields.items() if value is not None)


def _setting(passage: Evidence) -> str:
    names = (passage.title or passage.id, passage.edition.label, passage.location.heading)
    return ", ".join(filter(None, names)) + "."


def _grounds(claim: str, question: str, parts: list[str], language: str) -> tuple[list[str], list[str]]:
    """The parts that share most words with the claim, and the fewest that hold all of those that any does."""
    terms = [set(terms_of(part, language).tolist()) for part in parts]
    words, figures, asked = (
        set(terms_of(each, language).tolist()) for each in (re.sub(r"\d", " ", claim), claim, question)
    )
    order = sorted(range(len(parts)), key=lambda at: [-len(terms[at] & each) for each in (words, figures, asked)])
    cover, left = order[:1], words - terms[order[0]] if parts else set()
    while parts and terms[best := max(order, key=lambda at: len(terms[at] & left))] & left:
        cover.append(best)
        left -= terms[best]
    return [parts[at] for at in order[:_PREMISES]], [parts[at] for at in sorted(cover)]


def _reckoned(unstated: set[Decimal | str], claim: str, question: str, grounds: str) -> set[Decimal | str]:
    """The figures that arithmetic explains, and those that it starts from.

    Some two of a passage's figures give almost any small number. So one of the two must be in the claim or the
    question, unless those speak of a total or a difference.
    """
    shown, is_announced = values(f"{claim} {question}"), bool(_RECKONS.search(f"{claim} {question}"))
    operands, found = amounts(f"{grounds} {question}"), set[Decimal | str]()
    for _ in range(2 if unstated else 0):  # A result that the claim gives may lead to another.
        for result, pair in results(operands):
            if result in unstated - values(question) and (is_announced or pair & shown):
                found |= {result, *pair}
        operands |= {each for each in amounts(claim) if each.value in found}
    return found


def _is_entailed(claim: str, closest: list[str], together: str, model: Entailer) -> bool:
    """Part by part first: given several at once, the model takes one's figure for another's."""
    for place, premise in enumerate([*closest, together]):
        entailment, contradiction = model.infer(premise, claim)
        if entailment >= _LIKELY:
            return True
        if contradiction >= _LIKELY and place == 0:  # It also says that of parts on other subjects.
            break
    return False


def _has_words(claim: str, question: str, text: str, cover: list[str], language: str) -> bool:
    """The text holds most of the words that the claim adds to the question, and denies only what the claim denies."""
    negation = re.compile(_NEGATIONS.get(language, _NEGATIONS["en"]), re.IGNORECASE)
    claimed = query_terms(re.sub(r"\d", " ", negation.sub(" ", claim)), [language])
    held = np.isin(claimed.hashes, terms_of(f"{text} {question}", language))
    words = claimed.weights * (claimed.words >= 0)
    added = words * ~np.isin(claimed.hashes, terms_of(question, language))
    if not added.any():
        added, held = words, np.isin(claimed.hashes, terms_of(text, language))
    clauses = [clause for part in cover for clause in _CLAUSE_END.split(part)]

    def is_reversed(clause: str) -> bool:
        found = query_terms(negation.sub(" ", clause), [language])
        terms = found.hashes[found.weights == found.weights.max(initial=0)]  # Function words weigh less.
        shared = {other: int(np.isin(terms, terms_of(other, language)).sum()) for other in clauses}
        most = max(shared.values(), default=0)
        is_denied = any(negation.search(other) for other in clauses if shared[other] == most)
        return most > 0 and is_denied != bool(negation.search(clause))

    figures = len(values(claim))  # Which have been found already.
    is_held = added @ held + figures >= _MIN_WORDS_HELD * (added.sum() + figures)
    return bool(is_held) and not any(map(is_reversed, _CLAUSE_END.split(claim)))
