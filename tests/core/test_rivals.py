"""Documents that are in no family but answer one question differently, and what the margins of a text show."""

import pytest

from freshline_core.editions.statements import statements
from freshline_core.editions.stored import Stored
from tests.core.test_edition_promises import LASTING
from tests.core.test_editions import MEALS, answered, changes, shown
from tests.core.test_notices import states
from tests.core.world import upsert

RULES = (
    "The daily meal allowance is {} euros. Receipts go to the finance office. Claims are paid with the next salary. "
    "A manager signs each claim. Taxis are paid only after dark."
)
LEAVE = "How many days of annual leave do employees get?"
LEAVE_POLICY = upsert(
    "Leave policy.md",
    "Effective from 3 May 2022.\n\nEmployees get 25 days of annual leave. Ask a manager before booking a holiday.",
    title="Leave policy",
)


@pytest.fixture(autouse=True)
def lasting(world):
    world.source(rules=LASTING)


def edited(id, euros, head="", foot="", **fields):
    title = id.rpartition("/")[2].removesuffix(".md")
    return upsert(id, "\n\n".join(filter(None, [head, RULES.format(euros), foot])), title=title, **fields)


OLD = edited("Finance rules.md", 32, "Finance, March 2024")
NEW = edited("Handbook/Allowances guide.md", 41, foot="Okayed by the director on 9 June 2028")


def renamed(document, id):
    return document | {"id": id, "title": id.rpartition("/")[2].removesuffix(".md")}


def test_a_text_that_was_edited_and_renamed_gives_way_to_the_later_one(world):
    world.send(OLD, NEW)
    result = world.search(MEALS)
    assert [(each.id, each.edition.state) for each in result.evidence] == [
        (NEW["id"], "current"),
        (OLD["id"], "behind"),
    ]
    assert result.evidence[1].edition.in_force.id == NEW["id"]
    assert world.replay(result).identical
    assert [each.id for each in answered(world).citations] == [NEW["id"]]


def test_a_rival_that_the_caller_may_not_see_or_has_filtered_out_changes_nothing(world):
    world.send(OLD, NEW | {"allow": ["board"]})
    assert shown(world) == {OLD["id"]: "current"}
    assert shown(world, principals=["board"])[OLD["id"]] == "behind"
    assert shown(world, principals=["board"], filters={"$id": OLD["id"]}) == {OLD["id"]: "current"}


def test_an_answer_is_outdated_once_its_document_has_a_later_rival(world):
    world.send(OLD)
    result = world.search(MEALS, answer=True)
    world.send(NEW)
    assert changes(world, result)[0] == ["superseded"]


@pytest.mark.parametrize(
    ("head", "state", "question"),
    [
        ("Finance, March 2024", "behind", "What was the daily meal allowance in 2025?"),
        ("These rules apply from 1 May 2033, when the new office opens.", "future", f"{MEALS[:-1]} from 2033?"),
        ("Sent for board consideration in May 2029, and not agreed.", "draft", f"{MEALS[:-1]} in the draft?"),
    ],
)
def test_a_loser_is_served_with_its_state_to_a_question_that_names_it(world, head, state, question):
    world.send(edited(OLD["id"], 32, head), NEW)
    assert [*shown(world).items()] == [(NEW["id"], "current"), (OLD["id"], state)]
    result = world.search(question, answer=True)
    assert (result.evidence[0].id, result.evidence[0].edition.state) == (OLD["id"], state)
    assert changes(world, result) == ([], [])


def test_rivals_show_what_changed(world):
    world.send(OLD, NEW)
    text = answered(world, "How has the daily meal allowance changed?").text
    assert text.index("32 euros") < text.index("41 euros")


@pytest.mark.parametrize("way", ["status", "rule"])
def test_a_document_that_is_declared_current_loses_to_no_rival(world, way):
    world.source(rules=LASTING, editions={OLD["id"]: "current"} if way == "rule" else "auto")
    world.send(OLD | ({"status": "current"} if way == "status" else {}), NEW)
    assert shown(world)[OLD["id"]] == "current"


@pytest.mark.parametrize(
    "ids",
    [
        ("York/Claims guide.md", "Leeds/Claims.md"),
        ("Claims York.md", "Claims Leeds.md"),
        ("Claims.md", "Claims for contractors.md"),
        ("Claims block A.md", "Claims block B.md"),
        ("Claims report 2024.md", "Claims report 2028.md"),
        ("Claims.md", "Claims in December.md"),
        ("Claims policy.md", "IT claims policy.md"),
        ("Claims policy.md", "Users/sam/Ideas.md"),
        ("FI-11 Claims.md", "FI-12 Claims.md"),
    ],
)
def test_copies_of_one_template_are_no_rivals(world, ids):
    world.send(renamed(OLD, ids[0]), renamed(NEW, ids[1]))
    assert shown(world) == dict.fromkeys(ids, "current")


