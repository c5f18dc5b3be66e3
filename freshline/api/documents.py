"""Reading whole documents, and the sources that hold them."""

from datetime import datetime

from pydantic import Field

from freshline.api.common import Response
from freshline.api.search import Evidence, Status


class ReadableSource(Response):
    name: str
    kind: str
    watermark: datetime | None
    fields: list[str] = Field(description="Those to filter on.")


class ReadableSources(Response):
    """The sources in which the caller may see something."""

    sources: list[ReadableSource]


class DocumentResult(Response):
    status: Status
    reason: str | None = None
    answer_id: str
    generated_at: datetime
    as_of: datetime | None = None
    document: Evidence | None = Field(description="With the whole `text`. Null if it is withheld as stale.")
