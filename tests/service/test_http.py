"""The API's contract: tokens, errors, limits and headers."""

import json

import httpx
import pytest

from tests.core.world import delete, upsert
from tests.running import Api, eventually


def test_push_search_answer_and_replay(api):
    event = upsert("policy", "Goods can be returned within 30 days.", 18, title="Refunds", uri="https://example.com/r")
    assert api.send("kb", event, wait="embedded")[0]["outcome"] == "applied"
    assert api.status("kb")["vectors_pending"] == 0
    response = api.post("/v1/answer", json={"query": "How long do I have to send something back?", "budget_ms": 20_000})
    found = response.json()
    assert (found["evidence"][0]["revision"], found["evidence"][0]["freshness"]["state"]) == (18, "fresh")
    assert "30 days" in found["answer"]["text"]
    assert response.headers["cache-control"] == "private, no-store"
    assert {"etag", "x-generated-at"} <= set(response.headers)

    api.send("kb", delete("policy", 19))
    assert api.search("refunds")["status"] == "no-authorized-evidence"
    assert api.ids("refunds", as_of=found["generated_at"]) == ["policy"]
    assert api.call("POST", f"/v1/answers/{found['answer_id']}/replay")["identical"] is True
    (cited, *_) = api.call("GET", "/v1/answers", source="kb", id="policy")["answers"]
    assert cited["citations"][0]["fate"] == "deleted"


def test_a_subject_that_the_corpus_lacks_is_refused(api):
    api.send("kb", upsert("a", "Goods can be returned within 30 days."), wait="embedded")
    assert api.search("Who painted the ceiling of the Sistine Chapel?")["status"] == "no-relevant-evidence"
    assert api.ids("Who painted the ceiling of the Sistine Chapel?", min_relevance=0) == ["a"]


@pytest.mark.parametrize(
    ("method", "path", "body", "role"),
    [
        ("POST", "/v1/search", {"query": "x"}, "reader"),
        ("POST", "/v1/search", {"query": "x", "principals": ["hr"]}, "delegate"),
        ("POST", "/v1/search", {"query": "x", "as_of": "2020-01-01T00:00:00Z"}, "auditor"),
        ("POST", "/v1/sources/kb/events", {"events": []}, "writer"),
        ("POST", "/v1/sources/kb/heartbeat", {}, "writer"),
        ("GET", "/v1/answers", None, "auditor"),
        ("GET", "/v1/status", None, "operator"),
        ("GET", "/metrics", None, "operator"),
        ("GET", "/v1/tokens", None, "admin"),
        ("PUT", "/v1/sources/new", {}, "admin"),
    ],
)
def test_each_route_needs_its_role(service, api, method, path, body, role):
    others = {"reader", "delegate", "writer", "operator", "auditor"} - {role, "delegate" if role == "reader" else role}
    assert api.as_caller(roles=sorted(others)).request(method, path, json=body).status_code == 403
    assert api.as_caller(roles=[role]).request(method, path, json=body).status_code == 200
    assert Api(service.url, "wrong").request(method, path, json=body).status_code == 401


def test_tenants_and_tokens(service, api):
    api.send("kb", upsert("a", "our memo"))
    answer_id, stranger = api.search("memo")["answer_id"], service.tenant()
    assert stranger.search("memo")["status"] == "no-authorized-evidence"
    assert stranger.get(f"/v1/answers/{answer_id}").status_code == 404
    assert api.post("/v1/tokens", json={"tenant": "default"}).status_code == 403

    made = api.call("POST", "/v1/tokens", {"roles": ["reader"]})
    reader = Api(service.url, made["token"])
    assert reader.ids("memo") == ["a"]
    assert made["token"].encode() not in b"".join(path.read_bytes() for path in service.data.glob("ledger.db*"))
    assert stranger.delete(f"/v1/tokens/{made['id']}").status_code == 404
    api.call("DELETE", f"/v1/tokens/{made['id']}")
    assert reader.post("/v1/search", json={"query": "memo"}).status_code == 401
    assert api.post("/v1/tokens", json={"expires_at": "2020-01-01T00:00:00Z"}).status_code == 422
    assert (service.data / "admin.token").stat().st_mode & 0o777 == 0o600


