"""The edition in force, through searches, answers, checks and the feed."""

import asyncio
import re

import pytest

from freshline_cluster.scheduling.unfinished import Finisher
from freshline_core.answering.editions import _subject
from freshline_core.audit.answers.log import full_record, load_answer
from freshline_core.audit.conflicts import conflicts
from freshline_core.audit.integrity.verify import verify
from freshline_core.audit.outdated import feed
from freshline_core.audit.outdated.check import check
from freshline_core.ledger.sources.policies import Analysis, get_source
from freshline_core.ledger.tokens import Caller
from freshline_core.shards.backlog import outmoded
from freshline_core.shards.events import read_event
from freshline_core.shards.extractor import readied
from tests.core.world import TENANT, delete, upsert

MEALS = "What is the daily meal allowance?"
OLD, NEW = "Expenses policy 2021.md", "Expenses policy 2025.md"


def policy(id, euros, head="", more="", **fields):
    text = f"{head}\n\nThe daily meal allowance is {euros} euros. Receipts go to the finance office. {more}"
    return upsert(id, text.strip(), title="Expenses policy", **fields)


def shown(world, query=MEALS, **fields):
    return {each.id: each.edition.state for each in world.search(query, **fields).evidence}


def answered(world, question=MEALS):
    return world.search(question, answer=True).answer


def changes(world, result):
    """What a check and the feed say of it."""
    checked = asyncio.run(
        check(world.ledger, world.searcher, Caller("test", TENANT, ["admin"], [], None), result.answer_id)
    )
    fed = [each for each in feed.page(world.ledger, TENANT, None, 100).answers if each.answer_id == result.answer_id]
    return [each.change for each in checked.changes], [change.change for each in fed for change in each.changes]


@pytest.fixture(autouse=True)
def lasting(world):
    world.source(rules={"max_staleness": None, "max_access_staleness": None})


def test_only_the_one_in_force_is_served_unless_another_is_asked_for(world):
    world.send(policy(OLD, 32))
    before, early = world.clock.moment(), world.search(MEALS)
    world.send(policy(NEW, 41), policy("Expenses policy DRAFT.md", 48))
    assert (shown(world), shown(world, as_of=before)) == ({NEW: "current"}, {OLD: "current"})
    assert shown(world, "What was the meal allowance in the 2021 policy?") == {OLD: "superseded"}
    assert shown(world, filters={"$id": OLD}) == {OLD: "superseded"}
    every = {NEW: "current", OLD: "superseded", "Expenses policy DRAFT.md": "draft"}
    assert shown(world, editions="all") == shown(world, None, filters={}) == every

    found = world.search(MEALS, editions="all")
    world.compact()
    world.send(delete(NEW))
    assert (world.replay(early).identical, world.replay(found).identical) == (True, True)
    assert full_record(world.ledger, load_answer(world.ledger, TENANT, found.answer_id)).evidence == found.evidence
    assert (shown(world), verify(world.ledger, world.store).damage) == ({OLD: "current"}, [])


def test_a_hidden_successor_changes_nothing(world):
    world.send(policy(OLD, 32))
    alone = world.search(MEALS)
    world.send(policy(NEW, 41, allow=["board"]))
    again = world.search(MEALS)
    assert [each.model_dump(exclude={"freshness"}) for each in again.evidence] == [
        each.model_dump(exclude={"freshness"}) for each in alone.evidence
    ]
    assert (changes(world, alone), shown(world, principals=["board"])) == (([], []), {NEW: "current"})


def test_a_passage_that_the_new_edition_dropped_is_not_served(world):
    world.send(policy(OLD, 32, more="\fBicycles earn nine cents a mile."), policy(NEW, 41))
    assert OLD not in world.ids("bicycles", min_relevance=0)


def test_what_is_all_there_is_says_what_it_is(world):
    world.send(policy("Expenses.md", 32, status="draft"))
    assert (shown(world), "This is a draft" in answered(world).text) == ({"Expenses.md": "draft"}, True)


def test_a_large_family_crowds_nothing_out(world):
    world.send(*(policy(f"Expenses policy v{number}.md", number) for number in range(1, 301)))
    world.send(upsert("canteen", "The canteen serves one meal at noon, on each working day of the week."))
    found = world.search(MEALS, min_relevance=0)
    assert ([each.id for each in found.evidence], world.replay(found).identical) == (
        ["Expenses policy v300.md", "canteen"],
        True,
    )


@pytest.mark.parametrize(
    "event",
    [
        policy(NEW, 41),
        policy(OLD, 32, head="WITHDRAWN"),
        upsert("Food.md", "Crew eat for free on board.", supersedes=OLD),
    ],
)
def test_an_answer_whose_document_has_given_way_is_outdated(world, event):
    world.send(policy(OLD, 32))
    result = world.search(MEALS, answer=True)
    world.send(policy("Expenses policy DRAFT.md", 48))
    assert changes(world, result) == ([], [])
    world.send(event)
    assert changes(world, result) == (["superseded"], ["superseded"])


