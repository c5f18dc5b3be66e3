"""Declared sources that are scanned only when a scenario asks, and cheap contents for them."""

import csv
from pathlib import Path

from benchmarks.harness.timing import timed
from freshline.api.ingest import ScanManifest
from freshline.client import Client

ON_REQUEST = {"interval": "1d", "class": "static"}
ROW_SETTINGS = {"key": "id", "columns": {"title": "title", "text": "text"}}
TITLE, TEXT = "Notice", "The ferry leaves at nine."
NOTE = f"# {TITLE}\n\n{TEXT}\n"


def folder_source(path: Path) -> dict[str, object]:
    return {"kind": "folder", "path": str(path), "watch": False, **ON_REQUEST}


def scan(client: Client, source: str) -> tuple[ScanManifest, float]:
    """The manifest, and the seconds until its changes were searchable."""
    manifest, seconds = timed(client.sync, source)
    if not manifest.complete:
        raise RuntimeError(f"the scan of {source} failed: {manifest.reason}")
    return manifest, seconds


def rows(count: int) -> list[dict[str, object]]:
    return [{"id": number, "title": TITLE, "text": TEXT, "year": 2000 + number % 25} for number in range(count)]


def write_table(file: Path, table: list[dict[str, object]]) -> None:
    with file.open("w", newline="") as stream:
        writer = csv.DictWriter(stream, table[0])
        writer.writeheader()
        writer.writerows(table)


def write_notes(root: Path, count: int) -> None:
    for number in range(count):
        folder = root / str(number // 500)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.md").write_text(NOTE)
