"""`sources`, `sync` and `retry`."""

from argparse import Namespace
from typing import get_args

from freshline.api.admin import DeletedSource
from freshline.api.ingest import RetryResult, ScanManifest, Wait
from freshline.api.search import VisibleSources
from freshline.client import Client
from freshline_serve.cli.arguments.options import Commands, add_client_command
from freshline_serve.cli.terminal.output import count, report, say, table, when, working
from freshline_serve.cli.terminal.progress import following

_COUNTS = ("added", "changed", "removed", "held", "unreached", "unchanged", "skipped", "quarantined", "rejected")


def add_commands(commands: Commands) -> None:
    sources = add_client_command(commands, "sources", "list the sources and the fields to filter on", _sources)
    sources.add_argument("--delete", metavar="SOURCE", help="delete all of its documents; their history stays")
    sync = add_client_command(commands, "sync", "scan a source now", _sync)
    sync.add_argument("source", nargs="?", default="docs", metavar="SOURCE", help="default: docs")
    sync.add_argument("--force", action="store_true", help="carry out the removals that were held")
    sync.add_argument("--wait", choices=get_args(Wait), default="searchable", help="default: searchable")
    retry = add_client_command(commands, "retry", "parse a source's quarantined documents again", _retry)
    retry.add_argument("source", metavar="SOURCE")
    retry.add_argument("ids", nargs="*", metavar="ID", help="default: all of them")


def _sources(client: Client, args: Namespace) -> int:
    if args.delete is not None:
        with working(f"Deleting {args.delete}"):
            deleted = client.delete_source(args.delete)
        report(deleted, args.json, _show_deleted)
    else:
        report(VisibleSources(sources=client.sources()), args.json, _show_sources)
    return 0


def _sync(client: Client, args: Namespace) -> int:
    with following(client, args.source):
        manifest = client.sync(args.source, wait=args.wait, force=args.force)
    report(manifest, args.json, _show_manifest)
    return 0 if manifest.complete else 1


def _retry(client: Client, args: Namespace) -> int:
    with working(f"Retrying in {args.source}"):
        result = client.retry(args.source, args.ids or None)
    report(result, args.json, _show_retry)
    return 0


def _show_sources(found: VisibleSources) -> None:
    if not found.sources:
        return say("There is no source in which this token may see anything.")
    rows = ([each.name, each.kind, when(each.watermark), ", ".join(each.fields)] for each in found.sources)
    return table(("SOURCE", "KIND", "CONFIRMED", "FIELDS"), rows)


def _show_deleted(deleted: DeletedSource) -> None:
    say(f"Deleted {deleted.source} and its {count(deleted.documents, 'document')}.")


def _show_manifest(manifest: ScanManifest) -> None:
    counts = [f"{number:,} {name}" for name in _COUNTS if (number := getattr(manifest, name))]
    if manifest.checksum or manifest.listed:  # A topic has no listing, and nor has a scan that failed.
        say((f"{manifest.source}: ", "bold"), ", ".join([f"{manifest.listed:,} listed", *counts]))
    if manifest.complete:
        say(("complete", "green"), f", watermark {when(manifest.watermark)}")
    else:
        say(("incomplete", "bold red"), f": {manifest.reason}")


def _show_retry(result: RetryResult) -> None:
    say(f"Retried {count(result.retried, 'document')}; {result.quarantined:,} still quarantined.")
