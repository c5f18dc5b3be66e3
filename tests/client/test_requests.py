"""Retries, batches and errors, against a server that misbehaves on cue."""

import asyncio
import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from types import SimpleNamespace

import pytest

from freshline import AsyncClient, Client, errors
from freshline.api.ingest import Event
from freshline.client import blocking


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(blocking, "time", SimpleNamespace(sleep=taken.append))
    return taken


@pytest.fixture
def client(server, pauses):
    with Client(server.url, "secret", retries=2) as client:
        yield client


def upserts(count, text="text"):
    return ({"op": "upsert", "id": str(number), "text": text} for number in range(count))


def batch_sizes(server):
    return [len(json.loads(request.body)["events"]) for request in server.received]


def test_events_are_batched_by_count_and_keep_their_order(client, server):
    acknowledgement = client.send("s", upserts(2_500))
    assert batch_sizes(server) == [1_000, 1_000, 500]
    assert [result.id for result in acknowledgement.results] == [str(number) for number in range(2_500)]
    assert len({request.headers["Idempotency-Key"] for request in server.received}) == 3


@pytest.mark.parametrize(("megabytes", "sizes"), [(1.5, [2, 1]), (5, [1, 1, 1])])
def test_events_are_batched_by_size(client, server, megabytes, sizes):
    client.send("s", upserts(3, "x" * int(megabytes * 2**20)))
    assert batch_sizes(server) == sizes


def test_a_typed_event_sends_only_what_was_set(client, server):
    client.send("s", [Event(op="access", id="a", allow=[])])
    assert json.loads(server.received[0].body) == {"events": [{"op": "access", "id": "a", "allow": []}]}


def test_a_failure_midway_says_how_much_was_acknowledged(client, server):
    server.script = [(200, {}), (403, {})]
    with pytest.raises(errors.Forbidden) as raised:
        client.send("s", upserts(1_001))
    assert raised.value.__notes__ == ["The first 1000 events were acknowledged."]


@pytest.mark.parametrize("mishap", [None, (503, {}), (502, {}), (429, {})])
def test_a_batch_is_repeated_under_the_same_key(client, server, mishap):
    server.script = [mishap]
    assert client.upsert("s", "a", "text").outcome == "applied"
    first, second = server.received
    assert (first.body, first.headers["Idempotency-Key"]) == (second.body, second.headers["Idempotency-Key"])


@pytest.mark.parametrize("mishap", [None, (503, {})])
@pytest.mark.parametrize(
    "call",
    [Client.create_token, lambda client: client.backfill("s"), lambda client: client.upload("s", "a.txt", b"text")],
)
def test_what_may_have_happened_and_is_unsafe_twice_is_not_repeated(client, server, call, mishap):
    server.script = [mishap]
    with pytest.raises(errors.Unavailable):
        call(client)
    assert len(server.received) == 1


@pytest.mark.parametrize(("mishap", "revision"), [((429, {}), None), (None, 7)])
def test_an_upload_is_repeated_when_that_is_safe(client, server, mishap, revision):
    server.script = [mishap]
    assert client.upload("s", "a.txt", b"text", revision=revision).outcome == "applied"


def test_a_proxys_500_is_repeated_when_that_is_safe_and_the_services_own_is_not(client, server):
    proxys = (500, {"Content-Type": "text/html"})
    server.script = [proxys, (200, {}), proxys, (500, {})]
    assert client.upsert("s", "a", "text").outcome == "applied"
    with pytest.raises(errors.Unavailable):
        client.create_token()
    with pytest.raises(errors.FreshlineError, match="as told"):
        client.upsert("s", "a", "text")
    assert len(server.received) == 4


def test_retry_after_is_honoured_as_seconds_and_as_a_date(client, server, pauses):
    date = format_datetime(datetime.now(UTC) + timedelta(seconds=55), usegmt=True)
    server.script = [(429, {"Retry-After": "7"}), (503, {"Retry-After": date})]
    client.upsert("s", "a", "text")
    assert 7 <= pauses[0] < 8 < pauses[1] < 56


@pytest.mark.parametrize(("retry_after", "attempts"), [("1", 3), ("soon", 3), ("3600", 1)])
def test_retries_end(client, server, retry_after, attempts):
    server.script = [(429, {"Retry-After": retry_after})] * 5
    with pytest.raises(errors.Overloaded):
        client.upsert("s", "a", "text")
    assert len(server.received) == attempts


@pytest.mark.parametrize(
    "kind",
    [errors.Invalid, errors.Unauthenticated, errors.Forbidden, errors.NotFound, errors.Conflict, errors.TooLarge],
)
def test_a_refusal_is_the_services_own_error_and_final(client, server, kind):
    server.script = [(kind.status, {})]
    with pytest.raises(kind, match="as told"):
        client.search("anything")
    assert len(server.received) == 1


def test_another_kind_of_server_is_named(client, server):
    with pytest.raises(errors.FreshlineError, match=f"{server.url}/v1/search did not answer as Freshline does"):
        client.search("anything")


def test_a_repeated_heartbeat_vouches_for_the_same_moment(client, server):
    server.script = [(429, {})]
    client.heartbeat("s")
    first, second = (json.loads(request.body)["complete_through"] for request in server.received)
    assert first == second


def test_confirming_vouches_for_the_start_of_a_block_that_succeeded(client, server):
    with pytest.raises(ZeroDivisionError), client.confirming("s"):
        raise ZeroDivisionError
    with client.confirming("s"):
        inside = datetime.now(UTC)
    [heartbeat] = server.received
    assert datetime.fromisoformat(json.loads(heartbeat.body)["complete_through"]) <= inside


def test_a_name_cannot_change_the_route(client, server):
    client.heartbeat("a/../b?c")
    assert server.received[0].path == "/v1/sources/a%2F..%2Fb%3Fc/heartbeat"
    with pytest.raises(errors.Invalid):
        client.heartbeat("..")


def test_loopback_traffic_avoids_a_web_proxy(start_server, monkeypatch):
    service, proxy = start_server(), start_server()
    for name in ("http_proxy", "all_proxy"):
        monkeypatch.setenv(name, proxy.url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with Client(service.url, "secret") as client:
        client.heartbeat("s")
    assert (len(service.received), proxy.received) == (1, [])


def test_the_async_client_retries_and_confirms_too(server):
    async def write():
        async with AsyncClient(server.url, "secret") as client, client.confirming("s"):
            return await client.upsert("s", "a", "text")

    server.script = [None]
    assert asyncio.run(write()).outcome == "applied"
    assert [request.path.split("/")[-1] for request in server.received] == [
        *["events?wait=searchable"] * 2,
        "heartbeat",
    ]


def test_both_clients_have_the_same_operations():
    assert set(vars(Client)) ^ set(vars(AsyncClient)) == {
        *("close", "__enter__", "__exit__"),
        *("aclose", "__aenter__", "__aexit__"),
    }


@pytest.mark.parametrize(
    "code",
    [
        "from freshline import AsyncClient, Client",
        "from freshline_serve.cli.parser import build_parser; build_parser()",
    ],
)
def test_nothing_heavy_is_imported(code):
    loaded = subprocess.check_output([sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True)
    assert {"ray", "torch", "numpy", "sqlalchemy", "fastapi"}.isdisjoint(loaded.split())
