"""How editions show in control tables, exports, front matter and copies."""

import pytest

from freshline_core.editions import amendments
from freshline_core.editions.families import Families, Member
from freshline_core.editions.lines import is_about_document
from freshline_core.editions.questions import chosen, is_called_by, read_question
from freshline_core.editions.sentences import answers_with, words_of
from freshline_core.editions.stored import Stored, prints_of
from tests.core.test_marks import TODAY, judged, member
from tests.core.test_notices import RULES, states

TABLE = "| Field | Value |\n|---|---|\n| Owner | Stores |\n| Site | All |\n| Class | Open |\n| Pages | 2 |\n| {} | {} |"


def refunds(*files):
    """Each is its path and what stands above the text."""
    members = [
        member(at, path, "Refunds", f"# Refunds\n\n{head}\n\n{RULES.format(10 + at)}")
        for at, (path, head) in enumerate(files)
    ]
    return members, Families.of(members, TODAY)


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        (TABLE.format("Board approval", "Not yet submitted"), ["current", "draft"]),
        (TABLE.format("Applies from", "To be determined"), ["current", "draft"]),
        (TABLE.format("Version", "4.0 draft b"), ["current", "draft"]),
        (TABLE.format("Revision", "4 (proposed)"), ["current", "draft"]),
        (TABLE.format("Printed", "No") + "\n\nWorking draft for committee discussion.", ["current", "draft"]),
        ("Approval: Pending, circulated for comment", ["current", "draft"]),
        (
            "| Rev | Date | Sign-off |\n|---|---|---|\n| 3 | May 2028 | Board |\n| 4 | May 2029 | None |",
            ["current", "draft"],
        ),
        ("Operative 1 January 2032, once the loan is repaid.", ["current", "future"]),
        ("For sales from 1 September 2031, when the new shop opens.\n\n## Rules", ["current", "future"]),
        ("Withdrawn on 2029-06-01: the bank objected. Cashiers go back to version 3.", ["current", "withdrawn"]),
        ("Withdrawn on 2029-06-01. Do not go back to version 3.", ["superseded", "withdrawn"]),
        ("Withdrawn on 2029-06-01. Nobody should go back to version 3.", ["superseded", "withdrawn"]),
        (TABLE.format("Approval", "None required"), ["superseded", "current"]),
        (TABLE.format("Version", "4, which replaces draft 3"), ["superseded", "current"]),
        (TABLE.format("Next review", "To be agreed"), ["superseded", "current"]),
    ],
)
def test_a_higher_version_holds_only_once_it_is_agreed_and_has_begun(head, expected):
    assert states(["Refunds v3.md"], ["Refunds v4.md", head]) == expected


@pytest.mark.parametrize(
    ("trail", "state"),
    [
        ("Shop handbook / Archived pages", "withdrawn"),
        ("Shop > Old pages > Refunds", "withdrawn"),
        ("Shop / Retired articles. Last modified 3 May 2029.", "withdrawn"),
        ("Help / Mail / Drafts", "current"),
        ("Help / Cards / Expired", "current"),
        ("Library / Archives / Visiting", "current"),
        ("Live / Archived pages", "current"),
        ("Help / Pages / Archived pages", "current"),
        ("Stores > Obsolete items", "current"),
        ("Go to Settings > Archived pages.", "current"),
        ("Shown in: Search / Archived pages", "current"),
    ],
)
def test_the_way_to_an_exported_page_counts_as_its_folders(trail, state):
    assert states(["Refunds_1180422.html", trail]) == [state]


def test_moving_a_page_to_the_old_ones_does_not_make_it_the_later():
    old, new = "Shop / Old pages\n\nLast modified 3 May 2029", "Shop / Rules\n\nLast modified 1 June 2028"
    assert states(["Refunds_11804.html", old], ["Refunds_24577.html", new]) == ["superseded", "current"]


@pytest.mark.parametrize(
    ("declared", "state"),
    [
        ({"state": "retired"}, "withdrawn"),
        ({"lifecycle": "draft"}, "draft"),
        ({"state": "Texas"}, "current"),
        ({"state": "Old Town"}, "current"),
        ({"state": "pending"}, "current"),
        ({"state": "Texas", "draft": True}, "draft"),
        ({"status": "current", "state": "archived"}, "current"),
    ],
)
def test_front_matter_has_other_names_for_a_status(declared, state):
    stored = Stored.of("a.md", None, RULES).named("a.md", None, declared)
    page = Member(1, 1, "s", "a.md", "a.md", stored.read(), prints_of(stored.prints), prints_of(b""))
    assert Families.of([page], TODAY).verdict(page).state == state