def test_an_edition_comes_into_force_on_its_day(world):
    world.send(policy("Expenses v1.md", 32), policy("Expenses v2.md", 41, head="Effective from 1 April 2030."))
    result = world.search(MEALS, answer=True)
    assert (shown(world), changes(world, result)) == ({"Expenses v1.md": "current"}, ([], []))
    assert shown(world, valid_at="2030-05-01T00:00:00Z") == {"Expenses v2.md": "current"}
    for _ in range(2):
        world.clock.advance(16 * 86_400)
        found = changes(world, result)
    assert (shown(world), found) == ({"Expenses v2.md": "current"}, (["superseded"], ["superseded"]))


@pytest.mark.parametrize("successor", [NEW, OLD])
def test_a_copy_of_a_replaced_sentence_is_behind(world, successor):
    others = "Badges are at the front desk. Lockers are on the first floor. The lift is for goods only."
    world.send(policy(OLD, 32), upsert("FAQ.md", f"The daily meal allowance is 32 euros. {others}", title=MEALS))
    world.send(policy(successor, 41))
    found = world.search(MEALS)
    assert [(each.id, each.edition.state) for each in found.evidence] == [(successor, "current"), ("FAQ.md", "behind")]
    assert bool(found.evidence[0].freshness.corrected_at) == (successor == OLD)
    (conflict,) = conflicts(world.ledger, TENANT, None, 10).conflicts
    assert (conflict.kind, [(it.id, it.cited) for it in conflict.documents]) == (
        "behind",
        [("FAQ.md", 1), (successor, 1)],
    )
    assert ("41 euros" in answered(world).text, world.replay(found).identical) == (True, True)


def test_one_template_s_figures_are_not_behind_another_s(world):
    world.send(policy("Cork.md", 32), policy("Venlo.md", 32))
    world.send(policy("Cork.md", 41))
    assert set(shown(world).values()) == {"current"}


def test_where_nothing_orders_two_the_answer_gives_both(world):
    world.send(policy("Expenses.md", 32), policy("Expenses (1).md", 41))
    result = world.search(MEALS, answer=True)
    assert [{party.id for party in pair} for pair in result.disagreements] == [{"Expenses.md", "Expenses (1).md"}]
    assert all(words in result.answer.text for words in ("32 euros", "41 euros", "In Expenses.md", "disagrees"))
    assert [each.kind for each in conflicts(world.ledger, TENANT, None, 10).conflicts] == ["unordered"]


def test_what_changed_is_answered_from_editions(world):
    world.send(policy(OLD, 32, more="Hotels may cost 90 euros."), policy(NEW, 41, more="Hotels may cost 99 euros."))
    answer = answered(world, "How has the meal allowance changed?")
    assert ["32 euros" in answer.text, "41 euros" in answer.text, "Hotels" in answer.text] == [True, True, False]


@pytest.mark.parametrize("history", ["readers", "auditors"])
def test_what_changed_is_answered_from_revisions_as_far_as_the_reader_may_know(world, history):
    world.source(history=history)
    world.send(policy("Expenses.md", 32))
    world.send(policy("Expenses.md", 41))
    text = answered(world, "How has the meal allowance changed?").text
    assert ("changed on 2030-03-01" in text, "41 euros" in text, "32 euros" in text) == (
        True,
        True,
        history == "readers",
    )


def test_a_plan_year_and_a_proposal_that_is_not_adopted_are_marks(world):
    for year in (2028, 2029, 2030):
        world.send(
            policy(
                f"Meal aid FY{year - 1999}.md", year - 2000, f"Plan year: July 1, {year} through June 30, {year + 1}"
            )
        )
    world.send(policy("Meal aid - proposed changes.md", 50, "For the next finance meeting. Not adopted."))
    states = shown(world, editions="all")
    assert [states[id] for id in sorted(states)] == ["draft", "superseded", "current", "future"]


def test_a_dated_memo_gives_way_to_one_that_names_it(world):
    old, new = "Memo 2024-07 Meals.txt", "Memo 2026-03 Travel costs.txt"
    world.send(upsert(old, "MEMORANDUM 2024-07\n\nThe daily meal allowance is 32 euros."))
    replacing = "This memorandum supersedes Memorandum 2024-07."
    world.send(upsert(new, f"MEMORANDUM 2026-03\n\n{replacing}\n\nThe daily meal allowance rises to 40 euros."))
    assert shown(world) == {new: "current"}


def test_a_question_with_a_withdrawn_documents_code_gets_it(world):
    old, new = "TB-22-03 Lid torque.txt", "TB-25-01 Cracked lids.txt"
    world.send(
        upsert(old, "WITHDRAWN - see TB-25-01\n\nThe lid torque is 2.4 Nm."), upsert(new, "Use a lid torque of 1.9 Nm.")
    )
    assert shown(world, "lid torque") == {new: "current"}
    assert shown(world, "What lid torque did TB-22-03 give?")[old] == "withdrawn"


def test_new_words_or_a_setting_that_the_named_edition_lacks_are_refused(world):
    world.send(policy(OLD, 32), policy(NEW, 40, more="Export certificate handling costs 64 euros, under `exportFee`."))
    assert answered(world, "What does the 2021 expenses policy allow for export certificate handling?") is None
    assert answered(world, "What is exportFee in the 2021 expenses policy?") is None
    assert "64" in answered(world, "What does the 2025 expenses policy allow for export certificate handling?").text


