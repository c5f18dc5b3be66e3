"""`changes`."""

from argparse import Namespace
from datetime import datetime

from freshline.api.changes import ChangesResult, PassageChange, PassageDifference
from freshline.client import Client
from freshline_serve.cli.arguments.conditions import condition, filters_of
from freshline_serve.cli.arguments.moments import EXAMPLES, moment
from freshline_serve.cli.arguments.options import Commands, add_client_command, names
from freshline_serve.cli.terminal.evidence import show_abstention
from freshline_serve.cli.terminal.output import report, say, when

_INDENT = 4


def add_commands(commands: Commands) -> None:
    add = add_client_command(commands, "changes", "show what changed, passage by passage", _changes).add_argument
    add("query", nargs="*", metavar="QUERY", help="the most relevant come first; without one, the newest")
    add("--since", type=moment, metavar="TIME", help=f"such as {EXAMPLES}")
    add("--until", type=moment, metavar="TIME", help="only changes before this time")
    add("-s", "--source", action="extend", type=names, help="look only here; may be repeated")
    add("-f", "--filter", action="extend", type=condition, default=[], help="such as territory=DE or 'year>=2020'")
    add("--principal", action="append", help="ask on behalf of this user or group; may be repeated")
    add("--limit", type=int, metavar="N", help="how many changes (default: 50)")
    add("--cursor", help="continue from an earlier page")


def _changes(client: Client, args: Namespace) -> int:
    result = client.changes(
        " ".join(args.query) or None,
        since=args.since,
        until=args.until,
        sources=args.source,
        filters=filters_of(args.filter) if args.filter else None,
        principals=args.principal,
        limit=args.limit,
        cursor=args.cursor,
    )
    report(result, args.json, _show)
    return 0


def _show(result: ChangesResult) -> None:
    for change in result.changes:
        _show_change(change)
    show_abstention(result.status, result.reason, result.withheld)
    if result.degraded:
        say(("Skipped or cut short: ", "yellow"), ", ".join(result.degraded))
    if result.next_cursor:
        say(f"There is more: repeat with --cursor {result.next_cursor}")
    say((f"answer {result.answer_id}, generated {when(result.generated_at)}", "dim"))


def _show_change(change: PassageChange) -> None:
    notes = {
        " · replaced since": change.kind != "removed" and not change.current,
        f" · {change.edition.state}": change.edition.state != "current",
        " · stale": change.freshness.state == "stale",
        " · update pending": change.freshness.update_pending,
    }
    say(
        (f"{when(change.at)}  ", "dim"),
        (change.kind, "bold"),
        f" {change.source}/{change.id}",
        f" › {change.heading}" if change.heading else "",
        (f" · made {_day_or_time(change.changed_at)}" if change.changed_at else "", "dim"),
        *((note, "yellow") for note, applies in notes.items() if applies),
    )
    show_difference(change)


def _day_or_time(written: str) -> str:
    return when(datetime.fromisoformat(written)) if "T" in written else written


def show_difference(change: PassageDifference) -> None:
    for text, sign, style, lacks in ((change.before, "-", "red", "added"), (change.after, "+", "green", "removed")):
        if text is None and change.kind != lacks:
            say((f"{sign} (earlier text, which this caller may not see)", "dim"), indent=_INDENT)
        for row in (text or "").splitlines():
            say((f"{sign} {row}", style), indent=_INDENT)
    say()
