import json
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

HEAD = {"ledger_id": "l", "position": 1, "hash": "h"}


@dataclass
class Received:
    method: str
    path: str
    headers: Message
    body: bytes


class Scripted(HTTPServer):
    """Follows `script`, an entry a request: a body, (status, headers), or None to hang up. Then it acknowledges."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = []
        self.received = []


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.received.append(Received(self.command, self.path, self.headers, body))
        step = self.server.script.pop(0) if self.server.script else (200, {})
        if step is None:
            return
        status, headers = (200, {}) if isinstance(step, dict) else step
        usual = self.acknowledgement(body) if status == 200 else {"detail": "as told"}
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        reply = json.dumps(step if isinstance(step, dict) else usual)
        self.wfile.write(b"<html>" if headers.get("Content-Type") == "text/html" else reply.encode())

    do_GET = do_DELETE = do_POST

    def acknowledgement(self, body):
        events = json.loads(body).get("events", []) if body.startswith(b"{") else [{"id": "file"}]
        results = [{"id": event["id"], "revision": 1, "outcome": "applied"} for event in events]
        return {"results": results, "watermark": None, "ledger": HEAD}

    def log_message(self, *_):
        pass


@pytest.fixture
def start_server():
    servers = []

    def start():
        servers.append(server := Scripted())
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def server(start_server):
    return start_server()


@pytest.fixture(autouse=True)
def nothing_to_discover(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    for name in ("FRESHLINE_URL", "FRESHLINE_TOKEN", "FRESHLINE_DATA"):
        monkeypatch.delenv(name, raising=False)
