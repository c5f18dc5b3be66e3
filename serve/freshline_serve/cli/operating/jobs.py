"""`backfill` and `reindex`."""

import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from freshline.api.admin import Job
from freshline.client import Client
from freshline_serve.cli.arguments.options import Commands, add_client_command
from freshline_serve.cli.operating.ray_jobs import add_ray_command
from freshline_serve.cli.terminal.output import note, report, say
from freshline_serve.cli.terminal.progress import ProgressLines, progress_bar

_POLL_S = 0.5
_ACTIVE = ("pending", "running")
_STYLES = {"succeeded": "bold green", "failed": "bold red"}


def add_commands(commands: Commands) -> None:
    backfill = add_client_command(commands, "backfill", "load a whole source with a Ray job", _backfill)
    _add_options(backfill, "source", nargs="?", metavar="SOURCE")
    reindex = add_client_command(commands, "reindex", "move to another embedding model, with no downtime", _reindex)
    _add_options(reindex, "--model", help="the new model's name or folder")
    add_ray_command(commands)


def _add_options(parser: ArgumentParser, subject: str, **settings: Any) -> None:
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument(subject, **settings)
    which.add_argument("--follow", metavar="JOB_ID", help="watch a job that was started earlier")
    which.add_argument("--cancel", metavar="JOB_ID", help="stop a job; what it has committed stays")
    parser.add_argument("--detach", action="store_true", help="do not wait for the job to end")


def _backfill(client: Client, args: Namespace) -> int:
    return _run(client, args, lambda: client.backfill(args.source))


def _reindex(client: Client, args: Namespace) -> int:
    return _run(client, args, lambda: client.reindex(args.model))


def _run(client: Client, args: Namespace, start: Callable[[], Job]) -> int:
    job = client.cancel_job(args.cancel) if args.cancel else client.job(args.follow) if args.follow else start()
    try:
        # Scripts get the id in the JSON, which has standard output to itself.
        (note if args.json else say)("Job ", (job.job_id, "cyan"), f"  {job.dashboard_url or ''}")
        job = job if args.detach else _watch(client, job)
    except KeyboardInterrupt:
        if not (args.follow or args.cancel):
            client.cancel_job(job.job_id)
            note("Cancelled. Run the command again to go on from here.")
        raise
    report(job, args.json, _show)
    return int(job.state == "failed" or (job.state == "stopped" and not args.cancel))


def _watch(client: Client, job: Job) -> Job:
    with progress_bar(job.state) if sys.stderr.isatty() else nullcontext(ProgressLines()) as advance:
        while job.state in _ACTIVE:
            advance(job.stage or job.state, job if job.stage else None)
            time.sleep(_POLL_S)
            job = client.job(job.job_id)
    return job


def _show(job: Job) -> None:
    done = f", {job.done:,} of {job.total:,} done" if job.total else ""
    say((job.state, _STYLES.get(job.state, "bold")), done, f": {job.message}" if job.message else "")
