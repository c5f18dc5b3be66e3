"""The habits of offices, each beside the same words said of something else."""

import pytest

from freshline_core.editions.families import Families
from freshline_core.editions.questions import chosen, read_question
from tests.core.test_marks import TODAY, judged, member

RULES = (
    "Goods may be brought back within {} days. Keep the receipt with the goods. Money goes back to the same card. "
    "Damaged goods are sent to the depot. Ask the duty lead if you are in doubt."
)
LONG = "Harnesses are checked by the stores before each job is begun.\n\n" * 60
HISTORY = "| Date | Change |\n|---|---|\n| May 2028 | {} |\n| May 2029 | Spelling |"


def states(*files):
    """Of files with one title and text. Each is its path, and what stands above and below that text."""
    members = []
    for at, (path, *around) in enumerate(files):
        head, foot, *_ = *around, "", ""
        text = "\n\n".join(filter(None, ["# Refunds", head, RULES.format(10 + at), foot]))
        members.append(member(at, path, "Refunds", text))
    families = Families.of(members, TODAY)
    return [families.verdict(each).state for each in members]


@pytest.mark.parametrize(
    ("state", "head"),
    [
        ("withdrawn", "> **Retracted 2 Sep 2029** after an audit."),
        ("withdrawn", "Status: Suspended"),
        ("withdrawn", "This release was yanked."),
        ("withdrawn", "WITHDRAWN - use version 3"),
        ("withdrawn", "This issue was rescinded by the board. Issue 3 continues to apply."),
        ("withdrawn", "The sums here are wrong. Please use v3 until further notice."),
        ("withdrawn", "The rollout is put off. The previous version still applies."),
        ("superseded", "TEMPORARY. Valid until 9 June 2029."),
        ("superseded", "This is documentation for Till 4, which is no longer actively maintained."),
        ("superseded", "Our help centre has moved."),
        ("superseded", "This is an old version."),
        ("superseded", "This is out of date because the rates changed in May."),
        ("superseded", "This is no longer in force since the merger."),
        ("superseded", "**This is no longer how we do it - ask the office.**"),
        ("draft", "These rates are subject to board approval."),
        ("draft", "Circulated to the committee and awaiting approval."),
        ("draft", "The revised policy has not yet been approved."),
        ("draft", "Voted down at the AGM."),
        ("draft", "Status: Not approved for use"),
        ("draft", "Not approved for distribution"),
        ("draft", "Not approved for issue to staff"),
        ("draft", "Not yet approved for use by staff"),
        ("draft", "For discussion with the Finance Committee"),
        ("draft", "Awaiting manager approval"),
        ("draft", "For discussion with the union"),
        ("future", "Publication date: 1 June 2030"),
        ("draft", "Effective date: TBC"),
        ("future", "Not to be used before 1 June 2030."),
        ("future", "These will be the rules from 1 June 2030."),
    ],
)
def test_the_edition_before_holds_in_the_place_of_one_that_says(state, head):
    assert states(["Refunds v3.md"], ["Refunds v4.md", head]) == ["current", state]


@pytest.mark.parametrize(
    "head",
    [
        "Refunds over 50 euros need manager approval.",
        "Large refunds are subject to manager approval.",
        "Subject to approval, staff may refund by card.",
        "This policy covers claims that are not approved.",
        "This policy was out for consultation from 1 May 2029 to 1 June 2029.",
        "This is without prejudice to your statutory rights.",
        "Confidential. Do not distribute.",
        "Do not quote prices over the phone.",
        "Indicative prices only.",
        "Not approved for distribution outside the company",
        "For discussion with new starters at induction",
        "Subject to your manager's approval",
        "Subject to manager approval",
        "For discussion with your line manager",
        "Not approved for use in Scotland",
        "This policy is not approved for contractors.",
        "This scheme is closed to new entrants.",
        "Updated 3 December 2029. Publication date: 15 March 2031",
        "Cheques are not accepted.",
        "We used to take cheques. This is no longer how we do it.",
        "Not accepted: cheques, vouchers.",
        "Send goods to the depot, not to the shop.",
        "Indicative prices are on the website.",
        "The proposed text of next year's leaflet is with the printer.",
        "The returns desk has moved to the first floor.",
        "The card reader, not updated since May, is slow.",
        "Uncontrolled when printed; this copy may be out of date.",
        "Recalled goods are refunded in full.",
        "If the till fails, go back to version 2.",
        "Do not revert to the previous version.",
        "Existing customers may continue to use version 2.",
        "Use version 2 of the form.",
        "Keep using version 3.",
        "Effective 1 May 2029. Version 2 remains in force until 30 April 2029.",
        "The old rates apply until 31 March 2029.",
        "The shop is shut from 3 May 2029 to 9 May 2029.",
        "Stocktaking: 3 to 9 June 2029.",
        "Temporary staff may work until 31 March 2029.",
        "From 1 June 2030 the shop will also take vouchers.",
    ],
)
def test_what_is_said_of_something_else_hides_nothing(head):
    assert states(["Refunds v2.md"], ["Refunds v3.md", f"{head}\n\n## Rules"]) == ["superseded", "current"]


