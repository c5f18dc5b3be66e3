"""`token create`, `token list` and `token revoke`."""

import json
from argparse import Namespace
from typing import get_args

from freshline.api.admin import NewToken, Role, TokenList
from freshline.client import Client
from freshline_serve.cli.arguments.moments import moment
from freshline_serve.cli.arguments.options import Commands, add_client_command, add_command, names
from freshline_serve.cli.terminal.output import note, report, say, table, when


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "token", "create, list and revoke tokens")
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    add = add_client_command(actions, "create", "create a token, and print it this once", _create).add_argument
    add("--name", help="whose it is, or what for; the list of tokens and the answer log show it")
    add("--role", action="extend", type=names, help=f"{', '.join(get_args(Role))} (default: reader); may be repeated")
    add("--principal", action="append", help="a user or group whose documents it may read; may be repeated")
    add("--source", action="extend", type=names, help="limit it to this source; may be repeated")
    add("--tenant", help="another tenant; only the root token may name one")
    add("--expires", type=moment, metavar="TIME", help="such as 'in 30d' or 2030-01-01")
    add_client_command(actions, "list", "list the tokens that have not been revoked", _list)
    revoke = add_client_command(actions, "revoke", "revoke a token", _revoke)
    revoke.add_argument("token_id", metavar="TOKEN_ID")


def _create(client: Client, args: Namespace) -> int:
    token = client.create_token(
        args.role or ["reader"],
        name=args.name,
        principals=args.principal,
        sources=args.source,
        tenant=args.tenant,
        expires_at=args.expires,
    )
    report(token, args.json, _show_new)
    return 0


def _list(client: Client, args: Namespace) -> int:
    report(TokenList(tokens=client.tokens()), args.json, _show_list)
    return 0


def _revoke(client: Client, args: Namespace) -> int:
    client.revoke_token(args.token_id)
    if args.json:
        print(json.dumps({"revoked": args.token_id}))
    else:
        say(f"Revoked {args.token_id}.")
    return 0


def _show_new(token: NewToken) -> None:
    """Only the secret goes to standard output, for `TOKEN=$(freshline token create)`."""
    note(f"Token {token.id} ({', '.join(token.roles)} in tenant {token.tenant}). It will not be shown again:")
    print(token.token)


def _show_list(listing: TokenList) -> None:
    rows = (
        [
            token.id,
            token.name or "-",
            token.tenant,
            ", ".join(token.roles),
            ", ".join(token.principals) or "-",
            "all" if token.sources is None else ", ".join(token.sources),
            when(token.expires_at),
        ]
        for token in listing.tokens
    )
    table(("ID", "NAME", "TENANT", "ROLES", "PRINCIPALS", "SOURCES", "EXPIRES"), rows)
