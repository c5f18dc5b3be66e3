"""The retrievers and the MCP server, with the real libraries and the real service."""

import asyncio
import sys
from contextlib import closing

import mcp
import pytest
from langchain_core.runnables import RunnableLambda
from llama_index.core.schema import MetadataMode
from pydantic import ValidationError

from freshline import Client
from freshline.integrations import Abstained, langchain, llamaindex

REFUNDS = "Refunds are given within 30 days of purchase."
PATIENT = {"budget_ms": 30_000}


@pytest.fixture(autouse=True)
def no_tracing(monkeypatch):
    for name in ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING_V2"):
        monkeypatch.setenv(name, "false")


@pytest.fixture(scope="module")
def client(service):
    """These tests only read, so they share a tenant."""
    with closing(service.tenant()) as admin, Client(service.url, admin.token) as client:
        client.create_source("kb")
        client.upsert("kb", "refunds", REFUNDS, title="Refunds", revision=4, metadata={"freshness": "forged"})
        client.upsert("kb", "pay", "Salaries are paid monthly.", allow=["group:hr"])
        yield client


@pytest.fixture(params=["invoke", "ainvoke", "retrieve", "aretrieve"])
def retrieve(request, client):
    """Gives (text, metadata) pairs, through each framework's blocking and async call."""

    def retrieve(query, options=None, **settings):
        framework = langchain if "invoke" in request.param else llamaindex
        retriever = framework.FreshlineRetriever(client=client, options=PATIENT | (options or {}), **settings)
        found = getattr(retriever, request.param)(query)
        found = asyncio.run(found) if asyncio.iscoroutine(found) else found
        return [(item.page_content if framework is langchain else item.text, item.metadata) for item in found]

    return retrieve


def test_retrievers_give_evidence_with_provenance_and_never_an_abstention(retrieve):
    [(text, metadata)] = retrieve("refunds")
    assert (text, metadata["source"], metadata["id"], metadata["revision"]) == (REFUNDS, "kb", "refunds", 4)
    assert (metadata["freshness"], metadata["metadata"]) == ("fresh", {"freshness": "forged"})

    assert retrieve("volcanic eruptions on Jupiter's moons") == []
    assert retrieve("refunds", {"max_staleness_s": 0}, raise_on=()) == []
    with pytest.raises(Abstained, match="stale-evidence: ") as raised:
        retrieve("refunds", {"max_staleness_s": 0})
    assert raised.value.result.withheld[0].id == "refunds"


def test_langchain_takes_principals_for_one_call_of_a_chain(client):
    retriever = langchain.FreshlineRetriever(client=client, options=PATIENT)
    ids = RunnableLambda(lambda documents: [document.metadata["id"] for document in documents])
    assert "pay" in (retriever.bind(principals=["group:hr"]) | ids).invoke("When are salaries paid?")
    assert "pay" not in (retriever | ids).invoke("When are salaries paid?")
    with pytest.raises(ValidationError, match="principals"):
        langchain.FreshlineRetriever(client=client, principals=["group:hr"])


def test_llamaindex_shows_the_model_the_age_and_not_the_bookkeeping(client):
    [found] = llamaindex.FreshlineRetriever(client, options=PATIENT).retrieve("refunds")
    prompt = found.node.get_content(MetadataMode.LLM)
    assert "confirmed_at: 20" in prompt
    assert "digest" not in prompt


def test_mcp_tools(client):
    environment = {"FRESHLINE_URL": client.url, "FRESHLINE_TOKEN": client.create_token(["reader", "operator"]).token}
    server = mcp.StdioServerParameters(
        command=sys.executable, args=["-m", "freshline_serve.cli", "mcp"], env=environment
    )
    calls = [
        ("search", {"query": "refunds"}),
        ("answer", {"query": "When are refunds given?"}),
        ("status", {}),
        ("search", {"query": "When are salaries paid?", "principals": ["group:hr"]}),
        ("search", {"query": "refunds", "sources": ["not a name"]}),
        ("browse", {"sort": ["$title"]}),
        ("document", {"source": "kb", "id": "refunds", "start": 8}),
        ("sources", {}),
    ]

    async def converse():
        async with mcp.Client(server) as host:
            return (await host.list_tools()).tools, [await host.call_tool(*call) for call in calls]

    tools, (search, answer, status, restricted, mistaken, listing, part, sources) = asyncio.run(converse())
    assert all(tool.annotations.read_only_hint for tool in tools)
    assert (listing.structured_content["total"], part.structured_content["document"]["text"]) == (1, REFUNDS[8:])
    assert [each["name"] for each in sources.structured_content["sources"]] == ["kb"]
    assert search.structured_content["evidence"][0]["text"] == REFUNDS
    assert "30 days" in answer.structured_content["answer"]["text"]
    assert status.structured_content["sources"]["kb"]["class"] == "standard"
    assert "monthly" not in restricted.content[0].text
    assert mistaken.is_error
    assert "sources" in mistaken.content[0].text
