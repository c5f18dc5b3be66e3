"""Answers by a language model, of which only the supported claims are kept."""

import asyncio
import hashlib
import logging
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date
from typing import NamedTuple

import orjson
from cachetools import TTLCache

from freshline.api.search import Answer, Dropped, DropReason, Evidence, Turn
from freshline.errors import Invalid, Unavailable
from freshline_core.answering.generated.completions import Completions, Reader
from freshline_core.answering.generated.prompt import (
    QUESTION_FORMAT,
    RESPONSE_FORMAT,
    claims_in,
    finished_claims,
    messages,
    question_in,
    rewriting,
)
from freshline_core.answering.generated.support import is_translation, objection
from freshline_core.answering.wording import Claim, compose
from freshline_core.config import GeneratorConfig
from freshline_core.models import Entailer
from freshline_core.text.languages import guess_language

log = logging.getLogger(__name__)

_CACHED_REPLIES = 1_024
_CACHE_S = 3_600
_MAX_CLAIMS = 24
_MAX_CLAIM_CHARACTERS = 2_000
_SUBSTITUTE = {
    "en": "The language model's answer is not available, so this is a quotation instead. ",
    "zh": "语言模型的回答不可用，以下改为引用原文。",
}


class Written(NamedTuple):
    answer: Answer | None
    """`None` if the model refused, or if all that it wrote was dropped."""
    dropped: list[Dropped]
    degraded: list[str]


SoFar = Callable[[Written], Awaitable[None]]


class _Draft:
    """One reply's claims, each of which is judged once."""

    def __init__(self, question: str, evidence: list[Evidence], generator: str) -> None:
        self._question, self._evidence, self._generator = question, evidence, generator
        self._reasons: dict[Claim, DropReason | None] = {}
        self.kept: list[Claim] = []

    async def judge(self, claims: list[Claim], model: Entailer | None, wants_model: bool) -> Written:
        """Raises `Unavailable` unless the claims begin with those that were kept before."""
        evidence, reasons = self._evidence, self._reasons
        new = [(place, claim) for place, claim in enumerate(claims) if claim not in reasons]
        reasons |= await asyncio.to_thread(lambda: {each[1]: self._objection(*each, model) for each in new})
        kept = [claim for claim in claims if not reasons[claim]]
        if kept[: len(self.kept)] != self.kept:
            raise Unavailable("the generator took back what it had written")
        self.kept = kept
        dropped = [
            Dropped(text=claim.text, passages=[*claim.numbers], reason=reason)
            for claim in claims
            if (reason := reasons[claim])
        ]
        is_translated = any(is_translation(each.text, [evidence[n - 1] for n in each.numbers]) for each in kept)
        degraded = ["support"] if is_translated or (claims and wants_model and not model) else []
        degraded += ["generation"] if dropped and not kept else []
        answer = compose(self._question, kept, evidence, self._generator, quoted=False) if kept else None
        return Written(answer, dropped, degraded)

    def _objection(self, place: int, claim: Claim, model: Entailer | None) -> DropReason | None:
        if not claim.numbers or not all(1 <= number <= len(self._evidence) for number in claim.numbers):
            return "uncited"
        if place >= _MAX_CLAIMS or len(claim.text) > _MAX_CLAIM_CHARACTERS:
            return "unchecked"
        return objection(claim.text, [self._evidence[number - 1] for number in claim.numbers], self._question, model)


class Generator:
    """For use from one event loop. It runs the support model itself, since a reload may add a generator."""

    def __init__(self, config: GeneratorConfig, *, use_model: bool) -> None:
        self._config, self.name, self._completions = config, config.model, Completions(config)
        self._cache: TTLCache[bytes, Written] = TTLCache(_CACHED_REPLIES, _CACHE_S)
        name = config.support_model if use_model else None
        self._loading = ThreadPoolExecutor(1, "support").submit(_load, name) if name else None

    async def generate(
        self,
        tenant: str,
        question: str,
        evidence: list[Evidence],
        policy_version: str,
        today: date,
        so_far: SoFar | None = None,
    ) -> Written:
        """Raises `Unavailable` if the model fails or is late, or if its reply cannot be read.

        `so_far` is given the answer each time that it has grown by a supported claim."""
        prompt = messages(question, evidence, today, self._config.instructions)
        identities = [(each.source, each.id, each.revision, each.digest, each.passage_id) for each in evidence]
        key = hashlib.sha256(orjson.dumps([tenant, policy_version, identities, prompt])).digest()
        if written := self._cache.get(key):
            return written
        draft = _Draft(question, evidence, self.name)
        reply = await self._completions.reply(prompt, RESPONSE_FORMAT, self._reader(draft, so_far) if so_far else None)
        written = await self._judged(draft, [] if reply is None else claims_in(reply))
        if not written.degraded:  # Otherwise another try may do better.
            self._cache[key] = written
        return written

    async def rewrite(self, question: str, turns: Sequence[Turn]) -> str:
        """A follow-up as a question that stands alone. It fails as `generate` does."""
        return question_in(await self._completions.reply(rewriting(question, turns), QUESTION_FORMAT) or "")

    async def aclose(self) -> None:
        await self._completions.aclose()

    def _reader(self, draft: _Draft, so_far: SoFar) -> Reader:
        pieces: list[str] = []
        claims: list[Claim] = []

        async def read(piece: str) -> None:
            pieces.append(piece)
            is_loading = self._loading and not self._loading.done()  # That wait is not to use up the model's time.
            if "}" in piece and len(claims) < _MAX_CLAIMS and not is_loading:
                claims[:], before = finished_claims("".join(pieces)), len(draft.kept)
                written = await self._judged(draft, claims)
                if len(draft.kept) > before:
                    await so_far(written)

        return read

    async def _judged(self, draft: _Draft, claims: list[Claim]) -> Written:
        return await draft.judge(claims, await self._support_model(), wants_model=bool(self._loading))

    async def _support_model(self) -> Entailer | None:
        if self._loading:
            with suppress(TimeoutError):  # It is still being downloaded.
                async with asyncio.timeout(self._config.timeout):  # `wait_for` can swallow a hang-up's cancellation.
                    return await asyncio.shield(asyncio.wrap_future(self._loading))
        return None


def as_substitute(quotation: Answer, question: str) -> Answer:
    """Says in its text that it stands in for the language model's answer."""
    note = _SUBSTITUTE.get(guess_language(question), _SUBSTITUTE["en"])
    return quotation.model_copy(update={"text": note + quotation.text})


def _load(name: str) -> Entailer | None:
    try:
        return Entailer(name)
    except (Invalid, Unavailable) as error:
        log.warning("checking generated claims by their words alone, since %s", error)
        return None
