"""Hatchling, and the one thing that pip cannot be told in `pyproject.toml`: where `freshline-client` is.

The service requires the client at a version with a `+`, which no public index accepts, so a stranger's package of that
name is never installed. Wheels keep that requirement. For pip to resolve a source tree, it is pointed at `client/`.
"""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from hatchling.build import (
    build_editable,
    build_sdist,
    build_wheel,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
)

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]

_REQUIREMENT = re.compile(rb"^Requires-Dist: freshline-client==.*\n", re.MULTILINE)


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: object = None) -> str:
    client = Path("client").resolve().as_uri()
    return _metadata(metadata_directory, f"Requires-Dist: freshline-client @ {client}\n")


def prepare_metadata_for_build_editable(metadata_directory: str, config_settings: object = None) -> str:
    """The tree has the client's modules, which an installed copy would hide."""
    return _metadata(metadata_directory, "")


def _metadata(folder: str, requirement: str) -> str:
    with TemporaryDirectory() as scratch, ZipFile(Path(scratch, build_wheel(scratch))) as wheel:
        [name] = (each for each in wheel.namelist() if each.endswith(".dist-info/METADATA"))
        file = Path(wheel.extract(name, folder))
    file.write_bytes(_REQUIREMENT.sub(requirement.encode(), file.read_bytes()))
    return file.parent.name
