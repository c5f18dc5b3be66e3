"""A remote of the `rclone` program. Its log and the remote's name may both hold secrets, so neither is ever shown."""

import re
import subprocess
from collections.abc import Callable, Collection
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile
from threading import Timer
from typing import Any

import orjson

from freshline_pipelines.connectors.common.web import MAX_WAIT_S, logged_wait_s
from freshline_pipelines.connectors.contract import Busy, SourceError

_CAUSE = re.compile(
    r"(?:(?<=HTTP/[12]\.[01] )[45]\d\d|didn't find (?:section in config file|backend)|(?:directory|object) not found"
    r"|connection refused|no such host|i/o timeout|permission denied|unable to authenticate|invalid_grant)"
)


class Remote:
    def __init__(
        self, name: str, base: Path, config: str | None, timeout_s: float, on_step: Callable[[], None]
    ) -> None:
        self._name, self._base, self._timeout_s, self._on_step = name, base, timeout_s, on_step
        self._options = ["--config", str(Path(config).expanduser())] if config else []

    def files(self) -> list[dict[str, Any]]:
        files: list[dict[str, Any]] = orjson.loads(self._run("lsjson", ["-R", "--files-only", "--no-mimetype"]))
        return files

    def copy(self, paths: Collection[str], into: Path) -> None:
        """With their modification times. Those that are no longer there are passed over."""
        with NamedTemporaryFile(dir=into.parent) as wanted:
            wanted.write("".join(f"{path}\n" for path in paths).encode())
            wanted.flush()
            # Without an encoding, names arrive on disk as they were listed.
            options = ["--files-from-raw", wanted.name, "--no-traverse", "--local-encoding", "None"]
            self._run("copy", options, str(into))

    def _run(self, command: str, options: list[str], *targets: str) -> bytes:
        # The replies' headers are logged, since most of rclone's backends retry without heeding `Retry-After`.
        common = ["--ask-password=false", "--retries", "1", "--low-level-retries", "5", "--dump", "headers"]
        arguments = ["rclone", command, *common, *self._options, *options, "--", self._name, *targets]
        with TemporaryFile() as output:
            try:
                process = subprocess.Popen(
                    arguments, cwd=self._base, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.PIPE
                )
            except FileNotFoundError:
                raise SourceError("rclone is not installed") from None
            (limit := Timer(self._timeout_s, process.kill)).start()
            with process:
                try:
                    cause = self._follow(process)
                finally:
                    limit.cancel()
                    process.kill()
            if process.returncode < 0:
                raise SourceError(f"rclone {command} was stopped; if it needs over {self._timeout_s:g}s, raise timeout")
            if process.returncode:
                cause = cause or f"exit code {process.returncode}"
                raise SourceError(f"rclone {command} failed ({cause}); run `rclone lsf` on the remote to see more")
            output.seek(0)
            return output.read()

    def _follow(self, process: subprocess.Popen[bytes]) -> str | None:
        """Until it ends. Gives the last cause of trouble in its log."""
        assert process.stderr
        cause = None
        for line in (raw.decode(errors="replace") for raw in process.stderr):
            self._on_step()
            if (wait_s := logged_wait_s(line)) > MAX_WAIT_S:
                raise Busy("the remote", wait_s)
            if found := _CAUSE.search(line):
                cause = found[0].strip()
        process.wait()
        return cause
