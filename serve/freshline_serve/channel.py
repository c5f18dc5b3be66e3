"""A short cut between replicas on one machine. A call through a Serve handle costs as much as the search itself.

It is used only where the number of replicas is fixed, since Serve cannot scale on calls that it does not see.
"""

import asyncio
import os
import pickle
import random
import socketserver
import struct
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

_LENGTH = struct.Struct("!I")

Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class NoAnswer(Exception):
    """No replica is listening, or the one that was asked has died."""


def _framed(value: object) -> bytes:
    data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return _LENGTH.pack(len(data)) + data


def private_folder() -> Path:
    """In the temporary folder that the launcher gives each of its nodes."""
    return Path(tempfile.gettempdir()) / "retrievers"


def listen(folder: Path, answer: Callable[[Any], object]) -> None:
    """Answers each connection in a thread of its own. Messages are pickles, so only this user may reach `folder`."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            while header := self.rfile.read(_LENGTH.size):
                self.wfile.write(_framed(answer(pickle.loads(self.rfile.read(*_LENGTH.unpack(header))))))

    class Server(socketserver.ThreadingUnixStreamServer):
        daemon_threads, request_queue_size = True, 256

        def handle_error(self, *_: object) -> None:
            """A caller that has run out of time hangs up."""

    folder.mkdir(0o700, exist_ok=True)
    draft, path = folder / f"{os.getpid()}.new", folder / f"{os.getpid()}.sock"
    server = Server(str(draft), Handler)
    draft.replace(path)  # Only now that it listens: callers remove a socket that refuses them.
    threading.Thread(target=server.serve_forever, args=(3_600,), name="channel", daemon=True).start()


class Channel:
    """Asks the least busy of the replicas that listen in a folder."""

    def __init__(self, folder: Path, replicas: int) -> None:
        self._folder, self._replicas = folder, replicas
        self._idle: dict[Path, list[Stream]] = {}
        self._busy: dict[Path, int] = {}

    async def call(self, message: object) -> Any:
        if len(self._busy) < self._replicas:
            self._busy = dict.fromkeys(self._folder.glob("*.sock"), 0) | self._busy
        if not self._busy:
            raise NoAnswer
        path = min(self._busy, key=lambda each: (self._busy[each], random.random()))
        self._busy[path] += 1
        try:
            return await self._exchange(path, message)
        except (OSError, EOFError) as error:
            if isinstance(error, ConnectionRefusedError):
                path.unlink(missing_ok=True)
            self._busy.pop(path, None)
            for _, writer in self._idle.pop(path, ()):
                writer.close()
            raise NoAnswer from None
        finally:
            if path in self._busy:
                self._busy[path] -= 1

    async def _exchange(self, path: Path, message: object) -> Any:
        idle = self._idle.setdefault(path, [])
        reader, writer = idle.pop() if idle else await asyncio.open_unix_connection(path)
        try:
            writer.write(_framed(message))
            data = await reader.readexactly(*_LENGTH.unpack(await reader.readexactly(_LENGTH.size)))
        except BaseException:
            writer.close()  # Its reply may still come, and must not be taken for the next caller's.
            raise
        idle.append((reader, writer))
        return pickle.loads(data)
