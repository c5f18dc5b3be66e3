"""From documents to answers, with the real models."""

import pytest

from freshline_core.answering import unnamed
from freshline_core.answering.blocks import blocks
from tests.core.judged import give_models
from tests.core.world import upsert

ROWS = "\n".join(f"| {town}{end} | {n * 7} | {n * 3 + 1} |" for n, (town, end) in enumerate(
    (town, end) for town in ("Alder", "Birch", "Cedar", "Dun", "Elm", "Fern", "Gorse", "Hazel", "Ivy", "Juniper")
    for end in ("ford", "wick", "holm", "stead", "mere", "by")
))  # fmt: skip
SCRIPT = "```sh\nexportctl pause --queue jobs[0]\nexportctl resume\n```"
DOCUMENTS = {
    "projects/Marlin project.md": "Budget: 12,500 euros. Deadline: 15 April. Lead: the catering team.",
    "projects/Zephyr project.md": "Budget: 48,000 euros. Deadline: 30 September. Lead: the estates team.",
    "fares.md": "# Fares\n\n- A kayak costs 12 euros.\n- A motorbike costs 31 euros.\n- A caravan costs 95 euros.",
    "stock.csv": f"| warehouse | pallets in stock | pallets damaged |\n| --- | --- | --- |\n{ROWS}",
    "leave.md": "# Sabbaticals\n\nA sabbatical lasts three months. Reimbursement of tuition needs a receipt.",
    "refunds.md": "We sell boots. Refunds are paid to the original card within thirty days. Gift cards never expire.",
    "export.md": f"# Exports\n\nSet `EXPORT_TIMEOUT` to wait longer.\n\nTo restart the export, run:\n\n{SCRIPT}",
    "changes.md": "## 2.4.0\n\n### Added\n\n- A dark theme.\n\n## 2.3.1\n\n### Added\n\n- Offline maps.",
}


@pytest.fixture
def stocked(world):
    give_models(world)
    world.send(*(upsert(id, text) for id, text in DOCUMENTS.items()))
    world.embed()
    return world


def test_an_answer_quotes_the_block_that_answers_and_no_other_subjects_figure(stocked):
    for question, quoted, left_out in [
        ("What is the Marlin project budget?", "12,500", "48,000"),
        ("How much does a motorbike cost?", "31 euros", "12 euros"),
        (
            "How many pallets are damaged at Juniperwick?",
            "damaged |\n| --- | --- | --- |\n| Juniperwick | 385 | 166 |",
            "holm",
        ),
        ("How long do refunds take?", "“Refunds are paid to the original card within thirty days.”", "boots"),
        ("how do I restart the export", f"To restart the export, run:\n\n{SCRIPT}", "thirty"),
        ("Which release added offline maps?", "under “2.3.1 > Added”", "2.4.0"),
    ]:
        found = stocked.search(question, answer=True, budget_ms=2_000)
        assert found.answer, (question, found.reason)
        assert quoted in found.answer.text
        assert left_out not in found.answer.text
        assert len(found.answer.citations) == 1


def test_subjects_that_are_asked_about_side_by_side_are_each_quoted_under_their_names(stocked):
    found = stocked.search("What are the budgets of the Marlin and Zephyr projects?", answer=True, budget_ms=2_000)
    lines = found.answer.text.split("\n")
    assert sorted(("Marlin" in each, "12,500" in each, "48,000" in each) for each in lines) == [
        (False, False, True),
        (True, True, False),
    ]


def test_evidence_that_is_on_the_subject_and_does_not_answer_is_shown_without_an_answer(stocked):
    for question, cause in [
        ("Who is the manager that signs off on a sabbatical?", "does not answer"),
        ("What is the Orca project budget?", "Orca"),
        ("What was added in release 2.3.7?", "2.3.7"),
        ("What does EXPORT_RETRIES do for the export?", "EXPORT_RETRIES"),
    ]:
        found = stocked.search(question, answer=True, budget_ms=2_000)
        assert (found.status, found.answer, bool(found.evidence)) == ("no-relevant-evidence", None, True), question
        assert cause in found.reason
    assert stocked.replay(found).identical
    assert stocked.search(question, answer=True, budget_ms=2_000, min_relevance=0).answer


def test_a_name_alone_finds_its_file_and_weak_passages_do_not_pad_the_list(stocked):
    assert stocked.ids("Zephyr", budget_ms=500) == ["projects/Zephyr project.md"]
    assert len(stocked.ids("Zephyr", rerank=False, min_relevance=0)) == 8


@pytest.mark.parametrize(
    ("typed", "searched"),
    [
        ("sabatical", "sabbatical"),
        ("Reimbursment of tution?", "Reimbursement of tuition?"),
        ("profesionnal sabbatical", "professional sabbatical"),
        ("the sabbaticalrules", "the sabbatical rules"),
        ("sabbatical recipe", None),
        ("sabbatical for Staph", None),
        ("sabbatical_tution", None),
        ("sabbatical zeppelim", None),
    ],
)
def test_spellings_are_corrected_to_words_that_the_caller_may_see(world, typed, searched):
    world.send(
        upsert("leave", f"Professional rules. {DOCUMENTS['leave.md']}"), upsert("secret", "Zeppelin", allow=["x"])
    )
    found = world.search(typed, min_relevance=0)
    assert (found.corrected_query, found.evidence[0].id) == (searched, "leave")
    assert world.replay(found).identical


def test_a_part_of_a_compound_finds_it(world):
    world.source("haus", language="de")
    world.send(
        upsert("ordnung", "Die Kündigungsfrist beträgt drei Monate. Müllgebühren zahlt der Mieter."), source="haus"
    )
    assert world.ids("Kündigung", sources=["haus"]) == world.ids("Gebühren", sources=["haus"]) == ["ordnung"]


def test_code_keeps_its_lines_where_a_passage_starts_inside_it():
    code, after = blocks("a = 1\n\nb = 2\n```\n\nThat is all.")
    assert (code.kind, code.text, after.kind) == ("code", "```\na = 1\n\nb = 2\n```", "sentence")


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("How much are hotels in Leeds?", "Hotels in London cost up to £180. Hotels in other cities cost up to £120."),
        ("Is the office closed on Christmas Day?", "The office is closed on Sunday and on public holidays."),
    ],
)
def test_a_name_is_not_missed_where_the_passage_may_hold_for_it(world, question, text):
    world.send(upsert("rules", text))
    assert unnamed(question, world.search(question, min_relevance=0).evidence) is None
