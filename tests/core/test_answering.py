import re
from datetime import datetime

import pytest

from freshline.api.search import Answer, Evidence, Freshness, Location
from freshline_core.answering import Quoter, compose, unnamed
from freshline_core.answering.sentences import sentences
from freshline_core.answering.subjects import names_in
from freshline_core.ranking import Support

REFUNDS = "We sell boots. Orders ship from Leeds. Refunds are paid within 30 days. Gift cards never expire."


def passage(text: str, confirmed: str = "2026-09-01T14:03:59Z", revision: int = 1, **freshness: object) -> Evidence:
    observed = datetime.fromisoformat("2026-01-05T08:15:00Z")
    clocks = {"state": "fresh", "changed_at": None, "observed_at": observed, "indexed_at": observed, "staleness_s": 1}
    return Evidence(
        source="handbook",
        id=text[:8],
        revision=revision,
        revision_label=None,
        digest="d",
        passage_id=f"p-{text[:8]}",
        title="Policy",
        uri=None,
        location=Location(heading=None, page=None),
        text=text,
        score=1,
        metadata={},
        valid_from=None,
        valid_until=None,
        freshness=Freshness.model_validate(clocks | {"confirmed_at": confirmed, "update_pending": False} | freshness),
    )


def extract_answer(question, evidence):
    strengths = [20 / number for number in range(1, len(evidence) + 1)]
    quotation = Quoter(question, evidence, dict(enumerate(strengths, 1)), Support()).quotation()
    return compose(question, quotation.claims, evidence, "extractive", quoted=True)


def marks(answer: Answer) -> list[int]:
    return [int(number) for number in re.findall(r"\[(\d+)\]", answer.text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ask Dr. Lee about v2.3. It costs\n3.5 euros.", ["Ask Dr. Lee about v2.3.", "It costs 3.5 euros."]),
        ("Steps:\n1. Stop it\n2. Start it\n\nDone", ["Steps:", "Stop it", "Start it", "Done"]),
        ("他说：“好。”然后走了。", ["他说：“好。”", "然后走了。"]),
    ],
)
def test_sentences(text: str, expected: list[str]) -> None:
    assert sentences(text) == expected


def test_the_best_sentence_is_quoted_dated_and_cited() -> None:
    evidence = [passage(REFUNDS, "2026-09-01T16:03:59+02:00"), passage("Parking is free.")]
    answer = extract_answer("When is a refund paid?", evidence)
    assert answer.text == (
        "When last observed at 14:03 UTC on 2026-09-01, the source said: “Refunds are paid within 30 days.” [1]"
    )
    assert [(each.number, each.passage_id) for each in answer.citations] == [(1, evidence[0].passage_id)]
    assert answer.generator == "extractive"


def test_a_quotation_has_the_date_and_caveat_of_its_own_evidence() -> None:
    old = passage("The nightly export job is paused.", "2026-08-30T09:00:00Z", state="stale")
    answer = extract_answer("nightly export job", [old, passage("The nightly export job is running.")])
    assert answer.text.startswith("This may be out of date")
    assert "09:00 UTC on 2026-08-30" in answer.text
    assert answer.holds_as_of == old.freshness.confirmed_at


def test_a_pending_update_softens_the_wording() -> None:
    assert "may have changed" in extract_answer("refunds", [passage(REFUNDS, update_pending=True)]).text


def test_the_wording_follows_the_question_and_not_the_evidence() -> None:
    evidence = [passage("退款在三十天内支付。", state="stale")]
    assert extract_answer("退款多久支付？", evidence).text == (
        "来源近期未经确认，以下内容可能已过时。"
        "最后一次观测于 2026-09-01 14:03 UTC，当时来源写道：“退款在三十天内支付。” [1]"
    )
    assert "last observed" in extract_answer("How long do refunds take?", evidence).text


def test_a_documents_own_brackets_do_not_pass_for_citations() -> None:
    answer = extract_answer("refunds", [passage("Refunds [2] use {time} and rows[[7]] 【9】."), passage("Other.")])
    assert marks(answer) == [1]
    assert "Refunds ⟦2⟧ use {time} and rows⟦⟦7⟧⟧ ⟦9⟧." in answer.text