@pytest.mark.parametrize(
    "head",
    [
        "This policy brings together, and takes the place of, the Sick pay rules and the note on returns.",
        "This page takes over from the old Sick pay rules page.",
        "This takes the place of the Sick pay rules page, and drops its second part.",
    ],
)
def test_a_successor_with_another_name_says_so_in_its_own_way(head):
    (old, new), families = judged("Sick pay rules.md", ("Health policy.md", head))
    assert families.verdict(old).in_force is new


@pytest.mark.parametrize(
    ("final", "other", "expected"),
    [
        ("We looked at these again in 2022.", "We looked at these again in 2029.", ["current", "current"]),
        ("See the Equality Act 2010.", "Prices are for 2024.", ["current", "current"]),
        ("We looked at these again in 2022.", "These are as in 2022, with 2029 prices.", ["current", "current"]),
        ("We looked at these again in 2029.", "We looked at these again in 2022.", ["current", "superseded"]),
        ("We looked at these again.", "We looked at these again in 2029.", ["current", "superseded"]),
    ],
)
def test_final_in_a_name_never_hides_a_text_of_a_later_year(final, other, expected):
    assert states(["Refunds FINAL.md", final], ["Refunds.md", other]) == expected


def test_a_year_that_only_its_text_gives_names_an_edition():
    files = ("Refunds.md", "We looked at these in 2022."), ("Refunds FINAL.md", "We looked at these in 2029.")
    (old, _), families = refunds(*files)
    assert chosen(read_question("What did the 2022 refund rules say?"), families.family(old), families) == [old]


@pytest.mark.parametrize(
    "files",
    [
        [["Refunds.txt", "rev 4/2023"], ["Refunds (2).txt", "rev 9/2025 - use this one and bin the last"]],
        [["refund_rules_220905.txt"], ["refund_rules_260112.txt"]],
        [
            ["Refund rules NEW.txt", "Sent 5 February 2024. Team, these are for every sale from today."],
            ["refund rules - after stock review.txt", "Sent 13 July 2026. Team, the stock review is done at last."],
        ],
        [["Shop/Printouts/Refunds.txt", "May 2023", "Keep it with the printouts."], ["Rules/Refunds.md", "May 2026"]],
        [["Shop/a.md", "Ref: QF-12\n\nRev 3"], ["Shop/b.md", "Ref: QF-12\n\nRev 4", "You may ask on Chat. Do so."]],
    ],
)
def test_a_copy_gives_way_however_it_was_saved(files):
    assert states(*files) == ["superseded", "current"]


def test_rules_that_swap_one_name_for_another_are_two_sites():
    usual = ["Rules/refund policy.md", "Effective 1 May 2024.\n\nAsk at the desk in Leeds."]
    other = ["Rules/refund policy north.md", "Effective 1 May 2026.\n\nAsk at the desk in York."]
    assert states(usual, other) == ["current", "current"]


def test_a_word_that_the_edition_in_force_has_too_does_not_name_its_twin():
    (old, new), families = refunds(("Refunds depot.md", "May 2023"), ("Refunds.md", "May 2026"))
    assert families.verdict(old).in_force is new
    assert not is_called_by("Which goods go to the depot?", old, new)


@pytest.mark.parametrize(
    ("text", "is_behind"),
    [
        ("What do I get for driving my own car to a site? Mileage is 41p a mile.", True),
        ("## Driving your own car\n\nWe give 41p for every mile of mileage.", True),
        ("What do I get for driving my own car to a site? Mileage is 47p a mile.", False),
        ("What do I get for driving my own car to a site? Mileage rose from 41p to 47p.", False),
        ("Mileage for your own car is in the travel policy. Stamps over 41p need a receipt.", False),
        ("What is the mileage for my own car in Ireland? We give 41p a mile.", False),
        ("What is the mileage for my own car abroad? We give 41p a mile.", False),
        ("## Own car mileage for volunteers\n\nThe charity gives them 41p a mile.", False),
        ("What does the canteen charge for a cup of tea? It is 41p a cup.", False),
        ("What do I get for driving my own car to a site? Mileage is paid within 41 days.", False),
    ],
)
def test_an_answer_in_other_words_is_known_by_the_amount_that_was_given_up(text, is_behind):
    old, new = (f"If you use your own car, we pay {rate}p for business journeys." for rate in (41, 47))
    assert answers_with("What is the mileage rate for my own car?", words_of(old), text, new) == is_behind


@pytest.mark.parametrize(
    ("question", "is_about_change"),
    [
        ("What's the difference in the dose between rev B and rev C?", True),
        ("Does the wash use less water in 4.1 than in 3.12?", True),
        ("What did the hotel limit go from and to?", True),
        ("What's the difference in dose between cats and dogs?", False),
        ("What do I check before and after the shift?", False),
    ],
)
def test_ways_to_ask_what_changed(question, is_about_change):
    assert read_question(question).is_about_change == is_about_change


