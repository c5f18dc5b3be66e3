"""Clearing replaced segment files out of every node's cache, as an erasure needs before it is `purged`."""

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from freshline.config import Config
from freshline.errors import Unavailable
from freshline.index.cache import node_folder, sweep
from freshline.ledger.ledger import Ledger

_TIMEOUT_S = 120


def sweep_nodes(config: Config) -> None:
    """Raises `Unavailable` unless every living node has done so."""
    _sweep(config)
    here, task = ray.get_runtime_context().get_node_id(), ray.remote(num_cpus=0)(_sweep)
    others = [node["NodeID"] for node in ray.nodes() if node["Alive"] and node["NodeID"] != here]  # type: ignore[no-untyped-call]
    strategies = [NodeAffinitySchedulingStrategy(node, soft=False) for node in others]
    try:
        ray.get([task.options(scheduling_strategy=each).remote(config) for each in strategies], timeout=_TIMEOUT_S)
    except ray.exceptions.RayError as error:
        raise Unavailable(f"a node's cache of segments could not be cleared ({type(error).__name__})") from None


def _sweep(config: Config) -> None:
    ledger = Ledger.open(config)
    try:
        sweep(ledger, node_folder(ledger))
    finally:
        ledger.close()
