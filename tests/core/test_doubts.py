"""A later document says otherwise, but may be on a neighbouring subject. Neither is marked, and both are shown."""

import pytest

from freshline_core.editions.rivals import DOUBTED
from tests.core.test_edition_promises import LASTING
from tests.core.test_editions import MEALS, answered, changes, on_desks, shown
from tests.core.test_generator import model, structured  # noqa: F401
from tests.core.test_rivals import LEAVE, LEAVE_POLICY, NEW, OLD, renamed, time_off
from tests.core.world import upsert

TIME_AWAY = time_off("Time away.md", "Each of our people has 30 days of leave. Book a holiday with your manager.")
WARNING = "may have replaced this"


@pytest.fixture(autouse=True)
def lasting(world):
    world.source(rules=LASTING)


def test_an_answer_from_the_earlier_document_quotes_the_later_too(world):
    world.send(LEAVE_POLICY, TIME_AWAY)
    result = world.search(LEAVE, answer=True)
    assert [(each.id, each.edition.state) for each in result.evidence] == [
        ("Leave policy.md", "current"),
        ("Time away.md", "current"),
    ]
    assert [[each.id for each in pair] for pair in result.disagreements] == [["Leave policy.md", "Time away.md"]]
    first, second = result.answer.text.split("\nThis is from the later document. In Time away.md: ")
    assert all(each in first for each in (WARNING, "In Leave policy.md: ", "25 days"))
    assert "30 days" in second
    assert world.replay(result).identical
    assert changes(world, result) == ([], [])


@pytest.mark.parametrize(
    "question",
    [
        "How has the number of days of annual leave for employees changed?",
        f"Who signs each claim for the daily meal allowance? {LEAVE}",
        f"{LEAVE} What was the daily meal allowance in 2022?",
    ],
)
def test_so_does_one_about_a_change_or_to_one_of_two_questions(world, question):
    world.send(LEAVE_POLICY, TIME_AWAY, OLD)
    text = answered(world, question).text
    assert all(each in text for each in (WARNING, "25 days", "30 days"))


def test_the_doubt_stays_where_the_later_document_is_not_served(world):
    world.send(LEAVE_POLICY)
    before = world.search(LEAVE, answer=True, k=1)
    world.send(TIME_AWAY)
    result = world.search(LEAVE, answer=True, k=1)
    assert [(each.id, each.edition.because) for each in result.evidence] == [("Leave policy.md", DOUBTED)]
    assert WARNING in result.answer.text
    assert world.replay(result).identical
    assert (changes(world, before)[0], changes(world, result)[0]) == (["outranked"], [])


def test_it_stays_where_what_is_quoted_of_the_later_document_has_no_amount(world):
    booking = "Annual leave for employees is booked in the portal, which shows how many days of annual leave are left."
    world.send(LEAVE_POLICY, time_off("Time away.md", f"{booking}\n\n## Allowance\n\nEach of us has 30 days of leave."))
    assert WARNING in answered(world, LEAVE).text


def test_it_stays_where_the_editions_of_the_earlier_document_are_compared(world):
    text = f"{LEAVE_POLICY['text']} Leave is booked in the portal. Unused leave lapses in March. Ask a week ahead."
    first = text.replace("2022", "2020").replace("25 days", "22 days")
    world.send(upsert("Leave policy 2020.md", first), upsert("Leave policy 2022.md", text), TIME_AWAY)
    text = answered(world, "How has the number of days of annual leave for employees changed?").text
    assert all(each in text for each in (WARNING, "22 days", "25 days"))


def test_a_later_document_that_is_stale_is_no_news_to_a_check(world):
    world.source(rules=LASTING | {"max_staleness": "1h"})
    world.send(LEAVE_POLICY | {"revision": 1}, TIME_AWAY)
    world.clock.advance(7200)
    world.send(LEAVE_POLICY | {"revision": 2})
    result = world.search(LEAVE, answer=True)
    assert (WARNING in result.answer.text, changes(world, result)[0]) == (True, [])


@pytest.mark.parametrize(
    "claim",
    [
        ("Employees get 25 days of annual leave.", 1),
        ("Employees get 25 days of annual leave.", 1, 2),
        ("Employees get twenty-five days of annual leave.", 1),
        ("员工每年有25天年假。", 1),
    ],
)
def test_a_language_model_is_told_of_the_doubt_and_cannot_leave_it_out(world, model, claim):  # noqa: F811
    world.send(LEAVE_POLICY, TIME_AWAY)
    model.serve(world)
    model.reply = structured(claim)
    answer = answered(world, LEAVE)
    assert (answer.generator, WARNING in answer.text) == ("tiny", True)
    assert DOUBTED in model.requests[0]["messages"][1]["content"]


def test_a_copy_in_another_source_shares_the_doubt(world):
    world.source("wiki", rules=LASTING)
    world.send(LEAVE_POLICY, source="wiki")
    world.send(LEAVE_POLICY, TIME_AWAY)
    result = world.search(LEAVE, answer=True)
    assert [(each.edition.because, len(each.copies)) for each in result.evidence] == [(DOUBTED, 1), (None, 0)]
    assert WARNING in result.answer.text


def test_of_three_documents_the_latest_is_quoted_beside_the_first(world):
    texts = {
        "Referral scheme": (2020, "The referral bonus is £500, paid when the new hire passes probation."),
        "Introduce a friend": (2023, "If you refer someone whom we hire, you get a referral bonus of £750."),
        "Hiring rewards": (2026, "We pay a bonus of £1,000 for each successful referral."),
    }
    for name, (year, text) in texts.items():
        world.send(upsert(f"{name}.md", f"Issued 2 February {year}\n\n{text}", title=name))
    assert "£1,000" in answered(world, "What is the referral bonus?").text


