"""Warm child processes with a time and a memory limit. `child.py` is the other end."""

import json
import os
import socket
import subprocess
import sys
from multiprocessing.connection import Connection
from threading import Lock, Timer
from typing import Any

from freshline_pipelines.parsers.isolation.child import attempt
from freshline_pipelines.parsers.parsed import ParseError

TIMEOUT_S = 60.0
MEMORY_BYTES = 2 * 2**30
IDLE_S = 300.0

_PROGRAM = f"import sys, {__package__}.child as child; child.main(*sys.argv[1:])"


def _priority() -> int:
    """The calling thread's, which a child inherits for good. So live and background work do not share children."""
    return os.getpriority(os.PRIO_PROCESS, 0)


class _Child:
    """A plain subprocess, since Ray's workers can neither fork safely nor be imported again by `spawn`."""

    def __init__(self, timeout_s: float, memory_bytes: int) -> None:
        self._timeout_s, self.priority = timeout_s, _priority()
        ours, theirs = socket.socketpair()
        with theirs:
            arguments = map(str, (theirs.fileno(), timeout_s, memory_bytes))
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM, *arguments],
                pass_fds=[theirs.fileno()],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "OPENBLAS_NUM_THREADS": "1"},
                stdin=subprocess.PIPE,
                # Libraries quote the document in their warnings.
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
        self._connection = Connection(ours.detach())

    def call(self, function: str, payload: bytes, *arguments: Any) -> dict[str, Any]:
        try:
            self._connection.send_bytes(json.dumps([function, *arguments]).encode())
            self._connection.send_bytes(payload)
            reply: dict[str, Any] = {"allow_s": self._timeout_s}
            while timeout_s := reply.get("allow_s"):
                if not self._connection.poll(timeout_s):
                    raise ParseError(f"timed out: parsing took more than {timeout_s:g}s")
                # JSON, not pickle: the child has just read a file that nobody vouches for.
                reply = json.loads(self._connection.recv_bytes())
            return reply
        except (EOFError, OSError):
            raise ParseError("parser crashed: the file is damaged or needs too much memory") from None

    def end(self) -> None:
        with self.process:
            self.process.kill()
        self._connection.close()


class Sandbox:
    """Calls that overlap get a child each, so a file that hangs holds up no other."""

    def __init__(self, timeout_s: float = TIMEOUT_S, memory_bytes: int = MEMORY_BYTES, idle_s: float = IDLE_S) -> None:
        self._limits = timeout_s, memory_bytes
        self._idle_s = idle_s
        self._idle: dict[_Child, Timer] = {}
        self._lock = Lock()

    def call(self, function: str, payload: bytes, *arguments: Any) -> Any:
        """The result of `module:function` on the payload and the arguments. Those and the result must fit JSON."""
        child = self._take()
        try:
            reply = child.call(function, payload, *arguments)
        except BaseException:
            child.end()
            raise
        self._rest(child)
        return _result(reply)

    def close(self) -> None:
        for child in list(self._idle):
            self._dismiss(child)

    def _take(self) -> _Child:
        with self._lock:
            for child in [child for child in reversed(self._idle) if child.priority == _priority()]:
                timer = self._idle.pop(child)
                timer.cancel()
                if child.process.poll() is None:
                    return child
                child.end()
        return _Child(*self._limits)

    def _rest(self, child: _Child) -> None:
        with self._lock:
            timer = self._idle[child] = Timer(self._idle_s, self._dismiss, [child])
            timer.daemon = True
            timer.start()

    def _dismiss(self, child: _Child) -> None:
        with self._lock:
            if timer := self._idle.pop(child, None):
                timer.cancel()
                child.end()


def call_in_place(function: str, payload: bytes, *arguments: Any) -> Any:
    """As `Sandbox.call`, without the limits or the wait for a child to start."""
    return _result(attempt(function, payload, arguments))


def _result(reply: dict[str, Any]) -> Any:
    if "error" in reply:
        raise ParseError(reply["error"])
    return reply["result"]
