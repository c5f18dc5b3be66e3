"""A slow generator behind the real service: claims come while it writes, and it is let go when no one waits."""

import asyncio
import json
import socket
import threading
import time
from contextlib import suppress

import pytest

from tests.core.test_generator import model  # noqa: F401
from tests.core.world import upsert
from tests.service.test_chat import chat_client
from tests.service.test_mcp import configured, each_protocol, host

QUESTION = "How long do refunds take?"
FIRST = '{"answerable": true, "claims": [{"text": "Refunds take 30 days.", "passages": [1]}'
REST = (', {"text": "Refunds are paid by card.", "passages": [1]}]}', b"data: [DONE]\n\n")
PATIENCE_S = 60


@pytest.fixture
def stalling(service, api, model):  # noqa: F811
    """It writes one claim, and then waits for its request to be dropped."""
    api.send("kb", upsert("refunds", "Refunds take 30 days. Refunds are paid by card."))
    model.asked, model.dropped = threading.Event(), threading.Event()

    def stall(connection):
        model.asked.set()
        connection.settimeout(2 * PATIENCE_S)
        with suppress(ConnectionResetError):  # As it is closed if the claim was still unread.
            connection.recv(1)
        model.dropped.set()

    model.pieces = [FIRST, stall]
    url = f"http://127.0.0.1:{model.server_port}"
    with configured(service, generator={"url": url, "model": "slow", "timeout": "5m", "support_model": None}):
        yield model


def test_a_caller_that_leaves_after_a_claim_stops_the_generator_and_the_log_has_that_claim(api, stalling):
    with api.stream("POST", "/v1/answer", json={"query": QUESTION, "stream": True, "budget_ms": 20_000}) as response:
        lines = response.iter_lines()
        claim = json.loads(next(line for line in lines if line.startswith("data: ")).removeprefix("data: "))
        assert not stalling.dropped.is_set()
    assert stalling.dropped.wait(PATIENCE_S)
    record = api.call("GET", f"/v1/answers/{claim['answer_id']}")
    assert (record["answer"]["text"], record["degraded"][-1]) == (claim["text"], "unfinished")


def test_a_front_end_has_the_first_claim_while_the_second_is_written(api, stalling):
    heard, chunks = threading.Event(), []
    stalling.pieces = [FIRST, lambda _: heard.wait(), *REST]
    with chat_client(api) as client:
        messages = [{"role": "user", "content": QUESTION}]
        for chunk in client.chat.completions.create(model="freshline", messages=messages, stream=True, timeout=60):
            chunks.append(chunk)
            if chunk.choices[0].delta.content:
                heard.set()
    first, second, sources = filter(None, (each.choices[0].delta.content for each in chunks))
    assert ("30 days" in first, "by card" in second, "kb/refunds" in sources) == (True, True, True)
    ((id, _),) = {(each.id, each.created) for each in chunks}
    assert [each["answer_id"] for each in api.call("GET", "/v1/answers")["answers"]] == [id]


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/answer", {"query": QUESTION, "budget_ms": 20_000}),
        (
            "/mcp",
            {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
            | {"params": {"name": "answer", "arguments": {"query": QUESTION}}},
        ),
    ],
)
def test_a_hang_up_before_any_reply_stops_the_generator(api, stalling, path, body):
    content = json.dumps(body)
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {api.token}\r\nAccept: */*\r\n"
    with socket.create_connection((api.base_url.host, api.base_url.port)) as connection:
        connection.sendall(f"{head}Content-Length: {len(content)}\r\n\r\n".encode())
        time.sleep(0.2)  # Python's clients send the body apart, and the proxy then takes it another way.
        connection.sendall(content.encode())
        assert stalling.asked.wait(PATIENCE_S)
    assert stalling.dropped.wait(PATIENCE_S)
    assert api.call("GET", "/v1/answers")["answers"] == []


@each_protocol
def test_a_host_that_cancels_a_tool_stops_the_generator_and_can_go_on(service, api, stalling, mode):
    async def run():
        async with host(service, api.token, mode) as client:
            call = asyncio.create_task(client.call_tool("answer", {"query": QUESTION}))
            assert await asyncio.to_thread(stalling.asked.wait, PATIENCE_S)
            call.cancel()
            assert await asyncio.to_thread(stalling.dropped.wait, PATIENCE_S)
            history = [{"role": "user", "content": "How long is a refund?"}]
            return await client.call_tool("search", {"query": "Is it paid by card?", "history": history})

    (searched,) = asyncio.run(run()).structured_content["searched"]
    assert "refund" in searched
