"""Checks of past answers, and the feed of those that went out of date."""

import asyncio
import random
import textwrap
from dataclasses import replace
from datetime import timedelta

import pytest

from freshline.api.search import SearchRequest, SearchResult
from freshline.errors import Invalid, NotFound
from freshline_cluster.scheduling.consumers import LedgerConsumers
from freshline_core.audit.answers.log import find_answers
from freshline_core.audit.erasure.erase import erase
from freshline_core.audit.history import history
from freshline_core.audit.outdated import feed as outdated
from freshline_core.audit.outdated.check import check
from freshline_core.audit.outdated.edits import Revisions
from freshline_core.ledger.answers import log
from freshline_core.ledger.answers.feed import entries
from freshline_core.ledger.sources.policies import Analysis
from freshline_core.ledger.tokens import Caller
from freshline_core.query.plan import plan
from freshline_core.query.recording.record import Origin
from freshline_core.shards.changes import Change, Content, Extracted
from freshline_core.text.wording import survives
from tests.core.world import TENANT, access, delete, upsert
from tests.pipelines.scanning import eventually

AUDITOR = Caller("auditor", TENANT, ["auditor"], [], None)
LEAVE = "# Leave\n\nStaff get 25 days of annual leave. " + "Unused days lapse when the year ends. " * 12
PARKING = "# Parking\n\nPark at the annex. " + "The gate closes when the last guard goes home. " * 12
HANDBOOK = f"{LEAVE.strip()}\n\n{PARKING.strip()}"


def checked(world, result, caller=AUDITOR):
    found = asyncio.run(check(world.ledger, world.searcher, caller, result.answer_id))
    return found.state, *((each.id, each.change) for each in found.changes)


def feed(world, cursor=None):
    page = outdated.page(world.ledger, TENANT, cursor, 1_000)
    return [(entry.answer_id, *((each.id, each.change) for each in entry.changes)) for entry in page.answers]


@pytest.fixture
def asked(world):
    world.send(upsert("handbook", HANDBOOK, allow=["staff"], uri="a.md"), upsert("menu", "Soup is served at noon."))
    found = world.search("days of annual leave", ["staff"], k=1)
    assert "25 days" in found.evidence[0].text
    assert "annex" not in found.evidence[0].text
    assert (checked(world, found), feed(world)) == (("current",), [])
    return found


@pytest.mark.parametrize(
    "event",
    [
        upsert("handbook", HANDBOOK.replace("annex", "depot")),
        upsert("handbook", f"Welcome.\n\n{HANDBOOK}\n\nGoodbye."),
        upsert("handbook", HANDBOOK, uri="b.md", title="Annual leave and parking"),
        access("handbook", ["staff", "guests"]),
        delete("menu"),
    ],
)
def test_what_leaves_the_cited_text_outdates_nothing(world, asked, event):
    assert world.send(event) == ["applied"]
    assert (checked(world, asked), feed(world)) == (("current",), [])


@pytest.mark.parametrize(
    ("event", "change"),
    [
        (upsert("handbook", HANDBOOK.replace("25 days", "28 days")), "edited"),
        (delete("handbook"), "withdrawn"),
        (access("handbook", ["hr"]), "withdrawn"),
        (upsert("handbook", HANDBOOK.replace("25 days", "28 days"), allow=["hr"]), "withdrawn"),
        (upsert("handbook", HANDBOOK, allow=["hr"], valid_until="2020-01-01T00:00:00Z"), "withdrawn"),
        (upsert("handbook", HANDBOOK, valid_until="2020-01-01T00:00:00Z"), "expired"),
    ],
)
def test_a_change_to_the_citation_is_named_and_hidden_text_is_only_withdrawn(world, asked, event, change):
    world.send(event)
    assert checked(world, asked) == ("outdated", ("handbook", change))
    assert feed(world) == [(asked.answer_id, ("handbook", change))]


def test_an_erased_document_has_no_name_in_either(world, asked):
    erase(world.ledger, world.store, TENANT, "kb", "handbook")
    assert checked(world, asked) == ("outdated", (None, "withdrawn"))
    assert feed(world) == [(asked.answer_id, (None, "withdrawn"))]


