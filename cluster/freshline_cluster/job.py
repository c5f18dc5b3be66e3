"""The entry point of Ray jobs: `python -m freshline_cluster.job backfill SOURCE`, or `... reindex MODEL`.

All progress is in the ledger, so a job that is stopped and submitted again goes on where it was.
"""

import argparse
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import ray
import ray.data  # Before there are two threads that would.

from freshline.errors import Conflict, FreshlineError, NotFound, Unavailable
from freshline_cluster import priority
from freshline_cluster.context import Context
from freshline_cluster.jobs import lanes
from freshline_cluster.jobs.progress import ProgressLog
from freshline_cluster.jobs.submitting import published_config
from freshline_cluster.launcher.runtime import NAMESPACE
from freshline_core.clock import to_us
from freshline_core.config import HOSTED, load_config
from freshline_core.embedding.choice import get_choice, put_choice, requested_model
from freshline_core.embedding.weights import begin_move, enqueue_everywhere, finish_move, model_for
from freshline_core.index.publishing.compaction import compact
from freshline_core.shards.backlog import abandoned
from freshline_pipelines.connectors.contract import SourceError
from freshline_pipelines.fetching import Counts, Items
from freshline_pipelines.ingest import Pass
from freshline_pipelines.scanning.scan import Scanner


def backfill(context: Context, source: str) -> None:
    config = context.config
    if source not in config.sources or config.sources[source].kind == "push":
        raise NotFound(f"the configuration declares no source {source!r} that can be scanned")
    model, is_read = get_choice(context.ledger).active, threading.Event()
    with ThreadPoolExecutor(1, "embedding") as beside:
        embedding = cache(partial(beside.submit, _embed, context, model, lambda: not is_read.is_set()))

        def lane(scan: Pass, items: Items) -> Counts:
            if lanes.usable_gpus(config):  # CPUs are better spent on making the text searchable.
                embedding()
            return _read(context, scan, items)

        try:
            ingest, tenant = lanes.live_ingest(context), config.sources[source].tenant
            manifest = Scanner(ingest, config, source, lane, partial(lanes.list_on_workers, source)).scan()
            # A scan passes over what a job that was killed had observed, and not yet parsed.
            ingest.stored(tenant, source, abandoned(context.ledger, tenant, source, to_us(manifest.started_at)))
        finally:
            is_read.set()
        print(
            f"listed {manifest.listed}: {manifest.added} added, {manifest.changed} changed, {manifest.removed} removed"
        )
        if not manifest.complete:
            raise Unavailable(manifest.reason)
        embedding().result()


def reindex(context: Context, name: str) -> None:
    """Queries use the old model until a tenant's manifest names the new one, which is one atomic step."""
    ledger = context.ledger
    model = model_for(ledger, requested_model(context.config, name))
    if get_choice(ledger).active != model:
        begin_move(ledger, model)
        _embed(context, model, lambda: False)
        finish_move(ledger, model)
    else:  # This is how a reindex that was cancelled is given up, and one that was killed as it switched is finished.
        put_choice(ledger, get_choice(ledger).moving_to(None))
        enqueue_everywhere(ledger, model)
    for tenant in ledger.tips():
        compact_now(context, tenant)
    print(f"the data now uses {name.removeprefix(HOSTED)}; set embedding.model to it")


def _read(context: Context, scan: Pass, items: Items) -> Counts:
    progress, done = ProgressLog("reading documents", context.ledger.clock), 0
    for counts in lanes.ingest_on_workers(context.config, scan, items):
        done += counts["done"] - counts["unread"]
        progress.show(done, len(items))
        yield counts


def _embed(context: Context, model: str, is_fed: Callable[[], bool]) -> None:
    lanes.embed_on_workers(context.config, model, ProgressLog("embedding passages", context.ledger.clock).show, is_fed)


def compact_now(context: Context, tenant: str) -> None:
    while True:
        with suppress(Conflict):  # The scheduler published first.
            compact(context.ledger, context.store, tenant)
            return


def parser() -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(prog="python -m freshline_cluster.job")
    made.add_argument("job", choices=["backfill", "reindex"])
    made.add_argument("subject", help="the source to load, or the model to move to")
    made.add_argument("--config", type=Path, help="by default, that of the service on this cluster")
    return made


def main() -> int:
    args = parser().parse_args()
    priority.lower(priority.BACKGROUND)
    # Only ever joins the cluster that submitted it; starting one is the launcher's business.
    ray.init(os.environ.get("RAY_ADDRESS", "auto"), namespace=NAMESPACE)
    try:
        config = load_config(args.config) if args.config else published_config()
        {"backfill": backfill, "reindex": reindex}[args.job](Context(config), args.subject)
    except (FreshlineError, SourceError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
