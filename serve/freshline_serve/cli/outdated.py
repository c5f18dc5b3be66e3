"""`check` and `outdated`."""

from argparse import Namespace
from collections.abc import Iterable

from freshline.api.audit import AnswerCheck, CitationChange, OutdatedPage
from freshline.client import Client
from freshline_serve.cli.options import Commands, add_client_command
from freshline_serve.cli.output import report, say, when

_STYLES = {"current": "bold green", "unconfirmed": "bold yellow", "outdated": "bold red"}


def add_commands(commands: Commands) -> None:
    check = add_client_command(commands, "check", "say whether a past answer still holds", _check)
    check.add_argument("answer_id", metavar="ANSWER_ID")
    outdated = add_client_command(commands, "outdated", "list the answers whose citations have changed", _outdated)
    outdated.add_argument("--cursor", help="go on from where an earlier call ended")
    outdated.add_argument("--limit", type=int, metavar="N")


def _check(client: Client, args: Namespace) -> int:
    checked = client.check(args.answer_id)
    report(checked, args.json, _show_check)
    return int(checked.state != "current")


def _outdated(client: Client, args: Namespace) -> int:
    report(client.outdated(cursor=args.cursor, limit=args.limit), args.json, _show_page)
    return 0


def _show_check(checked: AnswerCheck) -> None:
    doubt = ": nothing is known to have changed, but a cited source is stale" if checked.state == "unconfirmed" else ""
    say((checked.state, _STYLES[checked.state]), doubt)
    _show_changes(checked.changes)


def _show_page(page: OutdatedPage) -> None:
    if not page.answers:
        say("No further answer is outdated.")
    for answer in page.answers:
        say((f"{when(answer.at)}  ", "dim"), (answer.answer_id, "cyan"))
        _show_changes(answer.changes)
    say((f"For what comes next, repeat with --cursor {page.next_cursor}", "dim"))


def _show_changes(changes: Iterable[CitationChange]) -> None:
    for each in changes:
        say((each.change, "yellow"), f" {each.source}/{each.id or '(erased)'}", indent=4)
