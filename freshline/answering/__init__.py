"""From evidence to a short answer in which every claim carries its citation and its date."""

from freshline.answering.checks import unnamed
from freshline.answering.extractive import Quoter
from freshline.answering.generator import Generator

__all__ = ["Generator", "Quoter", "unnamed"]
