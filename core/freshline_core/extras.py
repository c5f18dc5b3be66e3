"""The libraries that only some installations need. A test keeps these the same as the extras in `pyproject.toml`."""

import shlex
from importlib.metadata import PackageNotFoundError, distribution

from freshline.errors import Invalid

EXTRAS = {
    "feed": ["feedparser>=6,<7"],
    "kafka": ["confluent-kafka>=2.6,<3"],
    "site": ["protego>=0.5,<1"],
    "tracing": ["opentelemetry-exporter-otlp-proto-http>=1.30,<2", "opentelemetry-sdk>=1.30,<2"],
}


def require_extra(extra: str, needed_by: str) -> None:
    """The remedy names the libraries and not `freshline[extra]`, because Freshline is on no public index."""
    if missing := [requirement for requirement in EXTRAS[extra] if not _is_installed(requirement)]:
        raise Invalid(f"{needed_by} needs the extra `{extra}`; on every node, run: pip install {shlex.join(missing)}")


def _is_installed(requirement: str) -> bool:
    try:
        distribution(requirement.partition(">")[0])
    except PackageNotFoundError:
        return False
    return True
