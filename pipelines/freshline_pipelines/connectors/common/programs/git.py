"""A bare clone, through the `git` program. Nothing is checked out, so no hook or filter of the repository runs."""

import fcntl
import os
import re
import subprocess
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

import psutil

from freshline_pipelines.connectors.common.web.client import logged_wait_s
from freshline_pipelines.connectors.contract import Busy, SourceError

_HEAD = "refs/freshline/head"
_PRIVATE = re.compile(r"(?<=//)[^/\s]*@|^remote:.*", re.MULTILINE)
"""A URL's user and password, and the server's own words, which may quote the request."""


class Blob(NamedTuple):
    path: str
    sha: str
    size: int


class Change(NamedTuple):
    commit: str
    committed_at: str
    path: str
    renamed_from: str | None
    blob: str | None
    """`None` if it leaves no regular file there."""


class Repository:
    def __init__(self, folder: Path, timeout_s: float) -> None:
        self._folder, self._timeout_s = folder, timeout_s

    def fetch(self, url: str, ref: str, token: str | None) -> str:
        """The commit that `ref` names at the remote now."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self._folder / "freshline.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            # A fetch that is under way when an erasure takes the clone may leave a part of a new one.
            if not all((self._folder / part).exists() for part in ("HEAD", "objects", "refs")):
                self._git("init", "--bare", "--template=")
            # Under our own lock, one of git's can only be left over from a fetch that was killed.
            (self._folder / f"{_HEAD}.lock").unlink(missing_ok=True)
            options = ["--quiet", "--no-tags", "--no-write-fetch-head", "--update-shallow"]
            with NamedTemporaryFile("r", errors="replace") as trace:  # Only there does git show a reply's headers.
                try:
                    self._git("fetch", *options, "--", url, f"+{ref}:{_HEAD}", token=token, trace=trace.name)
                except SourceError:
                    if wait_s := logged_wait_s(trace.read()):
                        raise Busy("the remote", wait_s) from None
                    raise
            return self._git("rev-parse", "--verify", f"{_HEAD}^{{commit}}").decode().strip()

    def blobs(self, commit: str) -> Iterator[Blob]:
        """Regular files: no links, no submodules."""
        for entry in os.fsdecode(self._git("ls-tree", "-r", "-l", "-z", commit)).split("\0"):
            if entry.startswith("100"):
                details, _, path = entry.partition("\t")
                _, _, sha, size = details.split()
                yield Blob(path, sha, int(size))

    def changes(self, commit: str, since: str | None) -> Iterator[Change]:
        """Oldest first. A merged change has the merge's time: that is when this ref got it."""
        walk = ["--first-parent", "-m", "--root", "--reverse", "--no-show-signature", "--format=%H %cI"]
        names = ["--raw", "--no-abbrev", "-z", "--find-renames" if since else "--no-renames"]
        log = self._git("log", *walk, *names, f"{since}..{commit}" if since else commit, "--")
        fields, header = iter(os.fsdecode(log).split("\0")), ["", ""]
        for field in filter(None, map(str.strip, fields)):
            if field.startswith(":"):
                _, mode, _, sha, status = field.split()
                renamed_from = next(fields) if status.startswith("R") else None
                yield Change(header[0], header[1], next(fields), renamed_from, sha if mode.startswith("100") else None)
            else:
                header = field.split()

    def built_on(self, commit: str, earlier: str) -> set[str]:
        """The commits up to this one that have the earlier one in their history."""
        return set(self._git("rev-list", "--ancestry-path", f"{earlier}..{commit}", "--").decode().split())

    def follows(self, commit: str, earlier: str) -> bool:
        try:
            self._git("merge-base", "--is-ancestor", earlier, commit)
        except SourceError:
            return False
        return True

    def read(self, sha: str, most_bytes: int | None = None) -> bytes | None:
        """`None` if there is no such blob, or it is larger."""
        try:
            if most_bytes is not None and int(self._git("cat-file", "-s", sha)) > most_bytes:
                return None
            return self._git("cat-file", "blob", sha)
        except SourceError:
            return None

    def _git(self, *arguments: str, token: str | None = None, trace: str | None = None) -> bytes:
        command = [
            "git",
            f"--git-dir={self._folder}",
            "-c",
            "gc.autoDetach=false",
            "-c",
            f"core.hooksPath={os.devnull}",
        ]
        environment = os.environ | {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh"}
        if trace:
            environment |= {"GIT_TRACE_CURL": trace, "GIT_TRACE_CURL_NO_DATA": "1", "GIT_TRACE_REDACT": "1"}
        if token:
            # Through the environment, because anyone on the machine can read a command line.
            command += ["--config-env=http.extraHeader=FRESHLINE_GIT_HEADER", "-c", "http.followRedirects=false"]
            credentials = b64encode(f"x-access-token:{token}".encode()).decode()
            environment["FRESHLINE_GIT_HEADER"] = f"Authorization: Basic {credentials}"
        try:
            return _run([*command, *arguments], environment, self._timeout_s)
        except FileNotFoundError:
            raise SourceError("git is not installed") from None
        except subprocess.TimeoutExpired:
            raise SourceError(f"git {arguments[0]} took more than {self._timeout_s:g}s; raise timeout") from None
        except subprocess.CalledProcessError as error:
            cause = " ".join(_PRIVATE.sub("", error.stderr.decode(errors="replace")).split())
            raise SourceError(f"git {arguments[0]} failed: {cause[:300]}") from None


def _run(command: list[str], environment: dict[str, str], timeout_s: float) -> bytes:
    """A helper that git has started would otherwise outlive it, for as long as the remote keeps sending."""
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe) as process:
        try:
            output, errors = process.communicate(timeout=timeout_s)
        except BaseException:
            with suppress(psutil.NoSuchProcess):
                for helper in psutil.Process(process.pid).children(recursive=True):
                    with suppress(psutil.NoSuchProcess):
                        helper.kill()
            process.kill()
            raise
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command, output, errors)
    return output
