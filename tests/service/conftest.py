"""One real service for all of these tests. Each takes a tenant of its own, or one of the declared sources."""

import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.running import Service

CONFIG = {
    "classes": {
        "live": {"objective": "1s", "max_staleness": "1s"},
        "labelled": {"max_staleness": "1s", "on_stale": "label"},
        "asking": {"max_staleness": "1s", "on_stale": "refetch"},
    },
    "sources": {
        "handbook": {"kind": "folder", "path": "handbook", "access": {"pay/**": ["group:hr"]}},
        "unwatched": {"kind": "folder", "path": "unwatched", "class": "asking", "interval": "1h", "watch": False},
        "archive": {"kind": "folder", "path": "archive", "interval": "1h", "watch": False},
    },
    "redact": [r"\b\d{3}-\d{2}-\d{4}\b"],
    "serving": {"retrievers": {"min": 2}},
}


@pytest.fixture(scope="session")
def collector():
    """Takes OTLP traces on loopback. Its `spans` grow as they arrive."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            export = ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["content-length"])))
            server.spans += [
                span for each in export.resource_spans for scope in each.scope_spans for span in scope.spans
            ]
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.spans = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def service(tmp_path_factory, collector):
    folder = tmp_path_factory.mktemp("service")
    for source in CONFIG["sources"].values():
        (folder / source["path"]).mkdir()
    monitoring = {"otlp_endpoint": f"http://127.0.0.1:{collector.server_port}"}
    with Service(folder, CONFIG | {"monitoring": monitoring}) as running:
        yield running


@pytest.fixture
def api(service):
    """An admin of a new tenant, which has the push source `kb`."""
    with closing(service.tenant()) as admin:
        admin.call("PUT", "/v1/sources/kb")
        yield admin
