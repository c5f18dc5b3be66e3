"""Changing the configuration of a service that is running.

The Scheduler reads the file, applies it and publishes it in Ray's store, which no backup copies. It then changes a
stamp in the ledger. A Gateway looks at that stamp for every request, so none serves under the old settings afterwards.
"""

import secrets
import threading
from contextlib import suppress
from typing import TYPE_CHECKING

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from freshline.api.admin import Reloaded
from freshline.errors import Conflict, FreshlineError, Invalid, NotFound, Unavailable
from freshline_cluster.jobs.submitting import publish_config, published_config
from freshline_core.config import Config, Origin
from freshline_core.ledger.ledger import Ledger

if TYPE_CHECKING:
    from freshline_cluster.scheduling.scheduler import Scheduler

_STAMP = "configuration"
_SET_AT_START = ("data", "storage", "serving", "embedding", "reranker", "ocr")
_READ_TIMEOUT_S = 60

_one_at_a_time = threading.Lock()


def in_force(config: Config) -> Config:
    """Serve gives a replica the settings that it was deployed with, even if they have been reloaded since."""
    with suppress(NotFound):
        if (published := published_config()).origin.launch == config.origin.launch:
            return published
    return config


def stamp(ledger: Ledger) -> str | None:
    found: str | None = ledger.setting(_STAMP)
    return found


def reload(scheduler: "Scheduler") -> Reloaded:
    from freshline_pipelines.scanning.rules import (
        apply_config,
    )  # Gateways load this module too, and need no connectors.
    from freshline_serve import setup

    with _one_at_a_time:
        old, ledger = published_config(), scheduler.context.ledger
        new, report = _succeed(old, _read(old.origin))
        setup.check(new, for_cluster=False)
        try:
            apply_config(ledger, new)
        except Conflict as error:
            raise Invalid(str(error)) from None
        publish_config(new)
        ledger.put_setting(_STAMP, secrets.token_hex(8))
        scheduler.reconfigure(new)
    return report


def _succeed(old: Config, wanted: Config) -> tuple[Config, Reloaded]:
    """What can take effect now, and how it differs."""
    kept = {key: getattr(old, key) for key in _SET_AT_START}
    waiting = [key for key, value in kept.items() if getattr(wanted, key) != value]
    if wanted.monitoring.otlp_endpoint != old.monitoring.otlp_endpoint:
        waiting.append("monitoring.otlp_endpoint")
        kept["monitoring"] = wanted.monitoring.model_copy(update={"otlp_endpoint": old.monitoring.otlp_endpoint})
    new = wanted.model_copy(update=kept)
    return new, Reloaded(
        added=sorted(new.sources.keys() - old.sources.keys()),
        changed=sorted(name for name, source in new.sources.items() if old.sources.get(name, source) != source),
        removed=sorted(old.sources.keys() - new.sources.keys()),
        needs_restart=waiting,
    )


def _read(origin: Origin) -> Config:
    """On the node where `freshline up` found the file."""
    if origin.file is None:
        raise Conflict("the service was started without a configuration file, so there is nothing to read again")
    if origin.node in (None, ray.get_runtime_context().get_node_id()):
        return origin.load()
    there = NodeAffinitySchedulingStrategy(origin.node, soft=False)
    task = ray.remote(Origin.load).options(num_cpus=0, scheduling_strategy=there)
    try:
        config: Config = ray.get(task.remote(origin), timeout=_READ_TIMEOUT_S)
    except ray.exceptions.RayError as error:
        if isinstance(cause := getattr(error, "cause", None), FreshlineError):
            raise cause from None
        raise Unavailable(f"the node that holds {origin.file} cannot be reached") from None
    return config
