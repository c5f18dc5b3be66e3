"""Answers that a language model writes, and the check of each claim."""
