"""One run's data, folders and sizes."""

import multiprocessing
import os
import pkgutil
import random
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from benchmarks.harness.load import Load
from benchmarks.harness.service import Service, freshline_up
from benchmarks.harness.timing import wait_until
from freshline_cluster.priority import cores
from freshline_core.answering.sentences import sentences
from freshline_core.config import Config
from freshline_core.evaluation import Collection, Document, load, read_collection
from freshline_core.models import prepare

T = TypeVar("T")

CORPUS = "corpus"
"""The source that holds a scenario's main corpus."""
EMBEDDER = Config().embedding.model
RERANKER = str(Config().reranker.model)
AMPLE_MS = 10_000
"""A budget that lets every stage run, so that no time is won by skipping one."""

_SENTENCE_CHARS = range(50, 151)
_WARM_UP_QUERIES = 20
_SETTLED_CORES = 0.3 + 0.05 * cores()


@dataclass
class Bench:
    data: Path
    scratch: Path
    keep: Path
    quick: bool
    passages: int | None
    database: str | None = None

    def __post_init__(self) -> None:
        prepare(EMBEDDER, "embedder")
        prepare(RERANKER, "reranker")

    def size(self, full: T, quick: T) -> T:
        return quick if self.quick else full

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def kept(self, name: str, build: Callable[[Path], object]) -> Path:
        """A folder that `build` fills, unless an earlier scenario or run has."""
        folder = self._place(name)
        if not folder.exists():
            draft = self.folder()
            build(draft)
            self.store(name, draft)
        return folder

    def store(self, name: str, folder: Path) -> None:
        place = self._place(name)
        draft = place.with_name(f"{place.name}.draft")
        place.parent.mkdir(parents=True, exist_ok=True)
        for old in (draft, place):
            shutil.rmtree(old, ignore_errors=True)
        shutil.move(folder, draft)  # Across file systems this is a copy, and half a copy must not be reused.
        draft.rename(place)

    def copy(self, kept: Path) -> Path:
        """So that what a scenario writes does not reach the next."""
        return Path(shutil.copytree(kept, self.folder(), symlinks=True, dirs_exist_ok=True))

    def _place(self, name: str) -> Path:
        return self.keep / self.size("full", "quick") / name

    @cached_property
    def main_set(self) -> Path:
        return self.data if (self.data / "corpus.jsonl").exists() else self.data / "scifact"

    @cached_property
    def collection(self) -> Collection:
        return self.read(self.main_set)

    @cached_property
    def documents(self) -> list[Document]:
        return list(self.collection.documents.values())

    def read(self, folder: Path, every: int = 1) -> Collection:
        whole = read_collection(folder)
        if not self.quick:
            return Collection(whole.documents, whole.questions[::every])
        questions = whole.questions[:: max(len(whole.questions) // 20, 1)]
        ids = [*(id for question in questions for id in question.gains), *islice(whole.documents, 20)]
        return Collection({id: whole.documents[id] for id in ids if id in whole.documents}, questions)

    @cached_property
    def sentences(self) -> list[str]:
        """The main set's own, distinct and of a query's length: timing needs more queries than a set has."""
        documents = read_collection(self.main_set).documents.values()
        found = sorted({each for doc in documents for each in sentences(doc.text) if len(each) in _SENTENCE_CHARS})
        random.Random(0).shuffle(found)
        return found

    @contextmanager
    def loaded(self, sources: Mapping[str, Any] | None = None, **settings: Any) -> Iterator[Service]:
        """The service, with the main set embedded in it."""

        def build(data: Path) -> None:
            with freshline_up(data) as service:
                load(service.client, CORPUS, self.documents)

        with freshline_up(self.copy(self.kept(self.main_set.name, build)), sources, **settings) as service:
            yield service

    def warmed(self, service: Service) -> tuple[Load, Iterator[str]]:
        """A load generator and queries that this service has not seen, once its processes have all started."""
        wait_until(lambda: service.cores_used(2) < _SETTLED_CORES, "the service to settle")
        searches, queries = Load(service.url, service.token), iter(self.sentences)
        searches.in_turn(islice(queries, _WARM_UP_QUERIES), budget_ms=AMPLE_MS)
        return searches, queries


def isolated(name: str, *args: Any) -> Any:
    """Calls `module:function` of this package in a new process, which alone imports that module."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_call, name, args).result()


def _call(name: str, args: tuple[Any, ...]) -> Any:
    os.environ.pop("TOKENIZERS_PARALLELISM", None)  # Importing Freshline turns it off, and a peer has its defaults.
    return pkgutil.resolve_name(f"benchmarks.{name}")(*args)
