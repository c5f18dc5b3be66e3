"""A later document says otherwise, but may be on a neighbouring subject. Neither is marked, and both are shown."""

import pytest

from tests.core.test_edition_promises import LASTING
from tests.core.test_editions import MEALS, answered, changes, shown
from tests.core.test_rivals import LEAVE, LEAVE_POLICY, NEW, OLD, renamed, time_off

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
    first, second = result.answer.text.split("\nIn Time away.md: ")
    assert all(each in first for each in (WARNING, "In Leave policy.md: ", "25 days"))
    assert "30 days" in second
    assert world.replay(result).identical
    assert changes(world, result) == ([], [])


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


def test_a_later_copy_for_a_narrower_group_does_not_go_first(world):
    world.send(renamed(OLD, "Claims.md"), renamed(NEW, "Claims for field engineers.md"))
    assert next(iter(shown(world, "What is the daily meal allowance of 32 euros for?"))) == "Claims.md"
