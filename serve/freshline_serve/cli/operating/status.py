"""`status`."""

from argparse import Namespace
from collections.abc import Iterator

from rich.filesize import decimal

from freshline.api.status import Percentiles, ServiceStatus, SourceStatus
from freshline.client import Client
from freshline.errors import NotFound
from freshline_serve.cli.arguments.options import Commands, add_client_command
from freshline_serve.cli.terminal.output import Part, count, say, show_json, span, table, when
from freshline_serve.cli.terminal.progress import pace

_DOCUMENTS_SHOWN = 5


def add_commands(commands: Commands) -> None:
    parser = add_client_command(commands, "status", "show how fresh each source is, and what is late", _status)
    parser.add_argument("sources", nargs="*", metavar="SOURCE", help="only these, in more detail")
    parser.add_argument("--check", action="store_true", help="exit with 1 if the service or a source is unwell")


def _status(client: Client, args: Namespace) -> int:
    status = client.status()
    if unknown := set(args.sources) - status.sources.keys():
        raise NotFound(f"there is no source {min(unknown)!r}; choose from: {', '.join(status.sources) or 'none yet'}")
    if args.sources:
        status.sources = {name: status.sources[name] for name in args.sources}
    if args.json:
        show_json(status)
    else:
        _show(status, in_detail=bool(args.sources))
    if args.check:
        client.check_ready()
    is_well = all(source.healthy for source in status.sources.values()) and not any(_faults(status))
    return int(args.check and not is_well)


def _faults(status: ServiceStatus) -> Iterator[str]:
    """Those that are no one source's."""
    for failure in status.failures:
        yield f"{failure.task} has failed since {when(failure.since)}: {failure.error}"
    for shard in status.shards:
        if shard.error:
            yield f"shard {shard.name}: {shard.error}"
    for hook in status.webhooks:
        if hook.last_error:
            since, waiting = when(hook.failing_since), count(hook.pending, "answer")
            yield f"webhook {hook.receiver} has failed since {since}, {waiting} waiting: {hook.last_error}"


def _show(status: ServiceStatus, *, in_detail: bool) -> None:
    if status.sources:
        headers = ("SOURCE", "CLASS", "DOCUMENTS", "CONFIRMED", "P99 / OBJECTIVE", "CANARY", "STATE")
        table(headers, (_row(name, source) for name, source in status.sources.items()))
    else:
        say("There are no sources yet.")
    for name, source in status.sources.items():
        for remark in _remarks(name, source, None if in_detail else _DOCUMENTS_SHOWN):
            say((f"{name}: ", "bold"), remark)
        if in_detail:
            _show_delays(name, source)
    for fault in _faults(status):
        say((fault, "red"))
    say()
    if rates := [f"{rate:,.1f} {name.removesuffix('_per_s')}" for name, rate in status.throughput if rate]:
        say((f"each second, over the last minute: {', '.join(rates)}", "dim"))
    say((f"tenant {status.tenant} · ledger head {status.ledger}", "dim"))
    if status.dashboard_url:
        say((f"Ray dashboard {status.dashboard_url}", "dim"))


def _row(name: str, source: SourceStatus) -> list[Part]:
    canary: Part = "-" if source.canary is None else ("ok", "green") if source.canary.ok else ("failed", "red")
    return [
        (name, "bold"),
        source.class_,
        f"{source.documents:,}",
        "never" if source.staleness_s is None else f"{span(source.staleness_s)} ago",
        f"{span(source.slo.p99)} / {span(source.slo.budget_s)}",
        canary,
        _state(source),
    ]


def _state(source: SourceStatus) -> Part:
    if source.healthy:
        return ("scanning" if source.scanning else "loading" if source.progress else "ok", "green")
    faults = {
        f"late: {source.late_stage}": source.late_stage,
        "stale": source.stale,
        "watermark held": source.log and source.watermark_held,
        "removals held" if source.last_scan and source.last_scan.held else "failing": source.last_error,
        "objective breached": source.slo.state == "breached",
        "access objective breached": source.slo.access.state == "breached",
    }
    return (", ".join(fault for fault, present in faults.items() if present), "bold red")


def _remarks(name: str, source: SourceStatus, most: int | None) -> Iterator[Part]:
    if work := source.progress:
        yield (f"{work.stage} {pace(work.done, work.total, work.per_second, work.eta_s)}", "cyan")
    if source.last_error:
        yield (source.last_error, "red")
    yield from ((warning, "yellow") for warning in source.warnings[:most])
    if source.last_scan and source.last_scan.unreached:
        yield f"{count(source.last_scan.unreached, 'document')} out of the scans' reach, and no longer confirmed"
    if source.access_limit_s and (source.last_error or most is None):
        yield f"its permissions lapse once they are unconfirmed for {span(source.access_limit_s)}"
    if source.watermark_held:
        yield f"the watermark is held: {source.watermark_held}"
    if (log := source.log) and log.position:
        retained = "" if log.retained_bytes is None else f", and the server keeps {decimal(log.retained_bytes)} for it"
        yield f"its log is committed up to {log.position}{retained}"
    for each in [each for each in source.partitions if each.stalled or most is None][:most]:
        confirmed = f"confirmed at {when(each.watermark)}" if each.watermark else "never confirmed"
        state = f"partition {each.name or '(unnamed)'}: {'stalled, ' * each.stalled}{confirmed}"
        yield (state, "red") if each.stalled else state
    if source.canary and source.canary.error:
        yield f"the canary failed at {when(source.canary.at)}: {source.canary.error}"
    if source.updates_pending:
        yield f"{count(source.updates_pending, 'update')} waiting to be indexed"
    if source.vectors_pending:
        yield f"{source.vectors_pending:,} of {count(source.passages, 'passage')} waiting for vectors, and searchable"
    if source.quarantined_count:
        yield (
            f"{count(source.quarantined_count, 'document')} quarantined; to try again: freshline retry {name}",
            "yellow",
        )
    yield from (f"  {document.path or document.id}: {document.reason}" for document in source.quarantined[:most])
    if source.partly_read:
        yield (f"{count(len(source.partly_read), 'document')} read only in part", "yellow")
    yield from (f"  {document.path or document.id}: {document.reason}" for document in source.partly_read[:most])
    if source.skipped_count:
        yield f"{source.skipped_count:,} skipped" + (f"; to see why: freshline status {name}" if most else "")
    yield from (f"  {each.uri}: {each.reason}" for each in ([] if most else source.skipped))


def _show_delays(name: str, source: SourceStatus) -> None:
    delays: dict[str, Percentiles] = {
        "detection": source.delays.detection,
        "processing": source.delays.processing,
        "visibility": source.delays.visibility,
        "change to served": source.slo,
        "delete or revoke": source.slo.access,
    }
    coverage = "unknown" if source.coverage is None else f"{source.coverage:.1%}"
    say()
    say((name, "bold"), f" · {source.kind} · watermark {when(source.watermark)} · coverage {coverage}")
    rows = (
        [label, f"{delay.count:,}", *map(span, (delay.p50, delay.p95, delay.p99, delay.budget_s)), f"{delay.missed:,}"]
        for label, delay in delays.items()
    )
    table((f"LAST {span(source.slo.window_s)}", "COUNT", "P50", "P95", "P99", "BUDGET", "MISSED"), rows, indent=2)
