"""Fits the weights of `core/freshline_core/ranking/weights.json`. docs/evaluation.md says how to run it."""