@pytest.mark.parametrize(
    ("head", "foot", "other"),
    [
        ("Approved March 2024", "Renewal: January 2030", "Approved June 2029"),
        ("Approved March 2024", "Filed with the auditors, January 2030", "Approved June 2029"),
        ("Approved March 2024", "Print date: 12/01/2030", "Approved June 2029"),
        ("| Approved | Next review |\n|---|---|\n| March 2024 | January 2030 |", "", "Approved June 2029"),
        ("March 2024", "", "First issued March 2019\n\nRevised June 2029 - uncontrolled if printed"),
        ("March 2024", "", "Adopted March 2019\n\n© Acme Ltd | Revised June 2029"),
        ("Effective date: 1 April 2024", "", "Effective date: 1 April 2019\n\nLast revised: 9 June 2029"),
        ("March 2024", "", "Agreed by the trustees on 9 June 2029 (agenda item 7)"),
        ("Effective from 1 March 2024", "Checked 12 January 2030", "Effective from 1 June 2029"),
        ("March 2024", "Printed 12 January 2030. Uncontrolled when printed.", "June 2029"),
        ("March 2024", "© 2030 Acme Ltd", "June 2029"),
    ],
)
def test_no_other_date_in_the_margins_makes_the_later_text_lose(world, head, foot, other):
    world.send(edited(OLD["id"], 32, head, foot), edited(NEW["id"], 41, other))
    assert shown(world)[NEW["id"]] == "current"


@pytest.mark.parametrize(
    ("head", "other"),
    [
        ("Created 3 March 2021\n\nLast edited 5 January 2030", "Created 3 March 2024"),
        ("Created 3 March 2021 | Last edited 5 January 2030", "Created 3 March 2024"),
        ("March 2024", "Approved 3 February 2030 for implementation on 1 September 2030."),
        ("March 2024", "Approved 4 December 2029 for the next financial year"),
        ("March 2024", "Issued 4 December 2029\n\nRates from 1 April 2031: do not quote before then"),
        ("March 2024", "Effective from 1 October 2029\n\nRejected by the board on 9 September 2029"),
        ("March 2024", "Effective from 1 October 2029 (if approved)"),
        ("March 2024", "Effective from 1 October 2029\n\nThis policy was rejected by the board."),
        ("March 2024", "October 2029\n\nStatus: Not doing"),
        ("March 2024", "Approved 4 December 2029, effective next year"),
        ("March 2024", "Finance Committee, 4 December 2029\n\nFor decision"),
    ],
)
def test_a_page_that_is_kept_up_or_whose_rival_may_not_have_begun_stays_current(world, head, other):
    world.send(edited(OLD["id"], 32, head), edited(NEW["id"], 41, other))
    assert shown(world)[OLD["id"]] == "current"


@pytest.mark.parametrize(
    "head",
    [
        "Approved 4 December 2029, review next year",
        "Approved 4 December 2029, to be reviewed next year",
        "Approved 4 December 2029, expires in the next financial year",
        "Licence renewal policy, approved 4 December 2029",
        "Contract renewal, approved 4 December 2029",
        "Performance review, approved by the board on 4 December 2029",
    ],
)
def test_a_word_about_the_future_does_not_undate_an_approval(world, head):
    world.send(OLD, edited(NEW["id"], 41, head))
    assert shown(world)[OLD["id"]] == "behind"


@pytest.mark.parametrize("start", ["Effective from 1 October 2029", "October 2029"])
@pytest.mark.parametrize(
    "line",
    [
        "This policy also covers claims rejected by Finance.",
        "This procedure applies to staff who did not pass probation.",
        "This policy applies to trips abroad, if approved by a director.",
        "Scope: courses not funded by the apprenticeship levy",
        "Overtime (if approved): time and a half",
        "If approved, you will be paid within a week.",
        "This policy applies from 1 October 2029 to courses not funded by the levy.",
        "This applies where a claim is rejected by Finance.",
        "These rates are payable if approved by a director.",
    ],
)
def test_a_refusal_of_something_that_it_covers_makes_no_document_a_draft(world, start, line):
    old = edited("Expenses policy 2024.md", 32, "Effective from 1 March 2024")
    world.send(old, edited("Expenses policy 2029.md", 41, f"{start}\n\n{line}"))
    assert shown(world) == {"Expenses policy 2029.md": "current"}


