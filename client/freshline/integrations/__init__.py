"""Thin layers over the client for other frameworks. Each module needs the extra of the same name."""

from freshline.integrations.retrieval import Abstained

__all__ = ["Abstained"]
