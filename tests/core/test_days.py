"""A day is found however it is written, and is never answered for by another."""

import pytest

from freshline_core.answering.subjects import subjects
from freshline_core.text import codes as codes_module
from freshline_core.text import terms
from freshline_core.text.codes import identifiers
from freshline_core.text.dates import days_in_question, mentions
from freshline_core.text.outline import sections
from tests.core.world import upsert

SPELLINGS = [
    "3 April 2026", "April 3rd, 2026", "2026-04-03", "3.4.2026", "03/04/2026", "4/3/2026", "3. April 2026",
    "3 de abril de 2026", "2026年4月3日", "3 April", "Apr 3", "the 3rd of April", "2026/4/3", "03-Apr-2026",
    "20260403", "3 avril 2026", "4月3号", "03.04.26", "2026-Apr-03", "3. 4. 2026",
]  # fmt: skip
WORK = {"12 March 2026": "roof", "3 April 2026": "boiler", "13 April 2026": "gate", "3 May 2026": "fence"}
POLICY = "# Leave\n\nStaff get 25 days of leave a year. Those who joined during the year get a share of the leave."


def answer(world, question):
    found = world.search(question, answer=True).answer
    return found and found.text


@pytest.mark.parametrize("written", SPELLINGS)
def test_a_day_is_read_in_any_spelling(written):
    (day,) = mentions(f"Seen in room 12 on {written}, at 14:30.")
    assert {(2026, 4, 3), (0, 4, 3)} & set(day.readings)
    assert subjects(f"What did the crew repair on {written}?") == []


@pytest.mark.parametrize(
    ("written", "readings"),
    [
        ("3.4.2026", [(2026, 4, 3)]),
        ("03/04/2026", [(2026, 4, 3), (2026, 3, 4)]),
        ("4/13/2026", [(2026, 4, 13)]),
        ("1º de março de 2026", [(2026, 3, 1)]),
        ("4 JULY 1776", [(1776, 7, 4)]),
        ("April the 3rd, 2026", [(2026, 4, 3)]),
        ("12/31/99", [(1999, 12, 31)]),
        ("29 February", [(0, 2, 29)]),
        ("2026-04-03T10:00:00Z", [(2026, 4, 3)]),
        *((other, []) for other in ("30 February 2026", "April 2026", "2026-04", "2.3.1", "it may 3.5", "3 aprons")),
    ],
)
def test_readings(written, readings):
    assert [each for day in mentions(written) for each in day.readings] == readings


@pytest.mark.parametrize(
    ("question", "day"),
    [
        ("What was done on the third of April?", (0, 4, 3)),
        ("What was done on the twenty-first of April, 2026?", (2026, 4, 21)),
        ("What was done on April third, 2026?", (2026, 4, 3)),
        ("Was April the thirtieth a holiday?", (0, 4, 30)),
        ("Was wurde am dritten April repariert?", (0, 4, 3)),
        ("Was wurde am einundzwanzigsten März 2026 repariert?", (2026, 3, 21)),
        ("Was wurde am 8.4. repariert?", (0, 4, 8)),
        ("¿Qué se reparó el tres de abril de 2026?", (2026, 4, 3)),
        ("¿Qué se reparó el primero de mayo?", (0, 5, 1)),
        ("Qu'a-t-on réparé le vingt et un avril ?", (0, 4, 21)),
        ("Qu'a-t-on réparé le premier mai ?", (0, 5, 1)),
        ("2026年四月三日修了什么？", (2026, 4, 3)),
        ("十二月三十一号修了什么？", (0, 12, 31)),
    ],
)
def test_a_question_may_spell_its_day_in_words(question, day):
    assert [each.readings for each in days_in_question(question)] == [(day,)]


@pytest.mark.parametrize(
    "question",
    [
        "Where is INV-20260403?",
        "Is Docker 20.10.17 safe?",
        "Why Python 3 may fail",
        "Is PyCharm 2024.1.2 out?",
        "What is due at the end of April?",
        "May third parties see my data?",
        "May the third party see my data?",
        "May the first aider give medicine?",
        "Is the March second-hand sale on?",
        "What is on the thirtieth of February?",
        "Was war in der ersten Mai-Woche?",
        "Was ist neu in Version 8.4.",
        "¿Qué pasa a finales de abril?",
    ],
)
def test_what_only_looks_like_a_day_is_none(question):
    assert days_in_question(question) == ()