def test_a_sources_default_access_withdraws_only_from_those_it_shuts_out(world):
    world.send(upsert("menu", "Soup is served at noon."))
    guest, cook = world.search("soup"), world.search("soup", ["cook"])
    world.source(allow=["cook"])
    assert [checked(world, each)[0] for each in (guest, cook)] == ["outdated", "current"]
    assert feed(world) == [(guest.answer_id, ("menu", "withdrawn"))]


def test_a_better_reader_and_another_split_outdate_nothing_and_hide_no_later_edit(world):
    def read(position, text, parser):
        extraction = world.extractor.extract("kb", "file", None, text, Analysis("en"), parser)
        assert world.submit(TENANT, "kb", [Extracted("file", position, extraction)])[0].outcome == "applied"

    def upload(payload):
        change = Change("upsert", "file", world.clock(), content=Content(payload=payload, filename="a.txt"))
        return world.submit(TENANT, "kb", [change])[0].awaits

    first = upload(b"1")
    read(first, HANDBOOK, "old")
    found = world.search("days of annual leave", k=1)
    better = HANDBOOK.replace("25 days", "**25** days").replace("leave. Unused", "leave.\n\n## Lapsing\n\nUnused")
    read(first, better, "new")
    assert (checked(world, found), feed(world)) == (("current",), [])
    second = upload(b"2")
    assert checked(world, found) == ("unconfirmed",)
    read(second, better.replace("annex", "depot"), "new")
    assert (checked(world, found), feed(world)) == (("current",), [])
    read(upload(b"3"), better.replace("25", "28"), "new")
    assert (checked(world, found)[0], feed(world)) == ("outdated", [(found.answer_id, ("file", "edited"))])


TABLE = "| Plan | EUR |\n|---|---|\n| Basic | 5 |\n| Team | 9 |\n| Gold | 20 |"


@pytest.mark.parametrize(
    ("passage", "before", "after", "expected"),
    [
        ("It costs 5", "It costs 5", "It costs 50", False),
        ("It costs 5", "It costs 5", "It costs 5 or 6", False),
        ("Dogs allowed.", "Dogs allowed.", "No Dogs allowed.", False),
        ("Dogs allowed.", "Dogs allowed.", "Hello.\n\nDogs allowed.\n\nCats too.", True),
        ("It costs 5", "It costs 5\nIt opens at 9", "It costs 5 or 6\nIt opens at 9", False),
        ("One two\nthree.", "One two\nthree.\nFour.\n\nFive.", "One\ntwo  three. Four.\n\nSix.", True),
        ("One. Two.", "One. Two.\n\nFive.", "One.\n\nTwo.\n\nSix.", True),
        ("> One two.", "> One two.\n\nFive.", "> One\n> two.\n\nSix.", True),
        ("It is 15.", "It is 15.", "It is 1 5.", False),
        ("- a\n- b", "- a\n- b\n\nFive.", "- a\n- b\n- c\n\nFive.", False),
        ("假期是二十五天。", "假期是二十五天。\n\n东门。", "假期是\n二十五天。\n\n西门。", True),
        (TABLE, TABLE, "| Plan  | EUR |\n| ----- | --- |\n| Basic | 5   |\n|Team|9|\n| Gold  | 20  |", True),
        ("```\nif a:\n  b\nc\n```", "```\nif a:\n  b\nc\n```", "```\nif a:\n  b\n  c\n```", False),
        ("Two.", "One. Two. Three.", "Zero. Two.", True),
        ("Yes.", "# A\nYes.\n# B\nYes.", "# A\nNo.\n# B\nYes.", False),
        ("假期是二十五天。", "假期是二十五天。停车在东门。", "假期是二十五天。停车在西门。", True),
        ("| Plan | EUR |\n|---|---|\n| Gold | 20 |", TABLE, TABLE.replace("9", "8"), True),
        ("| Plan | EUR |\n|---|---|\n| Gold | 20 |", TABLE, TABLE.replace("20", "25"), False),
        ("| Plan | EUR |\n|---|---|\n| Gold | 20 |", TABLE, TABLE.replace("EUR", "USD"), False),
    ],
)
def test_a_passage_survives_only_as_it_stood(passage, before, after, expected):
    assert survives(passage, before, after) is expected


