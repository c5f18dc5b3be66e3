"""The promises, through the real service with its two Retrievers."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

from tests.core.world import access, upsert
from tests.crash.history import check
from tests.crash.workload import Workload
from tests.running import eventually


def test_a_watched_folder_is_followed(service):
    root, folder = service.root, service.folder / "handbook"

    def texts(**fields):
        return [each["text"] for each in root.search("quokka", k=1, sources=["handbook"], **fields)["evidence"]]

    (folder / "stays.md").write_text("Unrelated.")
    (folder / "pets.md").write_text("A quokka is welcome.")
    eventually(lambda: texts() == ["A quokka is welcome."])
    (folder / "pets.md").write_text("No quokka is welcome.")
    eventually(lambda: texts() == ["No quokka is welcome."])
    (folder / "pay").mkdir()
    (folder / "pets.md").rename(folder / "pay" / "pets.md")
    eventually(lambda: not texts() and texts(principals=["group:hr"]))
    (folder / "pay" / "pets.md").unlink()
    eventually(lambda: not texts(principals=["group:hr"]))
    assert root.call("POST", "/v1/sources/handbook/sync")["complete"]


def test_stale_evidence_is_withheld_until_a_heartbeat(api):
    api.call("PUT", "/v1/sources/kb", {"class": "live"})
    api.send("kb", upsert("a", "The ferry is running."))
    eventually(lambda: api.search("ferry")["status"] == "stale-evidence")
    assert api.status("kb")["late_stage"] == "undiscovered"
    eventually(lambda: api.call("POST", "/v1/sources/kb/heartbeat") and api.ids("ferry"))


def test_refetch_asks_the_connector(service):
    (service.folder / "unwatched" / "a.md").write_text("The lighthouse is open.")
    service.root.call("POST", "/v1/sources/unwatched/sync")
    eventually(lambda: service.root.status("unwatched")["stale"])
    found = service.root.search("lighthouse", sources=["unwatched"])
    assert (found["status"], "refetch" in found["timings_ms"]) == ("evidence-ready", True)


def test_a_thousand_revocations_hold_on_both_replicas_under_concurrent_queries(service, api):
    assert len(service.processes("freshline:Retriever")) == 2
    api.send("kb", *(upsert(str(n), "memo", allow=["red"]) for n in range(1_000)))
    revoked, stop = set(), threading.Event()

    def leaks():
        before = set(revoked)
        return len(before & set(api.ids(filters={}, principals=["red"], k=3)))

    def read():
        return sum(leaks() for _ in iter(lambda: stop.wait(0.02), True))

    with ThreadPoolExecutor(2) as pool:
        readers, leaked = [pool.submit(read) for _ in range(2)], 0
        try:
            for n in range(1_000):  # In listing order, so the one just revoked would lead the page.
                api.send("kb", access(str(n), ["blue"]))
                revoked.add(str(n))
                leaked += leaks()
        finally:
            stop.set()
        assert leaked + sum(reader.result() for reader in readers) == 0


def test_nothing_is_lost_or_leaked_while_owners_and_a_replica_are_killed(service, api):
    with Workload([api]) as workload:
        for title in ("Owner", "freshline:Retriever", "Owner"):
            done = workload.history.writes
            eventually(lambda done=done: workload.history.writes > done + 20)
            for process in service.processes(title)[: None if title == "Owner" else 1]:
                process.kill()
        # Owners start at a low priority, so beside another suite they can take long.
        eventually(lambda: workload.history.writes > done + 60, 180)
        eventually(lambda: len(service.processes("freshline:Retriever")) == 2)
    assert check(workload.audit()) == {}


def test_an_erasure_reaches_every_file(service, api):
    api.send("kb", upsert("xylophonist", "The xylophonist lives here.", title="xylophonist"), wait="embedded")
    assert api.ids("xylophonist") == ["xylophonist"]
    api.call("GET", "/v1/sources/kb/history", id="xylophonist")
    receipt = api.call("POST", "/v1/erasures", {"source": "kb", "id": "xylophonist"})
    assert (receipt["state"], api.ids(filters={})) == ("hidden", [])
    eventually(lambda: api.call("GET", f"/v1/erasures/{receipt['erasure_id']}")["state"] == "purged", 120)
    files = [path for folder in (service.data, (service.data / "logs" / "ray").resolve()) for path in folder.rglob("*")]
    assert [path for path in files if path.is_file() and b"xylophonist" in path.read_bytes()] == []
    assert service.run("verify", "--expect-head", receipt["ledger"]["hash"]).returncode == 0


def test_a_lost_segment_file_is_written_again(service, api):
    api.send("kb", upsert("a", "sealed words"), wait="embedded")
    folder = service.data / "segments" / api.call("GET", "/v1/tokens/self")["tenant"]
    (sealed,) = eventually(lambda: list(folder.glob("*.arrow")), 120)
    sealed.write_bytes(b"")
    eventually(lambda: [path for path in folder.glob("*.arrow") if path != sealed], 120)
    assert (api.ids("sealed"), api.status("kb")["passages_embedded"]) == (["a"], 1)


def test_the_canary_runs_and_stays_out_of_sight(api):
    assert eventually(lambda: api.status("kb")["canary"], 120)["ok"]
    status = api.status("kb")
    assert (status["documents"], status["slo"]["count"], status["slo"]["state"]) == (0, 0, "met")
    assert api.call("GET", "/v1/answers")["answers"] == []
    metrics = api.get("/metrics").text
    assert 'freshline_canary_ok{source="kb"' in metrics
    assert "handbook" not in metrics


def test_a_large_scan_goes_through_ray_data(service):
    for n in range(2_100):
        (service.folder / "archive" / f"{n}.txt").write_text(f"Box {n % 5} holds letters.")
    time.sleep(0.1)  # A file that is still being written is left for the next try.
    manifest = service.root.call("POST", "/v1/sources/archive/sync", wait="embedded")
    assert (manifest["complete"], manifest["added"]) == (True, 2_100)
    assert service.root.status("archive")["passages_embedded"] == 5
    assert list((service.data / "logs" / "ray").glob("ray-data/*")), "Ray Data logs each job that it runs"


def test_one_trace_follows_a_change_and_a_query_through_their_processes(api, collector):
    def spans_of(trace_id, path, **request):
        assert api.post(path, headers={"traceparent": f"00-{trace_id}-{'1' * 16}-01"}, **request).is_success
        return lambda: {each.name for each in list(collector.spans) if each.trace_id.hex() == trace_id}

    written = spans_of("a1" * 16, "/v1/sources/kb/files", files={"file": ("a.md", b"The okapi is shy.")})
    asked = spans_of("b2" * 16, "/v1/search", json={"query": "Is the okapi shy?", "budget_ms": 20_000})
    eventually(lambda: {"write", "split", "index", "Scheduler.parse", "parse"} <= written())
    eventually(lambda: {"search", "Retriever.call", "Reranker.judge"} <= asked())
    metrics = api.get("/metrics").text
    assert 'freshline_queue_delay_seconds{source="kb",stage="embedding"' in metrics
    assert "freshline_correction_age_seconds{" in metrics


def test_spans_cover_each_stage_and_hold_no_text(service, collector):
    (service.folder / "handbook" / "traced.md").write_text("The marmoset is traced.")
    eventually(lambda: service.root.ids("marmoset", sources=["handbook"]))
    service.root.call("POST", "/v1/answer", {"query": "Is the marmoset traced?", "budget_ms": 20_000})
    stages = {"fetch", "parse", "index", "lexical retrieval", "reranking", "generation"}
    eventually(lambda: stages <= {span.name for span in collector.spans})
    assert any(each.key == "ledger.position" for span in collector.spans for each in span.attributes)
    assert not any("marmoset" in str(span) or "traced.md" in str(span) for span in list(collector.spans))
