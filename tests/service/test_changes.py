"""Changes through HTTP, the clients, the command line, MCP and the console."""

import asyncio

import mcp
import pytest

from freshline import AsyncClient, Client
from freshline.integrations.mcp import build_server
from freshline_serve.cli import main
from tests.service.browsing import assert_accessible, chromium, press, shows, sign_in, visit

OLD, NEW = (f"Meals may be claimed up to {amount} euros a day." for amount in (40, 55))


@pytest.fixture
def client(service, api):
    with Client(service.url, api.token) as client:
        for id, text in (("expenses", OLD), ("expenses", NEW), ("parking", "Park at the annex.")):
            client.upsert("kb", id, text, wait="embedded")
        yield client


def test_a_reader_sees_earlier_text_once_the_source_allows_it(api, client):
    reader = api.as_caller(roles=["reader"])

    def first(**body):
        change = reader.call("POST", "/v1/changes", body)["changes"][0]
        return change["id"], change["kind"], change["before"], change["after"]

    assert first()[:2] == ("parking", "added")
    assert first(query="What can I spend on food?") == ("expenses", "edited", None, NEW)
    assert client.create_source("kb", history="readers").history == "readers"
    assert first(query="meals") == ("expenses", "edited", OLD, NEW)
    for body, status in (({"principals": []}, 403), ({"cursor": "0" * 64}, 422), ({"since": "yesterday"}, 422)):
        assert reader.post("/v1/changes", json=body).status_code == status
    found = client.changes("meals", limit=1)
    assert client.changes("meals", cursor=found.next_cursor).changes[0].after == OLD
    assert (client.check(found.answer_id).state, client.replay(found.answer_id).identical) == ("current", True)
    assert client.answer_record(found.answer_id).kind == "changes"


def test_the_command_and_the_mcp_tool(client, api, monkeypatch, capsys):
    monkeypatch.setenv("FRESHLINE_URL", client.url)
    monkeypatch.setenv("FRESHLINE_TOKEN", api.token)
    assert main(["changes", "meals", "--since", "1h ago"]) == 0
    assert f"edited kb/expenses\n    - {OLD}\n    + {NEW}\n" in capsys.readouterr().out
    client.upsert("kb", "parking", "Park at the quay.", changed_at="2026-06-01T10:00:00Z")
    assert main(["changes", "quay"]) == 0
    assert "edited kb/parking · made 2026-06-01 10:00:00Z" in capsys.readouterr().out

    async def call():
        async with mcp.Client(build_server(AsyncClient)) as host:
            return await host.call_tool("changes", {"query": "meals", "since": "2020-01-01T00:00:00Z"})

    assert asyncio.run(call()).structured_content["changes"][0]["after"] == NEW


def test_the_console_marks_what_differs(client, api):
    with chromium() as browser:
        page = browser.new_page()
        page.goto(client.url)
        sign_in(page, api.token)
        shows(page, "Evidence, with its age")
        visit(page, "changes")
        shows(page, "Park at the annex.")
        page.get_by_label("About").fill("meals")
        press(page, "Show")
        shows(page, "The most relevant first.")
        assert [page.locator(tag).inner_text() for tag in ("del", "ins")] == ["40", "55"]
        assert_accessible(page)
