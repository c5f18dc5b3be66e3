"""Fails when Ray changes what `ray_internals` relies on, or when other code starts to rely on such things."""

import ast
import inspect
import re
import subprocess
import sys
from argparse import Namespace
from pathlib import Path

from freshline_cluster import ray_internals
from freshline_cluster.launcher import keeper

ROOT = Path(__file__).parents[2]


def accepts(function, *arguments, **named):
    inspect.signature(function).bind(*arguments, **named)


def check_nodes():
    from ray._private.node import Node
    from ray._private.parameter import RayParams
    from ray._private.utils import write_ray_address

    arguments = Namespace(agent_ports=[1, 2, 3, 4], join=None, cpus=1, scratch=Path("scratch"))
    accepts(RayParams, **keeper._parameters(arguments))
    assert list(inspect.signature(Node).parameters)[:2] == ["ray_params", "head"]
    accepts(Node, None, True, shutdown_at_exit=False)
    accepts(Node.start_api_server, None, include_dashboard=True, raise_on_failure=True)
    accepts(write_ray_address, "address", "folder")
    assert all(hasattr(Node, name) for name in ("address", "webui_url"))
    assert "self.temp_dir = " in inspect.getsource(Node)
    # Were the dashboard started in any other way, it would have the user's HOME and probe metadata addresses.
    assert "self.start_api_server(" in inspect.getsource(Node.start_head_processes)
    assert inspect.getsource(Node).count("services.start_api_server(") == 1


def check_lookups():
    from ray._private.services import get_webui_url_from_internal_kv
    from ray.experimental.internal_kv import _internal_kv_get, _internal_kv_put
    from ray.serve._private.client import ServeControllerClient
    from ray.serve.context import _get_global_client

    accepts(get_webui_url_from_internal_kv)
    accepts(_internal_kv_put, "key", b"value", namespace="namespace")
    assert inspect.signature(_internal_kv_put).parameters["overwrite"].default is True
    accepts(_internal_kv_get, "key", namespace="namespace")
    accepts(_get_global_client, raise_if_no_controller_running=False)
    assert hasattr(ServeControllerClient, "http_config")


def test_ray_still_has_what_is_used():
    # In a process of its own, since the launcher refuses to run in one that has imported Ray.
    program = f"import runpy; own = runpy.run_path({__file__!r}); own['check_nodes'](); own['check_lookups']()"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def private_names(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{each.name}" for each in node.names]
        elif isinstance(node, ast.Import):
            names = [each.name for each in node.names]
        elif isinstance(node, ast.Attribute):
            names = [ast.unparse(node)]
        else:
            continue
        yield from (name for name in names if re.match(r"(ray|serve)(\.\w+)*\.(_[a-z]|internal_kv)", name))


def test_no_other_module_uses_a_private_name_of_ray():
    sources = [path for folder in ("pipelines", "cluster", "serve") for path in (ROOT / folder).rglob("*.py")]
    assert [path.name for path in sources if any(private_names(path))] == [Path(ray_internals.__file__).name]
