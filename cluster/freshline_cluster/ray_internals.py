"""All that Freshline uses of Ray's private API. Each function says why no public one will do.

`tests/launcher/test_ray_internals.py` fails when Ray changes any of it. Ray is imported inside the functions, because
the launcher loads this module before it has configured Ray.
"""

from collections.abc import Callable
from typing import Any


def start_node(*, is_head: bool, **parameters: Any) -> tuple[str, Callable[[], str]]:
    """Starts a node, but not its dashboard. Gives the cluster's address, and a function that starts the dashboard.

    `ray.init` and `ray start` give the dashboard and the workers one environment, and they need different homes.
    They also make Serve wait for the dashboard, and `ray start` will not join a cluster on loopback.
    """
    from ray._private.node import Node
    from ray._private.parameter import RayParams
    from ray._private.utils import write_ray_address

    class NodeWithoutDashboard(Node):
        def start_api_server(self, **_: Any) -> None:
            """Ray calls this before it starts the raylet."""

    node = NodeWithoutDashboard(RayParams(**parameters), is_head, shutdown_at_exit=False)
    # Without this note, a submitted job joins whichever cluster it finds first among the machine's processes.
    write_ray_address(node.address, node.temp_dir)

    def start_dashboard() -> str:
        """Gives its URL. A node that is not the head starts none, and gives the head's."""
        if is_head:
            Node.start_api_server(node, include_dashboard=True, raise_on_failure=True)
        return f"http://{node.webui_url}"

    return node.address, start_dashboard


def serve_port() -> int | None:
    """Serve's HTTP port, if it is running. Only the dashboard tells it publicly, and a cluster need not have one."""
    from ray.serve.context import _get_global_client

    client = _get_global_client(raise_if_no_controller_running=False)
    return client.http_config.port if client else None


def dashboard_url() -> str | None:
    """As the dashboard announced it. Ray's job client can look it up too, but keeps waiting if there is none."""
    from ray._private.services import get_webui_url_from_internal_kv

    address = get_webui_url_from_internal_kv()  # type: ignore[no-untyped-call]
    return f"http://{address}" if address else None


def put_value(namespace: str, key: str, value: bytes) -> None:
    """In the cluster's own store. The public way, a named actor, costs a process and forgets when that dies."""
    from ray.experimental.internal_kv import _internal_kv_put

    _internal_kv_put(key, value, namespace=namespace)


def get_value(namespace: str, key: str) -> bytes | None:
    from ray.experimental.internal_kv import _internal_kv_get

    value: bytes | None = _internal_kv_get(key, namespace=namespace)
    return value
