"""The folder of prepared models. An entry appears by one rename, so it is either whole or absent."""

import hashlib
import json
import os
import platform
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from freshline.errors import Invalid, Unavailable
from freshline_core.models.info import Kind, ModelInfo
from freshline_core.models.pins import PINS

INFO = "info.json"
TOKENIZER = "tokenizer.json"
GRAPH = "model.onnx"
ORIGINAL = "original"
FAILURE = "failure.txt"
EXIT_INVALID = 3

_NARROW = "-7bit"
_FORMAT = 2
"""Raise it when the export or the probes change, so that models are prepared again."""


def locate(name: str, kind: Kind) -> tuple[Path, ModelInfo]:
    """The prepared model's folder, and what it holds."""
    entry = _entry(name, kind)
    try:
        if not (entry / INFO).exists():
            _build(name, kind, entry)
        return entry, ModelInfo.from_json((entry / INFO).read_text())
    except OSError as error:
        raise Unavailable(f"cannot keep models in {entry.parent}: {error}; set FRESHLINE_MODELS") from None
    except (ValueError, KeyError, TypeError):
        raise Unavailable(f"{entry} is damaged; delete it and run `freshline models`") from None


def digest_of(name: str) -> str:
    """All that decides an embedder's vectors. It is of the original, so neither the CPU nor a GPU changes it."""
    folder, info = locate(name, "embedder")
    modes: list[str] = []
    for file in sorted((folder / ORIGINAL).glob("*_Pooling/config.json")):
        mode = json.loads(file.read_text()).get("pooling_mode", [])
        modes += [mode] if isinstance(mode, str) else mode
    return "-".join([info.version, *modes])


def _entry(name: str, kind: Kind) -> Path:
    """One that was prepared without a pin serves, if it holds the pinned weights."""
    unpinned = _keyed(name, kind)
    if name not in PINS or Path(name).is_dir():
        return unpinned
    for entry in (unpinned, _of_other_cpu(unpinned)):
        with suppress(OSError, ValueError, KeyError, TypeError):
            is_pinned = ModelInfo.from_json((entry / INFO).read_text()).version == PINS[name].version
            return unpinned if is_pinned else _keyed(name, kind, PINS[name].revision)
    return _keyed(name, kind, PINS[name].revision)


def _keyed(name: str, kind: Kind, *revision: str) -> Path:
    root = Path(os.environ.get("FRESHLINE_MODELS") or "~/.cache/freshline/models").expanduser()
    key = hashlib.sha256(repr((_FORMAT, kind, name, _files(Path(name)), *revision)).encode()).hexdigest()
    label = re.sub(r"[^\w.-]", "_", Path(name).name)[:64]
    # A folder that hosts share holds a graph for each kind of CPU, and each host runs its own.
    return root / f"{label}-{key[:12]}{_NARROW if products_saturate() else ''}"


@cache
def products_saturate() -> bool:
    """x86 without VNNI adds pairs of 8-bit products in 16 bits, which is safe only for 7-bit weights."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return False
    cpu = Path("/proc/cpuinfo")
    return not (cpu.exists() and "vnni" in cpu.read_text())


def _original(name: str, entry: Path) -> str:
    """Where to load the model from. The copy that was prepared for the other kind of CPU needs no network."""
    other = _of_other_cpu(entry) / ORIGINAL
    return str(other) if other.is_dir() else name


def _of_other_cpu(entry: Path) -> Path:
    return Path(str(entry).removesuffix(_NARROW) if products_saturate() else f"{entry}{_NARROW}")


def _files(folder: Path) -> list[tuple[str, int, int]]:
    """A model trained again into the same folder is another model."""
    if not os.path.isdir(folder):  # noqa: PTH112 - Path.is_dir raises on a name that is too long.
        return []
    stats = {str(file.relative_to(folder)): file.stat() for file in folder.glob("[!.]*") if file.is_file()}
    return sorted((file, stat.st_size, stat.st_mtime_ns) for file, stat in stats.items())


def _build(name: str, kind: Kind, entry: Path) -> None:
    from filelock import FileLock

    entry.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{entry}.lock"):
        if (entry / INFO).exists():
            return
        for leftover in (entry, *entry.parent.glob(f"{entry.name}.draft-*")):
            shutil.rmtree(leftover, ignore_errors=True)
        # A name of its own, because the export of a caller that was killed may still be writing.
        draft = Path(f"{entry}.draft-{os.getpid()}")
        draft.mkdir()
        try:
            _export(name, kind, draft, _original(name, entry))
            for file in filter(Path.is_file, draft.rglob("*")):
                with file.open("rb") as stream:
                    os.fsync(stream.fileno())
            draft.rename(entry)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _export(name: str, kind: Kind, draft: Path, origin: str) -> None:
    """In a process of its own: torch never gives its memory back, and it can crash beside FAISS."""
    command = [sys.executable, "-P", "-m", "freshline_core.models.export", name, kind, str(draft), origin]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode == 0:
        return
    if (draft / FAILURE).exists():
        cause = (draft / FAILURE).read_text()
    else:
        cause = done.stderr.strip().rpartition("\n")[2] or f"the export ended with status {done.returncode}"
    error = Invalid if done.returncode == EXIT_INVALID else Unavailable
    raise error(f"cannot load the {kind} {name!r}: {cause}")
