"""An installation without the extras."""

import subprocess
import sys
import tomllib
from importlib.metadata import PackageNotFoundError
from pathlib import Path

import pytest

from freshline.errors import Invalid
from freshline_core import extras
from freshline_core.config import Config
from freshline_serve import setup

TREE = Path(__file__).parents[2]


@pytest.fixture
def no_extras(monkeypatch):
    def distribution(name):
        raise PackageNotFoundError(name)

    monkeypatch.setattr(extras, "distribution", distribution)


def test_the_remedies_name_what_the_extras_install():
    declared = tomllib.loads((TREE / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert {name: declared[name] for name in extras.EXTRAS} == extras.EXTRAS
    assert declared["all"] == [f"freshline[{','.join(extras.EXTRAS)}]"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sources": {"a": {"kind": "feed"}}}, r"sources\.a: .* extra `feed`.* pip install 'feedparser>"),
        ({"sources": {"a": {"kind": "site"}}}, r"sources\.a: .* extra `site`.* pip install 'protego>"),
        ({"sources": {"a": {"kind": "kafka"}}}, r"sources\.a: .* extra `kafka`.* pip install 'confluent-kafka>"),
        ({"monitoring": {"otlp_endpoint": "http://127.0.0.1:4318"}}, r"otlp_endpoint needs the extra `tracing`"),
    ],
)
def test_a_setting_that_needs_an_extra_is_refused_with_what_to_install(no_extras, settings, message):
    with pytest.raises(Invalid, match=message):
        setup.check(Config.model_validate(settings), for_cluster=False)


def test_all_else_imports_without_the_extras():
    program = """
import importlib, sys
for name in ("feedparser", "confluent_kafka", "protego", "opentelemetry.exporter.otlp"):
    sys.modules[name] = None
from freshline_core.extras import EXTRAS
from freshline_pipelines.connectors import connector_of, kinds
from freshline_pipelines.parsers import formats
from freshline_serve import service, setup
from freshline_serve.cli.parser import build_parser
build_parser()
for kind in {*kinds()} - {*EXTRAS}:
    connector_of(kind)
for each in formats._FORMATS.values():
    importlib.import_module(f"freshline_pipelines.parsers.{each.module}")
"""
    subprocess.run([sys.executable, "-c", program], check=True)
