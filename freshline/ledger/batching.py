"""Group commit: callers that arrive while one transaction is being made durable share the next."""

import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

from freshline.errors import Overloaded

T = TypeVar("T")
R = TypeVar("R")


class GroupCommit(Generic[T, R]):
    def __init__(self, commit: Callable[[list[T]], Sequence[R]], *, name: str, capacity: int, group: int) -> None:
        self._commit, self._name, self._group = commit, name, group
        self._waiting: queue.Queue[tuple[T, Future[R]]] = queue.Queue(capacity)
        threading.Thread(target=self._run, name=name, daemon=True).start()

    def submit(self, item: T) -> Future[R]:
        future: Future[R] = Future()
        future.set_running_or_notify_cancel()  # A caller that gives up cannot take a write back.
        try:
            self._waiting.put_nowait((item, future))
        except queue.Full:
            raise Overloaded(f"the queue of {self._name} is full") from None
        return future

    def _run(self) -> None:
        while True:
            group = [self._waiting.get()]
            while len(group) < self._group and not self._waiting.empty():
                group.append(self._waiting.get())
            self._settle(group)

    def _settle(self, group: list[tuple[T, Future[R]]]) -> None:
        try:
            results = self._commit([item for item, _ in group])
        except Exception as error:
            for _, future in group:
                future.set_exception(error)
        else:
            for (_, future), result in zip(group, results, strict=True):
                future.set_result(result)
