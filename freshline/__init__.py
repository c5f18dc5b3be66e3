"""Freshline: retrieval that knows how fresh its evidence is."""
