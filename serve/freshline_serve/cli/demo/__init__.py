"""`demo`."""

from argparse import Namespace

from freshline_serve.cli.arguments.options import Commands, add_command


def add_commands(commands: Commands) -> None:
    add_command(commands, "demo", "take a short tour on a bundled sample").set_defaults(run=_demo)


def _demo(_: Namespace) -> int:
    # The tour runs the other commands, so it can only be imported once they all are.
    from freshline_serve.cli.demo.sandbox import sample_service
    from freshline_serve.cli.demo.tour import give_tour

    with sample_service() as (client, folder):
        give_tour(client, folder)
    return 0
