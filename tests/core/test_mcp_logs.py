"""What a tool's call over HTTP leaves in the Gateway's log."""

import asyncio
from contextlib import suppress
from types import SimpleNamespace

import httpx
from fastapi import FastAPI
from starlette.requests import ClientDisconnect

from freshline_serve.http import mcp


def test_the_log_names_no_document(config, caplog):
    app, paths = FastAPI(), []
    app.state.service = SimpleNamespace(config=config)
    mcp.mount(app)

    @app.middleware("http")
    async def signed_in(request, go_on):
        request.state.token = "a-token"
        paths.append(str(request.url))
        return await go_on(request)

    async def read():
        params = {"name": "document", "arguments": {"source": "kb", "id": "quokka"}}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost") as http:
            with suppress(ClientDisconnect):  # As the guard does. One is also reported once a reply is complete.
                await http.post("/mcp", json=call)

    caplog.set_level("INFO", "httpx")
    asyncio.run(read())
    assert ("quokka" in paths[-1], "quokka" in caplog.text) == (True, False)