@pytest.mark.parametrize("question", ["", "?!", "zebra"])
def test_without_a_shared_word_the_best_passage_is_quoted_from_its_start(question: str) -> None:
    answer = extract_answer(question, [passage("We sell boots."), passage("Parking is free.")])
    assert answer.text.endswith("“We sell boots.” [1]")


def test_a_word_that_has_a_capital_only_for_being_first_is_no_other_name() -> None:
    assert unnamed("How do I report a missing Dell laptop?", [passage("Lost laptop: tell the desk.")]) is None
    assert unnamed("What is the Orca project budget?", [passage("Marlin project: 12,500 euros.")]) == "Orca"


def test_a_weaker_passage_is_not_quoted_only_for_being_in_the_language_of_the_question() -> None:
    best = passage("Die Kantine ist von Montag bis Freitag ab acht Uhr geöffnet, und sie schließt um drei.")
    other = passage("The library does open at nine on a weekday, and is next to the canteen.")
    quoter = Quoter("When does the canteen open on a weekday?", [best, other], {1: 10, 2: 9}, Support())
    assert [claim.numbers for claim in quoter.quotation().claims] == [(1,)]


@pytest.mark.parametrize(
    ("question", "text", "missing"),
    [
        ("How much gluten per 100g?", "Under 2 mg of gluten per 100 g.", None),
        ("May I send a 250g parcel?", "Parcels may weigh up to 1 kg.", None),
        ("May I accept a gift of EUR 100?", "Gifts may be worth €50.", None),
        ("Who approves a 150k order?", "Orders above €100,000 go to the board.", None),
        ("May I book 2.5 days?", "Leave accrues at 2.08 days a month.", None),
        ("May under-18s work nights?", "Minors may not work nights.", None),
        ("Is my 401k matched?", "We match 401(k) contributions.", None),
        ("Is my 403b matched?", "We match 401(k) contributions.", "403b"),
        ("What was revenue in Q3?", "Revenue in the third quarter was 2 million.", None),
        ("Give the revenue for Q1.", "Revenue in the third quarter was 2 million.", "Q1"),
        ("Who is paged for a P1?", "Priority 1 pages the duty manager.", None),
        ("Who is paged for a P1?", "Priority 12 pages the duty manager.", "P1"),
        ("When is k8s upgraded?", "Kubernetes is upgraded monthly.", None),
        ("When is k3s upgraded?", "Kubernetes is upgraded monthly.", "k3s"),
        ("What is new in 2.5?", "Release 2.4 adds maps.", "2.5"),
    ],
)
def test_a_quantity_is_no_subject_and_a_code_may_be_written_out(question: str, text: str, missing: str | None) -> None:
    assert unnamed(question, [passage(text)]) == missing


@pytest.mark.parametrize(
    ("question", "names"),
    [
        ("Hi Sam, what is the budget of Heron?", ["Heron"]),
        ("What is the mileage rate? Thanks, Priya Shah", []),
        ("May I accept a gift of 40 EUR?", []),
        ("Wie hoch ist das Budget von Badger?", ["Badger"]),
        ("Wie hoch ist die Kilometerpauschale für Dienstreisen?", []),
        ("¿Cuál es el presupuesto de Badger en Londres?", ["Badger"]),
        ("Badger项目的预算是多少？", ["Badger"]),
    ],
)
def test_the_names_that_the_evidence_should_have(question: str, names: list[str]) -> None:
    assert names_in(question) == names


@pytest.mark.parametrize(
    ("question", "quoted"),
    [
        ("How many ovens has New Mills?", {"New Mills"}),
        ("How many ovens do New Malden and New Mills have?", {"New Malden", "New Mills"}),
        ("Leeds, York and New Mills: ovens?", {"Leeds", "York", "New Mills"}),
        ("how many ovens in york or leeds", {"Leeds", "York"}),
    ],
)
def test_each_listed_subject_gets_its_row_and_no_other_does(question: str, quoted: set[str]) -> None:
    ovens = {"Leeds": 4, "York": 2, "Hull": 3, "New Malden": 6, "New Mills": 1}
    table = "| site | ovens |\n| --- | --- |\n" + "".join(f"| {site} | {count} |\n" for site, count in ovens.items())
    said = extract_answer(question, [passage(table)]).text
    assert {site for site in ovens if site in said} == quoted
