"""Finding the service, and the token to use with it.

A running service holds a lock on `service.json` in its data folder. The kernel lets go when the process dies, so a
file that is not locked is a leftover, and the port that it names may belong to anyone by now.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import orjson

from freshline.errors import Conflict, Invalid, Unauthenticated, Unavailable

_ANNOUNCEMENT = "service.json"
_DEFAULT_DATA = Path(".freshline")


@dataclass(frozen=True)
class Address:
    """A service at a URL that the caller chose."""

    url: str
    token: str = field(repr=False)

    def locate(self) -> str:
        return self.url


@dataclass(frozen=True)
class LocalService:
    """Whichever service is running on a data folder."""

    data: Path
    token: str = field(repr=False)

    def locate(self) -> str:
        """Asked before every request: the client follows a restart, and sends nothing to a port that was given up."""
        return _require_live(self.data)


Service = Address | LocalService


@contextmanager
def announce(data: Path, url: str) -> Iterator[None]:
    """Let this user's clients find the service at `url` while the block runs. The caller holds the folder's lock."""
    import fcntl

    data = data.resolve()
    announcement = data / _ANNOUNCEMENT
    draft = announcement.with_suffix(".new")
    with draft.open("wb", buffering=0) as file, ExitStack() as cleanup:
        # Written and locked under another name, so that no client sees it half made.
        fcntl.flock(file, fcntl.LOCK_EX)
        file.write(orjson.dumps({"url": url.rstrip("/"), "pid": os.getpid()}))
        draft.replace(announcement)
        cleanup.callback(announcement.unlink, missing_ok=True)
        with suppress(OSError, RuntimeError):  # With no writable home, clients still have `--data`.
            cleanup.callback(_point_to(data).unlink, missing_ok=True)
        yield


def find_service(url: str | None = None, token: str | None = None, data: str | Path | None = None) -> Service:
    """Arguments come first, then the environment, then `./.freshline`, then the user's only running service."""
    token = token or os.environ.get("FRESHLINE_TOKEN")
    url = url or (None if data else os.environ.get("FRESHLINE_URL"))
    data = data or os.environ.get("FRESHLINE_DATA")
    if url and token:
        return Address(_checked_url(url), _checked_token(token))
    folder = Path(data).expanduser().resolve() if data else None
    if url:
        folder = _serving(_checked_url(url), folder)
    folder = folder or _nearest()
    _require_live(folder)
    return LocalService(folder, _checked_token(token or admin_token(folder)))


def live_url(data: Path) -> str | None:
    """The URL of the service that is running on a data folder, if one is."""
    with suppress(OSError), (data / _ANNOUNCEMENT).open("rb") as file:
        import fcntl  # Only reached where a service has run: clients also work on Windows, which has none.

        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return str(orjson.loads(file.read())["url"])
    return None


def _require_live(data: Path) -> str:
    if url := live_url(data):
        return url
    raise Unavailable(f"no service is running on {data}; start one with `freshline up --data {data}`")


def _nearest() -> Path:
    if live_url(_DEFAULT_DATA):
        return _DEFAULT_DATA.resolve()
    running = _running()
    if not running:
        raise Unavailable("no service is running; start one with `freshline up`, or set FRESHLINE_URL")
    if len(running) > 1:
        choices = ", ".join(f"{data} ({url})" for data, url in running.items())
        raise Conflict(f"several services are running; choose one with --data or FRESHLINE_DATA: {choices}")
    return next(iter(running))


def _serving(url: str, data: Path | None) -> Path:
    """The folder whose admin token may be sent to `url`: only that of the service that is listening there."""
    for folder in [data] if data else [_DEFAULT_DATA.resolve(), *_running()]:
        if live_url(folder) == url:
            return folder
    raise Unauthenticated(f"there is no token for {url}; set FRESHLINE_TOKEN")


def _pointers() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "freshline" / "services"


def _point_to(data: Path) -> Path:
    pointer = _pointers() / hashlib.sha256(bytes(data)).hexdigest()[:16]
    pointer.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    pointer.unlink(missing_ok=True)
    pointer.symlink_to(data)
    return pointer


def _running() -> dict[Path, str]:
    try:
        folders = sorted(pointer.resolve() for pointer in _pointers().iterdir())
    except (OSError, RuntimeError):
        return {}
    return {data: url for data in folders if (url := live_url(data))}


def admin_token(data: Path) -> str:
    file = data / "admin.token"
    try:
        return file.read_text()
    except OSError as error:
        raise Unauthenticated(f"cannot read {file} ({error.strerror}); set FRESHLINE_TOKEN") from None


def _checked_url(url: str) -> str:
    with suppress(httpx.InvalidURL):
        parsed = httpx.URL(url)
        if parsed.scheme in ("http", "https") and parsed.host:
            return url.rstrip("/")
    raise Invalid(f"{url!r} is not a URL such as http://127.0.0.1:8000")


def _checked_token(token: str) -> str:
    """Checked here, because the HTTP library would quote a malformed header in its error."""
    token = token.strip()
    if not (token and token.isascii() and token.isprintable()):
        raise Unauthenticated("the token is empty, or holds characters that no token has")
    return token
