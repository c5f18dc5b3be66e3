"""A bad configuration is refused with its field and cause."""

from pathlib import Path

import pytest

from freshline.errors import Invalid
from freshline_core.config import load_config, parse_config
from freshline_serve.setup import check


def checked(tmp_path, text, for_cluster=False):
    (tmp_path / "freshline.yaml").write_text(text)
    config = load_config(tmp_path / "freshline.yaml")
    check(config, for_cluster=for_cluster)
    return config


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("embeding: {}", "embeding: unknown key"),
        ("public_url: https://example.com/kb", "public_url: expected an address with no path"),
        ("classes: {live: {objective: soon}}", "classes.live.objective: expected a duration"),
        ("sources: {a: {class: nope}}", "sources.a.class: there is no class 'nope'"),
        ("sources: {a: {path: docs}}", "sources.a.path: unknown key for a push source"),
        ("sources: {a: {kind: folder, path: docs, alow: [x]}}", "sources.a.alow: unknown key"),
        ("sources: {a: {kind: ftp}}", "sources.a.kind"),
        ("sources: {a: {language: klingon}}", "sources.a.language"),
        ("sources: {a: {allow: [x], allow: null}}", "allow is given twice"),
        ("sources: {a: {allow: }}", "sources.a.allow"),
        ("redact: ['(']", "redact.0"),
        ("ocr: on", "ocr: expected 'auto' or 'off'"),
        ("oidc: [{issuer: 'http://login.example.com', audience: a}]", "oidc.0.issuer: use https://"),
        ("oidc: [{issuer: 'https://accounts.google.com', audience: a}]", "oidc.0: .* signs tokens for anyone"),
        ("oidc: [{issuer: 'https://login.example.com', audience: a, require: {hd: }}]", "oidc.0.require.hd: expected"),
        ("webhooks: [{url: example.com, secret_env: S}]", "webhooks.0.url: expected an address"),
        ("- a list", "expected keys"),
    ],
)
def test_refusals(tmp_path, text, message):
    with pytest.raises(Invalid, match=message):
        checked(tmp_path, text)


def test_a_cluster_needs_shared_storage(tmp_path):
    with pytest.raises(Invalid, match="PostgreSQL"):
        checked(tmp_path, "", for_cluster=True)


def test_durations_and_paths_relative_to_the_file(tmp_path):
    config = checked(
        tmp_path, "\ufeffclasses: {a: {objective: 1h30m}}\r\nsources: {s: {kind: folder, path: x, class: a}}"
    )
    assert (config.classes["a"].objective, config.base, config.scan_interval_s("s")) == (5_400, tmp_path, 60)


def test_only_what_is_plainly_a_number_or_a_truth_value_is_read_as_one(tmp_path):
    (tmp_path / "freshline.yaml").write_text(
        "ocr: off\nsources: {s: {x: [NO, 01234, 12:30, 1_000, 0x1F, 7, -.5, true]}}"
    )
    config = load_config(tmp_path / "freshline.yaml")
    assert config.sources["s"].x == ["NO", "01234", "12:30", "1_000", "0x1F", 7, -0.5, True]
    assert config.ocr == parse_config({"ocr": False}, tmp_path).ocr == "off"


def test_reading_again_follows_a_moved_link_and_not_the_working_folder(tmp_path, monkeypatch):
    for name in "ab":
        (tmp_path / f"{name}.yaml").write_text(f"sources: {{{name}: {{}}}}")
    monkeypatch.chdir(tmp_path)
    (link := Path("freshline.yaml")).symlink_to("a.yaml")
    first = load_config(link, folder=Path())
    link.unlink()
    link.symlink_to("b.yaml")
    monkeypatch.chdir("/")
    second = first.origin.load()
    assert (list(second.sources), second.sources["docs"], second.data) == (
        ["b", "docs"],
        first.sources["docs"],
        first.data,
    )
