"""History, answer records, replay, erasure, retention, verification and backups."""

import pytest
import sqlalchemy as sa

from freshline.errors import Conflict, Invalid, NotFound
from freshline_core.audit.answers.log import find_answers, full_record, load_answer
from freshline_core.audit.erasure.erase import erase, get_erasure, lift
from freshline_core.audit.erasure.retention import expire
from freshline_core.audit.history import history
from freshline_core.audit.integrity.backup import backup, restore
from freshline_core.audit.integrity.verify import verify
from freshline_core.config import Config, RetentionConfig
from freshline_core.embedding.queue import lease, store
from freshline_core.index.publishing.compaction import rebuild
from freshline_core.layout import SHARED
from freshline_core.ledger.schema import tables as schema
from freshline_core.ledger.sources.policies import Analysis
from freshline_core.shards.events import read_event
from freshline_core.shards.routing import Request
from freshline_core.shards.writer import Writer, prepare
from tests.core.files import holding
from tests.core.world import MODEL, TENANT, World, access, delete, upload, upsert

URL = "https://example.com/films/hive"


def listing(id, text, revision, territory, **more):
    return upsert(id, text, revision, title="Hive", uri=URL, metadata={"territory": territory}, **more)


@pytest.fixture
def answers(world):
    """A correction, a deletion, one URL in two territories, and a change of access between ingestion and query."""
    world.send(
        listing("de", "Bee film, 4 euros.", 1, "DE"),
        listing("fr", "Bee film, 5 euros.", 1, "FR"),
        listing("preview", "Bee film preview.", 1, "DE", allow=["press"]),
    )
    asked = [world.search("bee film", ["press"], filters={"territory": "DE"})]
    world.embed()
    world.send(access("preview", ["studio"], 2))
    asked.append(world.search("bee film", ["press"]))
    world.send(listing("de", "Bee film, 3 euros.", 2, "DE"), delete("fr", 2))
    return [*asked, world.search("bee film", ["press"]), world.search("submarine"), world.search(filters={})]


def test_answers_replay_to_the_same_citations_whatever_happens_to_the_index(world, answers):
    assert [sorted(each.id for each in answer.evidence) for answer in answers] == [
        ["de", "preview"], ["de", "fr"], ["de"], [], ["de"],
    ]  # fmt: skip
    world.clock.advance(10 * 86_400)
    for step in (
        world.embed,
        world.compact,
        world.restart,
        lambda: rebuild(world.ledger, world.store, TENANT),
        world.restart,
    ):
        step()
        for answer in answers:
            again = world.replay(answer)
            assert (again.identical, again.evidence) == (True, answer.evidence)


def test_an_answer_that_cited_a_removed_listing_is_found_with_what_happened_since(world, answers):
    (found,) = find_answers(world.ledger, TENANT, ("kb", "fr")).answers
    assert found.answer_id == answers[1].answer_id
    assert {each.id: each.fate for each in found.citations} == {"de": "corrected", "fr": "deleted"}
    assert all(each.later[0].at > found.generated_at for each in found.citations)
    assert find_answers(world.ledger, TENANT, ("kb", "fr"), since=answers[2].generated_at).answers == []
    first = find_answers(world.ledger, TENANT, ("kb", "de"), limit=3)
    rest = find_answers(world.ledger, TENANT, ("kb", "de"), cursor=first.next_cursor)
    assert [each.answer_id for each in first.answers + rest.answers] == [answers[n].answer_id for n in (4, 2, 1, 0)]


def test_the_record_holds_the_inputs_and_every_candidate(world, answers):
    record = full_record(world.ledger, load_answer(world.ledger, TENANT, answers[1].answer_id))
    assert (record.query, record.principals, record.evidence) == ("bee film", ["press"], answers[1].evidence)
    assert record.stages == ["filter", "lexical", "dense", "freshness"]
    assert {each.id for each in record.candidates} == {"de", "fr"}
    assert record.policies["kb"]["freshness"]["on_stale"] == "abstain"
    with pytest.raises(NotFound):
        load_answer(world.ledger, "other", answers[1].answer_id)