@pytest.mark.parametrize(
    ("state", "file"),
    [
        ("superseded", ["Refunds - flood.md", "Temporary rules from 5 May 2029 until 9 June 2029, while we dry out."]),
        ("superseded", ["Refunds pilot.md", "The pilot ends on 9 June 2029."]),
        ("superseded", ["Refunds - refit.md", "These apply between 5 May 2029 and 9 June 2029."]),
        ("superseded", ["Refunds - offer.md", "Summer promotion, 1 June 2029 to 31 August 2029"]),
        ("superseded", ["Refunds (pre-merger).md"]),
        ("superseded", ["Trash/Refunds.md"]),
        ("withdrawn", ["Refunds v4 ON HOLD.md"]),
        ("draft", ["Refunds v4.md", "", "DRAFT - not for issue"]),
        ("future", ["Refunds - new.md", "Goes live with the new till on 1 June 2030."]),
    ],
)
def test_a_copy_for_an_occasion_gives_way_to_the_usual_one(state, file):
    assert states(["Refunds.md"], file) == ["current", state]


@pytest.mark.parametrize(
    ("name", "where", "usual"),
    [
        ("", "", "superseded"),
        (" Leeds", "", "current"),
        *(("", where, "current") for where in (" at Leeds", " for members", " for the night shift", ", depot only,")),
    ],
)
def test_temporary_rules_hold_while_they_last_unless_they_are_for_some_only(name, where, usual):
    head = f"Temporary rules{where} from 5 January 2030 until 9 June 2030, while the flood is cleared."
    assert states(["Refunds.md", "In use since May 2025."], [f"Refunds{name} (temporary).md", head]) == [
        usual,
        "current",
    ]


@pytest.mark.parametrize(
    "head",
    [
        "Sales before May 2029: use version 1 instead.",
        "Agents should use version 1 until further notice.",
        "Version 1 remains valid until further notice for old orders.",
        "This policy is kept for audit purposes for six years.",
        "This policy is retained for reference in every shop.",
        "This policy is subject to approval limits that the board sets.",
    ],
)
def test_a_clause_about_some_cases_does_not_bring_the_earlier_edition_back(head):
    assert states(["Refunds v1.md"], ["Refunds v2.md", head]) == ["superseded", "current"]


def test_neither_a_groups_years_nor_a_folder_of_copies_hides_another_document():
    groups = (f"For those who joined {when}." for when in ("before 2014", "after 2016"))
    assert states(*map(list, zip(("Refunds.md", "Shop/Refunds.md"), groups, strict=True))) == ["current"] * 2
    assert states(["Depot/Refunds.md", "Version 1"], ["Induction/Refunds.md", "Version 2"]) == ["current"] * 2


def test_a_temporary_edition_gives_way_to_a_higher_version():
    assert states(["Refunds v2.md", "Temporary rules until 9 June 2030."], ["Refunds v3.md"]) == [
        "superseded",
        "current",
    ]


@pytest.mark.parametrize(
    ("folders", "owner", "state"),
    [
        (("Helpline", "Member Care"), "Member Care lead", "superseded"),
        (("Personnel", "HR"), "", "superseded"),
        (("Handover pack", "Sales"), "", "superseded"),
        (("Leeds", "York"), "Finance", "current"),
        (("Shop", "Depot"), "", "current"),
    ],
)
def test_copies_side_by_side_are_editions_only_where_something_shows_it(folders, owner, state):
    heads = [f"Owner: {owner}\nUpdated 3 May {year}" for year in (2026, 2029)]
    assert states(*([f"{it}/Refunds.md", head] for it, head in zip(folders, heads, strict=True))) == [state, "current"]


@pytest.mark.parametrize(
    ("name", "sentences", "state"),
    [
        (
            "Refunds policy",
            ("The trustees set these for the 2026 season.", "The trustees set these for 2029."),
            "superseded",
        ),
        ("Refunds policy", ("Write to us in 2010 hours or less.", "Write to us in 2030 hours or less."), "current"),
        (
            "Refunds agreement",
            ("We deal with Acme all through 2026.", "We deal with Borg in 2029.\nIt is for Borg."),
            "current",
        ),
        ("Refunds", ("The visit in 2026 went very well.", "The visit in 2029 went very well."), "current"),
    ],
)
def test_rules_that_nothing_else_orders_go_by_the_years_that_they_mention(name, sentences, state):
    assert states([f"{name} (2).md", sentences[0]], [f"{name}.md", sentences[1]]) == [state, "current"]


