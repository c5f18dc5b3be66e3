"""`sync` and `retry`."""

from argparse import Namespace
from typing import get_args

from freshline.api.ingest import RetryResult, ScanManifest, Wait
from freshline.client import Client
from freshline_serve.cli.options import Commands, add_client_command
from freshline_serve.cli.output import count, report, say, when, working

_COUNTS = ("added", "changed", "removed", "unchanged", "skipped", "quarantined", "rejected")


def add_commands(commands: Commands) -> None:
    sync = add_client_command(commands, "sync", "scan a source now", _sync)
    sync.add_argument("source", nargs="?", default="docs", metavar="SOURCE", help="default: docs")
    sync.add_argument("--force", action="store_true", help="go ahead even if much of the source would be removed")
    sync.add_argument("--wait", choices=get_args(Wait), default="searchable", help="default: searchable")
    retry = add_client_command(commands, "retry", "parse a source's quarantined documents again", _retry)
    retry.add_argument("source", metavar="SOURCE")
    retry.add_argument("ids", nargs="*", metavar="ID", help="default: all of them")


def _sync(client: Client, args: Namespace) -> int:
    with working(f"Scanning {args.source}"):
        manifest = client.sync(args.source, wait=args.wait, force=args.force)
    report(manifest, args.json, _show_manifest)
    return 0 if manifest.complete else 1


def _retry(client: Client, args: Namespace) -> int:
    with working(f"Retrying in {args.source}"):
        result = client.retry(args.source, args.ids or None)
    report(result, args.json, _show_retry)
    return 0


def _show_manifest(manifest: ScanManifest) -> None:
    counts = [f"{number:,} {name}" for name in _COUNTS if (number := getattr(manifest, name))]
    say((f"{manifest.source}: ", "bold"), ", ".join([f"{manifest.listed:,} listed", *counts]))
    if manifest.complete:
        say(("complete", "green"), f", watermark {when(manifest.watermark)}")
    else:
        say(("incomplete", "bold red"), f": {manifest.reason}")


def _show_retry(result: RetryResult) -> None:
    say(f"Retried {count(result.retried, 'document')}; {result.quarantined:,} still quarantined.")
