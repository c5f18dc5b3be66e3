"""What the commands that call the HTTP API have in common."""

from argparse import ArgumentParser, Namespace, _SubParsersAction
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

from freshline.client import Client

Commands: TypeAlias = "_SubParsersAction[ArgumentParser]"

# Enough to ride out a busy moment, without keeping a person waiting for a service that is down.
_RETRIES = 3


def add_command(commands: Commands, name: str, summary: str) -> ArgumentParser:
    return commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")


def add_client_command(
    commands: Commands, name: str, summary: str, run: Callable[[Client, Namespace], int]
) -> ArgumentParser:
    def run_connected(args: Namespace) -> int:
        with Client(args.url, data=args.data, retries=_RETRIES) as client:
            return run(client, args)

    parser = add_command(commands, name, summary)
    parser.add_argument("--json", action="store_true", help="print the service's response as JSON")
    add_connection(parser)
    parser.set_defaults(run=run_connected)
    return parser


def add_connection(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("connection", "The token is FRESHLINE_TOKEN, or the local service's admin token.")
    group.add_argument("--url", help="the service's address (default: FRESHLINE_URL, or the local service)")
    group.add_argument("--data", type=Path, metavar="DIR", help="the local service's data folder")


def add_document(parser: ArgumentParser, *, required: bool = True) -> None:
    nargs = None if required else "?"
    parser.add_argument("source", nargs=nargs, metavar="SOURCE")
    parser.add_argument("id", nargs=nargs, metavar="ID", help="the document's id; in a folder, its first path")


def names(text: str) -> list[str]:
    """`a,b` as a list, for options with `action="extend"`."""
    return text.split(",")
