"""Answers to questions about a day, or about a change that did not happen."""

from tests.core.world import upsert


def answer(world, question):
    found = world.search(question, answer=True).answer
    return found and found.text


def test_another_day_s_note_is_not_quoted(world):
    world.send(upsert("log/2026-03-12.md", "The crew did repair the roof."))
    world.send(upsert("log/2026-04-03.md", "Today the crew came to repair the boiler, with a new valve."))
    assert "boiler" in answer(world, "What did the crew repair on 3 April 2026?")
    assert answer(world, "What did the crew repair on 2026-03-20?") is None
    assert answer(world, "What did the crew repair before 2026-05-01?")


def test_what_did_not_change_is_not_answered_with_what_did(world):
    text = "The yearly rent is {} pounds. Hoses may be used in the evening. Sheds stand at the back."
    world.send(upsert("Plot rules v1.md", text.format(55)), upsert("Plot rules v2.md", text.format(70)))
    said = answer(world, "Have the plot rules on hoses changed?")
    assert ["is the same" in said, "Hoses" in said, "pounds" in said] == [True, True, False]
