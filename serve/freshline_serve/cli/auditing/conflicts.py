"""`conflicts`."""

from argparse import Namespace

from freshline.api.audit import Conflicts
from freshline.client import Client
from freshline_serve.cli.arguments.options import Commands, add_client_command, names
from freshline_serve.cli.terminal.output import count, report, say

_JOINED_BY = {"unordered": "differs from", "behind": "repeats text that has been replaced in"}


def add_commands(commands: Commands) -> None:
    parser = add_client_command(commands, "conflicts", "list editions with no clear order, and outdated copies", _list)
    parser.add_argument("-s", "--source", action="extend", type=names, help="look only here; may be repeated")
    parser.add_argument("--limit", type=int, metavar="N")


def _list(client: Client, args: Namespace) -> int:
    report(client.conflicts(sources=args.source, limit=args.limit), args.json, _show)
    return 0


def _show(found: Conflicts) -> None:
    for conflict in found.conflicts:
        one, other = (f"{each.source}/{each.id} (cited {count(each.cited, 'time')})" for each in conflict.documents)
        say((conflict.kind, "yellow"), f" {one} {_JOINED_BY[conflict.kind]} {other}")
    say((f"{count(found.total, 'conflict')}.", "dim"))
