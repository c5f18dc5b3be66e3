"""Searches take turns at the interpreter.

Threads that share it hand it over at every array operation. Each then takes longer than both would in a row, and the
event loop and the answer log wait behind them all.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Turns:
    def __init__(self, patience_s: float) -> None:
        """A search waits no longer than that for the one ahead, so a slow one holds up no other."""
        self._patience_s, self._next_in_line = patience_s, threading.Lock()
        self._ahead = threading.Event()
        self._ahead.set()

    @contextmanager
    def take(self) -> Iterator[None]:
        with self._next_in_line:
            self._ahead.wait(self._patience_s)
            self._ahead = done = threading.Event()
        try:
            yield
        finally:
            done.set()
