"""Answers through any OpenAI-compatible chat endpoint."""

import asyncio
import hashlib
import os
from datetime import date

import httpx
import orjson
from cachetools import TTLCache

from freshline.answering.prompt import is_refusal, messages, supported_claims
from freshline.answering.wording import Claim, compose
from freshline.api.search import Answer, Evidence
from freshline.config import GeneratorConfig
from freshline.errors import Unavailable

_CACHED_REPLIES = 1_024
_CACHE_S = 3_600
_ROUTE = "/chat/completions"


class Generator:
    """For use from one event loop."""

    def __init__(self, config: GeneratorConfig) -> None:
        self._config, self.name = config, config.model
        self._http = httpx.AsyncClient(timeout=None)  # One deadline covers the whole exchange instead.
        self._cache: TTLCache[bytes, list[Claim]] = TTLCache(_CACHED_REPLIES, _CACHE_S)

    async def generate(
        self, tenant: str, question: str, evidence: list[Evidence], policy_version: str, today: date
    ) -> Answer | None:
        """`None` if the model refuses. Raises `Unavailable` if it fails, is late or makes no claim that holds."""
        prompt = messages(question, evidence, today)
        identities = [(each.source, each.id, each.revision, each.digest, each.passage_id) for each in evidence]
        key = hashlib.sha256(orjson.dumps([tenant, policy_version, identities, prompt])).digest()
        if (claims := self._cache.get(key)) is None:
            reply = await self._complete(prompt)
            claims = list(supported_claims(reply, question, evidence))
            if not claims and not is_refusal(reply):
                raise Unavailable("the generator's reply made no claim that cites evidence which supports it")
            self._cache[key] = claims
        return compose(question, claims, evidence, self.name, quoted=False) if claims else None

    async def aclose(self) -> None:
        await self._http.aclose()

    async def _complete(self, prompt: list[dict[str, str]]) -> str:
        """Errors repeat neither the URL, the key nor the reply: any of them may hold a secret or a document's text."""
        try:
            async with asyncio.timeout(self._config.timeout):
                # No sampling options: each of them is refused by some model.
                body = {"model": self._config.model, "messages": prompt}
                response = await self._http.post(self._url(), json=body, headers=self._headers())
        except TimeoutError:
            raise Unavailable(f"the generator did not reply within {self._config.timeout:g} s") from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise Unavailable(f"cannot reach the generator ({type(error).__name__}); check generator.url") from None
        if not response.is_success:
            raise Unavailable(f"the generator replied with HTTP {response.status_code}")
        return _content(response)

    def _url(self) -> httpx.URL:
        url = httpx.URL(self._config.url)
        return url.copy_with(path=url.path.rstrip("/").removesuffix(_ROUTE) + _ROUTE)

    def _headers(self) -> dict[str, str]:
        if not self._config.api_key_env:
            return {}
        if not (key := os.environ.get(self._config.api_key_env)):
            raise Unavailable("the environment variable that generator.api_key_env names is not set")
        return {"Authorization": f"Bearer {key.strip()}"}


def _content(response: httpx.Response) -> str:
    try:
        content = orjson.loads(response.content)["choices"][0]["message"]["content"]
    except (ValueError, LookupError, TypeError):
        content = None
    if not isinstance(content, str):
        raise Unavailable("the generator's reply is not a chat completion with text")
    return content
