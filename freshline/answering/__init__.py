"""From evidence to a short answer in which every claim carries its citation and its date."""

from freshline.answering.checks import unnamed
from freshline.answering.editions import Comparison, is_about
from freshline.answering.extractive import Quoter
from freshline.answering.generator import Generator, as_substitute
from freshline.answering.wording import Claim, compose

__all__ = ["Claim", "Comparison", "Generator", "Quoter", "as_substitute", "compose", "is_about", "unnamed"]
