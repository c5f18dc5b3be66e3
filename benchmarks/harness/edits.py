"""The time from a change to a search that returns it."""

import secrets
from collections.abc import Callable, Iterable

from benchmarks.harness.timing import elapsed_ms, wait_until
from freshline.client import Client

Write = Callable[[str], object]

_WARM_UP_EDITS = 2
"""The first write starts the source's owner."""


def edit_times_ms(
    client: Client, write: Write, texts: Iterable[str], poll_s: float = 0.01, timeout_s: float = 120
) -> list[float]:
    """Each text is written with a new word, which is then searched for in the whole tenant."""

    def edit(text: str) -> None:
        word = f"edit{secrets.token_hex(6)}"

        def is_returned() -> bool:
            return any(word in evidence.text for evidence in client.search(word, rerank=False).evidence)

        write(f"{text} {word}")
        wait_until(is_returned, "a search to return the edit", timeout_s, poll_s)

    return [elapsed_ms(edit, text) for text in texts][_WARM_UP_EDITS:]


def pushing(client: Client, source: str) -> Write:
    return lambda text: client.upsert(source, "edited", text)
