import threading

from freshline_core.background import KeyedPool, repeat
from tests.pipelines.scanning import eventually


def test_a_step_that_fails_runs_again_and_its_message_stays_out_of_the_log(monkeypatch):
    logged, calls, stop, ended = [], [], threading.Event(), threading.Event()
    monkeypatch.setattr("freshline_core.background.log.error", lambda *parts: logged.extend(parts))
    text = "a secret"

    def step():
        calls.append(None)
        if len(calls) == 1:
            raise ValueError(text)
        stop.set()

    repeat("testing", step, stop, then=ended.set)
    assert ended.wait(30)
    assert len(calls) == 2
    assert "ValueError" in logged
    assert text not in "".join(logged)


def test_a_loop_that_is_stopped_during_its_delay_never_runs():
    calls, ended = [], threading.Event()
    repeat("testing", lambda: calls.append(None), delay_s=60, then=ended.set).set()
    assert ended.wait(30)
    assert not calls


def test_a_key_runs_one_step_at_a_time_and_holds_up_no_other():
    pool, release, calls = KeyedPool("testing", 2), threading.Event(), []
    pool.start("slow", lambda: release.wait(30) and None)
    pool.start("slow", lambda: calls.append("slow"))
    pool.start("quick", lambda: calls.append("quick"))
    assert eventually(lambda: pool.is_free("quick"))
    release.set()
    assert eventually(lambda: pool.is_free("slow"))
    assert calls == ["quick"]
