"""An e-mail address is one principal in any letter case. Nothing else is."""

import re

import pytest

from freshline_core import access
from freshline_core.audit.integrity.verify import verify
from tests.core.test_permissions import TABLE, configure, rows, seen
from tests.core.world import upsert
from tests.pipelines.scanning import write


@pytest.mark.parametrize(
    ("allowed", "caller", "matches"),
    [
        ("user:Coach@Example.org", "user:coach@example.org", True),
        ("user:coach@example.org", "user:COACH@example.org", True),
        ("Élan@Example.org", "éLAN@example.ORG", True),
        ("user:Ab1", "user:ab1", False),
        ("user:Ab1@clients", "user:ab1@clients", False),
        ("User:coach@example.org", "user:coach@example.org", False),
        ("user:kim@example.org", "user:\N{KELVIN SIGN}im@example.org", False),
        ("user:strasse@example.org", "user:straße@example.org", False),
    ],
)
def test_in_a_documents_list_and_in_its_sources(world, allowed, caller, matches):
    world.source(allow=[allowed])
    world.send(upsert("own", "Oars", allow=[allowed]), upsert("default", "Oars"))
    assert seen(world, allowed) == ["default", "own"]
    assert seen(world, caller) == (["default", "own"] if matches else [])


def test_rules_that_spell_an_address_differently_both_name_it(world):
    write(world.config.base, {"docs/pay/a.md": "Pay"})
    access = {"pay": ["user:Ann@example.org"], "*.md": ["user:ann@Example.org"]}
    configure(world, kind="folder", path="docs", access=access).scan()
    assert seen(world, "user:ANN@example.org") == ["pay/a.md"]


def test_what_was_stored_as_spelt_keeps_its_reader_and_a_scan_gives_it_the_rest(world, monkeypatch):
    rows(world, "a,user:Coach@Example.org,Code")
    world.source()
    with monkeypatch.context() as patch:
        patch.setattr(access, "_ADDRESS", re.compile("(?!)"))
        world.send(upsert("pushed", "Oars", allow=["user:Coach@Example.org"]))
        (scanner := configure(world, **TABLE)).scan()
    assert (seen(world, "user:Coach@Example.org"), seen(world, "user:coach@example.org")) == (["a", "pushed"], [])
    rows(world, "a,user:Coach@Example.org,Code", "")  # As the first scan after an upgrade, it lists everything.
    scanner.scan()
    assert seen(world, "user:coach@example.org") == ["a"]
    assert verify(world.ledger, world.store).damage == []
