"""From evidence to a short answer in which every claim carries its citation and its date."""

from freshline.answering.extractive import extract_answer
from freshline.answering.generator import Generator

__all__ = ["Generator", "extract_answer"]
