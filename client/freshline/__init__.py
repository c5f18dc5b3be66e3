"""Freshline: retrieval that knows how fresh its evidence is."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from freshline.client import AsyncClient, Client
    from freshline.errors import FreshlineError

__version__ = "0.2.0"
__all__ = ["AsyncClient", "Client", "FreshlineError"]

_HOMES = {"AsyncClient": "freshline.client", "Client": "freshline.client", "FreshlineError": "freshline.errors"}


def __getattr__(name: str) -> Any:
    """Loaded on first use, so that the service's many processes do not pay for a client that they never call."""
    if name not in _HOMES:
        raise AttributeError(f"module 'freshline' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
