"""What can be checked of the deployment files without Kubernetes, a container engine or Grafana."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest
import ray
import yaml
from ray.serve.schema import ServeDeploySchema

from freshline_cluster.job import parser
from freshline_cluster.jobs.submitting import APPLICATION
from freshline_cluster.launcher import cluster_environment
from freshline_core.config import parse_config
from freshline_serve import setup

ROOT = Path(__file__).parents[2]
KUBERAY, MONITORING = ROOT / "cluster" / "kuberay", ROOT / "cluster" / "monitoring"
SERVICE = yaml.safe_load((KUBERAY / "rayservice.yaml").read_text())["spec"]
JOB_CONFIG, JOB = yaml.safe_load_all((KUBERAY / "rayjob.yaml").read_text())
CLUSTERS = {"rayservice.yaml": SERVICE["rayClusterConfig"], "rayjob.yaml": JOB["spec"]["rayClusterSpec"]}
SERVE_CONFIGS = {
    "serve.yaml": yaml.safe_load((ROOT / "configs" / "serve.yaml").read_text()),
    "rayservice.yaml": yaml.safe_load(SERVICE["serveConfigV2"]),
}
SETTINGS = {name: each["applications"][0]["args"]["config"] for name, each in SERVE_CONFIGS.items()} | {
    "cluster.yaml": yaml.safe_load((ROOT / "configs" / "cluster.yaml").read_text()),
    "rayjob.yaml": yaml.safe_load(JOB_CONFIG["data"]["freshline.yaml"]),
}


@pytest.mark.parametrize("name", SERVE_CONFIGS)
def test_a_serve_config_fits_rays_schema(name):
    (application,) = ServeDeploySchema.model_validate(SERVE_CONFIGS[name]).applications
    assert (application.name, application.import_path) == (APPLICATION, "freshline_serve.app:build")


@pytest.mark.parametrize("name", SETTINGS)
def test_the_settings_suit_a_cluster_and_hold_no_password(name, s3, tmp_path):
    config = parse_config(SETTINGS[name], tmp_path)
    setup.check(config, for_cluster=True)
    assert re.fullmatch(r"postgresql://\w+@[\w./]+", config.storage.database)


@pytest.mark.parametrize("spec", CLUSTERS.values(), ids=CLUSTERS)
def test_a_cluster_has_token_auth_a_gpu_and_the_secrets_in_every_pod(spec):
    groups = [spec["headGroupSpec"], *spec["workerGroupSpecs"]]
    containers = [group["template"]["spec"]["containers"][0] for group in groups]
    assert spec["authOptions"] == {"mode": "token"}
    assert spec["rayVersion"].split(".")[:2] == ray.__version__.split(".")[:2]
    assert all(each["envFrom"] == [{"secretRef": {"name": "freshline"}}] for each in containers)
    assert any("nvidia.com/gpu" in each["resources"]["limits"] for each in containers)


def test_the_job_loads_a_source_of_the_service_into_its_storage():
    args = parser().parse_args(shlex.split(JOB["spec"]["entrypoint"])[3:])
    job, service = SETTINGS["rayjob.yaml"], SETTINGS["rayservice.yaml"]
    assert args.config.name in JOB_CONFIG["data"]
    assert (job["storage"], job["sources"][args.subject]) == (service["storage"], service["sources"][args.subject])


@pytest.mark.parametrize("spec", CLUSTERS.values(), ids=CLUSTERS)
def test_a_cluster_is_ready_without_a_gpu(spec):
    """KubeRay submits a job only when every pod that is asked for runs."""
    limits = [
        group["template"]["spec"]["containers"][0]["resources"]["limits"]
        for group in spec["workerGroupSpecs"]
        if group["replicas"] or group["minReplicas"]
    ]
    assert limits
    assert not any("nvidia.com/gpu" in each for each in limits)


@pytest.mark.parametrize("name", CLUSTERS)
def test_every_pod_can_write_to_the_data_folder(name):
    data = parse_config(SETTINGS[name], Path("/etc/freshline")).data
    for group in [CLUSTERS[name]["headGroupSpec"], *CLUSTERS[name]["workerGroupSpecs"]]:
        pod = group["template"]["spec"]
        (mount,) = [each for each in pod["containers"][0]["volumeMounts"] if data.is_relative_to(each["mountPath"])]
        assert not mount.get("readOnly")
        assert {"name": mount["name"], "emptyDir": {}} in pod["volumes"]


def test_the_image_has_the_variables_of_a_node_and_copies_what_exists():
    text = (KUBERAY / "Dockerfile").read_text()
    variables = dict(re.findall(r'^ENV (\w+)="(.*)"$', text, re.MULTILINE))
    assert "/usr/local/nvidia/lib64" in variables.pop("LD_LIBRARY_PATH").split(":")
    expected = cluster_environment()
    (python,) = re.findall(r"^FROM python:(\d+\.\d+)", text, re.MULTILINE)
    for name in ("RAY_SERVE_HAPROXY_BINARY_PATH", "FRESHLINE_HAPROXY"):
        in_package = Path(*Path(expected[name]).parts[-3:])
        expected[name] = f"/usr/local/lib/python{python}/site-packages/{in_package}"
    assert variables == expected
    packages = " ".join(re.findall(r"apt-get install (.*?)&&", text, re.DOTALL)).split()
    assert {"git", "openssh-client", "rclone", "tesseract-ocr", "wget"} <= set(packages)
    assert "echo '{}' > ~/ray_bootstrap_config.yaml" in text
    copied = [name for line in re.findall(r"^COPY (.*) \S+$", text, re.MULTILINE) for name in line.split()]
    assert [name for name in copied if not (ROOT / name).exists()] == []


def promtool(*arguments):
    done = subprocess.run(["promtool", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_alert_has_a_test_and_passes_it():
    alerts = set(re.findall(r"alert: (\w+)", (MONITORING / "alerts.yml").read_text()))
    assert alerts == set(re.findall(r"alertname: (\w+)", (MONITORING / "alerts_test.yml").read_text()))
    promtool("test", "rules", MONITORING / "alerts_test.yml")


def test_the_dashboards_queries_parse(tmp_path):
    panels = json.loads((MONITORING / "grafana.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    rules = [{"record": f"query_{number}", "expr": query} for number, query in enumerate(queries)]
    (tmp_path / "rules.yml").write_text(yaml.safe_dump({"groups": [{"name": "grafana", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "rules.yml")
