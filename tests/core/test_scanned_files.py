"""What a reader finds out about a file, on its way to evidence; and that OCR holds nothing up."""

import pytest

from freshline.shards.backlog import abandoned
from freshline_pipelines.parsers import tesseract
from tests.core.world import TENANT
from tests.pipelines.files import encoded, scan


@pytest.fixture
def folder(config):
    (config.base / "docs").mkdir()
    return config.base / "docs"


@pytest.mark.skipif(not tesseract.installed(), reason="Tesseract is not installed")
def test_a_scan_waits_for_ocr_while_other_files_go_ahead(world, folder):
    (folder / "lease.png").write_bytes(encoded(scan("The lease of the boathouse ends in October.")))
    (folder / "note.md").write_text("The slipway is closed.")
    assert world.declare("docs", kind="folder", path="docs").scan().complete
    world.clock.advance(11)
    assert world.ingest.stored(TENANT, "docs", abandoned(world.ledger, TENANT, "docs")) == []
    assert world.ids("slipway boathouse") == ["note.md"]

    assert [world.ingest.read_next_scan() for _ in range(2)] == [True, False]
    found = world.search("boathouse").evidence[0]
    assert (found.id, found.ocr, found.text) == ("lease.png", True, "The lease of the boathouse ends in October.")


def test_front_matter_can_be_filtered_on(world, folder):
    for team in ("crew", "office"):
        (folder / f"{team}.md").write_text(f"---\nteam: {team}\n---\nThe slipway is closed to the {team}.")
    world.declare("docs", kind="folder", path="docs").scan()
    assert world.ids("slipway", filters={"team": "crew"}) == ["crew.md"]
