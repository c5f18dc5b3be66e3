"""The Python client.

Each operation is written once, in `reading`, `writing`, `auditing` or `administering`, as a generator that yields what
it wants done (see `flow`). `Client` and `AsyncClient` differ only in how they wait for it.
"""

from freshline.client.asynchronous import AsyncClient
from freshline.client.blocking import Client
from freshline.client.cache import AnswerCache

__all__ = ["AnswerCache", "AsyncClient", "Client"]
