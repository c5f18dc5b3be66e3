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
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.sources.streams import Stream
from freshline_pipelines.scanning.follower import release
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
    assert declared["all"] == [f"freshline[{','.join(sorted([*extras.EXTRAS, 'kafka']))}]"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sources": {"a": {"kind": "feed"}}}, r"sources\.a: .* extra `feed`.* pip install 'feedparser>"),
        ({"sources": {"a": {"kind": "site"}}}, r"sources\.a: .* extra `site`.* pip install 'protego>"),
        ({"sources": {"a": {"kind": "s3"}}}, r"sources\.a: .* extra `s3`.* pip install 'botocore>"),
        ({"sources": {"a": {"kind": "postgres"}}}, r"sources\.a: .* extra `postgres`.* pip install 'psycopg\[binary"),
        ({"storage": {"segments": "s3://bucket/a"}}, r"storage\.segments needs the extra `s3`.* 'obstore>"),
        ({"monitoring": {"otlp_endpoint": "http://127.0.0.1:4318"}}, r"otlp_endpoint needs the extra `tracing`"),
    ],
)
def test_a_setting_that_needs_an_extra_is_refused_with_what_to_install(no_extras, settings, message):
    with pytest.raises(Invalid, match=message):
        setup.check(Config.model_validate(settings), for_cluster=False)


def test_a_ledger_in_postgresql_needs_its_extra(no_extras):
    with pytest.raises(Invalid, match=r"storage\.database needs the extra `postgres`"):
        Ledger.open(Config.model_validate({"storage": {"database": "postgresql://127.0.0.1/none"}}))


def test_a_slot_that_cannot_be_dropped_for_want_of_the_extra_is_reported(no_extras, caplog):
    assert not release(Stream("postgres", "", "", {}))
    assert "needs the extra `postgres`" in caplog.text


def test_all_else_imports_without_the_extras():
    program = """
import importlib, sys
for name in ("feedparser", "psycopg", "botocore", "obstore", "protego", "opentelemetry.exporter.otlp"):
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
