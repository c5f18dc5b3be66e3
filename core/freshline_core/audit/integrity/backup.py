"""A backup is a pair of SQLite files, whichever database it came from or goes to, and a list of what they hold.

Indexes are left out and rebuilt.
"""

import hashlib
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import orjson

from freshline.errors import Conflict, FreshlineError, Invalid, Unavailable
from freshline_core.audit.erasure import erase
from freshline_core.audit.erasure.purge import purge
from freshline_core.audit.integrity.verify import Report, verify
from freshline_core.clock import Clock, system_clock, to_datetime
from freshline_core.config import Config
from freshline_core.index.publishing.compaction import collect, rebuild
from freshline_core.index.replicas import cache
from freshline_core.ledger.backups import copying, temporary
from freshline_core.ledger.backups.restored import begin_anew
from freshline_core.ledger.ledger import FILES, Ledger
from freshline_core.ledger.migrations import check_whole, format_of, upgrade
from freshline_core.ledger.swap import finish_swap, swap, sync
from freshline_core.storage import open_store

CONTENTS = "backup.json"


def backup(ledger: Ledger, target: Path) -> None:
    """Safe while the service runs. The folder appears only when it is whole, and has been read back."""
    data = ledger.database.file and ledger.database.file.parent
    with temporary.folder(target.parent, f"{target.name}.partial-", known_to=data) as partial:
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise Conflict(f"{target} exists already; name a new folder")
        with closing(copying.copy(ledger, partial)) as copied:
            heads = {tenant: str(copied.head(tip)) for tenant, tip in copied.tips().items()}
            contents = {"format": check_whole(copied)[0], "made_at": to_datetime(ledger.clock()), "heads": heads}
        with copying.readable(Config(data=partial)) as saved:
            if damage := verify(saved, None).damage:
                raise Conflict(f"no backup was made, as its copy is damaged ({damage[0]}); run `freshline verify`")
        for lock in partial.glob("*.lock"):
            lock.unlink()
        (partial / CONTENTS).write_bytes(
            orjson.dumps(contents | {"files": _digests(partial)}, option=orjson.OPT_INDENT_2)
        )
        for path in (partial / CONTENTS, partial):
            sync(path)
        partial.replace(target)
        sync(target.parent)


def restore(source: Path, config: Config, *, replace: bool = False, clock: Clock = system_clock) -> Report:
    """Into a stopped service, where nothing changes until the new copy is whole and verified.

    It starts a new ledger id, and erasures made since the backup are made again.
    """
    if not any((source / name).exists() for name in (*FILES, CONTENTS)) or source.resolve() == config.data.resolve():
        raise Invalid(f"{source} is not a backup; make one with `freshline backup`")
    store = open_store(config)
    with temporary.folder(config.data, temporary.STAGING) as staging:
        finish_swap(config.data)
        temporary.sweep(config.data)
        erased = erase.saved_copies(store) | _erased_in_use(config, replace)
        with closing(_staged(source, staging, clock)) as staged:
            for copy in erased.values():
                erase.reapply(staged, copy)
            begin_anew(staged)
            staged.put_setting(cache.REPLACED, _ids_in_use(config))
            if config.storage.database:
                with closing(Ledger.open(config)) as live:
                    upgrade(live)
                    copying.overwrite(live, staged)
        if not config.storage.database:
            swap(config.data, staging)
    with closing(Ledger.open(config, clock)) as ledger:
        for tenant in ledger.tips():
            rebuild(ledger, store, tenant)
            collect(ledger, store, tenant, at_once=True)
            purge(ledger, store, config.data, tenant)
        for id, copy in erase.copies_in(ledger).items():
            erase.save_copy(ledger, store, copy["tenant"], id)
        return verify(ledger, store)


def _staged(source: Path, folder: Path, clock: Clock) -> Ledger:
    """A copy of the backup in today's format, if it is whole."""
    try:
        with copying.untouched(Config(data=source)) as saved:
            _check_contents(source, format_of(saved.database))
            saved.clock = clock
            staged = copying.copy(saved, folder)
    except (Conflict, Unavailable, OSError) as error:
        kind = Unavailable if isinstance(error, Unavailable) else Conflict
        raise kind(f"the backup cannot be copied, so nothing was changed: {error}") from None
    upgrade(staged)
    if damage := verify(staged, None).damage:
        staged.close()
        raise Conflict(f"the backup is damaged, so nothing was changed: {damage[0]}")
    return staged


def _check_contents(source: Path, found_format: int) -> None:
    if found_format == 1 and not (source / CONTENTS).exists():  # That format had no list.
        return
    try:
        listed = dict(orjson.loads((source / CONTENTS).read_bytes())["files"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        raise Conflict(f"its {CONTENTS} is missing or damaged") from None
    for name, digest in _digests(source).items():
        if listed.get(name) != digest:
            raise Conflict(f"its {name} is not the file that was saved")


def _erased_in_use(config: Config, replace: bool) -> dict[str, dict[str, Any]]:
    """The erasures of the ledger that is to be replaced. Their copies stand in if it is too damaged to say."""
    with closing(Ledger.open(config)) as live, suppress(*[FreshlineError] * replace):
        if not format_of(live.database):
            return {}
        if not replace and any(tip.documents for tip in live.tips().values()):
            raise Conflict("this deployment holds documents already; pass --replace to discard them for the backup's")
        return erase.copies_in(live)
    return {}


def _ids_in_use(config: Config) -> list[str]:
    with closing(Ledger.open(config)) as live, suppress(FreshlineError):
        if format_of(live.database):
            return [live.id, *(live.setting(cache.REPLACED) or ())]
    return []


def _digests(folder: Path) -> dict[str, str]:
    found = {}
    for name in FILES:
        with (folder / name).open("rb") as file:
            found[name] = f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
    return found
