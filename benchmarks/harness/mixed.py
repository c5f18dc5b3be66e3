"""A corpus of any size, loaded through the core without the model.

A passage is three real sentences, and its vector is the mean of their real vectors. It starts with its number.
"""

import multiprocessing
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.harness.bench import CORPUS, EMBEDDER, Bench, isolated
from benchmarks.harness.offline import offline
from benchmarks.harness.service import Service, freshline_up
from freshline.client import Client
from freshline_core.clock import system_clock
from freshline_core.ledger.sources.policies import Analysis
from freshline_core.models import Embedder
from freshline_core.models.runtimes import unit_length
from freshline_core.shards.changes import Change, Content, Work
from freshline_core.shards.extractor import Extractor, readied
from freshline_core.text.languages import AUTO
from freshline_core.text.passages import Splitter

PASSAGES_PER_DOCUMENT = 10
VISIBLE_ONE_IN = {"group:all": 1, "group:tenth": 10, "group:few": 1_000}
"""Each group may see one document in so many."""
TEAMS = 1_000

_TENANT = "default"
_BATCH_DOCUMENTS = 500
_EXACT_BATCH_ROWS = 50_000


class Mixture:
    def __init__(self, bench: Bench, passages: int) -> None:
        # From the end, since queries come from the start.
        self._sentences = bench.sentences[-bench.size(3_000, 200) :]
        pool = bench.kept(
            f"{bench.main_set.name}-sentences",
            lambda folder: np.save(folder / "vectors.npy", isolated("peers.encoder:embed", self._sentences)[0]),
        )
        self._pool = np.load(pool / "vectors.npy")
        self.documents = passages // PASSAGES_PER_DOCUMENT
        self.passages = self.documents * PASSAGES_PER_DOCUMENT
        self._picks = np.random.default_rng(0).integers(len(self._pool), size=(self.passages, 3), dtype=np.int32)
        self._bench = bench
        self._data = bench.kept(f"{bench.main_set.name}-mixed-{self.passages}", self._load)

    @contextmanager
    def served(self) -> Iterator[Service]:
        """The service on a copy of it, with the token of an admin who may see every document."""
        with freshline_up(self._bench.copy(self._data)) as service:
            token = service.client.create_token(["admin"], principals=["group:all"]).token
            with Client(service.url, token) as client:
                yield replace(service, token=token, client=client)

    def nearest(self, queries: Sequence[str], group: str, count: int) -> list[set[int]]:
        """Exact search of what a group may see: for each query, the ledger's numbers for the best passages."""
        embedder = Embedder(EMBEDDER)
        vectors = np.array([embedder.query(query) for query in queries])
        numbers = np.arange(self.passages)
        visible = numbers[numbers // PASSAGES_PER_DOCUMENT % VISIBLE_ONE_IN[group] == 0]
        batches = np.split(visible, range(_EXACT_BATCH_ROWS, len(visible), _EXACT_BATCH_ROWS))
        cosines = np.hstack([vectors @ self._vectors(batch).T for batch in batches])
        return [set((visible[np.argpartition(-row, min(count, len(row)) - 1)[:count]] + 1).tolist()) for row in cosines]

    def _vectors(self, numbers: NDArray[np.int64]) -> NDArray[np.float32]:
        """Rounded as the ledger stores them."""
        return unit_length(self._pool[self._picks[numbers]].sum(axis=1)).astype(np.float16).astype(np.float32)

    def _embed(self, texts: list[str]) -> NDArray[np.float32]:
        return self._vectors(np.array([int(text.partition("\n")[0]) for text in texts]))

    def _load(self, data: Path) -> None:
        with offline(data) as core, multiprocessing.get_context("spawn").Pool(1) as splitter:
            core.commit(_TENANT, splitter.imap(_extracted, self._batches()), self._embed)

    def _batches(self) -> Iterator[list[Change]]:
        for first in range(0, self.documents, _BATCH_DOCUMENTS):
            yield [self._change(number) for number in range(first, min(first + _BATCH_DOCUMENTS, self.documents))]

    def _change(self, document: int) -> Change:
        numbers = range(document * PASSAGES_PER_DOCUMENT, (document + 1) * PASSAGES_PER_DOCUMENT)
        sections = (f"{n}\n{' '.join(self._sentences[pick] for pick in self._picks[n])}" for n in numbers)
        content = Content("\f".join(sections), metadata={"year": 2000 + document % 25, "shelf": f"s{document % 40}"})
        groups = [group for group, one_in in VISIBLE_ONE_IN.items() if document % one_in == 0]
        allow = [*groups, f"team:{document % TEAMS}"]
        return Change("upsert", str(document), system_clock(), content=content, allow=allow)


def _extracted(changes: list[Change]) -> list[Work]:
    return [readied(change, _extractor, CORPUS, Analysis(AUTO)) for change in changes]


@cache
def _extractor() -> Extractor:
    return Extractor(Splitter(EMBEDDER), system_clock)
