"""The list of commands. These modules load Ray and the models only when their commands run."""

from argparse import ArgumentParser
from importlib import import_module

_MODULES = (
    "demo",
    *(f"reading.{name}" for name in ("search", "show", "find", "changes", "mcp")),
    *(f"auditing.{name}" for name in ("history", "answers", "outdated", "conflicts", "erase")),
    *(f"operating.{name}" for name in ("local", "reload", "status", "sources", "tokens", "jobs", "evaluate")),
)
_HOMES = {
    "search": "reading.search",
    "ask": "reading.search",
    "show": "reading.show",
    "check": "auditing.outdated",
    "status": "operating.status",
}


def build_parser(command: str | None = None) -> ArgumentParser:
    """For a command that people run all day, it leaves the others out, and their imports with them."""
    parser = ArgumentParser(prog="freshline", description="Retrieval that knows how fresh its evidence is.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in [_HOMES[command]] if command in _HOMES else _MODULES:
        import_module(f"{__package__}.{module}").add_commands(commands)
    return parser