@pytest.mark.parametrize(
    ("state", "text"),
    [
        ("superseded", HISTORY.format("New. Combines and cancels SF-04 and SF-05.")),
        ("superseded", LONG + HISTORY.format("First issue; SF-05 withdrawn")),
        ("current", LONG + HISTORY.format("Replaces the Ladder Policy")),
        ("superseded", f"{LONG}## Revision history\n\n- May 2029: first issue, retires SF-05."),
        ("superseded", f"{LONG}This guide replaces the Ladder Policy.\n\n{LONG[:600]}"),
        ("superseded", "This guide replaces the following:\n\n- Roof Policy\n- Ladder Policy"),
        ("superseded", "The Ladder Policy has been merged into this guide."),
        ("superseded", "Renumbered from SF-05."),
        ("current", "This guide incorporates SF-05 by reference."),
        ("current", "This guide consolidates the Ladder Policy and the Roof Policy."),
        ("current", HISTORY.format("Replaced SF-05 with SF-07 in the references")),
        ("current", HISTORY.format("SF-05 replaces SF-04")),
        ("current", HISTORY.format("Replaces section 2 of SF-05")),
    ],
)
def test_what_a_document_replaces_may_be_told_anywhere_in_its_history(state, text):
    members = [member(0, "SF-05.md", "Ladder policy", RULES), member(1, "SF-20.md", "Height", f"# Height\n\n{text}")]
    assert [Families.of(members, TODAY).verdict(each).state for each in members] == [state, "current"]


def test_a_doubtful_word_on_the_last_releases_page_does_not_bring_back_an_earlier_one():
    assert states(["1.0/refunds.md"], ["2.0/refunds.md", "Deprecated."]) == ["superseded", "current"]


def test_the_development_version_is_the_one_that_is_not_out():
    members, families = judged("en/stable/limits.md", "en/latest/limits.md")
    asked = read_question("What is the limit in the development version?")
    assert chosen(asked, families.family(members[0]), families) == members[1:]


MADE_OUT = (
    "# {0}\n\n{1} 3 May {2}\n\n{3}\n\nThank you for what you have asked of us. We will bring it within {4} days. "
    "Payment is due when it arrives. Keep this page for the driver. Ring the depot if you are out."
)


@pytest.mark.parametrize(
    ("name", "dated", "parties", "state"),
    [
        ("Delivery", "Updated", ("Customer: Acme Ltd", "Customer: Borg Ltd"), "current"),
        ("Welcome terms", "Updated", ("Dear Ms Adler,", "Dear Mr Brandt,"), "current"),
        ("Delivery", "Date:", ("It goes to Acme today.", "It goes to Borg today."), "current"),
        ("Order form", "Date:", ("No. 1001", "No. 1002"), "current"),
        ("Service agreement", "Effective from", ("It is made with Acme.", "It is made with Borg."), "current"),
        ("Service agreement", "Effective from", ("It is made with Acme.", "It is made with Acme."), "superseded"),
        ("Quote", "Updated", ("Customer: Acme", "Customer: Acme"), "superseded"),
        ("Order form", "Revised", ("Customer: [Name]", "Customer: ______"), "superseded"),
        ("Delivery terms", "Updated", ("Dear Customer,", "Dear Sir or Madam,"), "superseded"),
        (
            "Contract",
            "Status: Signed. Date:",
            ("Version 1. It is with Acme.", "Version 2. It is with Borg."),
            "current",
        ),
        ("Delivery", "Updated", ("Client: Bank of Ireland", "Client: Bank of Scotland"), "current"),
        ("Delivery", "Updated", ("Bill to:\neBay", "Bill to:\n3M"), "current"),
        ("Delivery", "Updated", ("Client: Acme Ltd. Made by Jo", "Client: Acme Limited. Made by Al"), "superseded"),
        ("Delivery", "Updated", ("Ask for Priya first.", "Ask for Tomas first."), "superseded"),
    ],
)
def test_a_second_download_of_one_name_may_be_made_out_for_another(name, dated, parties, state):
    texts = [MADE_OUT.format(name, dated, 2026 + at, party, 3 + at) for at, party in enumerate(parties)]
    members = [member(0, f"{name}.md", name, texts[0]), member(1, f"{name} (2).md", name, texts[1])]
    assert [Families.of(members, TODAY).verdict(each).state for each in members] == [state, "current"]


