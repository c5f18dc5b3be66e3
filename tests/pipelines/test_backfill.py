"""The GPU's way of embedding a backlog, with a stand-in for the device."""

import threading
from types import SimpleNamespace

import pytest

from freshline.errors import Unavailable
from freshline_cluster import job
from freshline_cluster.jobs import lanes
from freshline_cluster.jobs.progress import ProgressLog
from freshline_core.clock import NEVER
from freshline_core.config import EmbeddingConfig
from freshline_core.embedding import pace
from freshline_core.embedding.queue import LEASE_US, Lane, embed_next, hurry, lease, queued, unleased
from freshline_core.models import DeviceError
from freshline_pipelines import data_jobs, embedding
from freshline_pipelines.embedding import Stride, embed_turn
from tests.core.world import MODEL, TENANT, Clock, WordEmbedder, upsert
from tests.pipelines.scanning import eventually, write

PASSAGES = 50


class Device(WordEmbedder):
    def __init__(self, before_each=lambda device: None):
        super().__init__()
        self.threads, self.batches, self._before_each, self._busy = set(), [], before_each, threading.Lock()

    def passages(self, texts):
        self.threads.add(threading.current_thread())
        with self._busy:
            self._before_each(self)
            self.batches.append(len(texts))
        return super().passages(texts)


@pytest.fixture
def world(world):
    world.source()
    world.send(*(upsert(str(number), f"Marker m{number}x") for number in range(PASSAGES)))
    return world


def test_a_bounded_few_leases_are_taken_while_the_device_works_and_each_is_one_commit(world):
    def is_ahead(device):
        if not device.batches:
            assert eventually(
                lambda: len(device.threads) == 2 and unleased(world.ledger, MODEL, NEVER) == PASSAGES - 24
            )

    device = Device(is_ahead)
    assert [*embed_turn(world.ledger, MODEL, device, Stride(8, 5, 2))] == device.batches == [8] * 5
    assert threading.current_thread() not in device.threads
    assert [*embed_turn(world.ledger, MODEL, Device(), Stride(8, 5, 2))] == [8, 2]
    assert (queued(world.ledger, MODEL), world.status().vectors_pending) == (0, 0)


def test_a_few_large_files_do_not_get_ahead_of_an_edit(world):
    world.embed()
    world.send(upsert("manual", "\n\n".join(f"# v{n}.0.0\n\nRelease r{n}x." for n in range(200))))
    world.send(upsert("note", "An edit"))
    assert [*lease(world.ledger, MODEL, 500).texts.values()] == ["An edit"]
    assert lease(world.ledger, MODEL, 500, Lane.LIVE) is None
    assert len(lease(world.ledger, MODEL, 500).texts) == 200


def test_a_long_document_that_someone_waits_for_goes_before_the_backlog_but_a_bulk_load_does_not(world):
    world.send(upsert("manual", "\n\n".join(f"# v{n}.0.0\n\nRelease r{n}x." for n in range(200))))
    hurry(world.ledger, TENANT, "kb", [*map(str, range(PASSAGES))])
    assert lease(world.ledger, MODEL, 500, Lane.LIVE) is None
    hurry(world.ledger, TENANT, "kb", ["manual"])
    texts = lease(world.ledger, MODEL, 500, Lane.LIVE).texts.values()
    assert (len(texts), all("Release" in text for text in texts)) == (200, True)


def test_the_live_lane_leaves_the_backlog_to_faster_workers_only_while_they_store(world, monkeypatch):
    monkeypatch.setattr(pace, "_OUTPACED_PER_THREAD_S", 2)
    watching, lanes_taken = pace.Pace(world.ledger, threads=1), []
    for own, others in [(0, 0), (20, 1), (0, 20), (0, 0)]:
        for count in filter(None, (own, others)):
            embed_next(world.ledger, MODEL, world.embedder.passages, count)
        watching.stored(own)
        world.clock.advance(4)
        lanes_taken.append(watching.last_lane())
    assert lanes_taken == [Lane.BACKFILL, Lane.BACKFILL, Lane.LIVE, Lane.BACKFILL]


def test_a_burst_of_edits_takes_the_cores_and_a_steady_stream_does_not_until_it_has_eased(world):
    precedence = pace.Precedence(world.clock, threads=2)

    def admitted(passages, every_s, times):
        return [(world.clock.advance(every_s), precedence.admits(passages))[1] for _ in range(times)]

    assert admitted(100, 0, 4) == [True, True, True, False]
    assert not any(admitted(5, 0.1, 600))
    assert all(admitted(5, 15, 1) + admitted(1, 0.1, 600))


