"""Vectors follow text: a durable queue of passages to embed, and the choice of model."""
