"""`show`."""

import sys
from argparse import Namespace
from pathlib import Path

from freshline.api.documents import DocumentResult
from freshline.client import Client
from freshline.errors import Invalid
from freshline_serve.cli.arguments.moments import EXAMPLES, moment
from freshline_serve.cli.arguments.options import Commands, add_client_command, add_document
from freshline_serve.cli.terminal.evidence import show_abstention, show_citation
from freshline_serve.cli.terminal.output import count, inert, note, report, say


def add_commands(commands: Commands) -> None:
    parser = add_client_command(commands, "show", "print a whole document, or save the file that it came from", _show)
    add_document(parser)
    add = parser.add_argument
    add("--as-of", type=moment, metavar="TIME", help=f"as the service held it then: {EXAMPLES}")
    add("--principal", action="append", help="read on behalf of this user or group; may be repeated")
    add("--original", type=Path, metavar="FILE", help="save the file as it was read, under this new name")


def _show(client: Client, args: Namespace) -> int:
    if args.original:
        content = client.original(args.source, args.id, as_of=args.as_of, principals=args.principal)
        try:
            with args.original.open("xb") as file:
                file.write(content)
        except OSError as error:
            raise Invalid(f"--original: cannot create {args.original}: {error.strerror}") from None
        note(f"Saved {count(len(content), 'byte')} to {args.original}.")
    else:
        report(client.document(args.source, args.id, as_of=args.as_of, principals=args.principal), args.json, _print)
    return 0


def _print(result: DocumentResult) -> None:
    show_abstention(result.status, result.reason, [])
    if result.document:
        show_citation(None, result.document)
        say()
        sys.stdout.write(inert(result.document.text.replace("\f", "\n")).rstrip("\n") + "\n")  # Too long to lay out.
