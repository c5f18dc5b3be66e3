"""From evidence to a short answer in which every claim carries its citation and its date."""

from freshline_core.answering.checks import unnamed
from freshline_core.answering.editions import Comparison, is_about
from freshline_core.answering.extractive.extractor import Quotation, Quoter, compose_quoted
from freshline_core.answering.extractive.verdict import promise_of
from freshline_core.answering.generated.generator import Generator, Written, as_substitute
from freshline_core.answering.wording import Claim, compose

__all__ = [
    "Claim",
    "Comparison",
    "Generator",
    "Quotation",
    "Quoter",
    "Written",
    "as_substitute",
    "compose",
    "compose_quoted",
    "is_about",
    "promise_of",
    "unnamed",
]
