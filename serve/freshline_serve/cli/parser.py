"""The list of commands. Every start imports these modules, so they load Ray and the models only when they run."""

from argparse import ArgumentParser

from freshline_serve.cli import (
    answers,
    demo,
    erase,
    evaluate,
    history,
    jobs,
    local,
    mcp,
    reload,
    search,
    sources,
    status,
    tokens,
)


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="freshline", description="Retrieval that knows how fresh its evidence is.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (demo, local, search, status, sources, reload, history, answers, erase, tokens, jobs, evaluate, mcp):
        module.add_commands(commands)
    return parser