def test_history_shows_corrections_and_tombstones(world, answers):
    first, correction = (each for each in history(world.ledger, TENANT, "kb", "de").events if each.kind == "committed")
    assert (correction.correction, correction.previous_digest) == (True, first.digest)
    assert "-Bee film, 4 euros.\n+Bee film, 3 euros." in correction.diff
    *_, served, tombstone = history(world.ledger, TENANT, "kb", "fr").events
    assert (tombstone.kind, tombstone.previous_digest) == ("tombstone", served.digest)
    page = history(world.ledger, TENANT, "kb", "de", limit=3)
    assert len(history(world.ledger, TENANT, "kb", "de", before=page.next_cursor).events) == 1


def test_a_redacted_query_is_not_kept_and_cannot_be_replayed(config):
    world = World(Config(**config.model_dump() | {"redact": [r"\d{3}-\d{4}"]}))
    world.source()
    world.send(upsert("a", "phone list"))
    answer = world.search("phone 555-0199")
    assert load_answer(world.ledger, TENANT, answer.answer_id).asked["query"] == "phone [redacted]"
    assert (world.replay(answer).identical, "redacted" in world.replay(answer).missing[0]) == (None, True)


class TestErasure:
    @pytest.fixture(autouse=True)
    def secret(self, world):
        named = {"title": "zanzibartitle", "uri": "zanzibaruri", "metadata": {"who": "zanzibarmeta"}}
        for turn in range(3):
            world.send(upsert("zanzibarid", f"zanzibar secret {turn} " * 300, **named), upsert(f"kept{turn}", "kept"))
            world.embed()
            world.compact()
        self.moment, self.answer = world.clock.moment(), world.search("zanzibar secret")

    def erased(self, world):
        receipt = erase(world.ledger, world.store, TENANT, "kb", "zanzibarid")
        world.purge()
        return get_erasure(world.ledger, TENANT, receipt.erasure_id)

    def test_a_dry_run_counts_and_changes_nothing(self, world):
        receipt = erase(world.ledger, world.store, TENANT, "kb", "zanzibarid", dry_run=True)
        assert (receipt.state, receipt.counts["revisions"], receipt.counts["answers"]) == ("dry-run", 3, 1)
        assert world.ids("zanzibar")[0] == "zanzibarid"

    def test_it_is_hidden_at_once_from_everyone(self, world):
        assert erase(world.ledger, world.store, TENANT, "kb", "zanzibarid").state == "hidden"
        for fields in ({}, {"as_of": self.moment}):
            assert "zanzibarid" not in world.ids("zanzibar", min_relevance=0, **fields)
        assert [each.kind for each in history(world.ledger, TENANT, "kb", "zanzibarid").events] == ["erased"]
        record = full_record(world.ledger, load_answer(world.ledger, TENANT, self.answer.answer_id))
        assert (record.citations[0].id, record.citations[0].fate) == (None, "erased")
        assert "zanzibarid" not in [each.id for each in record.evidence]
        assert world.replay(self.answer).identical is None

    def test_it_is_purged_from_every_file_and_the_chain_still_verifies(self, world):
        assert self.erased(world).state == "purged"
        files = [path for path in world.config.data.rglob("*") if path.is_file()]
        assert [path for path in files if b"zanzibar" in path.read_bytes()] == []
        world.restart()
        assert sum(len(each.vectors) for each in world.replica.follower(TENANT).current().segments) == 3
        assert verify(world.ledger, world.store).damage == []

    def test_it_outlasts_late_workers_until_it_is_lifted(self, world):
        world.send(upsert("zanzibarid", "zanzibar anew"))
        leased = lease(world.ledger, MODEL, 10)
        finish = upload(world, "zanzibarid", b"zanzibar file")
        receipt = self.erased(world)
        finish()
        assert store(world.ledger, leased, world.embedder.passages(list(leased.texts.values()))) == 0
        assert world.send(upsert("zanzibarid", "zanzibar again")) == ["rejected"]
        lift(world.ledger, world.store, TENANT, receipt.erasure_id)
        assert world.send(upsert("zanzibarid", "zanzibar again")) == ["applied"]
        assert world.texts("zanzibar")[0] == "zanzibar again"

    def test_it_outlasts_a_restore(self, world, tmp_path):
        backup(world.ledger, tmp_path / "backup")
        self.erased(world)
        world.ledger.close()
        assert restore(tmp_path / "backup", world.config, replace=True).damage == []
        restored = World(world.config, world.clock)
        assert restored.ids(filters={}) == ["kept0", "kept1", "kept2"]
        assert restored.send(upsert("zanzibarid", "again")) == ["rejected"]