@pytest.mark.parametrize(
    ("line", "expected"),
    [("Last modified on Oct 12, 2026", True), ("Superseded by ADR 19", True), ("Passwords have 14 letters.", False)],
)
def test_a_line_that_only_dates_an_edition_is_no_change_to_report(line, expected):
    assert is_about_document(line) == expected


@pytest.mark.parametrize(
    ("other", "day"),
    [
        ("", (2031, 1, 3)),
        ("Approved 04/22/2030.", (2031, 3, 1)),
        ("Approved April 22, 2030.", (2031, 3, 1)),
        ("Approved 22 April 2030.", (2031, 1, 3)),
        ("See the FDA notice of April 22, 2020.", (2031, 1, 3)),
        ("We pack in 10/20/50 boxes.", (2031, 1, 3)),
        ("Approved 22.04.2030. Printed on May 2, 2030.", (2031, 1, 3)),
        ("Approved 22/04/2030. Printed on May 2, 2030.", (2031, 1, 3)),
    ],
)
def test_a_texts_other_dates_show_whether_its_month_comes_first(other, day):
    assert member(1, "Fees.md", None, f"Effective 03/01/2031\n\n{RULES}\n\n{other}").marks.effective == day


@pytest.mark.parametrize(
    "head",
    [
        "Approval: None",
        "Prior authorization: None",
        "Planning approval: Awaited",
        "Approval: Pending refunds are signed by the duty lead",
        "Issue: Outstanding balances",
        "Next issue date: TBC",
        "Start date: TBC",
        "Approved by: Board, 3 May 2029\n\nEffective date: On approval",
        "Home > Orders > On hold",
        "Home > Sales > Proposals",
        TABLE.format("Beers", "Two kinds") + "\n\n- Draft\n- Bottled",
    ],
)
def test_a_field_or_a_trail_about_something_else_is_no_status(head):
    assert states(["Refunds v3.md"], ["Refunds v4.md", head]) == ["superseded", "current"]


def test_the_day_of_first_publication_does_not_hide_a_later_update():
    stored = Stored.of("a.md", None, f"Updated 3 May 2029\n\n{RULES}").named("a.md", None, {"published": "2020-01-01"})
    assert stored.read().issued == (2029, 5, 3)


SITE = "Ref: QF-12\n\nRev {}\n\nThe site is in {}."


@pytest.mark.parametrize(
    "files",
    [
        [
            ["Rules/refund policy.md", "Effective 1 May 2024.\n\nAsk at Customer Services."],
            ["Rules/refund policy NI.md", "Effective 1 May 2026.\n\nAsk at Customer Services in Belfast."],
        ],
        [["Sheets/lee.md", SITE.format(3, "Leeds")], ["Sheets/yrk.md", SITE.format(4, "York")]],
        [["Care after surgery.md", "May 2027"], ["Care after birth.md", "May 2028"]],
        [["Refunds post 16.md", "May 2027"], ["Refunds post 19.md", "May 2028"]],
        [["Refunds after fire review.md", "May 2027"], ["Refunds after theft review.md", "May 2028"]],
        [["Refunds.md", "May 2027"], ["Refunds - after hours.md", "May 2028", "These hold after hours."]],
        [["Leeds noticeboard/Refunds.md", "May 2027"], ["York/Refunds.md", "May 2028"]],
        [["Leeds induction/Refunds.md", "May 2027", "Leeds staff read this."], ["Rules/Shop/Refunds.md", "May 2028"]],
    ],
)
def test_a_copy_for_another_site_or_occasion_stays_current(files):
    assert states(*files) == ["current", "current"]


def test_a_first_line_that_names_a_person_keeps_two_forms_apart():
    files = ("Refund form.txt", "Tom Smith"), ("Refund form (2).txt", "Ann Jones")
    members = [
        member(at, path, None, f"Refund for {name}\n\nVersion {at}\n\n{RULES}")
        for at, (path, name) in enumerate(files, 1)
    ]
    assert [Families.of(members, TODAY).verdict(each).state for each in members] == ["current", "current"]


@pytest.mark.parametrize(
    ("path", "head"),
    [
        ("Travel policy.md", "This policy replaces, in part, the Travel policy."),
        ("Travel policy.md", "This policy replaces, for contractors only, the Travel policy."),
        ("Travel policy.md", "This policy supersedes, where they conflict, the Travel policy."),
        ("Travel.md", "This policy replaces the Travel document checklist."),
    ],
)
def test_what_is_replaced_in_part_or_only_named_alike_stays_current(path, head):
    (old, _), families = judged(path, ("Health policy.md", head))
    assert families.verdict(old).state == "current"