def test_what_only_another_edition_says_is_refused(world):
    world.send(policy(OLD, 32), policy(NEW, 41, more="Bicycle journeys earn nine cents a mile."))
    assert answered(world, "What do bicycle journeys earn under the 2021 expenses policy?") is None
    assert "32 euros" in answered(world, "What is the meal allowance under the 2021 expenses policy?").text


@pytest.mark.parametrize(
    ("setting", "states"),
    [
        ("off", {OLD: "current", NEW: "current"}),
        ({"*2025*": "draft"}, {OLD: "current"}),
        ({"*2021*": "off"}, {OLD: "current", NEW: "current"}),
    ],
)
def test_a_source_has_the_last_word(world, setting, states):
    world.send(policy(OLD, 32), policy(NEW, 41))
    world.source(editions=setting)
    assert shown(world) == states


def test_rows_have_no_marks_until_their_editions_are_turned_on(world):
    world.source("rows", kind="kafka")
    world.send(policy(OLD, 32), policy(NEW, 40), source="rows")
    world.send(policy(NEW, 41), source="rows")
    world.embed()
    assert [each.id for each in world.search(MEALS).evidence if each.freshness.corrected_at] == [NEW]
    world.source("rows", kind="kafka", editions="on")
    assert shown(world) == {OLD: "current", NEW: "current"}
    pipeline = world.extractor.pipeline(Analysis("auto"))
    world.ingest.stored(TENANT, "rows", outmoded(world.ledger, TENANT, "rows", pipeline, str))
    assert (shown(world), world.embed()) == ({NEW: "current"}, 0)


def test_a_row_that_was_read_before_editions_were_turned_on_and_commits_late_gains_its_marks(world, monkeypatch):
    monkeypatch.setattr("freshline_cluster.priority.lower", lambda level: None)
    world.source("rows", kind="kafka")
    unmarked = get_source(world.ledger, TENANT, "rows").policy.analysis
    changes = [read_event(each, world.clock()) for each in (policy(OLD, 32), policy(NEW, 41))]
    late = [readied(each, lambda: world.extractor, "rows", unmarked) for each in changes]
    world.source("rows", kind="kafka", editions="on")
    finisher = Finisher(world.ingest, lambda: world.extractor)
    finisher.read_outmoded()
    world.submit(TENANT, "rows", late)
    finisher.read_outmoded()
    assert shown(world) == {NEW: "current"}


