"""What a question is about by name, and whether a text names that too."""

import re
from collections.abc import Sequence

import numpy as np
import regex
from numpy.typing import NDArray

from freshline_core.answering.amounts import in_digits
from freshline_core.text.codes import proper_names, written_identifiers
from freshline_core.text.dates import without_days
from freshline_core.text.languages import function_words, guess_language
from freshline_core.text.terms import is_unspaced, passage_terms, query_terms
from freshline_core.text.usage import LANGUAGES, usage

_VERSION = re.compile(r"(?<![\w.$€£])[vV]?(\d++(?:\.\d++)++)(?![\w%])")
_CODE = re.compile(r"(?<![\w.-])(?:[A-Za-z]++-?\d++[A-Za-z]*+|\d{3,}+[a-z])(?![\w-]|\.\w)", re.ASCII)
_CAMEL_CASE = re.compile(r"(?<![\w.])[a-z]{3,}+(?:[A-Z][a-z]{2,}+)++\b")
_CURRENCY = "AUD|BRL|CAD|CHF|CNY|DKK|EUR|GBP|HKD|INR|JPY|MXN|NOK|NZD|PLN|RMB|SEK|SGD|USD|ZAR"
_QUANTITY = re.compile(
    rf"""(?<![\w.-])(?:
        (?:{_CURRENCY})\ ?\d[\d.,]*+k? | \d[\d.,]*+k?\ ?(?:{_CURRENCY})
      | \d++(?:[ghlms]|(?<=0)k)
      | \d++\.\d++[ -](?:(?:second|minute|hour|day|week|month|year|mile|metre|meter|litre|liter|euro|pound|dollar
                           |million|billion)s?|times|per\ ?cent|[kcm]?[glm]|[KMGT]i?B)
      | (?:[Uu]nder|[Oo]ver|[Tt]op|[Pp]re|[Pp]ost|[Mm]id)-\d++s?
    )(?![\w-])""",
    re.VERBOSE,
)
"""Shaped like a code or a version. A rule such as "up to 1 kg" holds for an asker's `250g` without naming it."""
_CAPITALISED = re.compile(r"(?<=[\w,] )[A-Z][A-Za-z]++(?![\w-])")
_IN_LATIN_LETTERS = re.compile(r"(?<![\w-])[A-Z][A-Za-z]++(?![\w-])", re.ASCII)
_NAME = r"\p{Lu}\w*+(?:[.-]\w++)*+(?:\ \p{Lu}[\w-]*+){0,3}+"
_ITEM = rf"(?P<item>{_NAME}|\w++(?:[.-]\w++)*+)"
_LIST = regex.compile(
    rf"""(?<![\w.-])(?:(?P<item>{_NAME}),\ ){{0,8}}(?:(?P<item>{_NAME})(?:['’]s)?(?:\ \p{{Ll}}++)?|{_ITEM})
    ,?\ (?:and|or|vs\.?|versus|und|oder|y|et)(?:\ (?:of|for|in|the|an?))*+\ {_ITEM}""",
    regex.VERBOSE,
)
_SHORTENED = re.compile(r"([A-Za-z])(\d\d?)([a-z]?)")
_MAX_SUBJECTS = 16
_OWN_WORD = 3
"""The usage from which a word is one of a language's own."""


def subjects(claim: str) -> list[str]:
    """Its codes, and its proper names where capitals mean that."""
    claim = without_days(claim)
    return list(dict.fromkeys([*_codes(claim), *proper_names(claim)]))[:_MAX_SUBJECTS]


def exact_subjects(question: str) -> list[str]:
    """What has no other name: settings, versions and codes."""
    return _codes(_bare(question))


def names_in(question: str) -> list[str]:
    """Its proper names. In other languages than English, only those that a translation would keep."""
    question, language = _bare(question), guess_language(question)
    if language == "en":
        return proper_names(question)[:_MAX_SUBJECTS]
    if language not in LANGUAGES:
        return _IN_LATIN_LETTERS.findall(question)[:_MAX_SUBJECTS] if is_unspaced(question) else []
    words = _CAPITALISED.findall(question)[:_MAX_SUBJECTS]
    known = usage([word.casefold() for word in words])
    own, english = known[:, LANGUAGES.index(language)], known[:, 0]
    # Every German noun has a capital, and most compounds are in no list.
    are_names = (own < _OWN_WORD) & ((english > own) if language == "de" else (english >= own))
    return [word for word, is_name in zip(words, are_names, strict=True) if is_name]


def listed_subjects(question: str) -> list[str]:
    """The words for what it asks about side by side, as in "the budgets of Marlin and Heron"."""
    question = _bare(question)
    small = function_words(guess_language(question))
    items = (item for found in _LIST.finditer(question) for item in found.captures("item"))
    words = (word for item in items for word in item.split() if word.lower() not in small)
    return list(dict.fromkeys(words))[:_MAX_SUBJECTS]


def lacking(text: str, wanted: Sequence[str]) -> list[str]:
    """The subjects that a text does not name. Version 2.3 is named by 2.3.1, and not by 2.31."""
    terms = terms_of(text, "en") if wanted else np.empty(0, np.uint64)

    def is_named(subject: str) -> bool:
        if _VERSION.fullmatch(subject):
            major, *rest = subject.split(".")
            # `12.50` is more likely an amount, unless the text has versions like it.
            is_amount = len(rest) == 1 and not re.search(rf"(?<![\d.]){major}\.\d", text)
            return is_amount or bool(re.search(rf"(?<![\d.]){re.escape(subject)}(?!\d)", text))
        # A space or a bracket may part its digits from its letters, as in `401(k)`.
        written = "[ (]{0,2}".join(map(re.escape, re.findall(r"\d+|\D+", subject)))
        if re.search(rf"(?<![^\W_]){written}(?![^\W_])", text, re.IGNORECASE | re.ASCII):
            return True
        spelled = query_terms(subject, ["en"])
        is_code = spelled.words < 0
        is_held = np.isin(spelled.hashes[is_code] if is_code.any() else spelled.hashes, terms).any()
        return bool(is_held) or _is_spelt_out(subject, text)

    return [subject for subject in wanted if not is_named(subject)]


def terms_of(text: str, language: str) -> NDArray[np.uint64]:
    return passage_terms(text, language) >> np.uint64(16)


def _bare(question: str) -> str:
    return _QUANTITY.sub(lambda found: "0" * len(found[0]), without_days(question))


def _codes(text: str) -> list[str]:
    settings = [each.rpartition(".")[2] for each in written_identifiers(text) if not _VERSION.search(each)]
    found = [*settings, *_CAMEL_CASE.findall(text), *_VERSION.findall(text), *_CODE.findall(text)]
    return list(dict.fromkeys(found))[:_MAX_SUBJECTS]


def _is_spelt_out(code: str, text: str) -> bool:
    """`Q3` is "third quarter", `P1` is "priority 1", and `k8s` is "Kubernetes"."""
    if not (found := _SHORTENED.fullmatch(code)):
        return False
    first, number, last = found.groups()
    if last:
        return bool(re.search(rf"\b{first}[a-z]{{{number}}}{last}\b", text, re.IGNORECASE))
    in_full = rf"\b{number}(?:st|nd|rd|th)[ -]{first}[a-z]{{3}}|\b{first}[a-z]{{3,}}+ {number}(?![.,:]?\w)"
    return bool(re.search(in_full, in_digits(text, "en"), re.IGNORECASE))
