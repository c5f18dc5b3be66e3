"""`find`."""

from argparse import Namespace

from freshline.api.audit import KnownDocuments
from freshline.client import Client
from freshline_serve.cli.arguments.options import Commands, add_client_command, names
from freshline_serve.cli.terminal.output import report, say, table


def add_commands(commands: Commands) -> None:
    add = add_client_command(
        commands, "find", "find a document by its id, path or title, in any state", _find
    ).add_argument
    add("words", nargs="+", metavar="WORD")
    add("-s", "--source", action="extend", type=names, help="look only here; may be repeated")
    add("--limit", type=int, metavar="N")
    add("--cursor", help="continue from an earlier page")


def _find(client: Client, args: Namespace) -> int:
    found = KnownDocuments(documents=[], next_cursor=args.cursor)
    while True:
        found = client.find_documents(
            " ".join(args.words), sources=args.source, cursor=found.next_cursor, limit=args.limit
        )
        if found.documents or found.next_cursor is None:
            break
    report(found, args.json, _show)
    return 0


def _show(found: KnownDocuments) -> None:
    if not found.documents:
        return say("No document matches.")
    rows = ([each.source, each.id, each.path or "-", each.title or "-", each.state] for each in found.documents)
    table(("SOURCE", "ID", "PATH", "TITLE", "STATE"), rows)
    if found.next_cursor:
        say((f"For any more, repeat with --cursor {found.next_cursor}", "dim"))
    return None
