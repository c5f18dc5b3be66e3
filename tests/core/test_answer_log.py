"""What the answer log keeps, what that costs, and replay from it."""

import asyncio
import base64
import dataclasses
import random
import threading

import pytest

from freshline.errors import NotFound, Unavailable
from freshline_core.audit.answers.log import find_answers, full_record, load_answer
from freshline_core.audit.erasure.erase import erase
from freshline_core.audit.outdated.check import check
from freshline_core.config import Config
from freshline_core.index.search import dense
from freshline_core.ledger.answers import log
from freshline_core.ledger.answers.records import unpack
from freshline_core.ledger.encryption.sealing import joint, unseal
from freshline_core.ledger.schema import answer_tables
from freshline_core.ledger.tokens import Caller
from freshline_core.query.documents import plan_reading, read_document
from freshline_core.query.recording.record import Origin
from freshline_serve.cli.auditing.answers import _show_page
from tests import formats
from tests.core.world import TENANT, World, upsert


@pytest.fixture
def questions(world):
    """Over enough passages that every search has its full number of candidates."""
    chance = random.Random(1)
    words = [f"w{number}" for number in range(60)]
    world.send(*(upsert(f"d{number}", " ".join(chance.sample(words, 12))) for number in range(600)))
    world.embed()
    return [" ".join(chance.sample(words, 9)) for _ in range(150)]


def test_a_search_keeps_under_2000_bytes_in_all_and_still_replays(world, questions):
    if not world.ledger.answers.file:
        pytest.skip("it measures SQLite's pages")

    def size():
        with world.ledger.answers.read() as connection:
            return connection.exec_driver_sql("SELECT * FROM pragma_page_count, pragma_page_size").one()

    before, page_bytes = size()
    found = [world.search(each, ["user:ada", "group:staff"], min_relevance=0) for each in questions]
    assert {len(each.evidence) for each in found} == {8}
    assert (size()[0] - before) * page_bytes / len(found) < 2_000
    assert [world.replay(each).identical for each in found[:10]] == [True] * 10


def test_replay_does_not_ask_the_vector_index_for_candidates(world, questions, monkeypatch):
    found = [world.search(each, k=50, min_relevance=0) for each in questions[:5]]
    numbers = dense.Nearest.numbers
    monkeypatch.setattr(dense.Nearest, "numbers", lambda self: numbers(self)[::3])  # As if quantised anew.
    assert [world.search(each, k=50, min_relevance=0).evidence for each in questions[:5]] != [e.evidence for e in found]
    assert [world.replay(each).identical for each in found] == [True] * 5


def test_replay_excuses_the_scores_of_an_embedder_that_is_no_longer_the_same(world):
    world.send(upsert("a", "refunds take a week"))
    world.embed()
    found = world.search("refunds")
    world.embedder.info = dataclasses.replace(world.embedder.info, version="rebuilt")
    again = world.replay(found)
    assert (again.identical, "embedder" in again.excused[0]) == (True, True)


def test_another_order_is_a_difference_only_to_the_code_that_gave_the_answer(world, monkeypatch):
    world.send(upsert("a", "refunds take a week"), upsert("b", "refunds and more refunds"))
    found, replay = world.search("refunds"), world.searcher.replay

    async def reordered(*arguments):
        decision = await replay(*arguments)
        decision.served.reverse()
        return decision

    monkeypatch.setattr(world.searcher, "replay", reordered)
    assert world.replay(found).identical is False
    monkeypatch.setattr("freshline_core.audit.answers.replay.code_digest", lambda: "upgraded")
    again = world.replay(found)
    assert (again.identical, "the code that gave it" in again.excused[0]) == (True, True)


def judged(**changed):
    return lambda served: [each._replace(standing=each.standing._replace(**changed)) for each in served]


@pytest.mark.parametrize("is_rebuilt", [False, True])
@pytest.mark.parametrize(
    ("change", "identical"),
    [
        (lambda served: [each._replace(score=0.5) for each in served], True),
        (judged(cause="in other words"), True),
        (lambda served: served[1:], False),
        (judged(cause=None), False),
        (judged(confirmed_us=1), False),
        (judged(update_pending=True), False),
    ],
)
def test_after_an_upgrade_the_evidence_and_its_freshness_are_compared(
    world, monkeypatch, change, identical, is_rebuilt
):
    world.source(rules={"max_staleness": 60, "on_stale": "label"})
    world.send(upsert("a", "refunds take a week"), upsert("b", "refunds and more refunds"))
    world.embed()
    world.clock.advance(61)
    found, replay = world.search("refunds"), world.searcher.replay

    async def upgraded(*arguments):
        decision = await replay(*arguments)
        decision.served = change(decision.served)
        return decision

    monkeypatch.setattr(world.searcher, "replay", upgraded)
    monkeypatch.setattr("freshline_core.audit.answers.replay.code_digest", lambda: "upgraded")
    if is_rebuilt:
        world.embedder.info = dataclasses.replace(world.embedder.info, version="rebuilt")
    assert world.replay(found).identical is identical


