"""Embedders and rerankers behind OpenAI's `/embeddings` and Cohere's `/rerank`, and what the probes show of them.

No weights can be seen, so a model is known by its fingerprint: what it makes of one probe.
"""

import asyncio
import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import orjson

from freshline.errors import Invalid, Unavailable
from freshline_core.config import EmbeddingConfig, EndpointConfig, RerankerConfig, label_of
from freshline_core.models.calibration import Scorer, calibrate, load_probes
from freshline_core.models.endpoint import Endpoint, RefusedInput
from freshline_core.models.info import Kind, ModelInfo
from freshline_core.models.runtimes import MIN_AGREEMENT, Rows, unit_length

_QUERY_S = 10
"""The longest that a request for a query's vector goes on. The query itself stops waiting sooner."""
_MAX_DIMENSIONS = 16_384
_CHARACTERS_PER_TOKEN = 6
"""More than any usual text has, so that what is cut off lies beyond the window."""
_SCORE_DRIFT = 0.1
"""Of the way from an unrelated passage to an answer."""
_SUREST, _SUREST_COMPARED = 1e-7, 1e-2
"""Near 0 and 1, the rounding of a probability is a large step in its logit."""


class Changed(Unavailable):
    """Another model answers under the name."""


class Measurement(NamedTuple):
    info: ModelInfo
    fingerprint: list[float]


class Hosted(ABC):
    """It makes no request until it is used."""

    kind: Kind
    route: str

    def __init__(self, name: str, settings: EndpointConfig, known: Measurement | None) -> None:
        self.name, self.known, self.has_changed = name, known, False
        self.endpoint = Endpoint(settings, f"the hosted {self.kind}", self.route)

    @property
    def info(self) -> ModelInfo:
        self.known = self.known or self.measure()
        return self.known.info

    def measure(self) -> Measurement:
        fingerprint = self.fingerprint(is_patient=True)
        try:
            calibration = calibrate(self._scorer(fingerprint))
        except Invalid as error:
            raise Invalid(f"{self.endpoint.who} cannot be used: {error}") from None
        label, prompts = label_of(self.name), self._prompts
        version = hashlib.sha256(orjson.dumps([label, prompts, fingerprint])).hexdigest()[:16]
        dimensions = len(fingerprint) if self.kind == "embedder" else 1
        window = self.endpoint.settings.max_tokens
        info = ModelInfo(label, self.kind, version, dimensions, window, "hosted", 1, calibration, *prompts)
        return Measurement(info, fingerprint)

    def check(self) -> None:
        """Raises `Unavailable` unless the model that was measured answers."""
        assert self.known
        self.has_changed = not self.is_same(self.known, self.fingerprint(is_patient=False))
        if self.has_changed:
            self.endpoint.is_doubted = True
            raise self._changed()

    def could_be(self, known: Measurement) -> bool:
        info = known.info
        return (info.name, info.query_prompt, info.passage_prompt) == (label_of(self.name), *self._prompts)

    @property
    def _prompts(self) -> tuple[str, str]:
        return "", ""

    @abstractmethod
    def fingerprint(self, *, is_patient: bool) -> list[float]: ...

    @abstractmethod
    def is_same(self, known: Measurement, fingerprint: Sequence[float] | Rows) -> bool: ...

    @abstractmethod
    def _scorer(self, fingerprint: list[float]) -> Scorer: ...

    @abstractmethod
    def _changed(self) -> Changed: ...

    def _cut(self, text: str) -> str:
        """An empty input is refused."""
        return text[: self.endpoint.settings.max_tokens * _CHARACTERS_PER_TOKEN].strip() or "."

    def _in_order(self, reply: Any, field: str, value: str, count: int) -> Rows:
        """One value for each input, by its `index`."""
        with suppress(LookupError, TypeError, ValueError), np.errstate(over="ignore"):
            entries = sorted(reply[field], key=lambda entry: entry["index"])
            values = np.array([entry[value] for entry in entries])
            is_whole = [entry["index"] for entry in entries] == [*range(count)]
            if is_whole and values.dtype.kind in "fi" and np.isfinite(rows := values.astype(np.float32)).all():
                return rows
        raise Unavailable(f"{self.endpoint.who} did not send one finite {value} for each text, with its index")


