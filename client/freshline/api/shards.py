"""A tenant's shards, as the status shows them."""

from pydantic import Field

from freshline.api.common import Response


class ShardStatus(Response):
    name: str
    version: int = Field(description="The newest that is published; 0 while all its rows are in the ledger's tail.")
    position: int = Field(description="Where in the ledger that version was published.")
    segments: int
    passages: int = Field(description="In those segments.")
    served_by: list[str] = Field(description="The replicas that have it loaded. An idle tenant's have none.")
    error: str | None = Field(default=None, description="What keeps a replica from serving it as it should.")
