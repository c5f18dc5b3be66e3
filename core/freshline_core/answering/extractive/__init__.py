"""Answers that quote the evidence, with no language model."""
