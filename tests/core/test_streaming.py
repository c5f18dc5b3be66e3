"""Answers that are told while a generator is still writing them."""

import asyncio
import threading
from contextlib import suppress

import pytest
import sqlalchemy as sa

from freshline.api.search import SearchRequest
from freshline.errors import NotFound, Unavailable
from freshline_core.answering.generated.prompt import claims_in, finished_claims
from freshline_core.audit.answers.log import find_answers
from freshline_core.audit.erasure.erase import erase
from freshline_core.ledger.answers import log as answers
from freshline_core.ledger.tokens import Caller
from freshline_core.query.plan import plan
from freshline_core.query.recording.record import Origin
from tests.core.test_conversation import record_of
from tests.core.test_generator import model, structured  # noqa: F401
from tests.core.test_outdated import checked, feed
from tests.core.world import TENANT, access, upsert

CARD, CASH = "Refunds by card take 30 days.", "Refunds in cash take 5 days."
FIRST = f'{{"answerable": true, "claims": [{{"text": "{CARD}", "passages": [1, 2]}}'
FALSE = ', {"text": "Refunds take 99 days.", "passages": [1]}'
SECOND = f', {{"text": "{CASH}", "passages": [1, 2]}}'
DONE = b"data: [DONE]\n\n"


class Listener:
    """The model does not go on from `pause` until a claim has been told."""

    def __init__(self, world, generator):
        self.world, self.model, self.told, self.recorded, self._heard = world, generator, [], [], threading.Event()

    def pause(self, _):
        assert self._heard.wait(120)

    def ask(self, *pieces, then=lambda: None):
        world, self.model.pieces = self.world, pieces

        def tell(part):
            self.told.append(part)
            self.recorded.append(record_of(world, part))
            if not self._heard.is_set():
                then()
                self._heard.set()

        request = SearchRequest(query="How long do refunds take?", budget_ms=60_000, min_relevance=0)
        query = plan(Caller("test", TENANT, ["admin"], [], None), request, world.clock())
        return asyncio.run(world.searcher.answer(query, Origin("test"), world.clock(), tell))


@pytest.fixture
def listener(world, model):  # noqa: F811
    model.serve(world)
    world.send(upsert("card", CARD), upsert("cash", CASH))
    return Listener(world, model)


def listed(world, cited=None):
    return [each.answer_id for each in find_answers(world.ledger, TENANT, cited).answers]


def test_each_claim_is_told_once_it_is_checked_and_recorded_and_the_log_has_one_answer(world, listener):
    found = listener.ask(*FIRST, listener.pause, FALSE, SECOND, b'data: {"choices": []}\n\n', "]}", DONE)
    first, second = found.answer.text.splitlines()
    assert [each.answer.text for each in listener.told] == [first, f"{first}\n{second}"]
    assert [each.answer for each in listener.recorded] == [each.answer for each in listener.told]
    assert {each.answer_id for each in listener.told} == {found.answer_id}
    assert (CARD in first, CASH in second, [each.reason for each in found.dropped]) == (True, True, ["figure"])

    record = record_of(world, found)
    assert (record.answer, record.dropped, record.degraded) == (found.answer, found.dropped, [])
    assert listed(world) == listed(world, ("kb", "card")) == [found.answer_id]
    assert (world.replay(found).identical, checked(world, found)) == (True, ("current",))
    assert (answers.count_citing(world.ledger, TENANT, 1), [*answers.faults(world.ledger, TENANT)]) == (1, [])
    assert answers.sizes(world.ledger) == {TENANT: 1}
    with pytest.raises(NotFound):
        answers.load(world.ledger, TENANT, f"{found.answer_id}.2")

    erase(world.ledger, world.store, TENANT, "kb", "cash")
    assert (record_of(world, found).answer, [*answers.faults(world.ledger, TENANT)]) == (None, [])
    assert feed(world) == [(found.answer_id, (None, "withdrawn"))]


def test_an_erasure_reaches_every_part_and_the_parts_expire_one_by_one(world, listener):
    def readable():
        with world.ledger.answers.read() as log, world.ledger.database.read() as ledger:
            rows = log.execute(sa.text("SELECT * FROM answers")).all()
            return [bool(answers.secret_of(ledger, answers.record_of(row))) for row in rows]

    times = []
    found = listener.ask(FIRST, listener.pause, SECOND, "]}", DONE, then=lambda: times.append(world.clock()))
    assert readable() == [True] * 3
    answers.expire(world.ledger, TENANT, *times)
    assert (record_of(world, found).answer, listed(world, ("kb", "card"))) == (found.answer, [found.answer_id])
    erase(world.ledger, world.store, TENANT, "kb", "cash")
    assert (readable(), [*answers.faults(world.ledger, TENANT)]) == ([False] * 2, [])


