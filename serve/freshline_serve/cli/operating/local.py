"""The commands that work on a data folder. What they need is imported on use, so that the others start quickly."""

import os
from argparse import ArgumentParser, Namespace, _SubParsersAction
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import orjson

from freshline.errors import Invalid, NotFound
from freshline_core.config import Config, is_hosted, label_of, load_config
from freshline_serve.cli.terminal.output import console, count, note, say, working

if TYPE_CHECKING:
    from rich.progress import TaskID

    from freshline_cluster.launcher import Runtime
    from freshline_core.audit.integrity.verify import Report


def add_commands(subparsers: "_SubParsersAction[ArgumentParser]") -> None:
    def command(name: str, run: Callable[[Namespace], int], about: str) -> ArgumentParser:
        parser = subparsers.add_parser(name, help=about, description=about)
        parser.add_argument("--config", type=Path, metavar="FILE", help="the YAML configuration")
        data = os.environ.get("FRESHLINE_DATA")
        parser.add_argument("--data", type=Path, metavar="DIR", default=data, help="by default, ./.freshline")
        parser.set_defaults(run=run)
        return parser

    up = command("up", _up, "run the service until it is interrupted")
    up.add_argument("folder", nargs="?", type=Path, help="watched, as the source `docs`")
    up.add_argument("--port", type=int, default=8000, metavar="N", help="by default 8000; 0 picks a free one")
    up.add_argument("--address", metavar="RAY", help="deploy onto this Ray cluster instead of starting one")
    command("models", _models, "download and prepare the models, so that `up` needs no network")
    verify = command("verify", _verify, "check both hash chains, the content and the segments")
    verify.add_argument("--expect-head", metavar="H", help="a head that was kept elsewhere, which must be in the chain")
    verify.add_argument("--json", action="store_true")
    rebuild = command("rebuild", _rebuild, "build the indexes again from the database")
    rebuild.add_argument("--tenant", help="by default, all")
    rebuild.add_argument("--up-to", type=int, metavar="POSITION", help="build the index as of this ledger position")
    command("backup", _backup, "copy the ledger and the answer log, also while running").add_argument(
        "target", type=Path
    )
    restore = command("restore", _restore, "load a backup into a stopped service")
    restore.add_argument("backup", type=Path)
    restore.add_argument("--replace", "--force", action="store_true", help="discard the data that is there")


def _up(args: Namespace) -> int:
    from freshline_cluster.launcher import exclusive
    from freshline_serve import setup
    from freshline_serve.cli.operating import up

    if not 0 <= args.port < 2**16:
        raise Invalid("--port: expected 0 to 65535")
    config = load_config(args.config, folder=args.folder, data=args.data)
    model = up.prepare(config, on_cluster=bool(args.address))
    _prepare_models(config, model, with_hosted=False)  # The ledger knows those, even in an outage.
    with exclusive(config.data):
        setup.prepare_vectors(config, model)
    with ExitStack() as starting:

        def ready(url: str, runtime: "Runtime") -> None:
            starting.close()
            say(("Freshline is ready", "bold green"), f" at {url}")
            say(f"admin token    {config.data / 'admin.token'}", indent=2)
            if runtime.dashboard_url:
                token = f" (token in {runtime.token_path})" if runtime.token_path else ""
                say(f"Ray dashboard  {runtime.dashboard_url}{token}", indent=2)
            say('try            freshline search "your question"', indent=2)

        starting.enter_context(working("Starting"))
        up.serve_until_stopped(config, args.address, args.port, ready)
    return 0


def _models(args: Namespace) -> int:
    config = load_config(args.config)
    for line in _prepare_models(config, config.embedding.name, with_hosted=True):
        say(line)
    return 0


