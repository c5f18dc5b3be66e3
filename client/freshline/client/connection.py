"""What both clients ask of httpx, and what its errors mean."""

import ipaddress
from datetime import datetime
from pathlib import Path
from typing import Any

import httpx

from freshline.client.discovery import find_service
from freshline.client.flow import Call, Failure
from freshline.errors import Invalid, Unavailable

ATTEMPT_ERRORS = (httpx.RequestError, Unavailable)

_CONNECT_TIMEOUT_S = 5
_NOTHING_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


class Connection:
    def __init__(self, url: str | None, token: str | None, data: str | Path | None, timeout_s: float) -> None:
        self.service = find_service(url, token, data)
        self._headers = {"Authorization": f"Bearer {self.service.token}", "Content-Type": "application/json"}
        self._timeout = httpx.Timeout(timeout_s, connect=min(timeout_s, _CONNECT_TIMEOUT_S)).as_dict()

    def settings(self) -> dict[str, Any]:
        url = httpx.URL(self.service.locate())
        if url.scheme == "http" and _is_loopback(url.host):
            # No proxy may see this traffic, and with no TLS in use, loading certificates would only slow the start.
            return {"trust_env": False, "verify": False}
        return {"mounts": {"all://": None, "http://": None, "https://": None}} if _is_loopback(url.host) else {}

    def request(self, call: Call) -> httpx.Request:
        try:
            return httpx.Request(
                call.method,
                self.service.locate() + call.path,
                params={name: _spelled(value) for name, value in call.query.items()} or None,
                headers={**self._headers, **call.headers},
                content=call.body,
                extensions={"timeout": self._timeout | {"read": None} if call.patient else self._timeout},
            )
        except (httpx.InvalidURL, UnicodeError) as error:
            raise Invalid(f"cannot be sent in a URL: {error}") from None


def failure(error: httpx.RequestError | Unavailable) -> Failure:
    if isinstance(error, Unavailable):
        return Failure(error, maybe_done=False)
    url = error.request.url
    cause = "timed out" if isinstance(error, httpx.TimeoutException) else str(error) or "the connection was lost"
    unavailable = Unavailable(f"no answer from {url.scheme}://{url.netloc.decode()}: {cause}")
    return Failure(unavailable, maybe_done=not isinstance(error, _NOTHING_SENT))


def _spelled(value: Any) -> Any:
    return value.isoformat() if isinstance(value, datetime) else value


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
