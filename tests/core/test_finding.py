"""Finding documents by name, files that have moved, and the lists of erasures and tokens."""

from datetime import timedelta

import pytest

from freshline.api.admin import TokenRequest
from freshline.errors import Conflict, Invalid, NotFound, Unauthenticated
from freshline_core.audit import finding
from freshline_core.audit.erasure.erase import erase, list_erasures
from freshline_core.audit.history import history
from freshline_core.ledger.tokens import Caller, authenticate, create_token
from tests.core.world import TENANT, delete, upsert
from tests.pipelines.scanning import write


def found(world, words, sources=None):
    return [(each.id, each.state) for each in finding.find_documents(world.ledger, TENANT, words, sources).documents]


@pytest.fixture
def moved(world, config):
    """A file and a broken one have moved."""
    folder = config.base / "docs"
    write(folder, {"a.md": "# Ferry times\n\nIt leaves at noon.", "b.pdf": "not a PDF"})
    scanner = world.declare("docs", kind="folder", path="docs")
    scanner.scan()
    for old, new in (("a.md", "boats.md"), ("b.pdf", "lease.pdf")):
        (folder / old).rename(folder / new)
    scanner.scan()
    return scanner


def test_a_moved_file_goes_by_its_path_too(world, moved):
    assert [(each.id, each.path) for each in world.status("docs").quarantined] == [("b.pdf", "lease.pdf")]
    assert [(each.id, each.path) for each in world.search("ferry").evidence] == [("a.md", "boats.md")]
    assert (found(world, "lease"), found(world, "TIMES ferry")) == ([("b.pdf", "quarantined")], [("a.md", "indexed")])
    told = history(world.ledger, TENANT, "docs", "boats.md")
    assert (told.id, told.document.path, told.events[0].filename) == ("a.md", "boats.md", "a.md")
    first, again = (erase(world.ledger, world.store, TENANT, "docs", "boats.md") for _ in range(2))
    assert (first == again, world.ids("ferry"), found(world, "ferry")) == (True, [], [])


def test_an_id_counts_before_a_path_and_both_are_found(world, moved, config):
    write(config.base / "docs", {"a.md": "# Buses\n\nThey leave at one."})
    moved.scan()
    assert [id for id, _ in found(world, "a.md")] == ["a.md", "a.md (2)"]
    assert history(world.ledger, TENANT, "docs", "a.md").document.title == "Ferry times"


@pytest.mark.parametrize("first, kept", [("a.md", "a.md (2)"), ("a.md (2)", "a.md")])
def test_a_name_that_fits_two_documents_erases_neither(world, moved, config, first, kept):
    def erasing(name, **more):
        return erase(world.ledger, world.store, TENANT, "docs", name, **more)

    write(config.base / "docs", {"a.md": "# Buses\n\nThey leave at one."})
    moved.scan()
    with pytest.raises(Conflict, match=r"'a\.md', at 'boats\.md'; the id 'a\.md \(2\)', at 'a\.md'"):
        erasing("a.md")
    with pytest.raises(NotFound):
        erasing("boats.md", exact=True)
    assert erasing(first, exact=True) == erasing(first, exact=True)
    with pytest.raises(Conflict, match="has been erased"):
        erasing("a.md")
    assert found(world, "a.md") == [(kept, "indexed")]
    assert [each.kind for each in history(world.ledger, TENANT, "docs", first).events] == ["erased"]


def test_every_match_is_on_one_page_whatever_its_state_within_the_sources(world, monkeypatch):
    monkeypatch.setattr(finding, "_AT_ONCE", 3)
    world.source("other")
    world.send(
        *(upsert(f"d{n}", "Text.", title="Memo" if n % 2 else "Note", allow=[]) for n in range(14)), delete("d1")
    )
    world.send(upsert("elsewhere", "Text.", title="Memo"), source="other")
    for patience_us in (finding._PATIENCE_US, 0):
        monkeypatch.setattr(finding, "_PATIENCE_US", patience_us)
        pages = [finding.find_documents(world.ledger, TENANT, "memo", ["kb"], limit=2)]
        while cursor := pages[-1].next_cursor:
            pages.append(finding.find_documents(world.ledger, TENANT, "memo", ["kb"], cursor, limit=2))
        states = sorted((int(each.id[1:]), each.state) for page in pages for each in page.documents)
        assert states == [(1, "deleted"), *((n, "indexed") for n in range(3, 14, 2))]
    with pytest.raises(NotFound):
        finding.find_documents(world.ledger, TENANT, "memo", ["absent"], named=True)


def test_erasures_are_listed_newest_first_within_the_sources(world):
    world.source("other")
    receipts = []
    for source, id in (("kb", "a"), ("other", "b"), ("kb", "c")):
        world.send(upsert(id, "Text."), source=source)
        receipts.append(erase(world.ledger, world.store, TENANT, source, id))
    first = list_erasures(world.ledger, TENANT, ["kb"], limit=1)
    rest = list_erasures(world.ledger, TENANT, ["kb"], first.next_cursor)
    assert ([*first.erasures, *rest.erasures], rest.next_cursor) == (receipts[::-2], None)
    assert list_erasures(world.ledger, "another", None).erasures == []


def test_a_token_has_a_name_and_an_expiry_that_lies_ahead(world):
    admin, now = Caller("test", TENANT, ["admin"], [], None), world.clock.moment()
    with pytest.raises(Invalid, match="expires_at"):
        create_token(world.ledger, admin, TokenRequest(expires_at=now))
    token = create_token(world.ledger, admin, TokenRequest(name="Help desk", expires_at=now + timedelta(hours=1))).token
    assert authenticate(world.ledger, token).name == "Help desk"
    world.clock.advance(3_600)
    with pytest.raises(Unauthenticated, match="expired"):
        authenticate(world.ledger, token)
