"""The process that `sandbox.py` starts."""

import json
import os
import resource
import signal
import sys
from multiprocessing.connection import Connection
from pkgutil import resolve_name
from threading import Thread
from typing import Any

from freshline_pipelines.parsers.parsed import ParseError

_GRACE_S = 5


def serve(connection: Connection, timeout_s: float) -> None:
    while True:
        function, payload = connection.recv_bytes().decode(), connection.recv_bytes()
        # The kernel's alarm ends even native code that holds the GIL, should the parent no longer be there to do it.
        signal.setitimer(signal.ITIMER_REAL, timeout_s + _GRACE_S)
        connection.send_bytes(json.dumps(_attempt(function, payload)).encode())
        signal.setitimer(signal.ITIMER_REAL, 0)


def _attempt(function: str, payload: bytes) -> dict[str, Any]:
    try:
        return {"result": resolve_name(function)(payload)}
    except ParseError as error:
        return {"error": str(error)}
    except MemoryError:
        return {"error": "too large: parsing needs more memory than the limit"}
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
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C in the terminal is not the file's fault.
    Thread(target=_leave_with_parent, daemon=True).start()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A dump would hold the document.
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (int(memory_bytes), int(memory_bytes)))
    serve(Connection(int(descriptor)), float(timeout_s))


if __name__ == "__main__":
    main(*sys.argv[1:])