@pytest.mark.parametrize(
    "line",
    [
        "This policy takes effect if approved.",
        "This policy will apply if approved by the board.",
        "Outcome: rejected by the board",
        "Decision: not going ahead",
        "The motion did not pass.",
        "Put to the vote and did not pass.",
    ],
)
def test_an_edition_that_was_refused_replaces_nothing(world, line):
    old = edited("Expenses policy 2024.md", 32, "Effective from 1 March 2024")
    world.send(old, edited("Expenses policy 2029.md", 41, f"Effective from 1 October 2029\n\n{line}"))
    assert next(iter(shown(world).items())) == ("Expenses policy 2024.md", "current")


@pytest.mark.parametrize("line", ["Next review, agreed for", "Printed from the intranet, approved copy"])
def test_a_comma_does_not_make_the_day_of_a_review_or_a_print_the_documents_own(world, line):
    world.send(edited(OLD["id"], 32, f"Finance, March 2024\n\n{line} 1 December 2029"), NEW)
    assert next(iter(shown(world).items())) == (NEW["id"], "current")


def time_off(id, text):
    return upsert(id, f"Agreed by the board on 3 January 2029.\n\n{text}", title=id.removesuffix(".md"))


def test_a_rewritten_document_gives_way_to_one_that_lays_down_another_amount(world):
    text = "This guide rewrites our old rules on leave. Annual leave for employees now rises to 30 days."
    world.send(LEAVE_POLICY, time_off("Time off guide.md", text))
    assert [*shown(world, LEAVE).items()] == [("Time off guide.md", "current"), ("Leave policy.md", "behind")]


@pytest.mark.parametrize(
    ("id", "text"),
    [
        ("Time off guide.md", "The board rejected the demand to increase annual leave for employees to 30 days."),
        ("Time off guide.md", "Annual leave for employees rises to 30 days from 1 January 2031."),
        ("Time off guide.md", "Next year annual leave for employees increases to 30 days."),
        ("Time off guide.md", "In 1970 annual leave for employees was raised to 15 days."),
        ("Time off guide.md", "At Globex employees now get 30 days of annual leave."),
        ("Time off guide.md", "Contractors now get 10 days of annual leave."),
        ("Carry over rules.md", "Employees can now carry over 5 days of annual leave."),
        ("Long service policy.md", "After ten years of service, annual leave for employees rises to 30 days."),
        ("Night workers policy.md", "Employees on night shifts now get 28 days of annual leave."),
        ("Bereavement policy.md", "Employees get 5 days of paid leave after a death. This is on top of annual leave."),
        ("Capability procedure.md", "A manager may extend the annual leave of employees by 3 days."),
        ("Facilities update.md", "Leave is no longer booked on paper. Employees get 3 days to confirm annual leave."),
        ("Blog.md", "Our leave policy lags behind. Employees of other firms now get 30 days of annual leave."),
        ("tickets/T-4411", "Employees now get 30 days of annual leave."),
        ("Minutes on the leave policy.md", "Employees now get 30 days of annual leave."),
    ],
)
def test_a_later_text_that_lays_nothing_down_for_the_same_people_wins_nothing(world, id, text):
    world.send(LEAVE_POLICY, time_off(id, text))
    assert shown(world, LEAVE)["Leave policy.md"] == "current"


@pytest.mark.parametrize(
    ("one", "other", "differ"),
    [
        ("Notice is 2 weeks.", "Notice is 14 days.", False),
        ("Notice is two weeks.", "Notice is 10 working days.", True),
        ("Footage is kept for 30 days.", "Footage is kept for 1 month.", False),
        ("Footage is kept for 1 year.", "Footage is kept for 365 days.", False),
        ("Probation lasts 3 months.", "Probation lasts 13 weeks.", False),
        ("Leave lasts 52 weeks.", "Leave lasts 365 days.", False),
        ("Files are kept for 24 months.", "Files are kept for 2 years.", False),
        ("Probation lasts 13 weeks.", "Probation lasts 91 days.", False),
        ("Probation lasts 13 weeks.", "Probation lasts 90 days.", False),
        ("Leave lasts 364 days.", "Leave lasts 52 weeks.", False),
        ("Files are kept for 1.5 years.", "Files are kept for 18 months.", False),
        ("The test takes 1.5 hours.", "The test takes 90 mins.", False),
        ("The test takes 1.5 mins.", "The test takes 1.5 minutes.", False),
        ("The test takes 1.5 hours.", "The test takes 15 hours.", True),
        ("Claims close after 90 days.", "Claims close after 91 days.", True),
        ("Interest counts 360 days.", "Interest counts 365 days.", True),
        ("The limit is $1,500.", "The limit is $1500.00 in all.", False),
        ("The limit is £15.", "The limit is 15 days.", False),
        ("Ring by 8.30am.", "Ring by 10:00.", True),
    ],
)
def test_amounts_differ_by_their_values_and_only_within_one_kind(one, other, differ):
    (ours,), (theirs,) = (statements(each, None) for each in (one, other))
    assert ours.contradicts(theirs) == differ


