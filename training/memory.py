"""The models' outputs, kept on disk. They are nearly all of the work, and no change of features alters them."""

import hashlib
import pickle
import sqlite3
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from freshline_core.config import RerankerConfig
from freshline_core.index.segments.postings import Floats
from freshline_core.models import Embedder, Reader, Reranker
from freshline_core.query.reranking.models import Case, Role, models_by_role


class Memory:
    def __init__(self, file: Path, embedder: str) -> None:
        self.embedder = _RememberingEmbedder(embedder, self)
        self._store = sqlite3.connect(file, timeout=600, check_same_thread=False)
        self._store.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF")
        self._store.execute("CREATE TABLE IF NOT EXISTS outputs (key PRIMARY KEY, value)")

    def outputs(self, call: object, texts: Sequence[str], compute: Callable[[Sequence[str]], Any]) -> list[Any]:
        found = []
        for text in texts:
            key = hashlib.blake2b(repr((call, text)).encode(), digest_size=16).digest()
            row = self._store.execute("SELECT value FROM outputs WHERE key = ?", [key]).fetchone()
            if row is None:
                row = [pickle.dumps(compute([text])[0])]
                with self._store:
                    self._store.execute("INSERT OR IGNORE INTO outputs VALUES (?, ?)", [key, *row])
            found.append(pickle.loads(row[0]))
        return found

    def judge(self, case: Case) -> list[Any]:
        model = _judge(case.role)
        compute = model.readings if isinstance(model, Reader) else model.scores
        return self.outputs((model.info.version, case.query), case.texts, partial(compute, case.query))


class _RememberingEmbedder(Embedder):
    def __init__(self, name: str, memory: Memory) -> None:
        super().__init__(name)
        self._memory = memory

    def query(self, text: str) -> Floats:
        embed = super().query
        vector: Floats = self._memory.outputs((self.info.version, "query"), [text], lambda _: [embed(text)])[0]
        return vector

    def passages(self, texts: Sequence[str]) -> Floats:
        return np.stack(self._memory.outputs(self.info.version, texts, super().passages))


@cache
def _judge(role: Role) -> Reader | Reranker:
    name, kind = models_by_role(RerankerConfig())[role]
    return Reader(name) if kind == "reader" else Reranker(name)