def test_a_receipt_keeps_no_word_of_a_rejected_event_past_an_erasure(world):
    def send():
        events = [upsert("a", "Text.", zanzibar="x"), upsert("b", "Text.", colour="red"), upsert("c", "Text.")]
        request = Request("kb", Analysis("en"), [read_event(each, world.clock()) for each in events], "key", range(3))
        writer = Writer(world.ledger, TENANT, SHARED)
        return writer.apply([prepare(world.ledger, TENANT, request, lambda: world.extractor)])[0].results

    first = send()
    assert ("zanzibar" in first[0].reason, send()) == (True, first)
    erase(world.ledger, world.store, TENANT, "kb", "a")
    world.purge()
    assert holding(world.config.data, b"zanzibar") == []
    assert send() == first


@pytest.mark.parametrize(
    ("text", "is_barred"),
    [
        ("Resolved.", False),
        ("Won't Fix", False),
        ("Thank you for contacting us. Your request has been resolved.", False),
        ("Moved to In Progress on 2030-03-01 at 09:30.", False),
        ("问题已解决，谢谢。", False),
        ("Jane Doe is ill.", True),
        ("Write to jane@example.com", True),
        ("Card 4111 1111", True),
        ("the password is tr0ub4dor", True),
        ("she has been off sick since spring, and asked that no one on her team be told why", True),
        ("她从春天起一直请病假，并且要求不要把原因告诉团队里的任何人。", True),
    ],
)
def test_an_erasure_bars_only_text_that_identifies_something(world, text, is_barred):
    world.send(upsert("ticket", text), upsert("ticket", "Opened again."), upsert("other", "Open."))
    erase(world.ledger, world.store, TENANT, "kb", "ticket")
    assert world.send(upsert("other", text), upsert("new", text)) == ["rejected" if is_barred else "applied"] * 2
    assert world.texts(filters={}) == ([] if is_barred else [text] * 2)
    assert world.send(upsert("ticket", text)) == ["rejected"]


def test_a_restore_starts_a_new_ledger_with_the_same_answers(world, answers, tmp_path):
    backup(world.ledger, tmp_path / "backup")
    with pytest.raises(Conflict, match="--replace"):
        restore(tmp_path / "backup", world.config)
    (tmp_path / "elsewhere").mkdir()
    elsewhere = Config(data=tmp_path / "elsewhere")
    restore(tmp_path / "backup", elsewhere)
    restored = World(elsewhere, world.clock)
    assert restored.ledger.id != world.ledger.id
    assert [restored.replay(answer).identical for answer in answers] == [True] * len(answers)


def test_retention_removes_what_is_old_and_nothing_that_is_current(world):
    upload(world, "a", b"first text")()
    world.send(upsert("gone", "doomed text", 1))
    world.embed()
    world.compact()
    then, answer = world.clock.moment(), world.search("first")
    upload(world, "a", b"second text")()
    world.send(delete("gone", 2))
    world.clock.advance(100)
    world.beat()
    expire(world.ledger, world.store, RetentionConfig(payloads=50, old_text=50, answers=None), TENANT)

    assert world.texts("text") == ["second text"], "a replica that slept through it does not miss the removals"
    assert world.send(upsert("gone", "doomed text", 1)) == ["superseded"]
    with world.ledger.database.read() as connection:
        tables = (schema.payloads, schema.texts, schema.passages, schema.vectors)
        assert [connection.scalar(sa.select(sa.func.count()).select_from(table)) for table in tables] == [1, 1, 1, 0]
    with pytest.raises(Invalid, match="retention"):
        world.search("first", as_of=then)
    assert world.replay(answer).identical is None

    expire(world.ledger, world.store, RetentionConfig(answers=50), TENANT)
    with pytest.raises(NotFound):
        world.replay(answer)
    assert verify(world.ledger, world.store).damage == []


def test_only_a_head_kept_elsewhere_exposes_a_clean_truncation(world):
    earlier = world.ledger.tip(TENANT)
    world.beat()
    kept = str(world.beat().ledger)
    assert verify(world.ledger, world.store, kept).damage == []
    with world.ledger.database.write() as connection:
        connection.execute(schema.events.delete().where(schema.events.c.position > earlier.position))
        connection.execute(schema.heads.update().values(**earlier._asdict()))
        connection.execute(schema.sources.update().values(watermark_us=None, position=earlier.position))
    assert verify(world.ledger, world.store).damage == []
    assert "truncated" in verify(world.ledger, world.store, kept).damage[0]
