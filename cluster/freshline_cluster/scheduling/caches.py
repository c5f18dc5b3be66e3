"""Clearing clones and replaced segment files off every node, as an erasure needs before it is `purged`."""

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from freshline.errors import Unavailable
from freshline_core import scratch
from freshline_core.audit.erasure.purge import clear_node
from freshline_core.config import Config
from freshline_core.index.replicas.cache import node_folder, sweep
from freshline_core.ledger.ledger import Ledger

_TIMEOUT_S = 120


def sweep_nodes(config: Config) -> None:
    """Raises `Unavailable` unless every living node has done so."""
    sweep_node(config)
    here, task = ray.get_runtime_context().get_node_id(), ray.remote(num_cpus=0)(sweep_node)
    others = [node["NodeID"] for node in ray.nodes() if node["Alive"] and node["NodeID"] != here]  # type: ignore[no-untyped-call]
    strategies = [NodeAffinitySchedulingStrategy(node, soft=False) for node in others]
    sweeps = [task.options(scheduling_strategy=each).remote(config) for each in strategies]
    try:
        ray.get(sweeps, timeout=_TIMEOUT_S)
    except ray.exceptions.RayError as error:
        for each in sweeps:
            ray.cancel(each)
        raise Unavailable(f"a node's copies of the data could not be cleared ({type(error).__name__})") from None


def sweep_node(config: Config) -> None:
    ledger = Ledger.open(config)
    try:
        scratch.tidy(config)
        clear_node(ledger, config.data)
        sweep(ledger, node_folder(ledger))
    finally:
        ledger.close()