def test_erasing_a_candidate_that_was_not_shown_leaves_the_replay(world):
    world.send(upsert("a", "refunds take a week"), upsert("b", "a week of rain"))
    found = world.search("refunds week", k=1)
    erase(world.ledger, world.store, TENANT, "kb", "b")
    assert world.replay(found).identical is True


def test_a_response_does_not_wait_for_the_logs_lock_past_its_budget(world):
    world.send(upsert("a", "refunds"))
    is_held, has_answered = threading.Event(), threading.Event()

    def hold():
        with world.ledger.answers.write() as connection:
            if not world.ledger.answers.file:
                connection.exec_driver_sql("LOCK TABLE answer_heads")
            is_held.set()
            has_answered.wait(3)

    world.search("refunds")
    holder = threading.Thread(target=hold)
    holder.start()
    is_held.wait()
    with pytest.raises(Unavailable, match="within the budget"):
        world.search("refunds", budget_ms=250)
    has_answered.set()
    holder.join()
    assert world.searcher.responder.needs_us > 50_000, "the next searches leave more time"


class TestAnAnswersRecord:
    @pytest.fixture
    def given(self, world):
        world.send(upsert("leave", "Staff get 25 days of annual leave."), upsert("office", "Staff park at the annex."))
        given = world.search("How many days of annual leave do staff get?", answer=True, min_relevance=0)
        assert ([each.id for each in given.answer.citations], len(given.evidence)) == (["leave"], 2)
        return given

    def record(self, world, given):
        return full_record(world.ledger, load_answer(world.ledger, TENANT, given.answer_id))

    def test_it_keeps_the_answer_and_the_passages_that_it_cited(self, world, given):
        record = self.record(world, given)
        assert (record.answer, record.evidence) == (given.answer, given.evidence)
        assert [(each.id, each.passage_id) for each in record.citations] == [("leave", given.evidence[0].passage_id)]
        assert [len(find_answers(world.ledger, TENANT, ("kb", id)).answers) for id in ("leave", "office")] == [1, 0]

    @pytest.mark.parametrize("erased", ["leave", "office"])
    def test_erasing_any_document_that_was_shown_takes_the_query_and_the_answer(self, world, given, erased):
        erase(world.ledger, world.store, TENANT, "kb", erased)
        record = self.record(world, given)
        assert (record.query, record.normalised_query, record.answer) == (None, None, None)
        assert list(log.faults(world.ledger, TENANT)) == []

    @pytest.mark.parametrize("forged", [None, b"", b"forged"])
    def test_nothing_but_an_erasure_may_take_them(self, world, given, forged):
        with world.ledger.answers.write() as connection:
            connection.execute(answer_tables.answers.update().values(asked=forged))
        assert list(log.faults(world.ledger, TENANT)) == ["the answer at position 1 does not match its hash"]


def test_the_rate_of_queries_is_that_of_the_last_minute(world):
    for _ in range(6):
        world.search("anything")
    assert log.queries_per_s(world.ledger, TENANT) == 0.1
    world.clock.advance(61)
    assert log.queries_per_s(world.ledger, TENANT) == 0


def test_bytes_that_were_written_in_format_2_still_read_the_same():
    written = base64.b64decode("AqtWIrJCADmVcBECNd8wFmGDUi0A")
    assert unpack(written) == {
        "answer": {"text": "When last observed at "}, "kind": "search", "token_id": "root", "gaps": [1], "asked": "",
    }  # fmt: skip


def test_records_that_a_clock_dated_in_the_future_neither_count_as_recent_nor_stop_retention(world):
    for seconds in (0, 400 * 86_400, 30 - 400 * 86_400, 100):
        world.clock.advance(seconds)
        latest = world.search("anything")
    assert log.queries_per_s(world.ledger, TENANT) == round(1 / 60, 3)
    log.expire(world.ledger, TENANT, world.clock() - 50_000_000)
    assert [each.answer_id for each in find_answers(world.ledger, TENANT, None).answers] == [latest.answer_id]
    assert list(log.faults(world.ledger, TENANT)) == []


