"""Servers on loopback."""

import json
import re
import subprocess
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlsplit

from tests.pipelines.scanning import eventually


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.route, self.query = urlsplit(self.path).path, dict(parse_qsl(urlsplit(self.path).query))
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self)
        reply = self.server.answer(self)
        self.status, headers, body = reply if isinstance(reply, tuple) else (200, {}, reply)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(self.status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        with suppress(ConnectionError):  # The client may have given up.
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body)

    do_HEAD = do_PROPFIND = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def serving(answer=None):
    """`answer` is a function from a request to a body, or to (status, headers, body)."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.home, server.requests, server.answer = f"http://127.0.0.1:{server.server_port}", [], answer
        server.url = f"{server.home}/items"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def serving_webdav(root, remembers_s=0):
    """rclone's own server. Gives the remote. If it remembers nothing, it lists a folder anew for each file in it."""
    log = root.with_name(f"{root.name}.log")
    options = ["--addr", "127.0.0.1:0", "--dir-cache-time", f"{remembers_s}s", "--config", ""]
    with log.open("w") as file, subprocess.Popen(["rclone", "serve", "webdav", *options, root], stderr=file) as server:
        try:
            assert eventually(lambda: "http://" in log.read_text(), 60), log.read_text()
            yield f":webdav,url='{re.search(r'http://[0-9.:]+', log.read_text())[0]}':"
        finally:
            server.kill()