def test_a_token_limited_to_sources_reaches_no_others_and_cannot_mint_more(api):
    api.call("PUT", "/v1/sources/pay")
    for source in ("kb", "pay"):
        api.send(source, upsert(source, "a memo"))
    limited = api.as_caller(roles=["admin"], sources=["kb"])
    assert (limited.ids("memo"), limited.as_caller().ids("memo")) == (["kb"], ["kb"])
    assert list(limited.call("GET", "/v1/status")["sources"]) == ["kb"]
    refused = [
        limited.post("/v1/search", json={"query": "memo", "sources": ["pay"]}),
        limited.post("/v1/tokens", json={"sources": ["pay"]}),
        limited.get("/v1/sources/pay/history?id=pay"),
        limited.get(f"/v1/answers/{api.search('memo')['answer_id']}"),
    ]
    assert [each.status_code for each in refused] == [403] * 4


def test_changing_a_source_keeps_the_settings_that_are_left_out(api):
    api.call("PUT", "/v1/sources/kb", {"allow": ["staff"]})
    assert api.call("PUT", "/v1/sources/kb", {"class": "static"})["allow"] == ["staff"]


@pytest.mark.parametrize(
    ("path", "content", "status", "cause"),
    [
        ("/v1/search", '{"query": "x", "k": 0}', 422, "k: "),
        ("/v1/search", '{"qery": "x"}', 422, "qery: unknown key"),
        ("/v1/search", "{}", 422, "query: "),
        ("/v1/search", '{"query": "x", "as_of": "2020-01-01T00:00:00"}', 422, "as_of: "),
        ("/v1/search", '{"query": ', 400, "JSON"),
        ("/v1/search", '{"query": "\\ud800"}', 400, "JSON"),
        ("/v1/search", "[" * 10_000, 400, "JSON"),
        ("/v1/search", " " * 3_000_000, 413, "larger"),
        ("/v1/sources/kb/events", "[" * 100_000, 422, "nested"),
        ("/v1/sources/kb/events", json.dumps({"events": [delete("a")] * 1_001}), 413, "1,000"),
        ("/v1/sources/kb/events?wait=never", '{"events": []}', 422, "wait: "),
        ("/v1/sources/nowhere/events", '{"events": []}', 404, "nowhere"),
        ("/v1/sources/kb/sync", "", 409, "push"),
        ("/v1/nowhere", "", 404, "Not Found"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_requests_name_their_cause(api, path, content, status, cause):
    response = api.post(path, content=content)
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert cause in response.json()["detail"]


def test_no_character_of_a_query_is_syntax(api):
    api.send("kb", upsert("a", "plain words"))
    assert api.ids('NOT "plain" AND (words*) -plain \\ % \0 \'; DROP TABLE', min_relevance=0) == ["a"]


def test_a_retry_with_an_idempotency_key_is_not_applied_again(api):
    def write():
        return api.post(
            "/v1/sources/kb/events", json={"events": [upsert("a", "text")]}, headers={"Idempotency-Key": "k"}
        )

    first = write().json()["results"]
    api.send("kb", delete("a"))
    assert (write().json()["results"], api.ids(filters={})) == (first, [])


def test_uploads(api):
    def upload(name, content, wait="searchable", **fields):
        return api.post("/v1/sources/kb/files", files={"file": (name, content)}, data=fields, params={"wait": wait})

    page = b"<html><body><h1>Parking</h1><p>Bicycles are kept in the basement of the north building.</p></body></html>"
    assert upload("a.html", page, allow='["staff"]', revision="3").json()["results"][0]["outcome"] == "applied"
    assert (api.ids("bicycles"), api.ids("bicycles", principals=["staff"])) == ([], ["a.html"])
    assert upload("b.pdf", b"%PDF-1.7 cut off").json()["results"][0]["quarantined"]
    assert api.call("POST", "/v1/sources/kb/retry") == {"retried": 1, "quarantined": 1}
    upload("c.txt", b"parsed later", wait="accepted")
    assert eventually(lambda: api.ids("parsed later")) == ["c.txt"]
    refused = [upload("d.exe", b"x"), upload("d.txt", b"x", alow="[]"), upload("d.txt", b"x", allow="staff")]
    assert [each.status_code for each in refused] == [422] * 3


def test_readiness_needs_no_token(service):
    assert httpx.get(f"{service.url}/readyz", trust_env=False).status_code == 200
