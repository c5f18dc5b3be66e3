"""From evidence to a short answer in which every claim carries its citation and its date."""

from freshline.answering.checks import unnamed
from freshline.answering.editions import Comparison, is_about
from freshline.answering.extractive import Quotation, Quoter, compose_quoted
from freshline.answering.generator import Generator, Written, as_substitute
from freshline.answering.verdict import promise_of
from freshline.answering.wording import Claim, compose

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
