"""The two distributions."""

import email
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path
from zipfile import ZipFile

import pytest
from packaging.specifiers import SpecifierSet

import freshline

TREE = Path(__file__).parents[2]


def built(folder, into):
    program = "import sys, hatchling.build as b; print(b.build_wheel(sys.argv[1]))"
    return ZipFile(into / subprocess.check_output([sys.executable, "-c", program, into], cwd=folder, text=True).strip())


def metadata(wheel):
    return email.message_from_bytes(wheel.read(next(name for name in wheel.namelist() if name.endswith("/METADATA"))))


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    into = tmp_path_factory.mktemp("wheels")
    with built(TREE, into) as service, built(TREE / "client", into) as client:
        yield service, client


def files_of(wheel):
    return {name: wheel.read(name) for name in wheel.namelist() if ".dist-info/" not in name}


def test_the_service_carries_the_same_client_so_that_either_can_be_installed_over_the_other(wheels):
    service, client = map(files_of, wheels)
    assert client == {name: data for name, data in service.items() if name.startswith("freshline/")}
    assert "freshline/integrations/langchain.py" in client
    assert [metadata(each)["Version"] for each in wheels] == [freshline.__version__] * 2


def test_the_service_has_every_module(wheels):
    written = {"/".join(file.relative_to(TREE).parts[1:]) for file in TREE.glob("[!.]*/freshline*/**/*.py")}
    assert {name for name in files_of(wheels[0]) if name.endswith(".py")} == written


def test_the_service_has_the_script_that_runs_haproxy(wheels):
    assert (wheels[0].getinfo("freshline_cluster/launcher/haproxy.sh").external_attr >> 16) & 0o100
    assert wheels[0].read("freshline_cluster/launcher/resolvers.cfg")


def test_the_service_asks_no_index_for_a_package_of_our_name(wheels):
    assert [each for each in metadata(wheels[0]).get_all("Requires-Dist") if each.startswith("freshline")] == []


def test_the_client_imports_nothing_of_the_service(wheels, tmp_path):
    wheels[1].extractall(tmp_path)
    program = """
import importlib, pathlib, sys
from freshline import Client, integrations
for file in [*pathlib.Path("freshline").glob("api/*.py"), *pathlib.Path("freshline").glob("client/*.py")]:
    assert pathlib.Path(importlib.import_module(".".join(file.with_suffix("").parts)).__file__).samefile(file)
print(*{"numpy", "yaml", "sqlalchemy", "cachetools", "ray"} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True) == "\n"


def test_the_pinned_versions_accept_every_python_from_debian_12s_on():
    pins = {line.lower() for line in (TREE / "constraints.txt").read_text().splitlines()}
    pinned = [each for each in distributions() if f"{each.name}=={each.version}".lower() in pins]
    accepted = {each.name: SpecifierSet(each.metadata.get("Requires-Python", "")) for each in pinned}
    assert "ray" in accepted
    assert [name for name, pythons in accepted.items() if "3.11.2" not in pythons or "3.14.0" not in pythons] == []