@pytest.mark.parametrize("is_read_meanwhile", [False, True])
def test_an_edit_during_the_stream_is_in_the_feed_once(world, listener, is_read_meanwhile):
    def edit():
        world.send(upsert("card", "Refunds by card take 40 days."))
        assert not is_read_meanwhile or feed(world)

    found = listener.ask(FIRST, listener.pause, SECOND, "]}", DONE, then=edit)
    assert feed(world) == [(found.answer_id, ("card", "edited"))]


@pytest.mark.parametrize(
    ("rest", "befalls"),
    [
        ([SECOND, "]}", DONE], "access"),
        (["]}", DONE], "access"),
        (["]}", DONE], "erasure"),
        ([SECOND, "]}", DONE], "hang-up"),
        (["]}"], None),
        ([', {"text": "Ref', DONE], None),
        ([b'data: {"error": {"message": "busy"}}\n\n'], None),
        (['], "answerable": false}', DONE], None),
    ],
)
def test_an_answer_that_breaks_off_is_recorded_as_far_as_it_was_told(world, listener, rest, befalls):
    then = {
        "access": lambda: world.send(access("cash", ["board"])),
        "erasure": lambda: erase(world.ledger, world.store, TENANT, "kb", "cash"),
        "hang-up": lambda: asyncio.current_task().cancel(),
    }.get(befalls, lambda: None)
    with pytest.raises(asyncio.CancelledError if befalls == "hang-up" else Unavailable):
        listener.ask(FIRST, listener.pause, *rest, then=then)
    (told,) = listener.told
    record = record_of(world, told)
    assert (record.answer, record.degraded) == (None if befalls == "erasure" else told.answer, ["unfinished"])
    assert (listed(world), [*answers.faults(world.ledger, TENANT)]) == ([told.answer_id], [])


def test_a_failure_before_the_first_claim_gives_a_quotation(world, listener):
    hide = lambda _: world.send(access("cash", ["board"]))  # noqa: E731
    found = listener.ask(hide, FIRST, SECOND, "]}", DONE)
    assert (listener.told, found.answer.generator, [each.id for each in found.evidence]) == ([], "extractive", ["card"])


def test_an_endpoint_that_refuses_to_stream_keeps_its_schema(listener):
    listener.model.status_for_stream, listener.model.reply = 400, f"{FIRST}]}}"
    assert (CARD in listener.ask().answer.text, listener.told) == (True, [])
    assert [("stream" in it, "response_format" in it) for it in listener.model.requests] == [(1, 1), (0, 1)]


def test_a_line_separator_in_a_streams_text_ends_no_event(listener):
    assert CARD in listener.ask("<think>a\u2028b</think>", FIRST, "]}", DONE).answer.text


def test_verify_finds_an_earlier_part_that_is_passed_off_as_the_answer(world, listener):
    with suppress(Unavailable):
        listener.ask(FIRST, listener.pause, SECOND)
    id = listener.told[0].answer_id
    with world.ledger.answers.write() as connection:
        for position, name in ((2, f"{id}.9"), (1, id)):
            connection.execute(
                sa.text("UPDATE answers SET id = :id WHERE position = :at"), {"id": name, "at": position}
            )
    (fault,) = answers.faults(world.ledger, TENANT)
    assert "position 2 is set aside" in fault


@pytest.mark.parametrize("opening", ["", "```json\n", f"<think>{FIRST}]}}</think>\n"])
def test_every_start_of_a_reply_gives_a_start_of_its_claims(opening):
    reply = opening + structured(('It said "}]". So {it} was.', 1), ("One.", 2), ("One.", 2))
    starts = [finished_claims(reply[:end]) for end in range(len(reply) + 1)]
    assert starts[-1] == claims_in(reply)
    assert all(each == starts[-1][: len(each)] for each in starts)


def test_what_may_be_a_draft_is_not_told():
    assert finished_claims(f"Perhaps {FIRST}]}}") == finished_claims(f"{CARD} [1] }}") == []
