"""A bad configuration is refused with its field and cause."""

import pytest

from freshline.config import load_config
from freshline.errors import Invalid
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
        ("classes: {live: {objective: soon}}", "classes.live.objective: expected a duration"),
        ("sources: {a: {class: nope}}", "sources.a.class: there is no class 'nope'"),
        ("sources: {a: {path: docs}}", "sources.a.path: unknown key for a push source"),
        ("sources: {a: {kind: folder, path: docs, alow: [x]}}", "sources.a.alow: unknown key"),
        ("sources: {a: {kind: ftp}}", "sources.a.kind"),
        ("sources: {a: {language: klingon}}", "sources.a.language"),
        ("sources: {a: {allow: [x], allow: null}}", "allow is given twice"),
        ("sources: {a: {allow: }}", "sources.a.allow"),
        ("redact: ['(']", "redact.0"),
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
