import json
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlsplit

import boto3
import pytest
from moto.server import ThreadedMotoServer

from freshline_pipelines.connectors import table


@pytest.fixture(autouse=True)
def _tables_settle_quickly(monkeypatch):
    monkeypatch.setattr(table, "SETTLE_S", 0.02)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.query = dict(parse_qsl(urlsplit(self.path).query))
        self.server.requests.append(self)
        reply = self.server.answer(self)
        status, headers, body = reply if isinstance(reply, tuple) else (200, {}, reply)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        with suppress(ConnectionError):  # The client may have given up.
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    """Set `answer` to a function from a request to a body, or to (status, headers, body)."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.requests = f"http://127.0.0.1:{server.server_port}/items", []
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def s3_endpoint():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture(scope="session")
def s3_service(s3_endpoint):
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
    return boto3.resource("s3", "us-east-1", endpoint_url=s3_endpoint, **keys)


@pytest.fixture
def bucket(tmp_path, s3_service):
    return s3_service.create_bucket(Bucket=f"b{hash(tmp_path) % 10**9}")


@pytest.fixture
def s3_settings(bucket, s3_endpoint, monkeypatch):
    monkeypatch.setenv("TEST_KEY", "test-secret")
    keys = {"access_key_env": "TEST_KEY", "secret_key_env": "TEST_KEY"}
    return {"kind": "s3", "url": f"s3://{bucket.name}/docs", "endpoint": s3_endpoint, "region": "us-east-1", **keys}