def test_a_window_that_ends_needs_no_event(world):
    now = world.clock.moment()
    world.send(*(upsert(id, f"The {id} is on offer.", valid_until=now + timedelta(hours=1)) for id in ("film", "play")))
    film, play = world.search("film", k=1), world.search("play", k=1)
    pinned = world.search("film", k=1, valid_at=now)
    world.send(upsert("play", "The play is on offer.", valid_until=now + timedelta(hours=3)))
    assert feed(world) == []
    world.clock.advance(2 * 3_600)
    assert [checked(world, each) for each in (film, play, pinned)] == [
        ("outdated", ("film", "expired")), ("current",), ("current",),
    ]  # fmt: skip
    assert feed(world) == [(film.answer_id, ("film", "expired"))]
    world.clock.advance(2 * 3_600)
    assert feed(world)[1:] == [(play.answer_id, ("play", "expired"))]


def test_a_stale_source_leaves_an_answer_unconfirmed_until_it_is_heard_from(world):
    world.source(rules={"max_staleness": 60})
    world.send(upsert("menu", "Soup is served at noon."))
    found = world.search("soup")
    world.clock.advance(61)
    assert checked(world, found) == ("unconfirmed",)
    world.beat()
    assert checked(world, found) == ("current",)


def test_only_a_check_finds_better_evidence_and_only_what_the_caller_may_see(world):
    world.send(upsert("menu", "Soup and bread are served."))
    found, nothing = world.search("tomato soup", min_relevance=0), world.search("submarine periscope")
    assert nothing.evidence == []
    world.send(
        upsert("soup", "Tomato soup: tomato soup.", allow=["cook"]),
        upsert("boat", "The submarine has a periscope.", allow=["cook"]),
    )
    assert [checked(world, each) for each in (found, nothing)] == [("current",), ("current",)]
    world.send(access("soup", ["staff"]), upsert("open", "A submarine has one periscope."))
    assert checked(world, nothing) == ("outdated", ("open", "answerable"))
    world.send(upsert("recipe", "Tomato soup, the tomato soup."))
    assert (checked(world, found), feed(world)) == (("outdated", ("recipe", "outranked")), [])


def test_an_answer_depends_only_on_what_it_cited(world):
    world.send(upsert("leave", "Staff get 25 days of annual leave."), upsert("office", "Staff park at the annex."))
    given = world.search("How many days of annual leave do staff get?", answer=True, min_relevance=0)
    searched = world.search("staff", min_relevance=0)
    world.send(delete("office"))
    assert (checked(world, given), feed(world)) == (("current",), [(searched.answer_id, ("office", "withdrawn"))])


def test_a_document_that_is_edited_out_of_the_filters_outdates_the_answer(world):
    world.send(upsert("film", "A bee film.", metadata={"territory": "DE"}))
    found = world.search("bee film", filters={"territory": "DE"})
    world.send(upsert("film", "A bee film.", metadata={"territory": "FR"}))
    assert checked(world, found) == ("outdated", ("film", "edited"))


def test_the_past_is_outdated_only_by_erasure(world, asked):
    then = world.search("days of annual leave", ["staff"], k=1, as_of=world.clock.moment())
    world.send(delete("handbook"))
    assert (checked(world, then), [each[0] for each in feed(world)]) == (("current",), [asked.answer_id])
    erase(world.ledger, world.store, TENANT, "kb", "handbook")
    assert checked(world, then) == ("outdated", (None, "withdrawn"))


def test_a_reader_checks_only_its_own_answers_under_its_present_access(world, asked):
    asker = Caller("test", TENANT, ["reader"], ["staff"], None)
    assert checked(world, asked, asker) == ("current",)
    with pytest.raises(NotFound):
        checked(world, asked, replace(asker, token_id="another"))
    world.send(upsert("handbook", HANDBOOK.replace("25 days", "28 days")))
    assert checked(world, asked, replace(asker, principals=[])) == ("outdated", ("handbook", "withdrawn"))


