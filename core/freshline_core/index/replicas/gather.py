"""A whole tenant's corpus: each question is scattered to the holders of its shards, and their answers are gathered."""

import random
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import Future
from itertools import chain
from typing import Any, NamedTuple

from freshline.errors import Overloaded, Unavailable
from freshline_core.index.search import listing
from freshline_core.index.search.families import Relative
from freshline_core.index.search.hybrid import Nominees, Probe, TermStatistics
from freshline_core.index.search.listing import Browse, Page
from freshline_core.index.search.local_shards import LocalShards, Survey
from freshline_core.index.search.scope import Scope
from freshline_core.index.segments.postings import Hashes, Ints
from freshline_core.index.snapshot import Snapshot
from freshline_core.layout import Shard

_LEAST_PATIENCE_S = 0.1
_MOST_PATIENCE_S = 60


class Moved(Unavailable):
    """Two replicas have taken up different layouts or models. The one that asked should look again."""


class View(NamedTuple):
    """What makes every holder answer about the same documents."""

    id: str
    tenant: str
    edition: tuple[str, Mapping[str, tuple[int, int]]]
    position: int
    model: str
    scope: Scope


class Question(NamedTuple):
    view: View
    shards: frozenset[Shard]
    method: str
    """Of `LocalShards`."""
    arguments: tuple[Any, ...]


Send = Callable[[str, Question], Future[Any]]
"""To a member. The future raises `Unavailable` if it cannot be reached."""


def nowhere(member: str, _: Question) -> Future[Any]:
    """For a replica that is alone."""
    raise Unavailable(f"{member} cannot be reached")


class ScatterGather:
    def __init__(
        self, view: View, snapshot: Snapshot, elsewhere: Mapping[Shard, Sequence[str]], send: Send, left_s: float
    ) -> None:
        """`elsewhere` has the holders of each shard that the snapshot lacks."""
        self._view, self._send, self._until = view, send, time.monotonic() + left_s
        self.here = LocalShards(snapshot, snapshot.shards, view.scope)
        turn = random.randrange(60)  # Copies share the load.
        self._holders = {
            shard: [*each[turn % len(each) :], *each[: turn % len(each)]] for shard, each in elsewhere.items()
        }

    def survey(self, fields: Collection[str], with_languages: bool) -> Survey:
        return Survey.gathered(self._ask("survey", fields, with_languages))

    def counts(self, hashes: Hashes) -> TermStatistics:
        return TermStatistics.gathered(self._ask("counts", hashes))

    def nominees(self, probe: Probe) -> Nominees:
        parts: list[Nominees] = self._ask("nominees", probe)
        return Nominees.gathered(parts, probe) if len(parts) > 1 else parts[0]

    def fields(self) -> set[tuple[int, str]]:
        return set(chain.from_iterable(self._ask("fields")))

    def values(self, field: str, documents: Ints) -> dict[int, list[str]]:
        return {document: held for part in self._ask("values", field, documents) for document, held in part.items()}

    def keys_of(self, documents: Ints) -> set[int]:
        return set(chain.from_iterable(self._ask("keys_of", documents)))

    def marked(self, keys: Collection[int]) -> set[int]:
        return set(chain.from_iterable(self._ask("marked", keys)))

    def relatives(self, keys: Collection[int]) -> list[Relative]:
        return list(chain.from_iterable(self._ask("relatives", keys)))

    def page(self, browse: Browse) -> Page:
        if browse.group_by:
            contenders = list(chain.from_iterable(self._ask("contenders", browse)))
            browse = browse._replace(leaders=listing.leaders(contenders, browse.sort))
        parts: list[Page] = self._ask("page", browse)
        return Page.gathered(parts, browse) if len(parts) > 1 else parts[0]

    def _ask(self, method: str, *arguments: Any) -> list[Any]:
        """An answer for every shard, or an error: a partial result could hide the newest evidence."""
        waiting = self._scatter(self._holders, method, arguments)
        answers = [getattr(self.here, method)(*arguments)]
        while waiting:
            member, shards, answer = waiting.pop()
            try:
                patience_s = min(max((self._until - time.monotonic()) / 2, _LEAST_PATIENCE_S), _MOST_PATIENCE_S)
                answers.append(answer.result(patience_s))
            except Moved:
                raise
            except (Unavailable, Overloaded, TimeoutError):
                answer.cancel()
                for each in self._holders.values():
                    each[:] = [other for other in each if other != member]
                waiting += self._scatter(shards, method, arguments)
        return answers

    def _scatter(
        self, shards: Collection[Shard], method: str, arguments: tuple[Any, ...]
    ) -> list[tuple[str, list[Shard], Future[Any]]]:
        shares: dict[str, list[Shard]] = {}
        for shard in shards:
            if not self._holders[shard]:
                raise Unavailable("a shard cannot be reached on any of its Retrievers; try again")
            shares.setdefault(self._holders[shard][0], []).append(shard)
        return [
            (member, share, self._send(member, Question(self._view, frozenset(share), method, arguments)))
            for member, share in shares.items()
        ]
