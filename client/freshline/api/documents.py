"""Reading whole documents."""

from pydantic import Field

from freshline.api.search import Evidence, Recorded


class DocumentResult(Recorded):
    document: Evidence | None = Field(description="With the whole `text`. Null if it is withheld as stale.")
