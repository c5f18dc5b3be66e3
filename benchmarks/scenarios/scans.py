"""Scans of large sources in which nothing, or next to nothing, has changed.

All the documents have the same few words, so that the first load does not wait for the model.
"""

from collections.abc import Iterator

from benchmarks.harness.bench import Bench
from benchmarks.harness.figures import Figure, Target
from benchmarks.harness.service import freshline_up
from benchmarks.harness.sources import ON_REQUEST, ROW_SETTINGS, folder_source, rows, scan, write_notes, write_table


def run(bench: Bench) -> Iterator[Figure]:
    files, row_count = bench.size((50_000, 100_000), (200, 400))
    folder, table = bench.folder(), bench.folder() / "table.csv"
    write_notes(folder, files)
    write_table(table, rows(row_count))
    sources = {
        "files": folder_source(folder),
        "table": {"kind": "table", "path": str(table), **ROW_SETTINGS, **ON_REQUEST},
    }
    with freshline_up(bench.folder(), sources) as service:
        for source in sources:
            scan(service.client, source)

        manifest, seconds = scan(service.client, "files")
        method = f"{manifest.unchanged:,} found unchanged"
        yield Figure(f"Unchanged scan of {files:,} files", seconds, "s", Target("at most", 5), method=method)

        edited = rows(row_count)
        edited[row_count // 2]["text"] = "This row was edited."
        write_table(table, edited)
        manifest, seconds = scan(service.client, "table")
        if not manifest.changed:
            raise RuntimeError("the scan did not find the edited row")
        committed = manifest.added + manifest.changed + manifest.removed
        yield Figure(f"One row changed in {row_count:,}: documents committed", committed, "", Target("at most", 1))
        yield Figure(f"One row changed in {row_count:,}: the scan", seconds, "s")
