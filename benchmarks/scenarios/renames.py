"""A large folder is loaded and then renamed, which should take no longer."""

from collections.abc import Iterator

from benchmarks.harness.bench import Bench
from benchmarks.harness.figures import Baseline, Figure, Target
from benchmarks.harness.service import freshline_up
from benchmarks.harness.sources import folder_source, scan, write_notes


def run(bench: Bench) -> Iterator[Figure]:
    files, root = bench.size(20_000, 200), bench.folder()
    with freshline_up(bench.folder(), {"files": folder_source(root)}) as service:
        scan(service.client, "files")
        write_notes(root / "before", files)
        first = Baseline("their first load", scan(service.client, "files")[1])
        (root / "before").rename(root / "after")
        manifest, seconds = scan(service.client, "files")
    if (manifest.added, manifest.changed, manifest.removed) != (0, files, 0):
        raise RuntimeError(f"only {manifest.changed} of {files} files were followed to their new place")
    yield Figure(f"Rename a folder of {files:,} files", seconds, "s", Target("within", 1), first)