@pytest.mark.parametrize(
    ("old", "new"),
    [("I", "II"), ("IV", "V"), ("V", "IX"), ("XII", "XIII"), ("V", "W"), ("X", "Y"), ("H", "I"), ("I", "J")],
)
def test_revisions_may_be_in_roman_numerals(old, new):
    assert states([f"Refunds Rev {old}.md"], [f"Refunds Rev {new}.md"]) == ["superseded", "current"]


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ("Issue date: 3 May 2031", ["current", "future"]),
        ("Issue date: 3 May 2029", ["superseded", "current"]),
        ("Issue date: 02/11/2030", ["superseded", "current"]),
        ("Revised 3 February 2030. Date of issue: 1 June 2030", ["current", "future"]),
        ("Updated 3 May 2031", ["superseded", "current"]),
    ],
)
def test_an_edition_is_not_in_force_before_its_date_of_issue(head, expected):
    assert states(["Refunds v1.md"], ["Refunds v2.md", head]) == expected


def test_a_wikis_page_id_is_no_part_of_a_name():
    pages = [
        ("Refund-rules-2024_1234567.html", "Shop : Refund rules 2024"),
        ("Refund-rules-2028_98765.html", "Shop : Refund rules 2028"),
    ]
    members = [member(at, path, title, RULES.format(at)) for at, (path, title) in enumerate(pages)]
    assert [Families.of(members, TODAY).verdict(each).state for each in members] == ["superseded", "current"]


def test_a_number_at_the_end_of_another_pages_name_is_part_of_it():
    texts = [f"Version {at + 2}\n\nProduct: {name}\n\n{RULES}" for at, name in enumerate(["Acetone", "Toluene"])]
    members = [member(at, f"Data_Sheet_4011{at}.html", "Data Sheet", text) for at, text in enumerate(texts)]
    assert [Families.of(members, TODAY).verdict(each).state for each in members] == ["current", "current"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (["Refunds.md", "Version: V 1.0"], ["Refunds (2).md", "Version: 2.0"]),
        (
            ["Refunds v1.md", "Issued to: Site Supervisors"],
            ["Refunds v2.md", "Issued to: Heads of Department"],
        ),
        (["Refund form.pdf", "Published 3 May 2024"], ["Refund form.docx", "Published 3 May 2026"]),
    ],
)
def test_a_field_that_only_looks_like_a_numeral_or_a_party_keeps_no_editions_apart(old, new):
    assert states(old, new) == ["superseded", "current"]


@pytest.mark.parametrize(
    "names", [("Discharge instructions v1.md", "Discharge instructions v2.md"), ("Care plan.md", "Care plan FINAL.md")]
)
def test_two_peoples_documents_stay_apart_whatever_their_marks(names):
    assert states([names[0], "Patient: Ann Lee"], [names[1], "Patient: Bob Ray"]) == ["current", "current"]


@pytest.mark.parametrize(
    ("name", "heads", "state"),
    [
        ("Certificate", ("Issued to: Ann Lee", "Issued to: Bob Ray"), "current"),
        ("Fares", ("Child: £5", "Child: £6"), "superseded"),
        ("Fares", ("Child: Free", "Child: Half price"), "superseded"),
        ("Sepsis protocol", ("Patient: adults over 18", "Patient: adults over 16"), "superseded"),
    ],
)
def test_only_a_name_makes_a_document_someones_own(name, heads, state):
    assert states([f"{name} v1.md", heads[0]], [f"{name} v2.md", heads[1]]) == [state, "current"]


def test_a_date_of_issue_says_when_the_year_in_a_name_begins():
    later = ["Refund policy 2030.md", "Issue date: 3 May 2030"]
    assert states(["Refund policy 2029.md"], later) == ["current", "future"]


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ("Status: ~~Draft~~ Approved", ["superseded", "current"]),
        ("~~DRAFT~~", ["superseded", "current"]),
        ("Effective from ~~1 June 2031~~ 1 June 2029", ["superseded", "current"]),
        ("Status: ~~Approved~~ Draft", ["current", "draft"]),
        ("_Draft_", ["current", "draft"]),
    ],
)
def test_a_mark_is_read_as_it_is_shown(head, expected):
    assert states(["Refunds v2.md"], ["Refunds v3.md", head]) == expected


@pytest.mark.parametrize(
    "head", ["For discussion with the surgeon", "For discussion with parents", "Not yet approved for use in cats"]
)
def test_words_that_may_be_of_its_subject_make_no_draft_of_an_only_edition(head):
    assert states(["Refunds.md", head]) == ["current"]


@pytest.mark.parametrize("people", [("Edna", "Harold"), ("Bella (Smith)", "Max (Jones)"), ("104432", "99812")])
def test_a_first_name_or_a_number_tells_two_people_apart(people):
    files = ([f"Care plan v{at}.md", f"Patient: {each}"] for at, each in enumerate(people, 1))
    assert states(*files) == ["current", "current"]
