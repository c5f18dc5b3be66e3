"""The Serve application. `serve deploy` imports `freshline_serve.app:build`."""

from pathlib import Path
from typing import Any

from ray import serve

from freshline.config import Config, Replicas, load_config, parse_config
from freshline.ledger.ledger import Ledger
from freshline_serve.deployments import Gateway, Reranker, Retriever, Scheduler


def build(args: dict[str, Any]) -> serve.Application:
    """`args` has `config`: the settings themselves, or the path of a file with them."""
    from freshline_serve import setup

    given = args.get("config") or {}
    config = load_config(Path(given)) if isinstance(given, str) else parse_config(given, Path.cwd())
    setup.check(config, for_cluster=True)
    ledger = Ledger.open(config)
    setup.prepare_ledger(config, ledger)
    ledger.close()
    return application(config, on_cluster=True)


def application(config: Config, *, on_cluster: bool) -> serve.Application:
    def deployment(kind: type, replicas: Replicas, target: int, ongoing: int) -> Any:
        most = max(replicas.max or (4 * replicas.min if on_cluster else 0), replicas.min)
        scaling = {"min_replicas": replicas.min, "max_replicas": most, "target_ongoing_requests": target}
        size: dict[str, Any] = {"autoscaling_config": scaling} if most > replicas.min else {"num_replicas": most}
        return serve.deployment(
            kind,
            **size,
            max_ongoing_requests=ongoing,
            max_queued_requests=ongoing,
            # None by default, so that a two-core laptop still has room for Ray Data's workers.
            ray_actor_options={"num_cpus": replicas.cpus},
            health_check_period_s=1,
            logging_config={"enable_access_log": False},  # URLs name documents, and an erasure cannot reach into logs.
            graceful_shutdown_timeout_s=5,
        )

    serving, model = config.serving, config.reranker.model
    short_cut = not on_cluster and (serving.retrievers.max or 0) <= serving.retrievers.min
    retriever = deployment(Retriever, serving.retrievers, 4, 256).bind(config, short_cut)
    reranker = deployment(Reranker, serving.rerankers, 2, 64).bind(model) if model else None
    scheduler = deployment(Scheduler, Replicas(max=1), 1, 64).bind(config, retriever)
    gateway: serve.Application = deployment(Gateway, serving.gateways, 16, 2_048).bind(
        config, retriever, reranker, scheduler, short_cut
    )
    return gateway