class HostedEmbedder(Hosted):
    """The probe goes with every request, so not one vector of another model is ever used."""

    kind, route = "embedder", "/embeddings"

    def __init__(self, name: str, known: Measurement | None = None) -> None:
        self.settings = EmbeddingConfig.from_name(name)
        super().__init__(name, self.settings, known)
        self.texts_per_request = self.settings.batch_size - 1
        self._probe = self.settings.passage_prompt + _probes()[0][1]

    def vectors(self, texts: Sequence[str], prompt: str, *, is_query: bool = False) -> Rows:
        async def gathered() -> Rows:
            step, inputs = self.texts_per_request, [self._cut(prompt + text) for text in texts]
            batches = [inputs[start : start + step] for start in range(0, len(inputs), step)]
            tasks = [asyncio.ensure_future(self._as_taken(batch, not is_query)) for batch in batches]
            try:
                return np.concatenate(await asyncio.gather(*tasks))
            finally:
                for task in tasks:
                    task.cancel()

        return self.endpoint.run(gathered(), _QUERY_S if is_query else None)

    def fingerprint(self, *, is_patient: bool) -> list[float]:
        vector: list[float] = self.endpoint.run(self._request([], is_patient))[0].tolist()
        return vector

    def is_same(self, known: Measurement, fingerprint: Sequence[float] | Rows) -> bool:
        is_alike = len(fingerprint) == len(known.fingerprint)
        return is_alike and bool(np.dot(known.fingerprint, fingerprint) >= MIN_AGREEMENT)

    @property
    def _prompts(self) -> tuple[str, str]:
        return self.settings.query_prompt, self.settings.passage_prompt

    async def _as_taken(self, texts: list[str], is_patient: bool) -> Rows:
        """What is refused is halved, down to one text and then within it, so that no text holds up the queue."""
        try:
            rows = await self._request(texts, is_patient)
        except RefusedInput:
            await self._request([], is_patient)  # If the probe is refused too, the texts are not the cause.
            if half := len(texts) // 2:
                return np.concatenate([await self._as_taken(part, is_patient) for part in (texts[:half], texts[half:])])
            if half := len(texts[0]) // 2:
                return await self._as_taken([texts[0][:half]], is_patient)
            raise
        if self.known and not self.is_same(self.known, rows[0]):
            raise self._changed()
        return rows[1:]

    async def _request(self, texts: list[str], is_patient: bool) -> Rows:
        """The probe's vector, and then the texts'."""
        body = {"input": [self._probe, *texts], "encoding_format": "float"}
        rows = self._in_order(
            await self.endpoint.post(body, is_patient=is_patient), "data", "embedding", len(texts) + 1
        )
        with np.errstate(over="ignore"):
            if rows.ndim == 2 and rows.shape[1] <= _MAX_DIMENSIONS and (unit := unit_length(rows)).any(axis=1).all():
                return unit
        raise Unavailable(f"{self.endpoint.who} sent a vector that has no direction, or too many dimensions")

    def _scorer(self, fingerprint: list[float]) -> Scorer:
        queries, passages = (
            dict(zip(texts, self.vectors(texts, prompt), strict=True))
            for texts, prompt in zip(zip(*_probes(), strict=True), self._prompts, strict=True)
        )
        return lambda asked, texts: np.array([[queries[each] @ passages[text] for text in texts] for each in asked])

    def _changed(self) -> Changed:
        model = self.settings.model
        return Changed(
            f"{self.endpoint.who} is no longer the model that it was; run `freshline reindex --model {model}`"
        )


class HostedReranker(Hosted):
    kind, route = "reranker", "/rerank"

    def __init__(self, name: str, known: Measurement | None = None) -> None:
        super().__init__(name, RerankerConfig.from_name(name), known)

    def logits(self, query: str, texts: Sequence[str], within_s: float | None = None) -> list[float]:
        assert self.known
        if self.has_changed:
            raise self._changed()
        if not texts:
            return []
        scores = self._scores(query, texts, within_s, is_patient=False)
        return [*map(float, _as_logits(scores, self.known.fingerprint))]

    def fingerprint(self, *, is_patient: bool) -> list[float]:
        texts = [text for _, text in _probes()[:8]]
        return [*map(float, self._scores(_probes()[0][0], texts, None, is_patient=is_patient))]

    def is_same(self, known: Measurement, fingerprint: Sequence[float] | Rows) -> bool:
        before, now = (
            known.info.calibration.scale(_as_logits(each, known.fingerprint, _SUREST_COMPARED))
            for each in (known.fingerprint, fingerprint)
        )
        return bool(np.abs(before - now).max() <= _SCORE_DRIFT)

    def _scores(self, query: str, texts: Sequence[str], within_s: float | None, *, is_patient: bool) -> Rows:
        async def in_batches() -> Rows:
            step = self.endpoint.settings.batch_size
            return np.concatenate([await request(texts[start : start + step]) for start in range(0, len(texts), step)])

        async def request(batch: Sequence[str]) -> Rows:
            body = {"query": self._cut(query), "documents": [*map(self._cut, batch)], "top_n": len(batch)}
            reply = await self.endpoint.post(body, is_patient=is_patient)
            if (scores := self._in_order(reply, "results", "relevance_score", len(batch))).ndim != 1:
                raise Unavailable(f"{self.endpoint.who} sent a relevance_score that is not a number")
            return scores

        return self.endpoint.run(in_batches(), within_s)

    def _scorer(self, fingerprint: list[float]) -> Scorer:
        return lambda asked, texts: np.array(
            [_as_logits(self._scores(query, texts, None, is_patient=True), fingerprint) for query in asked]
        )

    def _changed(self) -> Changed:
        return Changed(f"{self.endpoint.who} is no longer the model that it was; start the service again to measure it")


def connect(name: str, kind: Kind, known: Measurement | None = None) -> Hosted:
    return HostedEmbedder(name, known) if kind == "embedder" else HostedReranker(name, known)


@cache
def reranker_at(name: str) -> HostedReranker:
    """The one of this process, so that all who ask go by the same measurement."""
    return HostedReranker(name)


def _as_logits(scores: Sequence[float] | Rows, fingerprint: Sequence[float], surest: float = _SUREST) -> Any:
    """Most endpoints give probabilities, which crowd at both ends. The ranking was fitted on logits."""
    given = np.array(scores, np.float64)
    if not all(0 <= each <= 1 for each in fingerprint):
        return given
    chances = given.clip(surest, 1 - surest)
    return np.log(chances / (1 - chances))


@cache
def _probes() -> list[tuple[str, str]]:
    return [pair for pairs in load_probes().values() for pair in pairs]