@pytest.mark.parametrize(
    ("line", "day"),
    [
        ("Board action: adopted 05/19/2015; revised 02/21/2023", (2023, 2, 21)),
        ("TB-120 (Rev. 3/26)", (2026, 3)),
        ("These terms govern orders placed on and after the first day of March 2026.", (2026, 3)),
        ("- 9/2025: fee raised", (2025, 9)),
        ("Mandatory review: June 2031", None),
        ("Document generated by Confluence on Oct 02, 2026", None),
        ("Our desk moved to floor 2 on 5 January 2029.", None),
        ("Data Protection Act 2018", None),
    ],
)
def test_a_date_in_the_margins_is_the_documents_own_unless_it_is_told_of_something_else(line, day):
    assert Stored.of("Claims.md", None, f"{RULES.format(1)}\n\n{line}").read().dated == day


@pytest.mark.parametrize(
    "foot",
    [
        "Office closed from 24 December 2030.",
        "These rates will be indexed from 1 April 2031.",
        "From 1 January 2031 it will be reviewed yearly.",
        "Prices are fixed for two years from 1 June 2030.",
        "Employee signed: ________ Date: __/__/____",
        "Tabled and approved at the board meeting of 3 February 2029.",
        "Deadline for submission of claims: 30 days.",
        "Questions or suggestions? Email the travel desk.",
        "Further reading: NICE recommendation 1.4",
        "Not yet registered? Contact the travel desk.",
        "TODO: add a link to the booking form",
        "For new starters from 1 April 2031: see HR",
        "Football pitch hire: see the sports page.",
    ],
)
def test_a_last_line_about_something_else_keeps_the_higher_version_in_force(foot):
    assert states(["Refunds v1.md"], ["Refunds v2.md", "", foot]) == ["superseded", "current"]


@pytest.mark.parametrize(
    ("head", "foot"),
    [
        ("", "Approved by: ________"),
        ("PULLED 20/7/29. This replaces Refunds v1.", ""),
        ("The treasurer recommends that the board adopt the text below.", ""),
    ],
)
def test_a_higher_version_that_nobody_has_agreed_hides_nothing(head, foot):
    assert states(["Refunds v1.md"], ["Refunds v2.md", head, foot])[0] == "current"


def test_an_agreement_that_nobody_has_signed_hides_nothing():
    assert states(["Travel agreement v1.md"], ["Travel agreement v2.md", "", "Approved by: ________"])[0] == "current"


def test_a_form_is_blank_in_its_latest_edition_too():
    assert states(["Refund form v1.md"], ["Refund form v2.md", "", "Authorised by: ________"])[0] == "superseded"


def test_a_text_that_only_cites_a_rule_does_not_replace_it(world):
    email = "Date: 3 November 2029\n\nMy meal cost 55 euros, which is over the daily meal allowance in FIN-04."
    world.send(edited("FIN-04 Claims policy.md", 32, "Approved March 2024"), upsert("Email from Sam.md", email))
    assert shown(world)["FIN-04 Claims policy.md"] == "current"


def test_a_policy_that_points_to_an_faq_is_no_faq():
    assert not Stored.of("Leave policy.md", None, "Approved March 2024. See also the leave FAQ.").read().is_informal


def test_a_stray_copy_gives_way_unless_the_question_has_its_name(world):
    stray = OLD | {"id": "Handouts/Allowances - kiosk printout.md", "title": "Allowances"}
    world.send(stray, NEW | {"id": "Allowances F29.md", "title": "Allowances"})
    assert shown(world) == {"Allowances F29.md": "current", stray["id"]: "behind"}
    assert shown(world, "What is the daily meal allowance at the kiosk?")[stray["id"]] == "current"


def test_a_forms_blank_lines_are_read_at_once():
    """They took time that doubled with each underscore."""
    assert not Stored.of("Form.md", None, f"Typed up: {'_' * 200}\n\nPaid for {'_' * 200} on the day").read().status
