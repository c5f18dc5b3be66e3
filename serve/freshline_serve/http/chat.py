"""Freshline as a model, in OpenAI's protocol for chat."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any

import orjson
from fastapi import Request, Response
from pydantic import BaseModel, Field

from freshline.api.search import MAX_QUERY_CHARS, MAX_TURNS, AnswerResult, SearchRequest, Turn
from freshline.errors import FreshlineError, Invalid
from freshline_core.answering.chat import as_message
from freshline_core.text.follow_ups import is_small_talk
from freshline_serve.http.common import admit, router
from freshline_serve.http.search import answer_to
from freshline_serve.http.streams import EVENT_STREAM, event, streamed, unless_gone

routes = router("chat")

_MODEL = "freshline"
_BUDGET_MS = 10_000
"""A front end cannot raise it, and a person would rather wait than have to ask again."""
_NO_TOKENS = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}

Text = Annotated[str, Field(min_length=0)]
"""Only with a constraint does pydantic refuse half of a surrogate pair."""


class ContentPart(BaseModel):
    text: Text = ""


class ChatMessage(BaseModel):
    role: str
    content: Text | list[ContentPart] | None = None

    @property
    def text(self) -> str:
        return "\n".join(each.text for each in self.content) if isinstance(self.content, list) else self.content or ""


class ChatRequest(BaseModel):
    """Front ends send many options for sampling, and tools. All but these are ignored."""

    messages: list[ChatMessage] = Field(max_length=MAX_TURNS, fail_fast=True)
    stream: bool | None = False


@routes.get("/v1/models")
async def models(request: Request) -> dict[str, Any]:
    """The one model that a chat front end can choose."""
    admit(request, "reader")
    return {"object": "list", "data": [{"id": _MODEL, "object": "model", "created": 0, "owned_by": _MODEL}]}


@routes.post("/v1/chat/completions", responses={200: {"content": {EVENT_STREAM: {}}}})
async def complete(body: ChatRequest, request: Request) -> Response:
    """An answer to the last message, as Markdown with its sources. Its `id` is the answer's in the log."""
    asked = _as_search(body.messages)
    is_idle = is_small_talk(asked.query or "")
    if body.stream:
        return await streamed(request, partial(answer_to, asked, request), _Chunks(is_idle), _failure)
    result = await unless_gone(request, answer_to(asked, request))
    message = {"role": "assistant", "content": "".join(as_message(result, is_idle))}
    completion = _reply(result, "chat.completion", message=message, finish_reason="stop")
    return Response(orjson.dumps(completion | {"usage": _NO_TOKENS}), media_type="application/json")


def _as_search(messages: list[ChatMessage]) -> SearchRequest:
    turns = [each for each in messages if each.role in ("user", "assistant")]
    if not turns or turns[-1].role != "user" or not turns[-1].text.strip():
        raise Invalid("messages: the last one has to be the user's, and to hold text")
    if len(turns[-1].text) > MAX_QUERY_CHARS:
        raise Invalid(f"messages: the last one has over {MAX_QUERY_CHARS:,} characters")
    history = [Turn.model_validate({"role": it.role, "content": it.text[:MAX_QUERY_CHARS]}) for it in turns[:-1]]
    return SearchRequest(query=turns[-1].text, history=history, budget_ms=_BUDGET_MS)


class _Chunks:
    def __init__(self, is_idle: bool) -> None:
        self._is_idle, self._sent = is_idle, 0
        self._first: AnswerResult | None = None
        """Every chunk has to give the same time."""

    def __call__(self, result: AnswerResult, is_last: bool) -> Iterator[bytes]:
        first = self._first = self._first or result
        deltas = [{"role": "assistant"}, *({"content": each} for each in as_message(result, self._is_idle))]
        for delta in ([*deltas, {}] if is_last else deltas[:-1])[self._sent :]:  # The sources wait for the end.
            self._sent += 1
            yield event(_reply(first, "chat.completion.chunk", delta=delta, finish_reason=None if delta else "stop"))
        if is_last:
            yield b"data: [DONE]\n\n"


def _reply(result: AnswerResult, kind: str, **choice: object) -> dict[str, Any]:
    head = {"id": result.answer_id, "object": kind, "created": int(result.generated_at.timestamp()), "model": _MODEL}
    return head | {"choices": [{"index": 0, **choice}]}


def _failure(error: FreshlineError) -> bytes:
    return event({"error": {"message": str(error), "type": "server_error", "code": error.status}})
