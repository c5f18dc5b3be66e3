"""The list of commands. Every start imports these modules, so they load Ray and the models only when they run."""

from argparse import ArgumentParser

from freshline_serve.cli import local


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="freshline", description="Retrieval that knows how fresh its evidence is.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (local,):
        module.add_commands(commands)
    return parser
