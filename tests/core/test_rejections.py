"""An event that cannot be applied still says that what is served is out of date."""

import pytest

from freshline.errors import Conflict, NotFound
from freshline_core.audit.erasure.erase import erase
from freshline_core.audit.history import history
from freshline_core.audit.integrity.verify import verify
from freshline_core.shards.removal import delete_source
from tests.core.world import TENANT, access, delete, upload, upsert

TOO_LONG = "x" * 3_000


def test_a_rejected_revision_is_stale_restricted_and_named(world):
    world.source(rules={"on_stale": "label"})
    world.send(upsert("a", "old pay", 1, allow=["staff", "hr"]))
    assert world.send(upsert("a", "new pay", 2, allow=["hr"], title=TOO_LONG)) == ["rejected"]
    world.beat()
    assert world.ids("pay", ["staff"]) == []
    assert world.search("pay", ["hr"]).evidence[0].freshness.state == "stale"
    assert [(each.id, "title" in each.reason) for each in world.status().quarantined] == [("a", True)]

    assert world.send(upsert("a", "new pay", 2, allow=["board"])) == ["applied"]
    assert [world.texts("pay", [who]) for who in ("staff", "hr", "board")] == [[], [], ["new pay"]]
    assert (world.status().quarantined, verify(world.ledger, world.store).damage) == ([], [])


@pytest.mark.parametrize(
    "bad",
    [
        upsert("a", "new", 2, allow="hr"),
        upsert("a", "new", 2, alow=["hr"]),
        upsert("a", "new", -2, allow=["hr"]),
        upsert("a", "new", allow=["hr"]),
    ],
)
def test_access_that_a_rejected_event_may_have_meant_withholds_the_old_text(world, bad):
    world.source(rules={"on_stale": "label"})
    assert world.send(upsert("a", "old", 1), bad) == ["applied", "rejected"]
    assert world.ids(filters={}) == world.ids(filters={}, principals=["hr"]) == []
    assert (world.send(upsert("a", "new", 2)), world.texts(filters={})) == (["applied"], ["new"])
    assert verify(world.ledger, world.store).damage == []


@pytest.mark.parametrize("revision", [None, 1])
@pytest.mark.parametrize("bad", [{"op": "delete", "changed_at": "soon"}, {"op": "remove"}])
def test_a_delete_that_is_rejected_leaves_nothing_fresh(world, bad, revision):
    later = revision and revision + 1
    world.send(upsert("a", "doomed", revision), bad | {"id": "a", "revision": later})
    assert world.search("doomed").status == "stale-evidence"
    assert (world.send(delete("a", later)), world.status().quarantined) == (["applied"], [])


def test_an_old_or_repeated_rejection_changes_nothing(world):
    world.send(upsert("a", "text", 2), delete("gone", 5), upsert("b", None, 1))
    head = world.ledger.tip(TENANT)
    bad = [upsert("a", None, 1), upsert("a", None, 2), upsert("gone", None, 4), upsert("b", None, 1)]
    assert world.send(*bad, delete("never", 1) | {"x": 1}) == ["rejected"] * 5
    assert (world.ledger.tip(TENANT), world.texts(filters={})) == (head, ["text"])


@pytest.mark.parametrize("bad", [upsert("a", "new", "v2", allow=["hr"]), delete("a", 1) | {"x": 1}])
def test_the_old_event_sent_again_does_not_undo_a_rejection(world, bad):
    old = upsert("a", "old", 1, allow=["all"])
    assert world.send(old, bad, old) == ["applied", "rejected", "duplicate"]
    assert world.ids(filters={}, principals=["all"]) == []


def test_a_later_rejection_outranks_an_earlier_revision(world):
    world.send(upsert("a", "one", 1), upsert("a", None, 2), upsert("a", None, 5))
    assert (world.send(upsert("a", "three", 3)), world.search("one").status) == (["superseded"], "stale-evidence")


def test_the_access_of_a_first_event_holds_though_it_was_rejected(world):
    world.send(upsert("a", "text", allow=["hr"], title=TOO_LONG), upsert("a", "text"))
    assert (world.ids(filters={}), world.ids(filters={}, principals=["hr"])) == ([], ["a"])


@pytest.mark.parametrize("text", ["text", "other text"])
def test_a_revision_sent_again_with_other_access_hides_the_document(world, text):
    assert world.send(upsert("a", "text", 1, allow=["hr"]), upsert("a", text, 1, allow=[])) == ["applied", "conflict"]
    assert world.ids(principals=["hr"], filters={}) == []
    world.send(access("a", ["hr"], 2))
    assert world.ids(principals=["hr"], filters={}) == ["a"]


class TestErasedBytes:
    @pytest.fixture
    def scanner(self, world, tmp_path):
        self.folder = tmp_path / "docs"
        self.folder.mkdir()
        for name in ("a", "b", "twin"):
            (self.folder / f"{name}.md").write_text("harmless words" if name == "b" else "zanzibar 47110815")
        scanner = world.declare("docs", kind="folder", path="docs")
        scanner.scan()
        erase(world.ledger, world.store, TENANT, "docs", "a.md")
        return scanner

    def test_moved_over_another_file_they_fail_it(self, world, scanner):
        (self.folder / "twin.md").unlink()
        (self.folder / "a.md").replace(self.folder / "b.md")
        scanner.scan()
        assert (world.search(filters={}).status, world.ids("zanzibar")) == ("stale-evidence", [])
        assert "erased" in world.status("docs").quarantined[0].reason
        (self.folder / "b.md").write_text("harmless words")
        scanner.scan()
        assert (world.texts(filters={}), verify(world.ledger, world.store).damage) == (["harmless words"], [])

    def test_they_are_refused_in_any_source_and_form(self, world, scanner):
        assert world.send(upsert("pushed", "zanzibar 47110815")) == ["rejected"]
        upload(world, "uploaded", b"zanzibar 47110815")
        assert (world.ids("zanzibar"), world.status().updates_pending) == (["twin.md"], 0)

    def test_a_twin_that_had_them_before_is_its_own_document(self, world, scanner):
        (self.folder / "twin.md").rename(self.folder / "renamed.md")
        scanner.scan()
        assert [each.uri.rpartition("/")[2] for each in world.search("zanzibar").evidence] == ["renamed.md"]


@pytest.mark.parametrize("revision", [None, 7])
def test_deleting_a_source_deletes_its_documents_and_keeps_their_history(world, revision):
    world.send(upsert("a", "one", revision), upsert("b", None, revision), upsert("c", "three", revision))
    then = world.clock.moment()
    assert delete_source(world.ledger, world, TENANT, "kb") == 3
    assert (world.send(upsert("d", "late")), world.ids(filters={}, as_of=then)) == (["rejected"], ["a", "c"])
    assert history(world.ledger, TENANT, "kb", "a").events[-1].kind == "tombstone"
    with pytest.raises(NotFound):
        delete_source(world.ledger, world, TENANT, "kb")
    world.source()
    assert (world.ids(filters={}), verify(world.ledger, world.store).damage) == ([], [])


def test_a_source_that_is_still_declared_cannot_be_deleted(world):
    world.declare("docs", kind="folder", path=".")
    with pytest.raises(Conflict, match="configuration file"):
        delete_source(world.ledger, world, TENANT, "docs")
