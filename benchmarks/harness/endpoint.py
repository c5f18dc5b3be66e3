"""A stand-in on loopback for hosted models. It judges by shared words, which costs next to nothing."""

import re
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

_WORDS, _DIMENSIONS = 4_096, 384

Reply = tuple[int, dict[str, str], Any]


class Exchange(NamedTuple):
    path: str
    authorization: str | None
    body: dict[str, Any]
    began: float
    ended: float


class StandIn(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, latency_s: float) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.latency_s = f"http://127.0.0.1:{self.server_port}/v1", latency_s
        self.exchanges: list[Exchange] = []
        self.weights = 0
        """Another number makes it another model."""

    def reply(self, path: str, body: dict[str, Any]) -> Reply:
        """Out of order, as only the index is promised."""
        if path == "/v1/embeddings":
            data = [{"index": at, "embedding": self._vector(text)} for at, text in enumerate(body["input"])]
            return 200, {}, {"object": "list", "model": body["model"], "data": data[::-1]}
        if path == "/v1/rerank":
            logits = [20 * float(self._vector(body["query"]) @ self._vector(text)) - 4 for text in body["documents"]]
            results = [{"index": at, "relevance_score": 1 / (1 + float(np.exp(-x)))} for at, x in enumerate(logits)]
            return 200, {}, {"results": sorted(results, key=lambda each: -each["relevance_score"])}
        return 404, {}, {}

    def _vector(self, text: str) -> NDArray[np.float32]:
        words = [zlib.crc32(word.encode()) % _WORDS for word in re.findall(r"\w+", text.lower())]
        total = _table(self.weights)[words or [0]].sum(axis=0)
        return np.asarray(total / np.linalg.norm(total), np.float32)


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True
    server: StandIn

    def do_POST(self) -> None:
        began, body = time.perf_counter(), orjson.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, headers, reply = self.server.reply(self.path, body)
        content = orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY)
        time.sleep(max(began + self.server.latency_s - time.perf_counter(), 0))
        exchange = Exchange(self.path, self.headers["Authorization"], body, began, time.perf_counter())
        self.server.exchanges.append(exchange)
        with suppress(ConnectionError):  # The caller has given up.
            self.send_response(status)
            for name, value in (headers | {"Content-Length": str(len(content))}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def hosted_models(latency_s: float = 0) -> Iterator[StandIn]:
    with StandIn(latency_s) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def most_at_once(exchanges: list[Exchange]) -> int:
    steps = sorted([*((each.began, 1) for each in exchanges), *((each.ended, -1) for each in exchanges)])
    return int(np.cumsum([step for _, step in steps]).max())


@cache
def _table(weights: int) -> NDArray[np.float32]:
    return np.random.default_rng(weights).standard_normal((_WORDS, _DIMENSIONS), np.float32)
