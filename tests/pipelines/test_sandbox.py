import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from freshline_pipelines.parsers import ParseError
from freshline_pipelines.parsers.isolation.sandbox import Sandbox
from tests.pipelines.scanning import eventually

PARSERS = "tests.pipelines.misbehaving"


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def sandbox():
    with closing(Sandbox(memory_bytes=2**29)) as sandbox:
        yield sandbox


def test_the_child_outlives_the_thread_that_started_it_but_not_close(sandbox):
    with ThreadPoolExecutor(1) as pool:
        pid = pool.submit(sandbox.call, f"{PARSERS}:pid", b"").result()
    assert sandbox.call(f"{PARSERS}:pid", b"") == pid
    sandbox.close()
    assert gone(pid)


@pytest.mark.skipif(sys.platform != "linux", reason="only on Linux has a thread its own priority")
def test_live_work_gets_no_child_of_background_work(sandbox):
    with ThreadPoolExecutor(1, initializer=os.nice, initargs=[1]) as background:
        pid = background.submit(sandbox.call, f"{PARSERS}:pid", b"").result()
        assert sandbox.call(f"{PARSERS}:pid", b"") != pid
        assert background.submit(sandbox.call, f"{PARSERS}:pid", b"").result() == pid


def test_a_crash_costs_one_file(sandbox):
    with pytest.raises(ParseError, match="parser crashed"):
        sandbox.call(f"{PARSERS}:crash", b"")
    assert sandbox.call("builtins:len", b"abc") == 3


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_memory_limit(sandbox):
    with pytest.raises(ParseError, match="too large"):
        sandbox.call(f"{PARSERS}:hoard", b"")


def test_a_hang_times_out_and_holds_up_no_other_file():
    with closing(Sandbox(timeout_s=2)) as sandbox, ThreadPoolExecutor(1) as pool:
        hanging = pool.submit(sandbox.call, f"{PARSERS}:hang", b"")
        assert sandbox.call("builtins:len", b"abc") == 3
        assert not hanging.done()
        with pytest.raises(ParseError, match="timed out"):
            hanging.result()


def test_work_that_gets_on_may_outlast_the_limit():
    with closing(Sandbox(timeout_s=1)) as sandbox:
        assert sandbox.call(f"{PARSERS}:plod", b"") == "done"


def test_an_idle_child_leaves():
    pid = Sandbox(idle_s=0.05).call(f"{PARSERS}:pid", b"")
    assert eventually(lambda: gone(pid))


def test_the_child_leaves_with_a_parent_that_cannot_clean_up():
    program = """import os, freshline_pipelines.parsers.isolation.sandbox as s
print(s.Sandbox().call("tests.pipelines.misbehaving:pid", b""), flush=True); os._exit(0)"""
    pid = int(subprocess.check_output([sys.executable, "-c", f"import sys; sys.path[:] = {sys.path}\n{program}"]))
    assert eventually(lambda: gone(pid))