@pytest.fixture
def embed(world, monkeypatch):
    """`lanes.embed_on_workers` on a cluster with one GPU. Stages run in place, and a wait outlasts any lease."""

    class Staged(list):
        def iter_batches(self, **_):
            return (result for stage, row in self for result in stage({"task": [row["task"]]}))

    def on_pool(rows, name, stage, arguments, pool):
        worker = stage(*arguments)
        return Staged((worker, row) for row in rows)

    monkeypatch.setattr(data_jobs, "_on_pool", on_pool)
    monkeypatch.setattr(data_jobs, "time", SimpleNamespace(sleep=lambda _: world.clock.advance(LEASE_US / 10**6)))
    monkeypatch.setitem(embedding.STRIDES, "cuda", Stride(8, 4, 1))
    monkeypatch.setattr(lanes, "_resources", lambda: {"CPU": 2, "GPU": 1})
    monkeypatch.setattr(lanes, "_background_ledger", lambda _: world.ledger)
    monkeypatch.setattr(lanes.Ledger, "open", lambda _: world.ledger)

    def run(setting, open_gpu, is_fed=lambda: False):
        cpu, reports = Device(), []
        monkeypatch.setattr(data_jobs, "open_embedder", lambda *_, device: open_gpu() if device == "cuda" else cpu)
        config = world.config.model_copy(update={"embedding": EmbeddingConfig(device=setting)})
        lanes.embed_on_workers(config, MODEL, lambda *report: reports.append(report), is_fed)
        assert (queued(world.ledger, MODEL), reports[-1][0]) == (0, reports[-1][1])
        return sum(cpu.batches)

    return run


def no_driver():
    raise DeviceError("the driver is too old")


def fails_at_its_third(device):
    if len(device.batches) == 2:
        raise DeviceError("its vectors are not finite")


@pytest.mark.parametrize(
    ("open_gpu", "on_cpus", "cause"),
    [(Device, 0, ""), (no_driver, PASSAGES, "too old"), (lambda: Device(fails_at_its_third), PASSAGES - 16, "finite")],
)
def test_auto_leaves_to_the_cpus_what_the_gpu_cannot_do_and_says_why(embed, caplog, open_gpu, on_cpus, cause):
    assert embed("auto", open_gpu) == on_cpus
    assert cause in caplog.text


def test_one_worker_embeds_what_is_read_while_it_runs_and_ends_with_the_reading(world, embed):
    unread, opened = [upsert(f"late {number}", f"Late l{number}x") for number in range(5)], []

    def is_fed():
        return bool(unread and world.send(unread.pop()))

    assert embed("auto", lambda: opened.append(Device()) or opened[-1], is_fed) == 0
    assert [sum(device.batches) for device in opened] == [PASSAGES + 5]


def test_cuda_does_not_fall_back(embed):
    with pytest.raises(DeviceError, match="too old"):
        embed("cuda", no_driver)


def test_a_commit_that_fails_is_made_again(embed, monkeypatch):
    store, outages = embedding.store, [Unavailable("the database is restarting")]

    def unsteady(*arguments):
        if outages:
            raise outages.pop()
        return store(*arguments)

    monkeypatch.setattr(embedding, "store", unsteady)
    assert (embed("auto", Device), outages) == (0, [])


def test_a_job_s_log_has_the_rate_and_the_time_left_now_and_then(capsys):
    progress = ProgressLog("embedding passages", clock := Clock())
    for wait_s, done in [(60, 100), (0, 101), (10, 300), (85, 2_000)]:
        clock.advance(wait_s)
        progress.show(done, 2_000)
    assert capsys.readouterr().out.splitlines() == [
        "embedding passages: 100 of 2,000",
        "embedding passages: 300 of 2,000, 20.0 a second, 85s left",
        "embedding passages: 2,000 of 2,000, 20.0 a second, 0s left",
    ]


def test_a_backfill_parses_what_a_killed_one_had_only_observed(world, tmp_path, monkeypatch):
    write(tmp_path / "notes", {"a.md": "The ferry sails at noon."})
    scanner = world.declare("notes", kind="folder", path="notes")
    with monkeypatch.context() as killed:
        killed.setattr(world.ingest, "_commit", lambda *_: [])
        scanner.scan()
    assert world.status("notes").documents == 0
    monkeypatch.setattr(lanes, "live_ingest", lambda _: world.ingest)
    monkeypatch.setattr(job, "_embed", lambda *_: None)
    job.backfill(world, "notes")
    assert world.ids("ferry", sources=["notes"]) == ["a.md"]
