"""`reload`."""

from argparse import Namespace

from freshline.api.admin import Reloaded
from freshline.client import Client
from freshline_serve.cli.arguments.options import Commands, add_client_command
from freshline_serve.cli.terminal.output import report, say


def add_commands(commands: Commands) -> None:
    add_client_command(commands, "reload", "have the service read its configuration file again", _reload)


def _reload(client: Client, args: Namespace) -> int:
    report(client.reload(), args.json, show_reloaded)
    return 0


def show_reloaded(reloaded: Reloaded) -> None:
    say(("reloaded", "bold green"))
    for what, sources in (("added", reloaded.added), ("changed", reloaded.changed), ("removed", reloaded.removed)):
        if sources:
            say(f"{what}: {', '.join(sources)}", indent=2)
    if reloaded.needs_restart:
        say((f"unchanged until the next start: {', '.join(reloaded.needs_restart)}", "yellow"), indent=2)
