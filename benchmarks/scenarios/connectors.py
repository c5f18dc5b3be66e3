"""Each connector's first and unchanged scan, at the usual size and at ten times it. Servers are local stand-ins."""

import json
import logging
import os
import sqlite3
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import boto3
from moto.server import ThreadedMotoServer

from benchmarks.harness.bench import Bench
from benchmarks.harness.figures import Figure, Target, growth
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
from tests.pipelines.servers import serving, serving_webdav
from tests.pipelines.stand_ins import Website, Wiki

_KEY_VARIABLE, _KEY, _REGION = "FRESHLINE_BENCH_S3_KEY", "stand-in", "us-east-1"
_WEBDAV_REMEMBERS_S = 1


class Place(NamedTuple):
    """Where one source's documents go."""

    folder: Path
    server: Any
    """Its own web server."""
    s3: str
    remote: str
    """The folder, for rclone."""


Settings = dict[str, object]
Publish = Callable[[Place, int], Settings]
"""Makes a source hold so many documents, and returns its settings."""


def run(bench: Bench) -> Iterator[Figure]:
    sizes, root = bench.size((100, 1_000), (3, 30)), bench.folder()
    with ExitStack() as stack:
        s3, remote = stack.enter_context(_s3()), stack.enter_context(serving_webdav(root, _WEBDAV_REMEMBERS_S))
        places, sources = {}, {}
        # The service scans as it starts, so each source begins with one document and grows when its turn comes.
        for kind, size in product(_KINDS, sizes):
            name = f"{kind}-{size}"
            (root / name).mkdir()
            places[kind, size] = place = Place(root / name, stack.enter_context(serving()), s3, remote + name)
            sources[name] = {"kind": kind, **_KINDS[kind](place, 1), **ON_REQUEST}
        service = stack.enter_context(freshline_up(bench.folder(), sources))
        for source in sources:
            scan(service.client, source)
        for kind, publish in _KINDS.items():
            small, large = (_scans_ms(service.client, publish, places[kind, size], size) for size in sizes)
            yield growth(f"First scan, {kind}", sizes, "documents", (small[0], large[0]))
            yield growth(f"Unchanged scan, {kind}", sizes, "documents", (small[1], large[1]))
        bodies = sum(_is_for_a_body(request) for place in places.values() for request in place.server.requests)
        method = "at the servers of http, feed, xmltv, site and confluence"
        yield Figure("Bodies fetched by unchanged scans", bodies, "", Target("at most", 0), method=method)


def _scans_ms(client: Client, publish: Publish, place: Place, size: int) -> tuple[float, float]:
    """Leaves the server with the requests of the second scan alone."""
    publish(place, size)
    manifest, first_s = scan(client, place.folder.name)
    if manifest.added != size - 1:
        raise RuntimeError(f"the scan of {place.folder.name} added {manifest.added} documents, not {size - 1}")
    place.server.requests.clear()
    return first_s * 1_000, scan(client, place.folder.name)[1] * 1_000


def _is_for_a_body(request: Any) -> bool:
    return "body-format" in request.query if request.route.startswith("/wiki/") else request.status == 200


def _hosted(place: Place, path: str, content: str) -> Settings:
    place.server.answer = Website()
    place.server.answer.pages[path] = content.encode()
    return {"url": place.server.home + path}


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
    return {**_hosted(place, "/rows.json", json.dumps(rows(count))), **ROW_SETTINGS}


def _sql(place: Place, count: int) -> Settings:
    with closing(sqlite3.connect(place.folder / "rows.db")) as database, database:
        database.execute("create table if not exists rows (id primary key, title, text, year)")
        database.executemany("insert or ignore into rows values (:id, :title, :text, :year)", rows(count))
    return {"url": f"sqlite:///{place.folder}/rows.db", "query": "select * from rows", **ROW_SETTINGS}


def _site(place: Place, count: int) -> Settings:
    pages = {f"/{number}": f"<h1>{TITLE}</h1><p>{TEXT}</p>" for number in range(count)}
    settings = _hosted(place, "/sitemap.xml", Website.sitemap(place.server.home, pages).decode())
    place.server.answer.pages |= pages
    return {**settings, "delay": 0}


def _rclone(place: Place, count: int) -> Settings:
    _folder(place, count)
    for file in place.folder.iterdir():
        os.utime(file, (0, 10**9))  # One that was written just now would be read twice.
    time.sleep(_WEBDAV_REMEMBERS_S)
    return {"remote": place.remote, "everyone": True}


def _confluence(place: Place, count: int) -> Settings:
    place.server.answer = wiki = Wiki(page_size=100)
    for number in range(count):
        wiki.put(str(number), TITLE, f"<p>{TEXT}</p>", parent=str(number // 10) if number else None)
    return {"url": f"{place.server.home}/wiki", "spaces": ["ENG"]}


def _feed(place: Place, count: int) -> Settings:
    items = (
        f"<item><guid>n{n}</guid><title>{TITLE}</title><description>{TEXT}</description></item>" for n in range(count)
    )
    return _hosted(place, "/feed.xml", f'<rss version="2.0"><channel>{"".join(items)}</channel></rss>')


def _xmltv(place: Place, count: int) -> Settings:
    hours = [f"{datetime(2030, 1, 1, tzinfo=UTC) + timedelta(hours=n):%Y%m%d%H%M%S %z}" for n in range(count + 1)]
    programme = f'<programme start="{{}}" stop="{{}}" channel="one"><title>{TITLE}</title></programme>'
    return _hosted(place, "/guide.xml", f"<tv>{''.join(map(programme.format, hours, hours[1:]))}</tv>")


_KINDS: dict[str, Publish] = {
    "folder": _folder,
    "git": _git,
    "s3": _bucket,
    "table": _table,
    "http": _http,
    "feed": _feed,
    "xmltv": _xmltv,
    "sql": _sql,
    "site": _site,
    "rclone": _rclone,
    "confluence": _confluence,
}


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
