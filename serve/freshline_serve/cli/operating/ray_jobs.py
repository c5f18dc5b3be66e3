"""`ray job`: Ray's own command, given the address and token of a local service's private Ray."""

import os
import sys
from argparse import REMAINDER, Namespace
from pathlib import Path
from typing import NoReturn

from freshline.client.discovery import LocalService, find_service
from freshline.errors import Invalid
from freshline_serve.cli.arguments.options import Commands, add_command


def add_ray_command(commands: Commands) -> None:
    parser = add_command(commands, "ray", "run `ray job ...` on the Ray that `freshline up` started")
    data = os.environ.get("FRESHLINE_DATA")
    parser.add_argument("--data", type=Path, metavar="DIR", default=data, help="the local service's data folder")
    parser.add_argument("group", choices=["job"])
    parser.add_argument("arguments", nargs=REMAINDER, help="such as: submit -- COMMAND, list, logs JOB_ID")
    parser.set_defaults(run=_run)


def _run(args: Namespace) -> NoReturn:
    from freshline_cluster.launcher import client_environment

    service = find_service(data=args.data)
    if not isinstance(service, LocalService):
        raise Invalid("FRESHLINE_URL names a service, and this needs its data folder; give that with --data")
    command = [sys.executable, "-P", "-m", "ray.scripts.scripts", args.group, *args.arguments]
    os.execve(sys.executable, command, client_environment(service.data))
