"""The two distributions."""

import email
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path
from zipfile import ZipFile

import pytest
from packaging.specifiers import SpecifierSet

import build_backend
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


def test_each_module_is_in_one_of_them(wheels):
    shipped = [name for wheel in wheels for name in wheel.namelist() if name.startswith("freshline/")]
    written = [file.relative_to(TREE).as_posix() for file in (TREE / "freshline").rglob("*.py")]
    assert sorted(name for name in shipped if name.endswith(".py")) == sorted(written)


def test_the_service_requires_a_client_that_no_public_index_can_have(wheels):
    service, client = map(metadata, wheels)
    assert client["Version"] == f"{freshline.__version__}+source"
    required = [each for each in service.get_all("Requires-Dist") if each.startswith("freshline")]
    assert required == [f"freshline-client=={client['Version']}"]


def test_a_checkout_brings_its_own_client(tmp_path, monkeypatch):
    monkeypatch.chdir(TREE)
    text = (tmp_path / build_backend.prepare_metadata_for_build_wheel(str(tmp_path)) / "METADATA").read_text()
    assert f"Requires-Dist: freshline-client @ {(TREE / 'client').as_uri()}\n" in text
    assert "freshline-client==" not in text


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
