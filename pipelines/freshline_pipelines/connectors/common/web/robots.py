"""What a site asks of our crawler: in `robots.txt` (RFC 9309), in a page's tags and in its headers."""

import re
import socket
from collections.abc import Iterable
from contextlib import closing
from ipaddress import ip_address

import httpx
from protego import Protego

from freshline_pipelines.connectors.common.web.client import Reply, Session
from freshline_pipelines.connectors.contract import SourceError

AGENT = "freshline"

_MAX_REDIRECTS = 5
_AGENT_LINE = re.compile(r"^[ \t]*user[- ]?agent[ \t]*:[ \t]*([a-z_-]+).*", re.IGNORECASE | re.MULTILINE)
_ADDRESSED = re.compile(r"\s*(?!max-|unavailable_after)(\*|[a-z][\w-]*)\s*:(.*)", re.DOTALL)


def read_robots(site: httpx.URL, session: Session) -> Protego:
    """Where there is none, all is allowed, and while it cannot be reached, nothing."""
    url: httpx.URL = site.join("/robots.txt")
    for _ in range(_MAX_REDIRECTS + 1):
        reply = session.request(url, {}) if session.is_home(url) else _from_elsewhere(url, site, session)
        if not (following := reply.response.next_request):
            break
        url = following.url
    if (status := reply.response.status_code) >= 500 or status == httpx.codes.TOO_MANY_REQUESTS:
        raise SourceError(f"{url.host} answered for robots.txt with status {status}")
    text = reply.body[: 2**20].decode("utf-8-sig", "replace") if reply.response.is_success else ""
    # A name has to be ours in whole. Protego would take `fresh` for it, and not `freshline/1.0`.
    lines = "\n".join(text.splitlines())
    return Protego.parse(_AGENT_LINE.sub(lambda m: f"User-agent: {AGENT if m[1].lower() == AGENT else 'x'}", lines))


def directives(tags: Iterable[tuple[str, str]], headers: Iterable[str]) -> set[str]:
    """Those that are meant for us, such as `noindex`. `tags` are the names and contents of `meta` elements."""
    found = set()
    for line in [*(content for name, content in tags if name.strip().lower() in ("robots", AGENT)), *headers]:
        agent = AGENT
        for part in line.lower().split(","):
            # A name holds for the rest of the line.
            agent, words = addressed.groups() if (addressed := _ADDRESSED.match(part)) else (agent, part)
            if agent in (AGENT, "*"):
                found |= {*re.sub(r":\s*\S+", "", words).replace(";", " ").split()}
    return found


def _from_elsewhere(url: httpx.URL, site: httpx.URL, session: Session) -> Reply:
    """A site on the internet cannot send us into our own network."""
    if _is_internal(url.host) and not _is_internal(site.host):
        raise SourceError(f"the robots.txt of {site.host} redirects to {url.host}, which is not a public address")
    with closing(session.stranger(str(url))) as stranger:
        return stranger.request(url, {})


def _is_internal(host: str) -> bool:
    try:
        return not all(ip_address(address[0]).is_global for *_, address in socket.getaddrinfo(host, None))
    except (OSError, ValueError):  # Only a proxy can know it.
        return False
