"""Where connectors keep what can be fetched again, such as a clone: a folder for each source of each tenant."""

import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from freshline.errors import Unavailable
from freshline_core.config import Config

_ROOT = "connectors"
_TENANT = "@"
"""No source's name starts so. Formats 1 and 2 named these folders after their sources alone."""


def folder(data: Path, tenant: str, source: str) -> Path:
    name = tenant if tenant == tenant.lower() else f"_{tenant.encode().hex()}"  # A disk may ignore case.
    return data / _ROOT / f"{_TENANT}{name}" / source


def empty(data: Path, tenant: str, source: str) -> None:
    """With all that lies outside any tenant's folder, which nothing uses."""
    for path in (folder(data, tenant, source), *(data / _ROOT).glob(f"[!{_TENANT}]*")):
        _remove(data, path)


def tidy(config: Config) -> None:
    """Removes the folders that belong to no source of this configuration."""
    data = config.data
    wanted = {folder(data, source.tenant, name) for name, source in config.sources.items()}
    for path in {*(data / _ROOT).glob(f"[!{_TENANT}]*"), *(data / _ROOT).glob(f"{_TENANT}*/*")} - wanted:
        _remove(data, path)


def _remove(data: Path, path: Path) -> None:
    """It is moved away first, so that a scan never meets half of it."""
    try:
        with suppress(FileNotFoundError):
            if path.is_dir():
                shutil.rmtree(path.rename(data / _ROOT / f"_removed-{secrets.token_hex(8)}"))
    except OSError as error:
        raise Unavailable(f"cannot remove {path}: {error.strerror or error}") from None