def test_stored_documents_gain_their_marks_and_keep_their_passages(world, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("freshline_core.editions.VERSION", 0)
        patch.setattr("freshline_core.shards.versions.inherited", lambda *_: {"edition": None, "corrections": None})
        world.send(policy(OLD, 32), policy(NEW, 41))
    world.embed()
    passages = world.ledger.tip(TENANT).passages
    assert shown(world) == {OLD: "current", NEW: "current"}
    world.ingest.stored(
        TENANT, "kb", outmoded(world.ledger, TENANT, "kb", world.extractor.pipeline(Analysis("en")), str)
    )
    assert (shown(world), world.embed(), world.ledger.tip(TENANT).passages) == ({NEW: "current"}, 0, passages)


def test_what_changed_in_a_long_family_is_answered_from_its_last_editions(world):
    rates = {f"Travel policy v{n}.md": f"Meals are repaid up to {n} pounds a day." for n in range(1, 41)}
    world.send(*(upsert(id, text, title="Travel policy") for id, text in rates.items()))
    found = world.search("What changed in the travel policy?", min_relevance=0).evidence
    assert {each.id for each in found} == set([*rates][-6:])


def test_a_withdrawn_last_edition_ends_its_family_only_for_those_who_may_see_it(world):
    world.send(policy(OLD, 32))
    before, early = world.clock.moment(), world.search(MEALS, principals=["group:finance"])
    unaware = world.search(MEALS)
    world.send(policy(NEW, 41, "WITHDRAWN", allow=["group:finance"]))
    assert shown(world, principals=["group:finance"]) == {OLD: "superseded", NEW: "withdrawn"}
    assert shown(world, principals=["group:sales"]) == shown(world, as_of=before) == {OLD: "current"}
    assert (changes(world, early), changes(world, unaware)) == ((["superseded"], ["superseded"]), ([], []))


def test_the_release_that_latest_copies_is_served_once_and_is_current_when_named(world):
    world.send(policy("1.9/meals.md", 32), policy("2.1/meals.md", 41))
    early = world.search(MEALS, answer=True)
    world.send(policy("latest/meals.md", 41))
    assert shown(world) == {"latest/meals.md": "current"}
    assert shown(world, "What is the meal allowance in version 2.1?") == {"2.1/meals.md": "current"}
    assert changes(world, early) == (["outranked"], [])


def test_a_label_chooses_the_document_and_the_rest_of_the_question_its_passage(world):
    head = "Version 1.3 of this policy was agreed by the whole board, and is kept by the finance office.\f"
    world.send(policy("Expenses_v1.3.md", 32, head), policy("Expenses_v2.0.md", 41))
    found = world.search("daily meal allowance in expenses v1.3")
    assert ("32 euros" in found.evidence[0].text, found.searched) == (True, ["daily meal allowance in expenses"])
    assert world.replay(found).identical


def test_a_whole_number_after_a_manuals_product_names_its_release(world):
    world.send(*(policy(f"acme-cli/v{number}/meals.md", number) for number in (6, 8, 11)))
    found = world.search("What is the daily meal allowance in acme 8?")
    assert ([each.id for each in found.evidence], world.replay(found).identical) == (["acme-cli/v8/meals.md"], True)
    assert shown(world, "What is the daily meal allowance for 8 people?") == {"acme-cli/v11/meals.md": "current"}


def test_the_replacement_leads_however_much_better_the_copy_matches(world):
    question, others = "Is lunch on the firm, or does the allowance cover it?", "Badges are at the front desk. " * 3
    faq = upsert("FAQ.md", f"The daily meal allowance is 32 euros. {others} Lockers are upstairs here.", title=question)
    world.send(policy(OLD, 32), faq)
    world.send(policy(OLD, 41))
    found = world.search(question)
    assert [(each.id, each.edition.state) for each in found.evidence] == [(OLD, "current"), ("FAQ.md", "behind")]
    assert world.replay(found).identical
    assert shown(world, question, filters={"$id": "FAQ.md"}).keys() == {"FAQ.md"}


def lunch_faq(**fields):
    others = "Badges are at the front desk. Lockers are upstairs here. The lift is for goods only."
    return upsert("FAQ.md", f"The daily meal allowance is 32 euros. {others}", title=MEALS, **fields)


def test_a_copy_that_is_behind_does_not_bring_in_what_the_request_leaves_out(world):
    topic = {"metadata": {"topic": "meals"}}
    world.send(policy(OLD, 32, **topic), policy(NEW, 41, **topic), lunch_faq(**topic))
    assert shown(world, "What is the daily meal allowance in 2021?", min_relevance=0) == {
        OLD: "superseded",
        "FAQ.md": "behind",
    }
    assert len(shown(world, group_by="topic")) == 1
    assert len(shown(world, "How has the meal allowance changed?", group_by="topic")) == 1
    assert shown(world, filters={"$id": [OLD, "FAQ.md"]}).keys() == {OLD, "FAQ.md"}


@pytest.mark.parametrize("hidden", [policy(NEW, 41, allow=["board"]), policy("acme/v8/meals.md", 8, allow=["board"])])
def test_a_hidden_replacement_or_release_changes_nothing(world, hidden):
    def seen():
        results = [world.search(each) for each in (MEALS, "What is the daily meal allowance in acme 8?")]
        return [(it.searched, [each.model_dump(exclude={"freshness"}) for each in it.evidence]) for it in results]

    world.send(policy(OLD, 32), lunch_faq(), *(policy(f"acme/v{number}/meals.md", number) for number in (6, 7)))
    before = seen()
    world.send(hidden)
    assert seen() == before


def test_a_label_still_counts_where_no_edition_is_left_out(world):
    world.send(policy("Expenses v13.md", 32, "Version 13"), policy("Expenses v20.md", 41))
    question = "daily meal allowance in expenses version 13"
    found = world.search(question, editions="all")
    assert (found.evidence[0].id, found.searched) == ("Expenses v13.md", [question])


def test_a_search_by_group_goes_deeper_though_it_names_an_edition(world):
    pages = "\f".join(f"The daily meal allowance in city {n} is {n} euros." for n in range(130))
    world.send(policy(OLD, 32, more=pages, metadata={"topic": "meals"}), policy(NEW, 41, metadata={"topic": "meals"}))
    world.send(upsert("canteen", "One meal is served at noon, and tea at four.", metadata={"topic": "canteen"}))
    found = world.search("daily meal allowance in 2021", group_by="topic", max_per_document=1, min_relevance=0)
    assert ([each.id for each in found.evidence], world.replay(found).identical) == ([OLD, "canteen"], True)


def test_a_replay_has_the_same_witnesses_to_what_was_replaced(world):
    pages = "\f".join(f"The daily meal allowance in city {n} is {n} euros." for n in range(13))
    world.send(*(policy(f"Expenses policy v{number}.md", number, more=pages) for number in (1, 2, 3)))
    faq = "The daily meal allowance is paid daily. Lockers cost 5 euros a week."
    world.send(upsert("FAQ.md", faq, title=MEALS))
    for euros in (5, 9):
        rest = "Keys are at the front desk. Bring your own padlock. No meal may be kept inside."
        world.send(upsert(f"Lockers policy v{euros}.md", f"Lockers cost {euros} euros a week. {rest}"))
    found = world.search(MEALS, rerank=False, k=3)
    assert ("FAQ.md" in [each.id for each in found.evidence], world.replay(found).identical) == (True, True)


@pytest.mark.parametrize(
    "rows", [("Yacht | 30", "Yacht | 45"), ("Yacht | Pier", "Yacht | Quay"), ("Yacht: 3", "Yacht: 4")]
)
def test_what_changed_in_a_short_row_quotes_both_editions(world, rows):
    for id, row in zip((OLD, NEW), rows, strict=True):
        header = "| Boat | Terms |\n| --- | --- |" if "|" in row else "| Boat |\n| --- |"
        world.send(policy(id, 32, more=f"\n\n{header}\n| {row} |\n| {row.replace('Yacht', 'Kayak')} |"))
    text = world.search("What changed for a yacht?", answer=True, min_relevance=0).answer.text
    assert [*(row in text for row in rows), "Kayak" in text] == [True, True, False]


def test_a_table_without_sentences_is_compared_row_by_row_from_the_earliest(world):
    for year, rate in ((2027, 140), (2028, 155), (2029, 170)):
        rows = f"| Item | Rate |\n| --- | --- |\n| Pallet | {rate // 5} |\n| Trailer | {rate} |\n| Float | 95 |"
        world.send(upsert(f"Freight rates {year}.md", rows, title="Freight rates"))
    text = world.search("How has the trailer rate changed?", answer=True, min_relevance=0).answer.text
    assert re.findall(r"\| (\w+) \| (\d+) \|", text) == [("Trailer", "140"), ("Trailer", "155"), ("Trailer", "170")]


@pytest.mark.parametrize(
    ("sentence", "question", "state"),
    [
        ("For meals, our allowance is 32 euros daily.", MEALS, "behind"),
        ("The daily travel allowance is 32 euros.", MEALS, "current"),
        ("For meals in Ireland, our allowance is 32 euros daily.", f"{MEALS[:-1]} in Ireland?", "current"),
    ],
)
def test_the_same_figure_for_another_thing_or_place_is_not_behind(world, sentence, question, state):
    others = "Badges are at the front desk. Lockers are upstairs here. The lift is for goods only."
    world.send(policy(OLD, 32), policy(NEW, 41), upsert("Office.md", f"{sentence} {others}"))
    assert shown(world, question, min_relevance=0)["Office.md"] == state


def test_a_withdrawn_document_without_kin_is_served_first_to_a_question_that_names_it(world):
    old = "Approved in May 2020\n\nRecordings of lectures are deleted after 2 years."
    new = "Approved in April 2025\n\nUnder this policy, recordings of lectures are deleted after 4 years."
    world.send(upsert("Recording policy (rescinded).md", old), upsert("Teaching on video.md", new))
    assert next(iter(shown(world, "When are recordings of lectures deleted?"))) == "Teaching on video.md"
    named = shown(world, "When were recordings of lectures deleted under the 2020 recording policy?")
    assert next(iter(named.items())) == ("Recording policy (rescinded).md", "withdrawn")
    for unnamed in ("When are recordings of lectures deleted in 2030?", "What changed for recordings of lectures?"):
        assert next(iter(shown(world, unnamed))) == "Teaching on video.md"


def test_the_old_one_is_not_the_one_that_began_when_it_ended(world):
    world.send(policy(OLD, 32), policy(NEW, 41))
    assert shown(world, "What was the meal allowance in the old policy that ended in 2025?") == {OLD: "superseded"}


@pytest.mark.parametrize(
    ("question", "searched"),
    [
        ("What was the meal allowance in 2021?", "What was the meal allowance?"),
        ("In 2021, what was the meal allowance?", "what was the meal allowance?"),
        ("How did the meal allowance change between 2021 and 2025?", "How did the meal allowance change?"),
        ("Between 2021 and 2025 how did the meal allowance change?", "how did the meal allowance change?"),
        ("What was the allowance in 2021 for a .NET meal?", "What was the allowance for a .NET meal?"),
        ("What was the meal allowance, in 2021, each day?", "What was the meal allowance each day?"),
        ("What was the allowance\0 of a meal in 2021?", "What was the allowance of a meal?"),
    ],
)
def test_a_label_leaves_the_question_with_the_words_that_joined_it(world, question, searched):
    world.send(policy(OLD, 32), policy(NEW, 41))
    assert world.search(question).searched == [searched]


def test_a_copy_is_behind_an_edition_that_was_written_anew(world):
    rule = "A single transaction on a purchasing card may not exceed 750 euros."
    world.send(
        upsert("Buying rules.md", f"{rule} Three quotations are needed above that."),
        upsert("How we buy.md", "This guide replaces the Buying Rules.\n\nYour purchasing card is good for 900 euros."),
        upsert("Reminder.txt", f"Dear all, here is a reminder. {rule} Send me your receipts. Enjoy the long weekend."),
    )
    found = shown(world, "What is the limit for a transaction on a purchasing card?")
    assert list(found.items()) == [("How we buy.md", "current"), ("Reminder.txt", "behind")]


def test_what_changed_is_told_beside_a_copy_of_the_one_in_force(world):
    world.send(policy(OLD, 32), policy(NEW, 41), policy("Expenses policy 2025 - Copy.md", 41))
    text = answered(world, "How did the meal allowance change between the 2021 and 2025 policies?").text
    assert re.findall(r"(\d+) euros", text) == ["32", "41"]


def test_a_short_field_is_compared_with_the_one_under_its_heading(world):
    def page(release, keeps, sorts):
        settings = (("KEEP_EMPTY", keeps, "empty feeds are kept"), ("SORT_KEYS", sorts, "the keys are sorted"))
        text = "\n\n".join(f"## {name}\n\nDefault: {value}\n\nWhether {what}." for name, value, what in settings)
        return upsert(
            f"docs/{release}/feeds.md", f"Feeds are written as each item is scraped.\n\n{text}", title="Feeds"
        )

    world.send(page("1.0", False, True), page("2.0", True, False))
    text = answered(world, "What changed in the KEEP_EMPTY default between 1.0 and 2.0?").text
    assert re.findall(r"Default: (\w+)", text) == ["False", "True"]


def test_a_search_does_not_read_a_named_edition_whole(world, monkeypatch):
    world.send(policy(OLD, 32), policy(NEW, 41, more="Cyclists may claim 20 cents a kilometre."))
    read = []
    monkeypatch.setattr(
        "freshline_core.query.retrieval.counterparts.passages_of", lambda *given: read.append(given) or []
    )
    assert (shown(world, "What was the meal allowance in the 2021 policy?"), read) == ({OLD: "superseded"}, [])


def test_a_check_refuses_what_the_named_edition_lacks_as_an_answer_does(world):
    world.send(policy(OLD, 32), policy(NEW, 41, more="Cyclists may claim 20 cents a kilometre."))
    question = "Do receipts of cyclists who claim a kilometre go to the finance office under the 2021 expenses policy?"
    refused = world.search(question, answer=True)
    world.send(policy(OLD, 33))
    assert (refused.answer, answered(world, question), changes(world, refused)) == (None, None, ([], []))


@pytest.mark.parametrize(
    ("anew", "state"),
    [
        ("For staff travel you now have 14 working days.", "behind"),
        ("Staff travel by car is paid at 45 cents a mile.", "current"),
        ("Rules for staff travel were agreed in 2025.", "current"),
        ("Book staff travel 7 days ahead. You have 30 days to ask for your money.", "current"),
        ("Staff get 25 days of leave.", "current"),
    ],
)
def test_only_another_amount_of_the_same_thing_restates_a_sentence(world, anew, state):
    rule = "Staff travel claims must be submitted within 30 days."
    world.send(
        upsert("Travel rules.md", f"{rule} Tickets are booked by the office."),
        upsert("Getting about.md", f"This guide replaces the Travel Rules.\n\n{anew}"),
        upsert("FAQ.md", f"Ask us anything you like. {rule} We pay on Fridays as a rule. The office is upstairs."),
    )
    assert shown(world, "When must staff travel claims be submitted?")["FAQ.md"] == state


def test_a_document_with_no_family_is_quoted_when_it_is_named(world):
    kept = "Recordings of lectures are deleted after {} years.".format
    world.send(
        upsert("Recording policy (rescinded).md", f"Approved in May 2020\n\n{kept(2)}"),
        upsert("Teaching on video.md", f"Approved in April 2025\n\nUnder this policy, {kept(4).lower()}"),
        upsert("Video retention 2030 DRAFT.md", kept(7)),
    )
    for when, years in {"under the 2020 policy": 2, "under the 2030 draft": 7, "now": 4}.items():
        assert f"after {years} years" in answered(world, f"When are recordings of lectures deleted {when}?").text, when


SPENDING = "1.1 A team lead may sign for purchases up to 900 euros.\n\n"
SPENDING += "1.2 The treasurer may sign for purchases up to 8000 euros."
LEAD, RAISED = (
    "Up to what sum may a team lead sign for purchases?",
    "A team lead may sign for purchases up to 1500 euros.",
)


@pytest.mark.parametrize(
    ("state", "id", "text"),
    [
        ("behind", "Spending rules - Amendment 1.md", f'Clause 1.1 is to say: "{RAISED}"'),
        ("behind", "Erratum.md", f"There is a mistake in the Spending Rules. {RAISED}"),
        ("behind", "Memo to all.md", f"This memo amends the Spending Rules. {RAISED}"),
        (
            "behind",
            "Memo to all.md",
            "Spending Rules: from 1 May 2022 the purchases that a team lead may sign for rise to 1500 euros.",
        ),
        ("current", "Spending rules - Amendment 1.md", f"Effective from 1 May 2090.\n\n{RAISED}"),
        ("current", "Spending rules - Amendment 1.md", f"Approved 1 May 2019.\n\n{RAISED}"),
        ("current", "Spending rules - Amendment 1 DRAFT.md", RAISED),
        (
            "current",
            "Spending rules - Amendment 1.md",
            "Under clause 4.2, a team lead may sign for purchases by email.",
        ),
        ("behind", "FY2026/Spending rules amendment 1.md", RAISED),
        ("behind", "Memo.md", f'Paragraph 1.1 of the schedule to the Spending Rules is amended to read: "{RAISED}"'),
        ("current", "Spending rules - Ireland addendum.md", RAISED),
        ("current", "Spending rules - Ireland amendment.md", RAISED),
        ("current", "York/Spending rules amendment 1.md", RAISED),
        ("current", "Spending rules amendment 1.md", RAISED.replace("purchases", "emergency purchases")),
        (
            "current",
            "Spending rules amendment 1.md",
            "A team lead may still sign for purchases up to 900 euros, 3 a day.",
        ),
        (
            "current",
            "Memo.md",
            "This amends the Spending Rules. From 1 May 2090 purchases a team lead may sign for rise to 1500 euros.",
        ),
        (
            "current",
            "Minutes.md",
            "Spending Rules: from 1 May 2022 the purchases that a team lead may sign for rise to 1500 euros.",
        ),
        ("current", "Club charter - Amendment 1.md", RAISED),
    ],
)
def test_an_amendment_leaves_behind_only_what_it_changes(world, state, id, text):
    world.send(upsert("Spending rules.md", f"Approved 3 May 2021.\n\n{SPENDING}"), upsert(id, text))
    found = shown(world, LEAD)
    assert found["Spending rules.md"] == state
    assert state == "current" or next(iter(found)) == id
    assert shown(world, "Up to what sum may the treasurer sign for purchases?")["Spending rules.md"] == "current"


@pytest.mark.parametrize(
    ("id", "amendment"),
    [
        ("Spending rules v3.md", "Spending rules v2 amendment 1.md"),
        ("Spending rules (as amended).md", "Spending rules amendment 1.md"),
    ],
)
def test_an_amendment_does_not_change_the_edition_that_took_it_in(world, id, amendment):
    world.send(upsert(id, SPENDING), upsert(amendment, RAISED))
    assert shown(world, LEAD)[id] == "current"


@pytest.mark.parametrize("label", ["v3", "Rev C", "2029", "REVISED"])
def test_an_undated_amendment_only_disagrees_with_a_document_that_was_issued_again(world, label):
    world.send(upsert(f"Spending rules {label}.md", SPENDING), upsert("Spending rules amendment 1.md", RAISED))
    found = world.search(LEAD, answer=True)
    assert ({each.edition.state for each in found.evidence}, len(found.disagreements)) == ({"current"}, 1)
    assert ("900" in found.answer.text, "1500" in found.answer.text) == (True, True)


@pytest.mark.parametrize(("number", "state"), [(3, "behind"), (2, "current")])
def test_an_amendment_may_name_the_version_in_its_text(world, number, state):
    text = f"This amends version {number} of the Spending Rules. {RAISED}"
    world.send(upsert("New York/Spending rules v3.md", SPENDING), upsert("New York/Amendment 1.md", text))
    assert (shown(world, LEAD)["New York/Spending rules v3.md"], world.search(LEAD).disagreements) == (state, [])


AMENDMENT = upsert("Spending rules amendment 1.md", "A team lead may sign up to 1500 euros.")


def on_desks(document, count):
    return [document | {"id": f"Desk {number}/{document['id']}"} for number in range(count)]


def test_many_copies_of_a_document_do_not_crowd_out_its_amendment(world):
    world.send(*on_desks(upsert("Spending rules.md", SPENDING), 14), AMENDMENT)
    world.send(upsert("Canteen.md", "Soup is served at noon."))
    found = shown(world, LEAD)
    assert next(iter(found)) == "Spending rules amendment 1.md"
    assert {state for id, state in found.items() if id.startswith("Desk")} == {"behind"}


def test_a_passage_ranks_below_an_amendment_that_is_served_as_a_copy(world):
    world.send(*on_desks(upsert("Spending rules.md", SPENDING), 5), *on_desks(AMENDMENT, 5))
    world.send(upsert("Canteen.md", "Soup is served at noon."))
    assert [*shown(world, LEAD).values()] == ["current", *["behind"] * 5]


def test_the_copies_of_an_amended_document_are_behind_too(world):
    original, second = upsert("Spending rules.md", SPENDING), "Spending rules amendment 2.md"
    world.send(original, *on_desks(original, 3), AMENDMENT, upsert("Canteen.md", "Soup is served at noon."))
    assert [id for id, state in shown(world, LEAD).items() if state == "current"] == [AMENDMENT["id"]]
    world.send(delete(original["id"]), upsert(second, AMENDMENT["text"].replace("1500", "1800")))
    assert [id for id, state in shown(world, LEAD).items() if state == "current"] == [second]


def test_a_memo_that_is_filed_for_one_site_leaves_another_sites_copy_alone(world):
    world.send(*(upsert(f"{site}/Spending rules.md", SPENDING) for site in ("Leeds", "York")))
    world.send(upsert("York/Memo.md", f"This memo amends the Spending Rules. {RAISED}"))
    assert [shown(world, LEAD)[f"{site}/Spending rules.md"] for site in ("Leeds", "York")] == ["current", "behind"]


def test_two_sites_documents_that_differ_only_in_short_lines_are_no_copies(world):
    for site, fee in {"Leeds": 5, "York": 7}.items():
        world.send(upsert(f"{site}/Spending rules.md", f"{SPENDING}\n\nFee: £{fee}."))
    world.send(AMENDMENT)
    assert set(shown(world, LEAD).values()) == {"current"}


NOTES = [upsert(f"Note {number}", f"Soup {number} is served at noon.") for number in range(200)]


@pytest.mark.parametrize("is_on_each_desk", [False, True])
def test_an_amendment_reaches_more_copies_than_are_compared(world, is_on_each_desk):
    world.send(*on_desks(upsert("Spending rules.md", SPENDING), 60), *NOTES)
    world.send(*(on_desks(AMENDMENT, 60) if is_on_each_desk else [AMENDMENT]))
    result = world.search(LEAD, answer=True, k=100)
    assert [each.edition.state for each in result.evidence if "900" in each.text] == ["behind"] * 60
    assert ("1500" in result.answer.text, world.replay(result).identical) == (True, True)


@pytest.mark.parametrize(("originals", "amendments"), [(14, 0), (60, 0), (0, 300), (14, 14)])
def test_copies_do_not_crowd_out_an_amendment_that_only_disagrees(world, originals, amendments):
    reissued = upsert("Spending rules v3.md", SPENDING)
    world.send(reissued, *on_desks(reissued, originals), AMENDMENT, *on_desks(AMENDMENT, amendments), *NOTES)
    text = answered(world, LEAD).text
    assert ("900" in text, "1500" in text) == (True, True)


def test_copies_of_a_retelling_do_not_crowd_out_the_edition_that_it_retells(world):
    faq = upsert("FAQ.md", "You get a daily meal allowance of 32 euros. Lockers are upstairs here.", title=MEALS)
    world.send(policy(OLD, 32), policy(NEW, 41), *on_desks(faq, 14), *NOTES)
    assert {state for id, state in shown(world).items() if "FAQ" in id} == {"behind"}


def test_the_last_amendment_counts_and_outdates_an_answer(world):
    world.send(upsert("Spending rules.md", SPENDING), upsert("Leeds/Spending rules.md", SPENDING.replace("900", "700")))
    early = world.search(LEAD)
    ids = [f"Spending rules amendment no. {number}.md" for number in (1, 2)]
    world.send(upsert(ids[0], RAISED), upsert(ids[1], RAISED.replace("1500", "1800")))
    behind = dict.fromkeys(["Spending rules.md", ids[0]], "behind")
    assert shown(world, LEAD) == behind | {ids[1]: "current", "Leeds/Spending rules.md": "current"}
    assert changes(world, early)[0] == ["superseded"]


def test_a_year_that_names_an_edition_does_not_lower_that_years_report(world):
    report = upsert("Report 2021.md", "In 2021 the canteen served 9000 meals, within the daily allowance.")
    world.send(policy(OLD, 32, more="The canteen served meals."), policy(NEW, 41), report)
    assert next(iter(shown(world, "How many meals were served in 2021?"))) == "Report 2021.md"


@pytest.mark.parametrize("when", ["between 2021 and 2025", "since 2021"])
def test_a_question_about_a_whole_document_gets_each_of_its_changes(world, when):
    world.send(
        policy(OLD, 32, more="\n\nHotels may cost up to 90 euros a night."),
        policy(NEW, 41, more="\n\nHotels may cost up to 120 euros a night."),
    )
    assert _subject(f"What changed in the expenses policy {when}?", "Expenses policy", "en").size == 0
    text = answered(world, f"What changed in the expenses policy {when}?").text
    assert all(f"{each} euros" in text for each in (32, 41, 90, 120))


def test_what_only_a_later_release_says_is_refused_though_another_page_leads(world):
    limits = "Each key has its own limit. A key may make sixty requests a minute. Files may be up to ten megabytes."
    world.send(
        upsert("tool/3.9/limits.md", limits, title="Limits"),
        upsert("tool/4.1/limits.md", f"{limits}\n\nA failed webhook is retried 8 times.", title="Limits"),
        upsert("tool/3.9/backups.md", "A failed backup of Tool is often noticed late.", title="Backups"),
        upsert("tool/4.1/backups.md", "A failed backup of Tool is noticed at once.", title="Backups"),
    )
    question = "How often is a failed webhook retried in Tool 3.9?"
    assert world.search(question, answer=True, min_relevance=0.01).answer is None
    assert "8 times" in answered(world, question.replace("3.9", "4.1")).text
    assert "late" in answered(world, "When is a failed backup noticed in Tool 3.9?").text


@pytest.mark.parametrize(("month", "day"), [("February", "02-12"), ("June", "06-11"), ("October", "10-08")])
def test_a_month_in_words_finds_the_record_that_is_named_for_one_of_its_days(world, month, day):
    text = "The council met. Peak database load was {} percent."
    days = ("02-12", "06-11", "10-08")
    world.send(*(upsert(f"Council notes 2026-{each}.md", text.format(60 + at)) for at, each in enumerate(days)))
    result = world.search(f"What was peak database load in the {month} 2026 council notes?")
    assert result.evidence[0].id == f"Council notes 2026-{day}.md"


def test_the_next_minutes_do_not_stand_for_a_month_by_approving_its_minutes(world):
    text = "Present: Ann, Bo.\n\n{}The board decided to set the marketing budget at £{},000."
    approval = "The minutes of the March 2026 meeting were approved. "
    world.send(upsert("Minutes 2026-03-10.md", text.format("", 40)))
    world.send(upsert("Minutes 2026-04-14.md", text.format(approval, 55)))
    result = world.search("What marketing budget did the board decide in March 2026?")
    assert result.evidence[0].id == "Minutes 2026-03-10.md"


def test_a_month_that_names_no_record_finds_the_one_that_tells_of_it(world):
    months = {"03-03": ("February", 80), "04-03": ("March", 91)}
    for day, (month, sum) in months.items():
        world.send(upsert(f"Sales report 2026-{day}.md", f"Revenue for {month} 2026 was £{sum},000."))
    assert world.search("What was revenue for March 2026?").evidence[0].id == "Sales report 2026-04-03.md"