def _prepare_models(config: Config, embedder: str, *, with_hosted: bool) -> list[str]:
    from freshline_core.models import Kind, prepare
    from freshline_core.query.reranking.models import models_by_role

    wanted: list[tuple[str | None, Kind]] = [(embedder, "embedder"), *models_by_role(config.reranker).values()]
    if config.generator and config.reranker.model:
        wanted.append((config.generator.support_model, "entailer"))
    named = [(name, kind) for name, kind in wanted if name and (with_hosted or not is_hosted(name))]
    with working("Preparing the models (downloaded and checked once)"), ThreadPoolExecutor(2) as pool:
        prepared = list(pool.map(lambda model: prepare(*model), named))
    return [
        f"{kind} {label_of(name)}: "
        + (
            f"{'' if kind == 'entailer' else 'int8 '}ONNX, agreement {info.agreement:.3f}"
            if info.runtime == "onnx"
            else f"it answers, and reads {', '.join(info.calibration.languages) or 'none of the probed languages'}"
            if info.is_hosted
            else f"torch ({info.fallback_reason})"
        )
        for (name, kind), info in zip(named, prepared, strict=True)
    ]


def _existing(args: Namespace) -> Config:
    config = load_config(args.config, data=args.data)
    if not config.storage.database and not any(config.data.glob("*.db")):
        raise NotFound(
            f"there is no ledger in {config.data}; name the data folder with --data, "
            "or the configuration file with --config if the ledger is in PostgreSQL"
        )
    return config


def _verify(args: Namespace) -> int:
    from freshline_core.audit.integrity.verify import verify_stored

    config = _existing(args)
    with working("Verifying"):
        report = verify_stored(config, args.expect_head)
    if args.json:
        print(orjson.dumps(asdict(report), default=dict, option=orjson.OPT_INDENT_2).decode())
    else:
        _show_report(report)
    return 1 if report.damage else 0


def _show_report(report: "Report") -> None:
    for fault in report.damage:
        say(("damaged", "bold red"), f" {fault}")
    if not report.damage:
        counts = count(report.events, "event"), count(report.answers, "answer"), count(report.segments, "segment")
        say(("intact", "bold green"), f" {', '.join(counts)}")
        for tenant, head in report.heads.items():
            if not tenant.startswith("_"):
                say(f"head of {tenant}: {head}")


def _rebuild(args: Namespace) -> int:
    from rich.progress import Progress

    from freshline_core.index.publishing.compaction import rebuild
    from freshline_core.ledger.ledger import Ledger
    from freshline_core.ledger.migrations import upgrade
    from freshline_core.storage import open_store

    config = _existing(args)
    ledger = Ledger.open(config)
    upgrade(ledger)
    tenants = [args.tenant or "default"] if args.tenant or args.up_to is not None else list(ledger.tips())
    if missing := set(tenants) - set(ledger.tips()):
        raise NotFound(f"--tenant: there is no tenant {missing.pop()!r}")
    for tenant in tenants:
        with Progress(console=console(stderr=True), transient=True) as bar:
            task = bar.add_task(f"Rebuilding {tenant}", total=None)

            def advance(done: int, total: int, task: "TaskID" = task) -> None:
                bar.update(task, completed=done, total=total)

            catalog = rebuild(ledger, open_store(config), tenant, args.up_to, advance)
        if not tenant.startswith("_"):
            say(f"{tenant}: {count(len(catalog.files), 'segment')} up to position {catalog.position}")
    return 0


def _backup(args: Namespace) -> int:
    from freshline_core.audit.integrity.backup import backup
    from freshline_core.ledger.backups.copying import untouched

    with untouched(_existing(args)) as ledger, working("Copying"):
        backup(ledger, args.target)
    say(f"saved to {args.target}")
    return 0


def _restore(args: Namespace) -> int:
    from freshline_cluster.launcher import exclusive
    from freshline_core.audit.integrity.backup import restore

    config = load_config(args.config, data=args.data)
    with exclusive(config.data), working("Restoring"):
        report = restore(args.backup, config, replace=args.replace)
    _show_report(report)
    note("Tokens are as they were at the backup: revoke again any that were revoked since.")
    return 1 if report.damage else 0
