"""Reading whole documents."""

from datetime import datetime

from pydantic import Field

from freshline.api.common import Response
from freshline.api.search import Evidence, Status


class DocumentResult(Response):
    status: Status
    reason: str | None = None
    answer_id: str
    generated_at: datetime
    as_of: datetime | None = None
    document: Evidence | None = Field(description="With the whole `text`. Null if it is withheld as stale.")
