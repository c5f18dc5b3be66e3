"""The process that `sandbox.py` starts."""

import gc
import json
import os
import resource
import signal
import sys
from collections.abc import Sequence
from multiprocessing.connection import Connection
from pkgutil import resolve_name
from threading import Thread
from typing import Any

from freshline_pipelines.parsers.parsed import ParseError

_GRACE_S = 5

_parent: Connection | None = None
_timeout_s = 0.0


def allow(seconds: float = 0) -> None:
    """Starts the time limit anew, with so many seconds more, for work that is long by nature and is getting on."""
    if _parent:
        _parent.send_bytes(json.dumps({"allow_s": _timeout_s + seconds}).encode())
        _set_alarm(_timeout_s + seconds)


def _set_alarm(seconds: float) -> None:
    """The kernel's alarm ends even native code that holds the GIL, should the parent no longer be there to do it."""
    signal.setitimer(signal.ITIMER_REAL, seconds + _GRACE_S)


def _serve(connection: Connection) -> None:
    while True:
        (function, *arguments), payload = json.loads(connection.recv_bytes()), connection.recv_bytes()
        _set_alarm(_timeout_s)
        connection.send_bytes(json.dumps(attempt(function, payload, arguments)).encode())
        signal.setitimer(signal.ITIMER_REAL, 0)


def attempt(function: str, payload: bytes, arguments: Sequence[Any]) -> dict[str, Any]:
    try:
        return {"result": resolve_name(function)(payload, *arguments)}
    except ParseError as error:
        return {"error": str(error)}
    except MemoryError:
        return {"error": "too large: parsing needs more memory than the limit"}
    except RecursionError:
        return {"error": "too large: the file's parts are nested too deeply"}
    except ImportError as error:
        return {"error": f"parser crashed: cannot load {error.name}"}
    except Exception as error:
        # Only the type, since a library's message may quote the document.
        return {"error": f"corrupt: the file is damaged, or not what its name says ({type(error).__name__})"}


def _leave_with_parent() -> None:
    """Only the parent holds our standard input open. (Linux's death signal would follow its thread, not it.)"""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def main(descriptor: str, timeout_s: str, memory_bytes: str) -> None:
    global _parent, _timeout_s
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C in the terminal is not the file's fault.
    Thread(target=_leave_with_parent, daemon=True).start()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A dump would hold the document.
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (int(memory_bytes), int(memory_bytes)))
    sys.setrecursionlimit(10_000)  # Pages that never close their tags nest by the thousand.
    gc.set_threshold(100_000)  # Readers make many objects and few cycles.
    _parent, _timeout_s = Connection(int(descriptor)), float(timeout_s)
    _serve(_parent)
