"""The range of the ledger that a segment stands for."""

from typing import NamedTuple


class Span(NamedTuple):
    """Rows that began in (`after`, `through`] and had not ended by `alive_at`."""

    after: int
    through: int
    alive_at: int
