"""Requests to an OpenAI-compatible chat endpoint.

Errors repeat neither the URL, the key nor the reply: any of them may hold a secret or a document's text.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from itertools import combinations
from typing import Any

import httpx
import orjson

from freshline.errors import Unavailable
from freshline_core.config import GeneratorConfig
from freshline_core.models.endpoint import address, authorization, http_client, secret

_WHO = "the generator"
_REFUSED_OPTION = (400, 422, 501)
_NOT_A_COMPLETION = "the generator's reply is not a chat completion with text"

Reader = Callable[[str], Awaitable[None]]
"""Is given each piece of a reply as it is written."""


class Completions:
    def __init__(self, config: GeneratorConfig) -> None:
        self._config, self._http = config, http_client()
        self._refused: set[str] = set()

    async def reply(self, prompt: list[dict[str, str]], form: dict[str, Any], read: Reader | None = None) -> str | None:
        """`None` if the endpoint says that the model refused."""
        options = ({"stream": True} if read else {}) | {"response_format": form}
        try:
            async with asyncio.timeout(self._config.timeout):
                response = await self._accepted(prompt, options)
                try:
                    if read and response.headers.get("content-type", "").startswith("text/event-stream"):
                        text = await _streamed(response, read)
                    else:
                        text = _whole(await response.aread())
                finally:
                    await response.aclose()
        except TimeoutError:
            raise Unavailable(f"the generator did not reply within {self._config.timeout:g} s") from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise Unavailable(f"cannot reach the generator ({type(error).__name__}); check generator.url") from None
        if text == "":
            raise Unavailable(_NOT_A_COMPLETION)
        return text

    async def aclose(self) -> None:
        await self._http.aclose()

    async def _accepted(self, prompt: list[dict[str, str]], options: dict[str, Any]) -> httpx.Response:
        """With as many of the options as the endpoint takes."""
        body = {"model": self._config.model, "messages": prompt}  # No sampling options: each is refused by some model.
        names, statuses = [name for name in options if name not in self._refused], list[int]()
        for without in (each for count in range(len(names) + 1) for each in combinations(names, count)):
            response = await self._post(body | {name: options[name] for name in names if name not in without})
            if response.is_success:
                self._refused.update(() if 500 in statuses else without)  # A 500 may pass.
                return response
            await response.aclose()
            statuses.append(response.status_code)
            if statuses[-1] not in (*_REFUSED_OPTION, 500):
                break
        raise Unavailable(f"the generator replied with HTTP {statuses[-1]}")

    async def _post(self, body: dict[str, Any]) -> httpx.Response:
        config = self._config
        headers = authorization(config, _WHO)
        headers |= {name.lower(): secret(it, _WHO, "headers_env") for name, it in config.headers_env.items()}
        request = self._http.build_request("POST", address(config.url, "/chat/completions"), json=body, headers=headers)
        return await self._http.send(request, stream=True)


def _whole(reply: bytes) -> str | None:
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        return _text(orjson.loads(reply)["choices"][0]["message"])
    raise Unavailable(_NOT_A_COMPLETION)


async def _streamed(response: httpx.Response, read: Reader) -> str | None:
    pieces: list[str] = []
    async for data in _events(response):
        piece, is_last = ("", True) if data == b"[DONE]" else _chunk(data)
        if piece is None:
            return None
        pieces.append(piece)
        await read(piece)
        if is_last:
            return "".join(pieces)
    raise Unavailable("the generator's reply broke off")


async def _events(response: httpx.Response) -> AsyncIterator[bytes]:
    """Not by `aiter_lines`, which also ends a line at characters that JSON may hold."""
    rest = b""
    async for received in response.aiter_bytes():
        *lines, rest = (rest + received).split(b"\n")
        for line in lines:
            if line.startswith(b"data:") and (data := line.removeprefix(b"data:").strip()):
                yield data


def _chunk(data: bytes) -> tuple[str | None, bool]:
    """Its text, and whether it is the last. Some have no choice, but only a count of tokens or a filter's verdict."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        choice = (orjson.loads(data)["choices"] or [{}])[0]
        return _text(choice.get("delta") or {}), bool(choice.get("finish_reason"))
    raise Unavailable(_NOT_A_COMPLETION)


def _text(message: dict[str, Any]) -> str | None:
    """`None` for a refusal. Of a list of parts, those of reasoning are left out."""
    content = message.get("content")
    parts = [
        {"text": each} if isinstance(each, str) else each
        for each in (content if isinstance(content, list) else [content or ""])
    ]
    if any(each.get("refusal") for each in (message, *parts)):
        return None
    return "".join(each["text"] for each in parts if each.get("type", "text") in ("text", "output_text"))