def test_a_doubt_does_not_shorten_an_answer_that_has_room(world):
    rates = "The overtime rates are:\n\n- Weekdays: £18 an hour\n- Weekends: £24 an hour\n- Bank holidays: £30 an hour"
    later = time_off("Extra hours.md", "Overtime on weekdays is paid at a rate of £21 an hour.")
    world.send(upsert("Overtime policy.md", f"Approved 3 May 2022\n\n{rates}", title="Overtime policy"), later)
    text = answered(world, "What are the overtime rates?").text
    assert all(each in text for each in (WARNING, "£18", "£24", "£30", "£21"))


def test_an_answer_from_the_later_document_needs_no_other(world):
    world.send(LEAVE_POLICY, TIME_AWAY)
    answer = answered(world, "How many days of leave has each of our people?")
    assert [each.id for each in answer.citations] == ["Time away.md"]


@pytest.mark.parametrize(
    "later",
    [
        TIME_AWAY | {"allow": ["board"]},
        TIME_AWAY | {"status": "draft"},
        TIME_AWAY | {"text": TIME_AWAY["text"].replace("30 days", "25 days")},
        TIME_AWAY | {"text": TIME_AWAY["text"].replace("2029", "2019")},
        TIME_AWAY | {"text": TIME_AWAY["text"].replace("Each of our people", "Each contractor")},
    ],
    ids=["hidden", "a draft", "agrees", "earlier", "for others"],
)
def test_no_doubt_comes_of(world, later):
    world.send(LEAVE_POLICY, later)
    result = world.search(LEAVE, answer=True)
    assert not result.disagreements
    assert WARNING not in result.answer.text


def test_a_document_that_is_declared_current_is_not_doubted(world):
    world.send(LEAVE_POLICY | {"status": "current"}, TIME_AWAY)
    assert not world.search(LEAVE).disagreements
    world.source("wiki", rules=LASTING)
    world.send(LEAVE_POLICY, source="wiki")
    assert WARNING not in answered(world, LEAVE).text


def test_a_question_about_the_earlier_ones_time_gets_it_alone(world):
    world.send(LEAVE_POLICY, TIME_AWAY)
    answer = answered(world, "How many days of annual leave did employees get in 2022?")
    assert [each.id for each in answer.citations] == ["Leave policy.md"]


def test_a_check_tells_of_a_doubt_that_has_arisen_since(world):
    world.send(LEAVE_POLICY)
    result = world.search(LEAVE, answer=True)
    world.send(TIME_AWAY)
    assert changes(world, result)[0] == ["outranked"]


def test_of_one_text_under_two_names_the_later_is_first_unless_the_question_names_the_earlier(world):
    world.send(renamed(OLD, "Subsistence rules.md"), renamed(NEW, "Away from base guide.md"))
    assert [*shown(world).items()] == [("Away from base guide.md", "current"), ("Subsistence rules.md", "current")]
    result = world.search(f"{MEALS[:-1]} in the subsistence rules?")
    assert (result.evidence[0].id, result.disagreements) == ("Subsistence rules.md", [])


@pytest.mark.parametrize(
    "ids", [("Claims.md", "Claims for engineers.md"), ("Drivers claims.md", "Directors claims.md")]
)
def test_a_later_copy_for_another_group_does_not_go_first(world, ids):
    world.send(renamed(OLD, ids[0]), renamed(NEW, ids[1]))
    assert next(iter(shown(world, "What is the daily meal allowance of 32 euros for?"))) == ids[0]


def test_copies_with_one_title_for_two_groups_raise_no_doubt_when_the_question_names_one(world):
    world.send(OLD | {"id": "Drivers.md", "title": "Allowances"}, NEW | {"id": "Directors.md", "title": "Allowances"})
    answer = answered(world, "What is the daily meal allowance for drivers?")
    assert [each.id for each in answer.citations] == ["Drivers.md"]


def test_a_stray_copy_whose_name_has_a_word_of_the_question_is_still_in_doubt(world):
    stray = OLD | {"id": "Handouts/Meal claims for staff.md", "title": "Allowances"}
    world.send(stray, NEW | {"id": "Allowances F29.md", "title": "Allowances"})
    assert "41 euros" in answered(world, "What is the daily meal allowance for staff?").text


@pytest.mark.parametrize("copies", [9, 14, 120])
def test_many_copies_of_the_earlier_document_do_not_crowd_out_the_doubt(world, copies):
    world.send(*on_desks(LEAVE_POLICY, copies), TIME_AWAY)
    text = answered(world, LEAVE).text
    assert all(each in text for each in (WARNING, "25 days", "30 days"))


def test_a_copy_that_is_not_compared_fares_as_those_that_are(world):
    copies = on_desks(OLD, 60)
    world.send(*copies)
    world.send(NEW | {"id": "Guide.md"}, copies[0] | {"id": f"Kept/{OLD['id']}", "status": "current"})
    result = world.search(MEALS, k=100)
    current = {each.id for each in result.evidence if each.edition.state == "current"}
    assert (current, len(result.evidence)) == ({"Guide.md", f"Kept/{OLD['id']}"}, 62)
    assert world.replay(result).identical


@pytest.mark.parametrize("allow", [None, ["board"]])
def test_a_check_finds_a_doubt_behind_many_copies_if_the_caller_may_see_it(world, allow):
    world.send(*on_desks(LEAVE_POLICY, 60))
    result = world.search(LEAVE, answer=True)
    world.send(TIME_AWAY | {"allow": allow} if allow else TIME_AWAY)
    assert changes(world, result)[0] == ([] if allow else ["outranked"])
    assert (WARNING in answered(world, LEAVE).text) == (not allow)