@pytest.mark.parametrize(
    ("lead", "is_change"),
    [
        ("Paragraph 2 of the schedule is amended to read", True),
        ("For part-time staff, clause 2 is amended to read", False),
        ("In Ireland, section 2 reads as follows", False),
        ("We rejected the proposal that clause 2 should read", False),
        ("The old text read", False),
    ],
)
def test_quoted_wording_amends_only_where_it_is_new_and_for_everyone(lead, is_change):
    text, amended = "The mileage rate is 45p a mile.", member(1, "Travel policy.md", None, RULES).marks
    memo = f'{lead}: "The mileage rate is 50p a mile."'
    assert amendments.changes("What is the mileage rate?", text, memo, amended) == is_change


def test_a_service_that_takes_over_from_another_replaces_no_page():
    (page, _), families = judged("Travel.md", ("Journeys.md", "This service takes over from Travel."))
    assert families.verdict(page).state == "current"


def test_notes_that_were_sent_to_two_customers_both_stay_current():
    notes = ["Note.txt", "Sent 5 May 2028 to Acme"], ["Note (2).txt", "Sent 9 June 2029 to Globex"]
    assert states(*notes) == ["current", "current"]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("", "Proposal from the staff council, put to the directors in May 2029.", ["current", "current"]),
        ("", "The stores' second go at a draft, for Friday.", ["current", "current"]),
        ("", "PUBLIC REVIEW DRAFT, May 2029. Not for use.", ["current", "draft"]),
        ("", "Status: Approved\n\nAs proposed by the staff council.", ["superseded", "current"]),
        ("", "Effective from 1 May 2029\n\nAs proposed by the staff council.", ["superseded", "current"]),
        ("Send proposals to the stores.", "Send proposals to the stores.", ["superseded", "current"]),
        ("", "These rules apply to sales made on and after July 1, 2031.", ["current", "future"]),
    ],
)
def test_an_edition_that_may_be_only_proposed_hides_no_other(old, new, expected):
    assert states(["Refunds v3.md", old], ["Refunds v4.md", new]) == expected


PROPOSAL = "Proposal from the staff council, put to the directors in May 2029."


@pytest.mark.parametrize(
    "head",
    [
        "Next due for review: May 2031",
        "Owner: Bids and Proposals team",
        "Contact: proposals@example.com",
        "Payment by bank draft or cheque",
        "Version 4, which replaces draft 3",
        "Approved by the board on 3 May 2029, as proposed by the council.",
        "Save a draft before closing the till.",
        "## Draft orders",
    ],
)
def test_a_line_about_something_else_keeps_no_old_edition_current(head):
    assert states(["Refunds v3.md"], ["Refunds v4.md", head]) == ["superseded", "current"]


def test_a_proposal_that_was_approved_or_has_run_its_term_ends_the_edition_before_it():
    head = "As proposed by the staff council."
    assert states(["Refunds v3.md"], ["Refunds v4 approved.md", head]) == ["superseded", "current"]
    expired = f"Valid until 1 May 2029\n\n{head}"
    assert states(["Refunds v3.md"], ["Refunds v4.md", expired]) == ["superseded", "withdrawn"]


@pytest.mark.parametrize(
    ("other", "released", "state"),
    [
        ("docs/1.0", "docs/2.0", "superseded"),
        ("docs/v1", "docs", "superseded"),
        ("docs", "versioned_docs/version-2.0", "draft"),
    ],
)
def test_releases_keep_their_order_whatever_a_page_says_of_drafts(other, released, state):
    (page, current), families = refunds((f"{other}/refunds.md", ""), (f"{released}/refunds.md", "Refunds of a draft"))
    assert families.verdict(page)[:2] == (state, current)


def test_an_old_proposal_points_to_the_edition_in_force_and_not_to_a_new_proposal():
    files = ("Refunds v2.md", PROPOSAL), ("Refunds v3.md", ""), ("Refunds v4.md", PROPOSAL)
    (old, current, _), families = refunds(*files)
    assert families.verdict(old)[:2] == ("superseded", current)


@pytest.mark.parametrize("audience", ["all staff", "All Staff", "branch managers"])
def test_what_is_sent_to_everyone_keeps_its_date(audience):
    files = ["Refunds.md", f"Sent 1 May 2029 to {audience}"], ["Refunds v2.md", "Issued 1 May 2027"]
    assert states(*files) == ["current", "superseded"]


@pytest.mark.parametrize(
    ("head", "state"),
    [
        ("This policy applies to sales before, on and after 1 July 2031.", "current"),
        ("For sales on and after 1 July 2031, see the new rules.", "current"),
        ("For sales on or after 1 July 2031, see the new rules.", "current"),
        ("For sales on and after July 1, 2031", "future"),
    ],
)
def test_on_and_after_a_day_may_not_be_when_a_document_begins(head, state):
    assert states(["Refunds.md", head]) == [state]


def test_a_policy_that_takes_over_from_another_replaces_it():
    (page, _), families = judged("Travel.md", ("Journeys.md", "This policy takes over from Travel."))
    assert families.verdict(page).state == "superseded"
