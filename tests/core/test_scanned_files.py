"""What a reader finds out about a file, on its way to evidence; and that OCR holds nothing up."""

import pytest

from freshline_cluster.scheduling.unfinished import Finisher
from freshline_core.shards.backlog import abandoned
from freshline_pipelines.ingest import Ingest
from freshline_pipelines.parsers import ParseError, Parser
from freshline_pipelines.parsers.scans import tesseract
from tests.core.world import TENANT
from tests.pipelines.files import drawn_pdf, encoded, inline_picture, printed, scan

needs_tesseract = pytest.mark.skipif(not tesseract.installed(), reason="Tesseract is not installed")


@pytest.fixture
def folder(config):
    (config.base / "docs").mkdir()
    return config.base / "docs"


@needs_tesseract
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


@needs_tesseract
class TestTextWithAPicturedPage:
    @pytest.fixture(autouse=True)
    def scanned(self, world, folder, monkeypatch):
        monkeypatch.setattr("freshline_cluster.priority.lower", lambda level: None)
        pictured = inline_picture(scan("The lease of the boathouse ends in October."), 50, 600, 500, 60)
        (folder / "a.pdf").write_bytes(drawn_pdf(pictured, printed(72, 700, "The slipway is closed.")))
        self.scanner = world.declare("docs", kind="folder", path="docs")
        self.scanner.scan()

    def finish(self, world):
        """How many files went through OCR."""
        Finisher(world.ingest, lambda: world.extractor).finish_abandoned()
        return sum(iter(world.ingest.read_next_scan, False))

    def text(self, world):
        return " ".join(world.texts("slipway boathouse", min_relevance=0))

    @pytest.mark.parametrize("is_restarted", [False, True])
    def test_its_text_is_served_at_once_and_the_ocr_when_it_comes(self, world, is_restarted):
        assert self.text(world) == "The slipway is closed."
        assert [each.id for each in world.status("docs").partly_read] == ["a.pdf"]
        if is_restarted:
            world.ingest = Ingest(world.ledger, world, lambda: world.extractor)
        assert [self.finish(world), self.finish(world)] == [1, 0]
        found = world.search("boathouse").evidence[0]
        assert (found.ocr, found.location.page, world.status("docs").partly_read) == (True, 1, [])

    def test_reading_it_again_never_takes_the_ocr_away(self, world, monkeypatch):
        self.finish(world)
        world.embed()
        monkeypatch.setattr("freshline_pipelines.ingest.parser_version", lambda *_: "newer")
        Finisher(world.ingest, lambda: world.extractor).read_outmoded()
        assert "boathouse" in self.text(world)
        assert (self.finish(world), world.embed()) == (1, 0)

    def test_ocr_that_fails_leaves_the_text_and_is_not_tried_for_ever(self, world, monkeypatch):
        parse = Parser.parse

        def failing(parser, payload, name, wait_for_ocr):
            if wait_for_ocr:
                raise ParseError("timed out")
            return parse(parser, payload, name, wait_for_ocr)

        monkeypatch.setattr(Parser, "parse", failing)
        assert [self.finish(world), self.finish(world)] == [1, 0]
        assert (self.text(world), len(world.status("docs").partly_read)) == ("The slipway is closed.", 1)

    def test_late_ocr_does_not_bring_back_an_earlier_revision(self, world, folder):
        (folder / "a.pdf").write_bytes(drawn_pdf(printed(72, 700, "The slipway is open.")))
        self.scanner.scan()
        self.finish(world)
        assert self.text(world) == "The slipway is open."


def test_front_matter_can_be_filtered_on(world, folder):
    for team in ("crew", "office"):
        (folder / f"{team}.md").write_text(f"---\nteam: {team}\n---\nThe slipway is closed to the {team}.")
    world.declare("docs", kind="folder", path="docs").scan()
    assert world.ids("slipway", filters={"team": "crew"}) == ["crew.md"]
