"""A remote of the `rclone` program. Its log and the remote's name may both hold secrets, so neither is ever shown."""

import os
import re
import subprocess
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory, TemporaryFile
from threading import Timer
from typing import Any

import orjson

from freshline_pipelines.connectors.common.web.client import MAX_WAIT_S, logged_wait_s
from freshline_pipelines.connectors.contract import Busy, SourceError

File = dict[str, Any]
"""As `rclone lsjson` describes it."""

_CAUSE = re.compile(
    r"(?:(?<=HTTP/[12]\.[01] )[45]\d\d|didn't find (?:section in config file|backend)|(?:directory|object) not found"
    r"|connection refused|no such host|i/o timeout|permission denied|unable to authenticate|invalid_grant)"
)
_ERROR = re.compile(
    r"\S+ \S+ ERROR : (?:(?P<folder>.*?): (?:error listing:|failed to open directory)|(?P<summary>Attempt \d))?"
)
_COPIES = "freshline_copies"
_SCRAMBLING = {
    "type": "crypt",
    "password": "Qw9dRtgpXxGn-fKUsqGn-g",  # The empty one. The point is not secrecy.
    "filename_encryption": "standard",
    "directory_name_encryption": "true",
    "no_data_encryption": "true",
}
"""Copies go through this remote, which gives every file and folder a name of letters and digits."""


@dataclass
class _Run:
    command: str
    output: bytes = b""
    exit_code: int = 0
    cause: str | None = None
    """The last that its log names."""
    failed_at: set[str] = field(default_factory=set)
    """The folders that could not be listed. Any other error counts against the root, which is empty text."""

    @property
    def problem(self) -> str:
        cause = self.cause or f"exit code {self.exit_code}"
        return f"rclone {self.command} failed ({cause}); run `rclone lsf -R` on the remote to see more"

    @property
    def entries(self) -> list[File]:
        """Each is on a line of its own, and after a failure the array is not closed."""
        return [orjson.loads(line.rstrip(b",")) for line in self.output.split(b"\n") if line.startswith(b"{")]

    def checked(self) -> "_Run":
        if self.exit_code:
            raise SourceError(self.problem)
        return self


class Remote:
    """No name on the remote is ever part of a local path."""

    def __init__(
        self, name: str, base: Path, config: str | None, timeout_s: float, on_step: Callable[[], None]
    ) -> None:
        self._name, self._base, self._timeout_s, self._on_step = name, base, timeout_s, on_step
        self._options = ["--config", str(Path(config).expanduser())] if config else []

    def files(self) -> tuple[list[File], dict[str, str]]:
        """With the folders that could not be listed, and why."""
        run = self._run("lsjson", ["-R", "--no-mimetype"], self._name)
        entries = run.entries
        if not (run.failed_at and run.failed_at <= {each["Path"] for each in entries if each["IsDir"]}):
            run.checked()
        return [each for each in entries if not each["IsDir"]], dict.fromkeys(sorted(run.failed_at), run.problem)

    def look(self, paths: Collection[str]) -> dict[str, File]:
        with _only(paths) as only:
            run = self._run("lsjson", ["-R", "--no-mimetype", "--files-only", *only], self._name)
        return {file["Path"]: file for file in run.checked().entries}

    def read(self, path: str) -> bytes:
        """Empty if it is no longer there."""
        with _only([path]) as only:
            return self._run("cat", only, self._name).checked().output

    def read_many(self, paths: Collection[str], scratch: Path) -> dict[str, tuple[bytes, float]]:
        """Each with its modification time. What is left out may still be read singly."""
        if not (paths := [path for path in paths if _can_be_scrambled(path)]):
            return {}
        scratch.mkdir(0o700, parents=True, exist_ok=True)
        with TemporaryDirectory(dir=scratch) as folder, _only(paths) as only:
            copies = _SCRAMBLING | {"remote": str(Path(folder).absolute())}
            # SharePoint states a size and a hash for Office files that are not those of the download.
            options = [*only, "--ignore-size", "--ignore-checksum"]
            self._run("copy", options, self._name, f"{_COPIES}:", copies=copies).checked()
            names = self._run("backend", ["--json"], "encode", f"{_COPIES}:", *paths, copies=copies).checked().output
            files = {path: Path(folder, name) for path, name in zip(paths, orjson.loads(names), strict=True)}
            return {path: (file.read_bytes(), file.stat().st_mtime) for path, file in files.items() if file.is_file()}

    def _run(self, command: str, options: list[str], *places: str, copies: Mapping[str, str] = {}) -> _Run:
        # The replies' headers are logged, since most of rclone's backends retry without heeding `Retry-After`.
        common = ["--ask-password=false", "--retries", "1", "--low-level-retries", "5", "--dump", "headers"]
        arguments = ["rclone", command, *common, *self._options, *options, "--", *places]
        environment = os.environ | {f"rclone_config_{_COPIES}_{key}".upper(): value for key, value in copies.items()}
        with TemporaryFile() as output:
            try:
                process = subprocess.Popen(
                    arguments,
                    cwd=self._base,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=subprocess.PIPE,
                )
            except FileNotFoundError:
                raise SourceError("rclone is not installed") from None
            (limit := Timer(self._timeout_s, process.kill)).start()
            with process:
                try:
                    run = self._follow(command, process)
                finally:
                    limit.cancel()
                    process.kill()
            if run.exit_code < 0:
                raise SourceError(f"rclone {command} was stopped; if it needs over {self._timeout_s:g}s, raise timeout")
            output.seek(0)
            run.output = output.read()
            return run

    def _follow(self, command: str, process: subprocess.Popen[bytes]) -> _Run:
        """Until it ends."""
        assert process.stderr
        run = _Run(command)
        for line in (raw.decode(errors="replace") for raw in process.stderr):
            self._on_step()
            if (wait_s := logged_wait_s(line)) > MAX_WAIT_S:
                raise Busy("the remote", wait_s)
            if found := _CAUSE.search(line):
                run.cause = found[0].strip()
            if (error := _ERROR.match(line)) and not error["summary"]:
                run.failed_at.add(error["folder"] or "")
        run.exit_code = process.wait()
        run.failed_at = run.failed_at if run.exit_code else set()
        return run


def _can_be_scrambled(path: str) -> bool:
    """Into a relative path that is not too long for the disk. An empty step would stay one."""
    return len(raw := path.encode()) <= 400 and all(0 < len(step) <= 140 for step in raw.split(b"/"))


@contextmanager
def _only(paths: Collection[str]) -> Iterator[list[str]]:
    """The options that keep a command to these files. Those that are no longer there are passed over."""
    with NamedTemporaryFile() as wanted:
        wanted.write("".join(f"{path}\n" for path in paths).encode())
        wanted.flush()
        yield ["--files-from-raw", wanted.name, "--no-traverse"]