def test_an_answer_recorded_after_the_feed_has_passed_its_change_is_not_missed(world, asked):
    query = plan(Caller("test", TENANT, ["reader"], [], None), SearchRequest(query="soup", budget_ms=60_000), 0)
    run = asyncio.run(world.searcher.run(replace(query, now_us=world.clock(), deadline_us=2**62), world.clock()))
    world.send(delete("menu"))
    cursor = outdated.page(world.ledger, TENANT, None, 10).next_cursor
    late = asyncio.run(world.searcher.responder.respond(SearchResult, run, Origin("test"), world.clock()))
    assert feed(world, cursor) == [(late.answer_id, ("menu", "withdrawn"))]


def test_a_commit_does_not_touch_the_log(world, asked, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(world.ledger, "answers", None)
        assert world.send(delete("handbook")) == ["applied"]
    assert len(feed(world)) == 1


def test_entries_expire_with_the_answers_and_a_cursor_is_checked(world, asked):
    world.send(delete("handbook"))
    cursor = outdated.page(world.ledger, TENANT, None, 10).next_cursor
    assert len(feed(world, "0" * 16 + "-7")) == 1, "a cursor from before a restore starts again"
    log.expire(world.ledger, TENANT, world.clock())
    assert (feed(world), outdated.page(world.ledger, TENANT, cursor, 10).next_cursor) == ([], cursor)
    with pytest.raises(Invalid, match="cursor"):
        feed(world, "7")


@pytest.mark.parametrize("seed", range(3))
def test_the_feed_names_exactly_the_changed_citations_in_order_however_it_is_read(world, seed, monkeypatch):
    monkeypatch.setattr(outdated, "_STEP_ENDS", 3)
    monkeypatch.setattr(outdated, "_FINDINGS_AT_ONCE", 2)
    chance, ids = random.Random(seed), ["ant", "bee", "cat"]
    held, watched, expected, read, cursor = {}, [], [], [], None
    for _ in range(70):
        id, who, roll = chance.choice(ids), chance.choice("xy"), chance.random()
        if roll < 0.45:
            found = world.search(id, [who], k=1, filters={"$id": id})
            watched += [(found.answer_id, id, each.text, who) for each in found.evidence]
        elif roll < 0.85:
            held[id] = (f"The {id} is number {chance.randrange(2)}.", chance.choice(["xy", "xy", "x"]))
            world.send(upsert(id, held[id][0], allow=list(held[id][1]), uri=str(chance.random())))
        elif roll < 0.9 and held.pop(id, None):
            world.send(delete(id))
        else:
            page = outdated.page(world.ledger, TENANT, cursor, 2)
            read, cursor = read + page.answers, page.next_cursor
        for citation in list(watched):
            answer_id, id, text, who = citation
            now, allow = held.get(id, (None, ""))
            if change := "withdrawn" if who not in allow else "edited" if now != text else None:
                expected.append((answer_id, (id, change)))
                watched.remove(citation)
    assert len(expected) > 5
    assert feed(world) == expected
    latest = outdated.page(world.ledger, TENANT, None, 2, newest=True)
    earlier = outdated.page(world.ledger, TENANT, latest.next_cursor, 1_000, newest=True)
    assert [each.answer_id for each in latest.answers + earlier.answers] == [each[0] for each in reversed(expected)]
    assert [each.answer_id for each in read] + [each[0] for each in feed(world, cursor)] == [e[0] for e in expected]


def test_a_run_of_edits_compares_each_cited_passage_once(world, monkeypatch):
    compared, differ, cited = [], Revisions.differ, []
    monkeypatch.setattr(Revisions, "differ", lambda *pair, **how: compared.append(pair) or differ(*pair, **how))
    for price in range(30):
        world.send(upsert("fare", f"The ferry costs {price} crowns."))
        cited.append(world.search("ferry").answer_id)
    assert feed(world) == [(id, ("fare", "edited")) for id in cited[:-1]]
    assert len(compared) == 29


def wrapped(text, width):
    return "\n\n".join(textwrap.fill(paragraph, width) for paragraph in text.split("\n\n"))


@pytest.mark.parametrize("text", [wrapped(HANDBOOK, 30), wrapped(HANDBOOK, 72), HANDBOOK.replace(". ", ".  ") + "\n\n"])
def test_white_space_is_no_change(world, asked, text):
    given = world.search("How many days of annual leave do staff get?", ["staff"], answer=True, min_relevance=0)
    listed = world.search(None, ["staff"], filters={})
    assert world.send(upsert("handbook", text, uri="a.md")) == ["applied"]
    assert ([checked(world, each) for each in (asked, given, listed)], feed(world)) == ([("current",)] * 3, [])
    latest = history(world.ledger, TENANT, "kb", "handbook").events[-1]
    assert (latest.kind, latest.correction, latest.diff) == ("committed", False, None)
    found = find_answers(world.ledger, TENANT, ("kb", "handbook")).answers
    assert {cited.fate for each in found for cited in each.citations} == {"current"}


class TestAQuotation:
    NOTE = (
        "# Office\n\n## Leave\n\nStaff get 25 days of [annual leave](leave.md) a year [3].\n\n"
        "## Parking\n\nPark at the annex.\n\n## Prices\n\n" + TABLE
    )

    def given(self, world, question="How many days of annual leave do staff get?"):
        world.send(upsert("note", self.NOTE))
        given = world.search(question, answer=True, min_relevance=0)
        assert "annex" in given.evidence[0].text and "annex" not in given.answer.text
        return given

    @pytest.mark.parametrize(
        "question", ["How many days of annual leave do staff get?", "What is the Gold plan in EUR?"]
    )
    def test_it_outlasts_edits_to_a_section_that_shares_its_passage(self, world, question):
        given, searched = self.given(world, question), world.search("annual leave")
        world.send(upsert("note", self.NOTE.replace("annex", "depot").replace("Staff get", "Staff\nget")))
        assert (checked(world, given), feed(world)) == (("current",), [(searched.answer_id, ("note", "edited"))])

    @pytest.mark.parametrize(
        ("old", "new"), [("25", "28"), ("Staff get", "No Staff get"), ("## Leave", "## Leave until 2020")]
    )
    def test_it_is_still_watched_afterwards(self, world, old, new):
        given, moved = self.given(world), self.NOTE.replace("annex", "depot")
        world.send(upsert("note", moved), upsert("note", moved.replace(old, new)))
        assert checked(world, given) == ("outdated", ("note", "edited"))
        assert feed(world) == [(given.answer_id, ("note", "edited"))]


class TestAClockThatJumps:
    LEAP_S = 400 * 86_400

    @pytest.fixture
    def film(self, world):
        world.send(upsert("film", "The film is on offer.", valid_until=world.clock.moment() + timedelta(hours=1)))
        return world.search("film", k=1)

    @pytest.mark.parametrize("is_restarted", [False, True])
    def test_a_window_is_reported_when_it_really_lapses(self, world, film, is_restarted):
        assert feed(world) == []
        world.clock.advance(self.LEAP_S)
        if is_restarted:
            world.reopen()
        assert feed(world) == [] or is_restarted
        world.clock.advance(30 - self.LEAP_S)
        page = outdated.page(world.ledger, TENANT, None, 10)
        assert page.answers == []
        world.clock.advance(3_600)
        assert feed(world, page.next_cursor) == [(film.answer_id, ("film", "expired"))]

    def test_the_scheduler_goes_on_reporting_lapses(self, world, film):
        step = LedgerConsumers(world.ledger, lambda: world.config, world.retriever.retrieve).loops()["the feed"]
        for seconds in (0, self.LEAP_S, 30 - self.LEAP_S, 3_600):
            world.clock.advance(seconds)
            step()
        assert eventually(lambda: step() and entries(world.ledger, TENANT, 0, 10))

    def test_what_happened_meanwhile_is_reported_for_what_it_was(self, world, film):
        assert feed(world) == []
        until = film.evidence[0].valid_until
        world.clock.advance(self.LEAP_S)
        world.send(upsert("film", "The film is off.", valid_until=until))
        world.clock.advance(30 - self.LEAP_S)
        assert feed(world) == [(film.answer_id, ("film", "edited"))]
        assert outdated.page(world.ledger, TENANT, None, 10).answers[0].at < until

    def test_a_leap_that_lasts_is_believed(self, world, film):
        for seconds in (0, self.LEAP_S, 601):
            world.clock.advance(seconds)
            found = feed(world)
        assert found == [(film.answer_id, ("film", "expired"))]
