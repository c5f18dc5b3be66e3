"""`mcp`."""

from argparse import Namespace
from functools import partial

from freshline.client import AsyncClient
from freshline_serve.cli.arguments.options import Commands, add_command, add_connection


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "mcp", "serve the read-only MCP tools on standard input and output")
    add_connection(parser)
    parser.set_defaults(run=_serve)


def _serve(args: Namespace) -> int:
    from freshline.integrations.mcp import build_server

    build_server(partial(AsyncClient, args.url, data=args.data)).run("stdio")
    return 0
