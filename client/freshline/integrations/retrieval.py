"""What the retrievers share. They can only return passages, so an abstention needs another way out."""

from collections.abc import Collection
from typing import Any

from freshline.api.search import Evidence, SearchResult, Status
from freshline.errors import FreshlineError

RAISE_ON: tuple[Status, ...] = ("stale-evidence", "budget-exceeded")
"""After these there may well be evidence, and an empty list would say that there is none."""


class Abstained(FreshlineError):
    """The search gave no evidence. `result` has the status, the reason and what was withheld."""

    def __init__(self, result: SearchResult) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        return f"{self.result.status}: {self.result.reason}"


def cited(result: SearchResult, raise_on: Collection[Status]) -> list[tuple[Evidence, dict[str, Any]]]:
    """Each passage with its provenance. An abstention raises or is empty: its reason never poses as a passage."""
    if result.status in raise_on:
        raise Abstained(result)
    return [(evidence, _provenance(evidence, result)) for evidence in result.evidence]


def _provenance(evidence: Evidence, result: SearchResult) -> dict[str, Any]:
    """The document's own fields stay under `metadata`, where they cannot replace these."""
    fields = evidence.model_dump(mode="json", exclude={"text", "context"})
    location, freshness = fields.pop("location"), fields.pop("freshness")
    response = result.model_dump(mode="json", include={"answer_id", "generated_at"})
    edition = fields.pop("edition")
    fields |= {"edition": edition.pop("state"), **{f"edition_{name}": value for name, value in edition.items()}}
    return {**fields, **location, "freshness": freshness.pop("state"), **freshness, **response}
