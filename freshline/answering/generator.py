"""Answers through any OpenAI-compatible chat endpoint."""

import asyncio
import hashlib
import logging
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date
from typing import Any, NamedTuple

import httpx
import orjson
from cachetools import TTLCache

from freshline.answering.prompt import QUESTION_FORMAT, RESPONSE_FORMAT, claims_in, messages, question_in, rewriting
from freshline.answering.support import is_translation, objection
from freshline.answering.wording import Claim, compose
from freshline.api.search import Answer, Dropped, DropReason, Evidence, Turn
from freshline.config import GeneratorConfig
from freshline.errors import Invalid, Unavailable
from freshline.models import Entailer
from freshline.text.languages import guess_language

log = logging.getLogger(__name__)

_CACHED_REPLIES = 1_024
_CACHE_S = 3_600
_ROUTE = "/chat/completions"
_REFUSED_OPTION = (400, 422, 501)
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


class Generator:
    """For use from one event loop. It runs the support model itself, since a reload may add a generator."""

    def __init__(self, config: GeneratorConfig, *, use_model: bool) -> None:
        self._config, self.name = config, config.model
        self._http = httpx.AsyncClient(timeout=None)  # One deadline covers the whole exchange instead.
        self._cache: TTLCache[bytes, Written] = TTLCache(_CACHED_REPLIES, _CACHE_S)
        self._takes_schema = True
        name = config.support_model if use_model else None
        self._loading = ThreadPoolExecutor(1, "support").submit(_load, name) if name else None

    async def generate(
        self, tenant: str, question: str, evidence: list[Evidence], policy_version: str, today: date
    ) -> Written:
        """Raises `Unavailable` if the model fails or is late, or if its reply cannot be read."""
        prompt = messages(question, evidence, today, self._config.instructions)
        identities = [(each.source, each.id, each.revision, each.digest, each.passage_id) for each in evidence]
        key = hashlib.sha256(orjson.dumps([tenant, policy_version, identities, prompt])).digest()
        if written := self._cache.get(key):
            return written
        reply = await self._reply(prompt, RESPONSE_FORMAT)
        claims = [] if reply is None else claims_in(reply)
        model = await self._support_model()
        reasons = await asyncio.to_thread(_objections, claims, evidence, question, model)
        kept = [claim for claim, reason in zip(claims, reasons, strict=True) if not reason]
        dropped = [
            Dropped(text=claim.text, passages=[*claim.numbers], reason=reason)
            for claim, reason in zip(claims, reasons, strict=True)
            if reason
        ]
        is_translated = any(is_translation(each.text, [evidence[n - 1] for n in each.numbers]) for each in kept)
        degraded = ["support"] if is_translated or (claims and self._loading and not model) else []
        degraded += ["generation"] if dropped and not kept else []
        written = Written(
            compose(question, kept, evidence, self.name, quoted=False) if kept else None, dropped, degraded
        )
        if not degraded:  # Otherwise another try may do better.
            self._cache[key] = written
        return written

    async def rewrite(self, question: str, turns: Sequence[Turn]) -> str:
        """A follow-up as a question that stands alone. It fails as `generate` does."""
        return question_in(await self._reply(rewriting(question, turns), QUESTION_FORMAT) or "")

    async def aclose(self) -> None:
        await self._http.aclose()

    async def _support_model(self) -> Entailer | None:
        if self._loading:
            with suppress(TimeoutError):  # It is still being downloaded.
                return await asyncio.wait_for(asyncio.shield(asyncio.wrap_future(self._loading)), self._config.timeout)
        return None

    async def _reply(self, prompt: list[dict[str, str]], form: dict[str, Any]) -> str | None:
        try:
            async with asyncio.timeout(self._config.timeout):
                return await self._complete(prompt, form)
        except TimeoutError:
            raise Unavailable(f"the generator did not reply within {self._config.timeout:g} s") from None

    async def _complete(self, prompt: list[dict[str, str]], form: dict[str, Any]) -> str | None:
        """Errors repeat neither the URL, the key nor the reply: any of them may hold a secret or a document's text."""
        body = {"model": self._config.model, "messages": prompt}  # No sampling options: each is refused by some model.
        options = {"response_format": form} if self._takes_schema else {}
        response = await self._post(body | options)
        if options and (status := response.status_code) in (*_REFUSED_OPTION, 500):
            response = await self._post(body)
            self._takes_schema = not (response.is_success and status in _REFUSED_OPTION)  # A 500 may pass.
        if not response.is_success:
            raise Unavailable(f"the generator replied with HTTP {response.status_code}")
        return _content(response)

    async def _post(self, body: dict[str, Any]) -> httpx.Response:
        try:
            return await self._http.post(self._url(), json=body, headers=self._headers())
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise Unavailable(f"cannot reach the generator ({type(error).__name__}); check generator.url") from None

    def _url(self) -> httpx.URL:
        url = httpx.URL(self._config.url)
        return url.copy_with(path=url.path.rstrip("/").removesuffix(_ROUTE) + _ROUTE)

    def _headers(self) -> dict[str, str]:
        key = self._config.api_key_env
        headers = {"authorization": f"Bearer {_secret(key, 'api_key_env')}"} if key else {}
        return headers | {name.lower(): _secret(it, "headers_env") for name, it in self._config.headers_env.items()}


def _secret(variable: str, setting: str) -> str:
    if not (value := os.environ.get(variable, "").strip()):
        raise Unavailable(f"the environment variable that generator.{setting} names is not set")
    return value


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


def _objections(
    claims: list[Claim], evidence: list[Evidence], question: str, model: Entailer | None
) -> list[DropReason | None]:
    def judge(place: int, claim: Claim) -> DropReason | None:
        if not claim.numbers or not all(1 <= number <= len(evidence) for number in claim.numbers):
            return "uncited"
        if place >= _MAX_CLAIMS or len(claim.text) > _MAX_CLAIM_CHARACTERS:
            return "unchecked"
        return objection(claim.text, [evidence[number - 1] for number in claim.numbers], question, model)

    return [judge(*each) for each in enumerate(claims)]


def _content(response: httpx.Response) -> str | None:
    """`None` if the endpoint says that the model refused. Of a list of parts, those of reasoning are left out."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        message = orjson.loads(response.content)["choices"][0]["message"]
        content = message.get("content")
        parts = [
            {"text": each} if isinstance(each, str) else each
            for each in (content if isinstance(content, list) else [content or ""])
        ]
        if any(each.get("refusal") for each in (message, *parts)):
            return None
        if text := "".join(each["text"] for each in parts if each.get("type", "text") in ("text", "output_text")):
            return text
    raise Unavailable("the generator's reply is not a chat completion with text")
