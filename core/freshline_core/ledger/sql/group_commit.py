"""Group commit: callers that arrive while one transaction is being made durable share the next."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

from freshline.errors import Overloaded

T = TypeVar("T")
R = TypeVar("R")


class GroupCommit(Generic[T, R]):
    def __init__(self, commit: Callable[[list[T]], Sequence[R]], *, name: str, capacity: int, group: int) -> None:
        """A group is closed once the weights of its items reach `group`."""
        self._commit, self._name, self._capacity, self._group = commit, name, capacity, group
        self._urgent: deque[tuple[T, int, Future[R]]] = deque()
        self._ordinary: deque[tuple[T, int, Future[R]]] = deque()
        self._arrival = threading.Condition()
        threading.Thread(target=self._run, name=name, daemon=True).start()

    def submit(self, item: T, weight: int = 1, *, urgent: bool = False) -> Future[R]:
        """An urgent item goes before all others, and shares its commit with none of them."""
        future: Future[R] = Future()
        future.set_running_or_notify_cancel()  # A caller that gives up cannot take a write back.
        with self._arrival:
            waiting = self._urgent if urgent else self._ordinary
            if len(waiting) >= self._capacity:
                raise Overloaded(f"the queue of {self._name} is full")
            waiting.append((item, weight, future))
            self._arrival.notify()
        return future

    def _run(self) -> None:
        while True:
            group, total = [], 0
            with self._arrival:
                waiting = self._arrival.wait_for(lambda: self._urgent or self._ordinary)
                while waiting and total < self._group:
                    item, weight, future = waiting.popleft()
                    group.append((item, future))
                    total += weight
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
