"""MCP over streamable HTTP, with the official client."""

import asyncio
from contextlib import asynccontextmanager, contextmanager

import httpx
import httpx2
import mcp
import pytest
import yaml
from mcp.client.auth.extensions.client_credentials import ClientCredentialsOAuthProvider
from mcp.client.streamable_http import streamable_http_client

from freshline.integrations.mcp import build_server
from tests.core.world import upsert
from tests.provider import Provider
from tests.running import eventually

METADATA = "/.well-known/oauth-protected-resource"
LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
ACCEPT = {"Accept": "application/json, text/event-stream"}
PAY = {"query": "When are salaries paid?"}

each_protocol = pytest.mark.parametrize("mode", ["auto", "legacy"])


@pytest.fixture
def api(api):
    api.send(
        "kb",
        upsert("staff", "Salaries are paid on the last day of the month."),
        upsert("board", "Salaries of directors are paid each quarter.", allow=["group:hr"]),
    )
    return api


@asynccontextmanager
async def host(service, token=None, mode="auto", headers=None, **options):
    headers = (headers or {}) | ({"Authorization": f"Bearer {token}"} if token else {})
    async with (
        httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False, **options) as http,
        mcp.Client(streamable_http_client(f"{service.url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


@contextmanager
def configured(service, **keys):
    original = service.config_file.read_text()
    try:
        service.config_file.write_text(yaml.safe_dump(yaml.safe_load(original) | keys))
        service.root.call("POST", "/v1/reload")
        yield
    finally:
        service.config_file.write_text(original)
        service.root.call("POST", "/v1/reload")


def anonymous(service, method, path, **options):
    return httpx.request(method, service.url + path, trust_env=False, timeout=120, **options)


def ids(result):
    assert not result.is_error, result.content
    return {each["id"] for each in result.structured_content["evidence"]}


@each_protocol
def test_callers_at_the_same_time_each_see_their_own_and_are_recorded(service, api, mode):
    callers = [api.as_caller(roles=["reader"], principals=[group]) for group in ("group:hr", "group:staff")]

    async def ask(caller):
        async with host(service, caller.token, mode, {"X-Request-Id": "turn-7"}) as client:
            calls = [("search", PAY), ("browse", {}), ("search", PAY | {"principals": ["group:hr"]})]
            return await asyncio.gather(*(client.call_tool(*call) for call in calls))

    async def both():
        return await asyncio.gather(*map(ask, callers))

    for caller, results, visible in zip(callers, asyncio.run(both()), [{"staff", "board"}, {"staff"}], strict=True):
        assert [ids(each) for each in results] == [visible] * 3
        record = api.call("GET", f"/v1/answers/{results[0].structured_content['answer_id']}")
        assert (record["token_id"], record["request_id"]) == (caller.call("GET", "/v1/tokens/self")["id"], "turn-7")


def test_the_tools_are_those_of_the_command_and_keep_to_the_tokens_roles(service, api):
    async def converse():
        async with host(service, api.as_caller(roles=["reader"]).token) as client, mcp.Client(build_server()) as local:
            assert (await client.list_tools()).tools == (await local.list_tools()).tools
            answer = (await client.call_tool("answer", PAY)).structured_content
            calls = [
                ("check", {"answer_id": answer["answer_id"]}),
                ("document", {"source": "kb", "id": "staff"}),
                ("document", {"source": "kb", "id": "board"}),
                ("status", {}),
            ]
            return answer, *[await client.call_tool(*call) for call in calls]

    answer, check, document, hidden, status = asyncio.run(converse())
    assert "last day" in answer["answer"]["text"]
    assert check.structured_content["changes"] == []
    assert "last day" in document.structured_content["document"]["text"]
    assert (hidden.is_error, status.is_error) == (True, True)
    assert "operator" in status.content[0].text


@each_protocol
def test_a_revoked_token_is_refused_at_its_next_call(service, api, mode):
    made, responses = api.call("POST", "/v1/tokens", {"roles": ["reader"]}), []

    async def keep(response):
        responses.append(response)

    async def converse():
        async with host(service, made["token"], mode, event_hooks={"response": [keep]}) as client:
            assert ids(await client.call_tool("search", PAY)) == {"staff"}
            api.call("DELETE", f"/v1/tokens/{made['id']}")
            with pytest.raises(mcp.MCPError):
                await client.call_tool("search", PAY)

    asyncio.run(converse())
    refusal = responses[-1]
    assert (refusal.status_code, refusal.headers["www-authenticate"]) == (401, 'Bearer error="invalid_token"')
    assert not any("mcp-session-id" in each.headers for each in responses)


def test_no_stream_can_be_held_open(api):
    assert [api.request(method, "/mcp", headers=ACCEPT).status_code for method in ("GET", "DELETE")] == [405, 405]
    meta = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
    listen = LIST | {"method": "subscriptions/listen", "params": {"_meta": meta, "notifications": {}}}
    headers = ACCEPT | {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": listen["method"]}
    assert api.post("/mcp", json=listen, headers=headers).json()["error"]["code"] == mcp.types.METHOD_NOT_FOUND


def test_bodies_have_the_limits_of_other_routes(api):
    large = b" " * (2 * 2**20 + 1)
    bodies = [large, iter([large]), b"[" + b"0," * 40_001 + b"0]", b"{"]
    assert [api.post("/mcp", content=body, headers=ACCEPT).status_code for body in bodies] == [413, 413, 413, 400]


def test_pages_of_other_origins_are_refused(service, api):
    def status(origin, **more):
        return api.post("/mcp", json=LIST, headers=ACCEPT | {"Origin": origin} | more).status_code

    assert (status(service.url), status("null"), status("https://kb.example.com")) == (200, 403, 403)
    assert status("http://other.example", Host="other.example") == 403
    with configured(service, public_url="https://KB.example.com:443/"):
        assert (status("https://kb.example.com"), status("https://kb.example.com.other.example")) == (200, 403)


def test_with_no_provider_there_is_nothing_to_discover(service):
    refusal = anonymous(service, "POST", "/mcp", json=LIST)
    assert (refusal.status_code, refusal.headers["www-authenticate"]) == (401, "Bearer")
    assert anonymous(service, "GET", f"{METADATA}/mcp").status_code == 404


class Memory:
    tokens = client = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client


def test_a_host_with_no_token_finds_the_provider_and_signs_in(service, api):
    async def search(auth):
        async with host(service, auth=auth) as client:
            return await client.call_tool("search", PAY)

    with Provider() as provider:
        resource, tenant = f"{service.url}/mcp", api.call("GET", "/v1/tokens/self")["tenant"]
        entry = {"issuer": provider.issuer, "audience": resource, "tenant": tenant, "require": {"scope": "kb.read"}}
        with configured(service, oidc=[{"issuer": "https://login.example.com", "audience": "freshline"}, entry]):
            provider.granted = {"groups": ["hr"]}
            auth = ClientCredentialsOAuthProvider(resource, Memory(), "host", "secret", issuer=provider.issuer)
            result = asyncio.run(search(auth))
            assert ids(result) == {"staff", "board"}
            record = api.call("GET", f"/v1/answers/{result.structured_content['answer_id']}")
            assert record["token_id"] == f"{provider.issuer}#ada"

            elsewhere = {"Authorization": f"Bearer {provider.token(aud='https://other.example/mcp', scope='kb.read')}"}
            refusal = anonymous(service, "POST", "/mcp", json=LIST, headers=ACCEPT | elsewhere)
            assert (refusal.status_code, "audience" in refusal.json()["detail"]) == (401, True)


def test_the_address_is_the_configured_one_and_never_a_forwarded_one(service):
    forwarded = {"X-Forwarded-Host": "other.example", "X-Forwarded-Proto": "https", "Forwarded": "host=other.example"}
    oidc = [{"issuer": "https://login.example.com", "audience": "freshline"}]
    for public_url in (None, "https://kb.example.com"):
        with configured(service, oidc=oidc, public_url=public_url):
            address = public_url or service.url
            refusal = anonymous(service, "POST", "/mcp", json=LIST, headers=forwarded)
            assert refusal.status_code == 401
            assert refusal.headers["www-authenticate"] == f'Bearer resource_metadata="{address}{METADATA}/mcp"'
            for path in ("", "/mcp"):
                found = anonymous(service, "GET", METADATA + path, headers=forwarded).json()
                assert (found["resource"], found["authorization_servers"]) == (address + path, [oidc[0]["issuer"]])


def test_spans_join_the_callers_trace_and_hold_nothing_that_was_sent(service, api, collector):
    trace_id = "5b" * 16

    async def converse():
        async with host(service, api.token, headers={"traceparent": f"00-{trace_id}-{'1c' * 8}-01"}) as client:
            assert (await client.call_tool("quokka", {})).is_error
            await client.call_tool("search", {"query": "quokka"})

    asyncio.run(converse())
    eventually(lambda: any(each.name == "search" and each.trace_id.hex() == trace_id for each in collector.spans))
    assert "quokka" not in str(collector.spans)
