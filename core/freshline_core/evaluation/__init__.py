"""Measures a running service on a labelled collection."""

from freshline_core.evaluation.collection import Collection, Document, Question, read_collection
from freshline_core.evaluation.loading import load, load_collection, private_client
from freshline_core.evaluation.report import Report
from freshline_core.evaluation.trials import evaluate

__all__ = [
    "Collection",
    "Document",
    "Question",
    "Report",
    "evaluate",
    "load",
    "load_collection",
    "private_client",
    "read_collection",
]
