"""`history`."""

from argparse import Namespace

from freshline.api.audit import Clocks, History, HistoryEvent
from freshline.client import Client
from freshline_serve.cli.arguments.options import Commands, add_client_command, add_document
from freshline_serve.cli.terminal.output import say, show_json, span, when

_INDENT = 4
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def add_commands(commands: Commands) -> None:
    parser = add_client_command(commands, "history", "show what happened to a document, and when", _history)
    add_document(parser)
    parser.add_argument("--diff", action="store_true", help="show how the text changed")
    parser.add_argument("--limit", type=int, metavar="N", help="how many of the latest events")
    parser.add_argument("--before", type=int, metavar="POSITION", help="only events before this ledger position")


def _history(client: Client, args: Namespace) -> int:
    history = client.history(args.source, args.id, before=args.before, limit=args.limit)
    if args.json:
        show_json(history)
    else:
        _show(history, with_diffs=args.diff)
    return 0


def _show(history: History, *, with_diffs: bool) -> None:
    path = history.document and history.document.path
    say((f"{history.source}/{history.id}", "bold"), f" · now {path}" if path not in (None, history.id) else "")
    if history.next_cursor is not None:
        say((f"For earlier events, repeat with --before {history.next_cursor}", "dim"))
    for event in history.events:
        say((f"{when(event.at)}  ", "dim"), (event.kind, "bold"), *(f" · {fact}" for fact in _facts(event)))
        # Once a revision is indexed, the event that says so has the same clocks.
        if event.clocks and (event.kind, event.state) != ("observed", "indexed"):
            say((_clocks(event.clocks), "dim"), indent=_INDENT)
        if with_diffs and event.diff:
            for row in event.diff.splitlines():
                say((row, _DIFF_STYLES.get(row[:1], "")), indent=_INDENT)


def _facts(event: HistoryEvent) -> list[str]:
    facts = (
        event.revision is not None and f"revision {event.revision_label or event.revision}",
        event.correction and f"corrects {(event.previous_digest or '')[:12]}",
        event.allow is not None and f"allow {', '.join(event.allow) or 'no one'}",
        event.state,
        event.reason,
    )
    return [fact for fact in facts if fact]


def _clocks(clocks: Clocks) -> str:
    delays = {"detection": clocks.detection_s, "processing": clocks.processing_s, "visibility": clocks.visibility_s}
    known = [f"{name} {span(seconds)}" for name, seconds in delays.items() if seconds is not None]
    warning = ["the source's clock is ahead"] if clocks.negative_delay else []
    return " · ".join([f"changed at the source {clocks.changed_at or 'at an unknown time'}", *known, *warning])
