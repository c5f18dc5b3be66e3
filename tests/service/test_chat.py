"""Conversations over HTTP: streams, and OpenAI's protocol through its own client."""

import json

import httpx
import openai
import pytest

FIRST = {"role": "user", "content": "How long is paternity leave?"}
MESSAGES = [
    {"role": "system", "content": "You are a helpful assistant."},
    FIRST,
    {"role": "assistant", "content": "Six weeks."},
    {"role": "user", "content": [{"type": "text", "text": "Is it paid?"}]},
]


@pytest.fixture
def stocked(api):
    paid = "Paternity leave lasts six weeks. Paternity leave is paid at 90% of your salary."
    api.send(
        "kb",
        {"op": "upsert", "id": "leave", "text": paid, "uri": "https://example.com/leave", "allow": ["staff"]},
        {"op": "upsert", "id": "counselling", "text": "Counselling is paid for by the company."},
        wait="embedded",
    )
    return api


def chat_client(api, *principals):
    token = api.as_caller(principals=principals).token
    http = openai.DefaultHttpxClient(trust_env=False)
    return openai.OpenAI(base_url=str(api.base_url.join("/v1")), api_key=token, http_client=http, max_retries=0)


def test_a_front_end_is_answered_as_its_key_streamed_or_not(stocked):
    with chat_client(stocked, "staff") as client, chat_client(stocked) as guest:
        (model,) = client.models.list()
        whole = client.chat.completions.create(model=model.id, messages=MESSAGES, temperature=0.7, user="anyone")
        text = whole.choices[0].message.content
        assert "90%" in text and "(https://example.com/leave)" in text and "When last observed at" in text
        record = stocked.call("GET", f"/v1/answers/{whole.id}")
        assert (record["query"], record["history"][0], record["kind"]) == ("Is it paid?", FIRST, "answer")

        chunks = [it.choices[0] for it in client.chat.completions.create(model="any", messages=MESSAGES, stream=True)]
        assert (chunks[0].delta.role, chunks[-1].finish_reason) == ("assistant", "stop")
        assert "90%" in "".join(each.delta.content or "" for each in chunks)

        told = guest.chat.completions.create(model=model.id, messages=[FIRST]).choices[0].message.content
        assert told.startswith("I found no answer")
        thanked = client.chat.completions.create(model=model.id, messages=[{"role": "user", "content": "thanks!"}])
        assert thanked.choices[0].message.content.startswith("Ask me")


def test_a_front_end_is_told_what_is_wrong(stocked):
    with chat_client(stocked) as client:
        with pytest.raises(openai.UnprocessableEntityError, match="has to be the user"):
            client.chat.completions.create(model="freshline", messages=MESSAGES[:3], stream=True)
        with pytest.raises(openai.AuthenticationError):
            client.with_options(api_key="wrong").models.list()


def test_a_streamed_answer_gives_its_claims_and_then_the_recorded_result(stocked):
    body = {"query": "Is it paid?", "history": [FIRST], "principals": ["staff"], "stream": True, "budget_ms": 20_000}
    response = stocked.post("/v1/answer", json=body)
    assert response.headers["content-type"].startswith("text/event-stream")
    assert "etag" not in response.headers
    events = [each.split("\n") for each in response.text.strip().split("\n\n") if not each.startswith(":")]
    *claims, (name, result) = [(name[len("event: ") :], json.loads(data[len("data: ") :])) for name, data in events]
    assert (name, {kind for kind, _ in claims}) == ("result", {"claim"})
    assert "".join(each["text"] for _, each in claims) == result["answer"]["text"]
    assert stocked.call("GET", f"/v1/answers/{result['answer_id']}")["answer"] == result["answer"]
    assert (
        stocked.post("/v1/answer", json=body | {"sources": ["absent"], "principals": None}).status_code
        == httpx.codes.NOT_FOUND
    )