class TestAnIdThatWasNotShown:
    CALLER = Caller("test", TENANT, ["admin"], [], None)

    def read(self, world):
        query = plan_reading(self.CALLER, "kb", "zanzibar", world.clock())
        with pytest.raises(NotFound):
            asyncio.run(read_document(world.ledger, world.searcher, query, Origin("test"), world.clock()))

    def records(self, world):
        found = find_answers(world.ledger, TENANT, None).answers
        return [full_record(world.ledger, load_answer(world.ledger, TENANT, each.answer_id)) for each in found]

    def state(self, world, record):
        return asyncio.run(check(world.ledger, world.searcher, self.CALLER, record.answer_id)).state

    def test_it_goes_with_its_document_whenever_it_was_asked_for(self, world):
        self.read(world)
        world.send(upsert("zanzibar", "Secret.", allow=["hr"]))
        self.read(world)
        filters = {"$or": [{"$id": ["zanzibar"]}, {"$id": {"not": {"all": ["zanzibar"]}}}]}
        world.search("anything", filters=filters)
        assert [each.request["filters"] for each in self.records(world)] == [filters, *[{"$id": "zanzibar"}] * 2]
        erase(world.ledger, world.store, TENANT, "kb", "zanzibar")
        self.read(world)
        assert ["zanzibar" in each.model_dump_json() for each in self.records(world)] == [False] * 4
        with world.ledger.answers.read() as connection:
            stored = [
                unpack(unseal(joint([]), row.asked)) for row in connection.execute(answer_tables.answers.select())
            ]
        assert "zanzibar" not in str(stored)
        assert list(log.faults(world.ledger, TENANT)) == []

    @pytest.mark.parametrize("filters", [{"$and": [{"$or": [{"$id": "4815162342"}]}]}, {"$id": [4815162342]}])
    def test_however_a_filter_spells_it(self, world, filters):
        world.send(upsert("4815162342", "Secret.", allow=["hr"]))
        world.search(filters=filters)
        assert [each.request["filters"] for each in self.records(world)] == [filters]
        erase(world.ledger, world.store, TENANT, "kb", "4815162342")
        assert ["4815162342" in each.model_dump_json() for each in self.records(world)] == [False]

    def test_its_record_is_still_replayed_and_checked(self, world):
        world.send(upsert("other", "Text."))
        self.read(world)
        anywhere = world.search(filters={"$id": "zanzibar"})
        (_, record) = self.records(world)
        assert (world.replay(record).identical, self.state(world, record)) == (True, "current")
        world.source("new")
        world.send(upsert("zanzibar", "Here."), source="new")
        assert (self.state(world, record), self.state(world, anywhere)) == ("current", "unconfirmed")
        world.send(upsert("zanzibar", "Here too."))
        assert (world.replay(record).identical, self.state(world, record)) == (True, "outdated")


def test_a_look_back_is_marked_as_one(world, capsys):
    world.send(upsert("a", "Refunds take a week."))
    then, changed_at = world.clock.moment(), world.clock.moment()
    world.clock.advance(180)
    world.send(upsert("a", "Refunds take a day."))
    world.clock.advance(600)
    world.search("refunds", as_of=then)
    world.search("refunds")
    page = find_answers(world.ledger, TENANT, ("kb", "a"))
    _show_page(page, {2: changed_at})
    shown = " ".join(capsys.readouterr().out.split())
    assert "3m after that moment" in shown and "had not arrived" not in shown
    assert (shown.count("a look back to"), [each.as_of for each in page.answers]) == (1, [None, then])


def test_an_id_that_format_2_recorded_goes_with_its_document_too(tmp_path):
    _, clock = formats.unpack("2/folder.tar.xz", tmp_path)
    world = World(Config(base=tmp_path, data=tmp_path / "data"), clock)
    (read,) = (each for each in find_answers(world.ledger, TENANT, None).answers if each.kind == "document")

    def is_named():
        assert list(log.faults(world.ledger, TENANT)) == []
        return load_answer(world.ledger, TENANT, read.answer_id).asked["filters"] == {"$id": "never-sent"}

    world.send(upsert("never-sent", "Sent after all."), source="notes")
    assert is_named()
    erase(world.ledger, world.store, TENANT, "notes", "never-sent")
    assert not is_named()
