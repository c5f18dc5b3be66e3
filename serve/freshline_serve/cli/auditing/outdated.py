"""`check` and `outdated`."""

from argparse import Namespace
from collections.abc import Iterable

from freshline.api.audit import AnswerCheck, CitationChange, Comparison, OutdatedPage
from freshline.client import Client
from freshline_serve.cli.arguments.options import Commands, add_client_command
from freshline_serve.cli.reading.changes import show_difference
from freshline_serve.cli.terminal.evidence import show_abstention, show_evidence
from freshline_serve.cli.terminal.output import quote, report, say, when

_STYLES = {"current": "bold green", "unconfirmed": "bold yellow", "outdated": "bold red"}


def add_commands(commands: Commands) -> None:
    check = add_client_command(commands, "check", "say whether a past answer still holds", _check)
    check.add_argument("answer_id", metavar="ANSWER_ID")
    check.add_argument(
        "--compare", action="store_true", help="for an auditor: show the text then and now, and today's answer"
    )
    outdated = add_client_command(commands, "outdated", "list the answers whose citations have changed", _outdated)
    outdated.add_argument("--cursor", help="go on from where an earlier call ended")
    outdated.add_argument("--limit", type=int, metavar="N")


def _check(client: Client, args: Namespace) -> int:
    if args.compare:
        compared = client.compare(args.answer_id)
        report(compared, args.json, _show_comparison)
        return int(compared.state != "current")
    checked = client.check(args.answer_id)
    report(checked, args.json, _show_check)
    return int(checked.state != "current")


def _outdated(client: Client, args: Namespace) -> int:
    report(client.outdated(cursor=args.cursor, limit=args.limit), args.json, _show_page)
    return 0


def _show_state(state: str) -> None:
    doubt = ": nothing is known to have changed, but a cited source is stale" if state == "unconfirmed" else ""
    say((state, _STYLES[state]), doubt)


def _show_check(checked: AnswerCheck) -> None:
    _show_state(checked.state)
    _show_changes(checked.changes)


def _show_comparison(compared: Comparison) -> None:
    _show_state(compared.state)
    for document in compared.changes:
        _show_changes([document])
        for field in document.fields:
            say(f"{field.name}: {field.before} → {field.after}", indent=4)
        for passage in [each for each in document.passages if each.cited] or document.passages:
            show_difference(passage)
    if today := compared.today:
        say(("Whoever asked would now get:", "bold"))
        if today.answer:
            quote(today.answer.text)
        else:
            show_evidence(today.evidence)
            show_abstention(today.status, today.reason, [])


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
