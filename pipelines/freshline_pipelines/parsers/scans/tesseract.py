"""The `tesseract` program."""

import os
import subprocess
from functools import cache
from typing import NamedTuple

PAGE_TIMEOUT_S = 300.0
"""Generous, since OCR gets only the time that nothing else wants."""


class Tesseract(NamedTuple):
    version: str
    languages: str


@cache
def installed() -> Tesseract | None:
    try:
        version, names = run("--version").split()[1], run("--list-langs").splitlines()[1:]
    except (OSError, subprocess.SubprocessError, IndexError):
        return None
    languages = sorted({*names} - {"osd", "equ"}, key=lambda name: (name != "eng", name))
    return Tesseract(version, "+".join(languages)) if languages else None


def run(*arguments: str, image: bytes = b"") -> str:
    return subprocess.run(
        ["tesseract", *arguments],
        input=image,
        capture_output=True,
        check=True,
        timeout=PAGE_TIMEOUT_S,
        env=os.environ | {"OMP_THREAD_LIMIT": "1"},
    ).stdout.decode(errors="replace")