@pytest.mark.parametrize(
    ("question", "is_about_it"),
    [
        ("What did I do on 3 April 2026?", True),
        ("In the meeting on April 3, 2026, what was decided?", True),
        ("Was wurde am 3. April 2026 repariert?", True),
        ("I joined on 3 April 2026, how much leave do I get?", False),
        ("How much leave do I get if I start on 3 April?", False),
        ("Ich habe am 3. April 2026 angefangen. Wie viel Urlaub habe ich?", False),
        ("What was repaired before 3 April 2026?", False),
    ],
)
def test_only_the_day_that_is_asked_about_is_an_identifier(question, is_about_it):
    assert bool(identifiers(question)) == is_about_it


@pytest.mark.parametrize("place", ["id", "title", "heading", "text"])
def test_any_spelling_finds_any_other(world, place):
    def note(day, work):
        text = f"The crew repaired the {work}."
        return {
            "id": upsert(f"{work} {day}.md", text),
            "title": upsert(work, text, title=day),
            "heading": upsert(work, f"## {day}\n\n{text}"),
            "text": upsert(work, f"On {day} they met. {text}"),
        }[place]

    for number, written in enumerate(["2026-04-03", "April 3rd, 2026", "3.4.2026", "2026年4月3日", "3 April"]):
        world.source(f"s{number}")
        world.send(
            *(note(written if work == "boiler" else day, work) for day, work in WORK.items()), source=f"s{number}"
        )
        for asked in SPELLINGS:
            assert world.ids(asked, sources=[f"s{number}"])[0].startswith("boiler"), (written, asked)


def test_the_year_and_the_order_as_written_tell_days_apart(world):
    world.send(
        *(upsert(f"{day}.md", "The crew met.") for day in ("2025/04/03", "2026/04/03", "05-06-2026", "06-05-2026"))
    )
    for asked, found in {"3 April 2025": "2025/04/03", "05/06/2026": "05-06-2026", "6/5/2026": "06-05-2026"}.items():
        assert world.ids(asked)[0] == f"{found}.md"


@pytest.mark.parametrize(
    "entry",
    ["## {}\n\n{}\n\n", "**{}**\n\n{}\n\n", "{}\n{}\n", "- {}: {}\n", "files", "minutes"],
)
def test_a_day_without_a_note_is_refused(world, entry):
    work = {day: f"The crew repaired the {thing}." for day, thing in WORK.items()}
    if entry == "files":
        world.send(*(upsert(f"Site visit {day}.md", text) for day, text in work.items()))
    elif entry == "minutes":
        world.send(*(upsert(f"minutes-{n}", f"Date: {day}\n\n{text}") for n, (day, text) in enumerate(work.items())))
    else:
        world.send(upsert("site.md", "".join(entry.format(*each) for each in work.items())))
    world.send(upsert("leave.md", POLICY))
    for day in ("2026-04-03", "3.4.2026", "April 3rd", "the third of April"):
        said = answer(world, f"What did the crew repair on {day}?")
        assert [thing for thing in WORK.values() if thing in said] == ["boiler"]
    for day in ("2026-03-20", "20 March", "3 April 2025", "14.4.2026", "the fourth of April"):
        assert answer(world, f"What did the crew repair on {day}?") is None
    assert answer(world, "We met on 20 March 2026. What did the crew repair?") is None
    for day in ("3 April 2026", "20.3.2026"):
        assert "25 days" in answer(world, f"I joined on {day}, how much leave do I get?")


def test_a_day_in_words_finds_the_text_that_has_it_in_words(world):
    days = {"四月三日": "锅炉", "四月十三日": "大门", "三月四日": "屋顶"}
    world.send(*(upsert(thing, f"{day}，工人修了{thing}。") for day, thing in days.items()))
    world.send(upsert("2026-03-12.md", "The office is closed."), upsert("rules", "It is closed on the Fourth of July."))
    assert [world.ids(f"{day}工人修了什么？")[0] for day in days] == [*days.values()]
    assert "Fourth" in answer(world, "Is the office closed on the Fourth of July?")


def test_a_dated_rule_holds_on_later_days(world):
    world.send(upsert("Mileage rates 2026-01-01.md", "The mileage rate is 45 pence a mile."))
    assert "45" in answer(world, "What was the mileage rate on 3 April 2026?")


def test_a_list_of_days_has_no_sections():
    assert [each.headings for each in sections("Closed on:\n\n3 April 2026\n6 April 2026\n4 May 2026\n")] == [()]


def test_passages_stored_without_days_are_found_as_they_are_written(world, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(codes_module, "day_codes", lambda text: [])
        patch.setattr(terms, "VERSION", "2")
        world.send(*(upsert(work, f"On {day} the crew repaired the {work}.") for day, work in WORK.items()))
        world.send(upsert("pump", "On 2026-06-09 the crew repaired the pump."))
    for asked, found in {"3 April 2026": "boiler", "crew on 3 May 2026": "fence", "9 June 2026": "pump"}.items():
        assert world.ids(asked)[0] == found
