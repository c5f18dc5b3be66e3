"""A question with two parts, from its search to its check."""

import pytest

from freshline_core.text.parts import parts_of
from tests.core.judged import give_models
from tests.core.test_outdated import checked, feed
from tests.core.world import upsert

BOTH = [
    "What is the mileage rate, and when does the canteen open?",
    "When does the canteen open, and what is the mileage rate?",
]
MILEAGE, CANTEEN = "The mileage rate is 45p a mile.", "The canteen opens at 8."


@pytest.mark.parametrize(
    "query",
    [
        "What is the difference between what I pay and what I owe?",
        "Who decides when and where I work?",
        "Do employees who work nights and who live far away get a taxi?",
        "What happens if the laptop is lost and is a company device?",
        "What does the regex a?b match in Python?",
        "How do I call /search?q=foo from the client?",
        "Why does WHERE id = ? fail in my query?",
        'Who wrote "Who is Afraid of Virginia Woolf?" in the sixties?',
        "How do I reset my password? Any ideas please?",
        "What is the mileage rate? Can you help me?",
        "What is the mileage rate? Many thanks for your help?",
        "不管谁申请，年假有几天？",
        "我请了几天病假，需要什么证明？",
        "我是新员工，年假有几天？",
        "How much leave do I get? How much leave do I get?",
    ],
)
def test_one_question_stays_whole(query):
    assert parts_of(query) == [query]


@pytest.mark.parametrize(
    ("query", "second"),
    [
        ("What happens if I resign and who do I tell first?", "who do I tell first?"),
        ("What happens if I resign, and who pays the pension?", "who pays the pension?"),
        ("年假有几天?食堂几点开门?", "食堂几点开门?"),
        ("年假有几天，食堂几点开门？", "食堂几点开门？"),
        ("What is the Marlin project budget and who is the project lead?", "who is the project lead? (Marlin)"),
        ("What is the Marlin budget and where are lockers kept?", "where are lockers kept?"),
        ("How much is the fee in Spain and how much in France?", "how much in France? (fee)"),
    ],
)
def test_a_second_part_keeps_the_subject_of_the_first_unless_it_has_its_own(query, second):
    assert parts_of(query)[1:] == [second]


@pytest.mark.parametrize("k", [1, 8])
@pytest.mark.parametrize("best", ["a", "b", "c", "d"])  # Ties go by a hash.
@pytest.mark.parametrize(("stale", "fresh"), [(MILEAGE, CANTEEN), (CANTEEN, MILEAGE)])
def test_no_weaker_passage_is_passed_off_for_a_part_whose_best_is_stale(world, stale, fresh, best, k):
    world.source("quiet", rules={"objective": 1, "max_staleness": 2})
    world.send(upsert(best, stale), source="quiet")
    world.clock.advance(60)
    world.send(upsert("other", fresh), upsert("chat", "Someone guessed at the mileage over lunch in the canteen."))
    found = world.search(BOTH[0], k=k)
    assert (found.status, found.evidence, found.withheld[0].id) == ("stale-evidence", [], best)
    assert world.replay(found).identical


def test_each_part_s_figure_is_given_under_its_subject_and_only_once(world):
    give_models(world)
    world.send(upsert("Marlin.md", "Budget: 12,500 euros. Lead: Ana."), upsert("Zephyr.md", "Budget: 48,000 euros."))
    world.embed()
    marlin, zephyr = world.search(
        "What is the Marlin budget and what is the Zephyr budget?", answer=True
    ).answer.text.split("\n")
    assert ("Marlin" in marlin, "12,500" in marlin, "Zephyr" in zephyr, "48,000" in zephyr) == (True,) * 4
    found = world.search("What is the Marlin budget, and who approves it?", answer=True, min_relevance=0)
    assert found.answer.text.count("12,500") == 1


@pytest.mark.parametrize("question", BOTH)
@pytest.mark.parametrize("better", ["The mileage rate is now 50p.", "The canteen does now open at 9."])
def test_a_check_finds_better_evidence_for_either_part(world, question, better):
    filler = " Ask at the front desk for the form, and hand it back by Friday."
    world.send(upsert("travel", MILEAGE + filler), upsert("food", CANTEEN + filler))
    found = world.search(question)
    world.send(upsert("news", better))
    assert checked(world, found) == ("outdated", ("news", "outranked"))


@pytest.mark.parametrize("edited", ["travel", "food"])
def test_an_edit_of_either_quoted_passage_outdates_the_answer(world, edited):
    world.send(upsert("travel", MILEAGE), upsert("food", CANTEEN))
    found = world.search(BOTH[0], answer=True, min_relevance=0)
    world.send(upsert(edited, "Ask at the desk."))
    assert checked(world, found) == ("outdated", (edited, "edited"))
    assert feed(world) == [(found.answer_id, (edited, "edited"))]
