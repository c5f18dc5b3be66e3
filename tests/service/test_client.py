"""Every operation of the client, against the real service. Retries and discovery are in `tests/client`."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta

import pytest

from freshline import AsyncClient, Client
from freshline.errors import Conflict, Forbidden, Invalid, NotFound, Unauthenticated

REFUNDS = "Refunds are given within 30 days of purchase."
PATIENT = {"budget_ms": 30_000}


@pytest.fixture
def client(service, api):
    with Client(service.url, api.token) as client:
        yield client


def ids(result):
    return sorted(item.id for item in result.evidence)


def test_a_document_is_read_as_the_principals_given_even_if_they_are_none(service, api, client):
    client.upload("kb", "pay.txt", b"Salaries are paid monthly.", allow=["hr"])
    with Client(service.url, client.create_token(["delegate"], principals=["hr"]).token) as delegate:
        assert delegate.document("kb", "pay.txt").document.text == "Salaries are paid monthly."
        assert delegate.original("kb", "pay.txt", principals=["x", "hr"]) == b"Salaries are paid monthly."
        for read in (delegate.document, delegate.original):
            with pytest.raises(NotFound):
                read("kb", "pay.txt", principals=[])


def test_what_is_written_comes_back_typed(client):
    source = client.create_source("kb", class_="static")
    attributes = {"revision": 3, "title": "Refunds", "changed_at": date(2026, 9, 1), "metadata": {"year": 2026}}
    assert client.upsert("kb", "a/b c?", REFUNDS, **attributes).outcome == "applied"
    [evidence] = client.search("refunds", filters={"year": {"gte": 2020}}, **PATIENT).evidence
    assert (evidence.id, evidence.revision, evidence.text) == ("a/b c?", 3, REFUNDS)
    assert evidence.freshness.changed_at == "2026-09-01"
    assert "30 days" in client.answer("When are refunds given?", **PATIENT).answer.text
    assert (source.class_, client.status().sources["kb"].documents) == ("static", 1)


def test_a_bad_event_fails_alone_in_a_batch_and_raises_by_itself(client):
    events = [{"op": "upsert", "id": "good", "text": REFUNDS, "revision": 1}, {"op": "upsert", "id": "bad"}]
    assert [result.outcome for result in client.send("kb", events).results] == ["applied", "rejected"]
    with pytest.raises(Conflict):
        client.upsert("kb", "good", "Other text.", revision=1)
    with pytest.raises(Invalid, match="changed_at"):
        client.upsert("kb", "naive", REFUNDS, changed_at="2026-09-01T10:00:00")


def test_more_events_than_one_request_holds(client):
    acknowledgement = client.send("kb", ({"op": "delete", "id": str(number)} for number in range(1_001)))
    assert [result.id for result in acknowledgement.results] == [str(number) for number in range(1_001)]
    assert client.send("kb", []).ledger.position >= acknowledgement.ledger.position


def test_access_changes_and_deletes(client):
    client.upsert("kb", "refunds", REFUNDS, allow=["group:sales"])
    assert ids(client.search("refunds", principals=["group:sales"], **PATIENT)) == ["refunds"]
    client.set_access("kb", "refunds", [])
    assert client.search("refunds", principals=["group:sales"], **PATIENT).status == "no-authorized-evidence"
    assert client.delete("kb", "refunds").outcome == "applied"
    assert client.status().sources["kb"].documents == 0


def test_an_upload_carries_its_attributes(client, tmp_path):
    (file := tmp_path / "refunds.md").write_text(f"# Refunds\n\n{REFUNDS}")
    until = datetime.now(UTC) + timedelta(days=1)
    client.upload("kb", file, revision=2, allow=["user:a"], metadata={"tags": ["x"]}, valid_until=until)
    [evidence] = client.search("refunds", principals=["user:a"], **PATIENT).evidence
    assert (evidence.id, evidence.title, evidence.revision) == ("refunds.md", "Refunds", 2)
    assert (evidence.metadata["tags"], evidence.valid_until) == (["x"], until)


def test_a_broken_upload_is_quarantined_and_can_be_retried(client):
    assert client.upload("kb", "broken.pdf", b"not a PDF", id="report").quarantined
    retried = client.retry("kb", ["report"])
    assert (retried.retried, retried.quarantined) == (1, 1)


def test_confirming_moves_the_watermark_to_the_start_of_the_block(client):
    before = datetime.now(UTC)
    with client.confirming("kb"):
        inside = datetime.now(UTC)
        client.upsert("kb", "refunds", REFUNDS)
    assert before <= client.status().sources["kb"].watermark <= inside


def test_looking_back(client):
    client.upsert("kb", "refunds", REFUNDS)
    then = client.search("refunds", **PATIENT)
    client.upsert("kb", "refunds", REFUNDS.replace("30", "14"))

    assert client.search("refunds", as_of=then.generated_at).evidence[0].text == REFUNDS
    latest = client.history("kb", "refunds", limit=1)
    assert client.history("kb", "refunds", before=latest.next_cursor).events[-1].position < latest.events[0].position
    page = client.answers("kb", "refunds", since=then.generated_at - timedelta(minutes=1))
    assert (page.answers[-1].answer_id, page.answers[-1].citations[0].fate) == (then.answer_id, "corrected")
    assert client.answer_record(then.answer_id).query == "refunds"
    assert client.replay(then.answer_id).identical is True


def test_an_erasure_from_dry_run_to_lifted(client):
    client.upsert("kb", "refunds", REFUNDS)
    assert client.erase("kb", "refunds", dry_run=True).state == "dry-run"
    erasure_id = client.erase("kb", "refunds").erasure_id
    assert client.wait_until_purged(erasure_id).state == "purged"
    assert client.lift_erasure(erasure_id).state == "lifted"


def test_a_token_from_creation_to_revocation(client):
    new = client.create_token(["reader"], principals=["user:a"], sources=["kb"])
    assert new.id in [token.id for token in client.tokens()]
    with Client(client.url, new.token) as reader:
        assert (reader.whoami().tenant, reader.whoami().principals) == (new.tenant, ["user:a"])
        with pytest.raises(Forbidden, match="operator"):
            reader.status()
        client.revoke_token(new.id)
        with pytest.raises(Unauthenticated):
            reader.whoami()


def test_errors_name_their_cause(client):
    with pytest.raises(Invalid, match="k: "):
        client.search("refunds", k=0)
    with pytest.raises(Invalid, match="princpals: unknown key"):
        client.search("refunds", princpals=["user:a"])
    with pytest.raises(NotFound, match="missing"):
        client.upsert("missing", "a", REFUNDS)
    with pytest.raises(NotFound):
        client.job("missing")


def test_the_local_service_is_found_by_its_data_folder(service):
    with Client(data=service.data) as local:
        assert (local.url, local.whoami().tenant) == (service.url, "default")
        assert "freshline_" in local.metrics()


def test_threads_share_a_client(client):
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda number: client.upsert("kb", str(number), REFUNDS), range(8))
    assert [result.id for result in results] == [str(number) for number in range(8)]


def test_tasks_share_an_async_client(service, api):
    async def write_and_list():
        async with AsyncClient(service.url, api.token) as shared:
            await asyncio.gather(*(shared.upsert("kb", name, f"Note {name}.") for name in "abc"))
            return await shared.search(filters={}, **PATIENT)

    assert ids(asyncio.run(write_and_list())) == ["a", "b", "c"]
