"""Fits the weights of `freshline/ranking/weights.json`. docs/evaluation.md says how to run it."""
