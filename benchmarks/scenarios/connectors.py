"""Each connector's first and unchanged scan, at the usual size and at ten times it. Servers are local stand-ins."""

import json
import logging
import os
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import boto3
from moto.server import ThreadedMotoServer

from benchmarks.harness.bench import Bench
from benchmarks.harness.figures import Figure, growth
from benchmarks.harness.service import freshline_up
from benchmarks.harness.sources import (
    NOTE,
    ON_REQUEST,
    ROW_SETTINGS,
    TEXT,
    TITLE,
    folder_source,
    rows,
    scan,
    write_table,
)
from freshline.client import Client

_KEY_VARIABLE, _KEY, _REGION = "FRESHLINE_BENCH_S3_KEY", "stand-in", "us-east-1"


class Place(NamedTuple):
    """Where one source's documents go: a folder, its URL, and the endpoint of S3."""

    folder: Path
    url: str
    s3: str


Settings = dict[str, object]
Publish = Callable[[Place, int], Settings]
"""Makes a source hold so many documents, and returns its settings."""


def run(bench: Bench) -> Iterator[Figure]:
    sizes, root = bench.size((100, 1_000), (3, 30)), bench.folder()
    with _web(root) as url, _s3() as s3:
        places = {(kind, n): Place(root / f"{kind}-{n}", f"{url}/{kind}-{n}", s3) for kind in _KINDS for n in sizes}
        sources = {}
        # The service scans as it starts, so each source begins with one document and grows when its turn comes.
        for (kind, _), place in places.items():
            place.folder.mkdir()
            sources[place.folder.name] = {"kind": kind, **_KINDS[kind](place, 1), **ON_REQUEST}
        with freshline_up(bench.folder(), sources) as service:
            for source in sources:
                scan(service.client, source)
            for kind, publish in _KINDS.items():
                small, large = (_scans_ms(service.client, publish, places[kind, size], size) for size in sizes)
                yield growth(f"First scan, {kind}", sizes, "documents", (small[0], large[0]))
                yield growth(f"Unchanged scan, {kind}", sizes, "documents", (small[1], large[1]))


def _scans_ms(client: Client, publish: Publish, place: Place, size: int) -> tuple[float, float]:
    publish(place, size)
    (manifest, first_s), (_, again_s) = (scan(client, place.folder.name) for _ in range(2))
    if manifest.added != size - 1:
        raise RuntimeError(f"the scan of {place.folder.name} added {manifest.added} documents, not {size - 1}")
    return first_s * 1_000, again_s * 1_000


def _folder(place: Place, count: int) -> Settings:
    for number in range(count):
        (place.folder / f"{number}.md").write_text(NOTE)
    return folder_source(place.folder)


def _git(place: Place, count: int) -> Settings:
    _folder(place, count)
    git = ["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], ["commit", "-m", "Add notes"]):
        subprocess.run([*git, *command], cwd=place.folder, check=True, capture_output=True)
    return {"url": str(place.folder)}


def _bucket(place: Place, count: int) -> Settings:
    s3 = boto3.client("s3", _REGION, endpoint_url=place.s3, aws_access_key_id=_KEY, aws_secret_access_key=_KEY)
    s3.create_bucket(Bucket=place.folder.name)
    for number in range(count):
        s3.put_object(Bucket=place.folder.name, Key=f"{number}.md", Body=NOTE)
    keys = {"access_key_env": _KEY_VARIABLE, "secret_key_env": _KEY_VARIABLE}
    return {"url": f"s3://{place.folder.name}", "endpoint": place.s3, "region": _REGION, **keys}


def _table(place: Place, count: int) -> Settings:
    write_table(place.folder / "rows.csv", rows(count))
    return {"path": str(place.folder / "rows.csv"), **ROW_SETTINGS}


def _http(place: Place, count: int) -> Settings:
    (place.folder / "rows.json").write_text(json.dumps(rows(count)))
    return {"url": f"{place.url}/rows.json", **ROW_SETTINGS}


def _feed(place: Place, count: int) -> Settings:
    items = (
        f"<item><guid>n{n}</guid><title>{TITLE}</title><description>{TEXT}</description></item>" for n in range(count)
    )
    (place.folder / "feed.xml").write_text(f'<rss version="2.0"><channel>{"".join(items)}</channel></rss>')
    return {"url": f"{place.url}/feed.xml"}


def _xmltv(place: Place, count: int) -> Settings:
    hours = [f"{datetime(2030, 1, 1, tzinfo=UTC) + timedelta(hours=n):%Y%m%d%H%M%S %z}" for n in range(count + 1)]
    programme = f'<programme start="{{}}" stop="{{}}" channel="one"><title>{TITLE}</title></programme>'
    (place.folder / "guide.xml").write_text(f"<tv>{''.join(map(programme.format, hours, hours[1:]))}</tv>")
    return {"url": f"{place.url}/guide.xml"}


_KINDS: dict[str, Publish] = {
    "folder": _folder,
    "git": _git,
    "s3": _bucket,
    "table": _table,
    "http": _http,
    "feed": _feed,
    "xmltv": _xmltv,
}


class _QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        """Requests are not logged."""


@contextmanager
def _web(root: Path) -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietFiles, directory=root)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def _s3() -> Iterator[str]:
    os.environ[_KEY_VARIABLE] = _KEY
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    finally:
        server.stop()
