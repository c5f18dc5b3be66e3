"""The Serve application. `serve deploy` imports `freshline_serve.app:build`."""

from pathlib import Path
from typing import Any

import ray
from ray import serve
from ray.serve.config import RequestRouterConfig

from freshline.errors import Invalid
from freshline_cluster import priority
from freshline_core.config import Config, Replicas, load_config, parse_config
from freshline_core.ledger.ledger import Ledger
from freshline_serve.deployments import Gateway, Reranker, Retriever, Scheduler

_MOST_UNASKED = 16
_RERANKER_GPUS = 0.03
"""So many as that fit on one GPU beside a backfill's worker."""


def build(args: dict[str, Any]) -> serve.Application:
    """`args` has `config`: the settings themselves, or the path of a file with them."""
    from freshline_serve import setup

    given = args.get("config") or {}
    config = load_config(Path(given)) if isinstance(given, str) else parse_config(given, Path.cwd())
    setup.check(config, for_cluster=True)
    ledger = Ledger.open(config)
    model = setup.prepare_ledger(config, ledger)
    ledger.close()
    setup.prepare_vectors(config, model)
    return application(config, on_cluster=True)


def application(config: Config, *, on_cluster: bool) -> serve.Application:
    def deployment(kind: type, replicas: Replicas, target: int, ongoing: int, gpus: float = 0, **more: Any) -> Any:
        most = max(replicas.max or (4 * replicas.min if on_cluster else 0), replicas.min)
        scaling = {"min_replicas": replicas.min, "max_replicas": most, "target_ongoing_requests": target}
        size: dict[str, Any] = {"autoscaling_config": scaling} if most > replicas.min else {"num_replicas": most}
        return serve.deployment(
            kind,
            **size,
            max_ongoing_requests=ongoing,
            max_queued_requests=ongoing,
            # None by default, so that a two-core laptop still has room for Ray Data's workers.
            ray_actor_options={"num_cpus": replicas.cpus, "num_gpus": gpus},
            health_check_period_s=1,
            logging_config={"enable_access_log": False},  # URLs name documents, and an erasure cannot reach into logs.
            graceful_shutdown_timeout_s=5,
            **more,
        )

    def following_cores(replicas: Replicas, cores_each: float) -> Replicas:
        if on_cluster or replicas.model_fields_set & {"min", "max"}:
            return replicas
        return replicas.model_copy(update={"min": min(max(int(priority.cores() / cores_each), 1), _MOST_UNASKED)})

    serving, model, retriever = config.serving, config.reranker.model, None
    if on_cluster or "retrievers" in serving.model_fields_set:
        router = RequestRouterConfig(request_router_class="freshline_serve.retrievers:AddressedRouter")  # type: ignore[arg-type]
        retriever = deployment(Retriever, serving.retrievers, 4, 256, request_router_config=router).bind(config)
    reranker, gpus = None, _RERANKER_GPUS if config.reranker.device == "cuda" else 0
    if model:
        if gpus and not on_cluster and not ray.cluster_resources().get("GPU"):  # A cluster may yet add one.
            raise Invalid("reranker.device: this machine has no GPU that Ray can find; use `cpu`")
        reranker = deployment(Reranker, following_cores(serving.rerankers, 4), 2, 64, gpus).bind(config)
    scheduler = deployment(Scheduler, Replicas(max=1), 1, 64).bind(config)
    # A Gateway's interpreter keeps one core busy, and its encoder half of another.
    gateway: serve.Application = deployment(Gateway, following_cores(serving.gateways, 1.5), 16, 2_048).bind(
        config, retriever, reranker, scheduler
    )
    return gateway
