"""Which document is in force, from names and heads alone."""

from itertools import product

import pytest

from freshline_core.editions import labels
from freshline_core.editions.families import Families, Member
from freshline_core.editions.questions import chosen, is_called_by, read_question
from freshline_core.editions.sentences import retells, words_of
from freshline_core.editions.stored import Stored, prints_of

BODY = "Staff may claim {} euros a day for meals. Receipts go to the finance office. Claims are paid each month."
HISTORY = "| Version | Status |\n|---|---|\n| 0.1 | Draft |\n"
TODAY = (2030, 3, 1)


def member(number, path, title, text):
    stored = Stored.of(path, title, text)
    return Member(number, number, "s", path, path, stored.read(), prints_of(stored.prints), prints_of(b""))


def judged(*files):
    """Each file is a path, or that with the first lines of its text."""
    members = []
    for number, file in enumerate(files):
        path, head = file if isinstance(file, tuple) else (file, "")
        title = head[2:].partition("\n")[0] if head.startswith("# ") else None
        members.append(member(number, path, title, f"{head}\n\n{BODY.format(number)}"))
    return members, Families.of(members, TODAY)


@pytest.mark.parametrize(
    ("state", "other", "in_force"),
    [
        ("superseded", "Archive/Expenses policy 2021.docx", "Finance/Expenses policy 2025.docx"),
        ("superseded", *((f"Org chart {day}.md", "# Org chart") for day in ("2026-03-10", "2026-09-08"))),
        ("superseded", "Complaints procedure (old - keep for ref).md", "Complaints procedure.md"),
        ("superseded", "Complaints procedure (superseded, see the wiki).md", "Complaints procedure.md"),
        ("superseded", "Complaints procedure (archived by JS).md", "Complaints procedure.md"),
        ("draft", "Complaints procedure - draft for board.md", "Complaints procedure.md"),
        ("draft", "Complaints procedure (draft 2 with JS changes).md", "Complaints procedure.md"),
        ("superseded", "Travel v9.md", "Travel v10.md"),
        ("superseded", "Leave policy/Issue I.md", "Leave policy/Issue II.md"),
        ("superseded", "Kitchen cleaning issue 2.md", "Kitchen cleaning issue 3.md"),
        (
            "superseded",
            ("FN 14-23 Wind.md", "# Fleet Notice 14/23: Wind"),
            ("FN 05-26 Freight.md", "Fleet Notice 14/23 is hereby cancelled and should be taken down."),
        ),
        ("superseded", ("Outage.md", "Nobody maintains this page now. Go to [Offline](offline.md)."), "offline.md"),
        (
            "superseded",
            (
                "Counter/Prints/CoC for counter.md",
                "# Conditions\n\nUpdated 9 May 2024\n\nAsk us if you are in doubt.",
            ),
            ("Site/conditions.md", "# Conditions\n\nUpdated 12 June 2026\n\nPlease read all of these first."),
        ),
        *(
            (
                state,
                (f"Loading rules - {name}.md", f"# Loading rules\n\n{head}\n\n## Limits"),
                ("Loading rules.md", "# Loading rules\n\n10 April 2024"),
            )
            for state, name, head in (
                ("draft", "union claim Nov29", "The union's proposed wording. Without prejudice."),
                ("draft", "modelling", "This has not been to the Board. Do not quote to customers."),
                ("future", "new gate", "Approved December 2029. Starts with the new gate on 10 January 2031."),
                ("superseded", "repairs", "While the rams are mended. They apply from 7 May to 30 June 2026 only."),
            )
        ),
        ("superseded", "Archive/Guide to the archive.md", "Guide to the archive.md"),
        ("superseded", "Archive/Using the email archive.md", "IT/Using the email archive.md"),
        ("superseded", "Fleet notice 14.md", ("Fleet notice 19.md", "This notice cancels Fleet notice 14.")),
        ("superseded", "Buying rules.md", ("How we buy.md", "This policy hereby revokes the Buying Rules.")),
        ("superseded", "zz_Manual handling.docx", "Manual handling.docx"),
        ("superseded", "QP-3_iss01.docx", "QP-3_iss02.docx"),
        ("superseded", "Viagens - 1.ª edição.md", "Viagens - 2.ª edição.md"),
        ("superseded", "【旧】出張規程.txt", "出張規程.txt"),
        (
            "superseded",
            ("Sale terms NEW.md", "For orders placed on or after 01/02/2022"),
            ("Sale terms.md", "For orders placed on or after 01/09/2026"),
        ),
        ("superseded", "Loading rev A.pdf", "Loading rev C.pdf"),
        ("superseded", "Rates FY24-25.xlsx", "Rates FY26-27.xlsx"),
        ("superseded", "Leave_OLD.docx", "Leave.docx"),
        ("superseded", "Leave FINAL.docx", "Leave FINAL_final_MO.docx"),
        ("superseded", "docs/1.9/limits.md", "docs/2.10/limits.md"),
        ("superseded", "docs/v2/limits.md", "docs/latest/limits.md"),
        ("superseded", "docs/v1/limits.md", "docs/limits.md"),
        ("superseded", "Alt/Reiserichtlinie.docx", "Reiserichtlinie.docx"),
        ("superseded", "差旅制度 2023年.docx", "差旅制度 2025年.docx"),
        ("superseded", ("Parking 3rd Nov 2022.md", "# Parking"), ("Parking 15.03.26.md", "# Parking")),
        ("superseded", "Buying rules.md", ("Finance/How we buy.md", "This guide replaces the Buying Rules of 2021.")),
        ("superseded", ("adr/0004-queue.md", "## Status\n\nSuperseded by ADR-12"), "adr/0012-log.md"),
        ("withdrawn", ("Hotline.txt", "WITHDRAWN. Do not use. See Recall Steps."), "Recall Steps.txt"),
        ("draft", "Travel policy 2031 DRAFT.docx", "Travel policy 2025.docx"),
        ("draft", ("Visits issue 5.md", "| Status | Out for consultation |\n|---|---|"), "Visits issue 4.md"),
        ("draft", "site/docs/limits.md", "site/versioned_docs/version-3.1/limits.md"),
        ("draft", "en/latest/limits.html", "en/stable/limits.html"),
        ("draft", "6.1-beta.2/limits.html", "6.0/limits.html"),
        ("superseded", "Policies/2023/Annual leave.docx", "Policies/2025/Annual leave.docx"),
        ("superseded", "HR-POL-004_Rev2_Leave.docx", "HR-POL-004_Rev3_Leave.docx"),
        ("superseded", "230401 Leave policy.docx", "250401 Leave policy.docx"),
        ("superseded", "Leave policy 23-24.docx", "Leave policy Mar 25.docx"),
        ("superseded", "Handbook (first edition).pdf", "Handbook (second edition).pdf"),
        ("superseded", "Policy on returns 2021.docx", "Policy on returns 2025.docx"),
        ("superseded", "Data migration policy v1.docx", "Data migration policy v2.docx"),
        ("superseded", "ISO 9001-2008.pdf", "ISO 9001-2015.pdf"),
        ("superseded", "Old intranet/HR/Leave.docx", "Intranet/HR/Leave.docx"),
        ("superseded", "docs/1.x/limits.md", "docs/2.x/limits.md"),
        ("superseded", "docs/v1-2/limits.md", "docs/v1-10/limits.md"),
        ("superseded", "docs/2023.1/logs.md", "docs/2024.2/logs.md"),
        ("superseded", ("Leave v7.md", "Effective 1 May 2019"), ("Leave v1.md", "Effective 1 May 2025")),
        ("superseded", ("Leave.md", "Version 2"), ("Leave (1).md", f"{HISTORY}| 3.0 | Approved |")),
        ("superseded", ("Travel policy 2021.md", "# Travel"), ("Travel policy 2025.md", "# Travel and meals")),
        ("superseded", ("Taxis v1.md", "# Taxis V1\nTaxis V1\nTaxis V1"), ("Taxis v2.md", "# Taxis V2")),
        ("draft", "api/v2beta1/users.md", "api/v1/users.md"),
        ("draft", "Leave DRAFT policy v3.docx", "Leave policy v2.docx"),
        ("draft", ("Draft leave policy.md", "# Draft leave policy"), ("Leave policy.md", "# Leave policy")),
        ("draft", ("adr/5-log.md", "Status: Rejected\nSupersedes: ADR-2"), "adr/2-queue.md"),
        ("superseded", ("Tip-offs.md", "Policy CORP-007."), ("Speak up.md", "This policy replaces CORP-007.")),
        ("superseded", ("bleeps Aug25.txt", "BLEEP LIST"), ("bleeps Apr26.txt", "BLEEP LIST")),
        ("future", ("Bin days 2031.md", "# Bin days"), ("Bin days 2029.md", "# Bin days")),
        ("superseded", ("Backup policy v1.md", "# Backup policy"), ("Backup policy v2.md", "# Backup policy")),
        ("superseded", "Consultation procedure 2021.md", "Consultation procedure 2026.md"),
        ("superseded", "Policies/Current/Conduct v5.md", "Policies/Current/Conduct v6.md"),
        ("superseded", "Contacts up to March 2025.md", "Contacts.md"),
        ("withdrawn", "Contacts - NOT CURRENT.md", "Contacts.md"),
        ("draft", "To be ratified/Leave v3.md", "Leave v2.md"),
        ("superseded", "Painting Rev J.pdf", "Painting Rev K.pdf"),
        ("superseded", "Exam rules AY2324.pdf", "Exam rules AY2627.pdf"),
        ("superseded", "docs/9.6/vacuum.md", "docs/16/vacuum.md"),
        ("superseded", ("docs/1.0/start.md", "# Start"), ("docs/2.0/intro/start.md", "# Start")),
        ("superseded", ("WI-112_A.pdf", "WI-112 Revision A"), ("WI-112_B.pdf", "WI-112 Revision B")),
        ("superseded", ("SPC-3-P02.pdf", "Rev: P02"), ("SPC-3-C01.pdf", "Rev: C01")),
        ("superseded", ("Gym v2.md", ""), ("Gym FINAL.md", "Supersedes: version 2")),
        ("superseded", ("Gym v2.md", "Next review: May 2024"), ("Gym FINAL.md", "Next review: May 2031")),
        ("superseded", ("Data policy 2018.md", ""), ("Data policy.md", "Laptops are encrypted since May 2025.")),
        ("superseded", ("Leave.md", "Review date: May 2029\nDate: May 2024"), ("Leave (1).md", "Date: May 2026")),
        ("superseded", ("Leave.md", "Revised: 3/1/2018"), ("Leave (1).md", "Revised: 3/1/2018, 5/1/2026")),
        (
            "superseded",
            ("Pool rules.md", "It stays shut until May 2029.\nMay 2023"),
            ("Pool rules (2).md", "June 2026"),
        ),
        ("superseded", "Consent policy.md", ("Treatment policy.md", "Previously known as: Consent policy")),
        ("superseded", "Auto policy.md", ("Lending.md", "The Auto policy is rescinded and replaced by this policy.")),
        ("superseded", "TB-2021-04 Bolts.md", ("TB-2026-02 Anchors.md", "This bulletin supersedes TB-2021-04.")),
        ("superseded", ("foxy/launch.md", "You're reading an old version of these docs."), "jazzy/launch.md"),
        ("superseded", "rfc2068.txt", ("rfc2616.txt", "Obsoletes: 2068                 J. Smith")),
        ("superseded", ("sep-4.rst", "Status:\n\nAccepted\n\nSuperseded-By:\n\nSEP-9"), "sep-9.rst"),
        ("superseded", ("pep-0438.rst", f"PEP: 438 Author: {'A. Writer, ' * 30}Superseded-By: 470"), "pep-0470.rst"),
        ("future", "Pay policy 2031 v1.md", "Pay policy 2031 v2.md"),
        ("draft", "Pay policy 2031 DRAFT.md", "Pay policy 2031.md"),
        ("draft", ("Pets policy v3.md", "Proposed wording for approval by the board"), "Pets policy v2.md"),
        ("future", ("Swaps - from Apr.md", "These arrangements start on Monday 8 April 2030."), "Swaps.md"),
        ("future", ("Tariff v2.md", "New prices w.e.f. 1 May 2030"), "Tariff v1.md"),
        ("superseded", "Price list SS29.xlsx", "Price list AW29.xlsx"),
        ("superseded", "Password standard.md", "Password standard - NEW w.e.f. 01.12.2029.md"),
        ("future", "Leave policy effective 2030-09-01.md", "Leave policy 2028.md"),
        ("superseded", "Absence policy.md", ("Wellbeing.md", "May 2029. This takes the place of the Absence Policy.")),
        (
            "superseded",
            ("Incident callout.txt", "Updated 03/02/2023"),
            ("Incident callout (2).txt", "Updated 19/10/2026"),
        ),
        ("future", ("On-call v2.md", "Effective from 1 April 2030."), "On-call v1.md"),
    ],
)
def test_one_gives_way_to_the_other(state, other, in_force):
    (old, new), families = judged(other, in_force)
    assert (families.verdict(old)[:2], families.verdict(new).state) == ((state, new), "current")


@pytest.mark.parametrize(
    "files",
    [
        ["Annual report 2023.pdf", "Annual report 2024.pdf"],
        ["Minutes 2025-03-11.md", "Minutes 2025-09-16.md"],
        ["daily/2026-03-12.md", "daily/2026-04-03.md"],
        ["INV-2024.txt", "INV-2025.txt"],
        ["releases/v3.9.0.md", "releases/v3.10.0.md"],
        ["Site guide Cork 2024.txt", "Site guide Venlo 2026.txt"],
        ["Fire plan Old Town issue 2.md", "Fire plan New Town issue 5.md"],
        ["Tag datasheet.md", "Tag V2 datasheet.md"],
        [("Ireland/Leave policy v2.md", "# Leave"), ("Poland/Leave policy v5.md", "# Leave")],
        [("Database backup.md", "# Database backup"), ("Database.md", "# Database")],
        [("Complaints Q1 2026.md", "# Complaints"), ("Complaints Q2 2026.md", "# Complaints")],
        [("Draft and archive policy.md", "# Draft and archive policy\n\n## Drafts\n\nA draft says DRAFT on top.")],
        [("Escaping.md", "Other characters are dropped. Replaced by underscores, they stay unique.")],
        [("Minutes.md", "These rates take effect on 1 April 2031.")],
        [("Minutes 2025-03.md", "# Board minutes"), ("Minutes 2025-09.md", "# Board minutes")],
        [("Incident report.docx", "Updated 3 May 2023"), ("Incident report (2).docx", "Updated 3 May 2024")],
        *(
            [(f"{name}.docx", "Revised 3 May 2023"), (f"{name} (2).docx", "Revised 9 June 2024")]
            for name in ("Minutes of the board", "Incident - forklift", "Invoice Acme", "Incident response at Leeds")
        ),
        [("Minutes of the board.md", "Updated 3 May 2029\n\nThese rates take effect on 1 April 2031.")],
        ["Library/Archives/Visiting the County Archives.md"],
        ["Sailing 14.md", ("News.md", "Sailing 14 is cancelled.")],
        ["Fleet notice 14.md", ("Fleet notice 15.md", "Fleet notice 14 is cancelled when the ramp is mended.")],
        [("Canteen.md", "# Canteen\n\nIt is shut from 3 May to 9 May 2026.\n\n## Meals")],
        [("Shifts.md", "# Shifts\n\nSwaps that are not approved are not paid.")],
        ["Booking.md", ("Cancelling.md", "This form cancels the booking.")],
        [
            "Insurance policy.md",
            ("Leaving.md", "Cancels the insurance policy. This form cancels your insurance policy."),
        ],
        ["Lease amendment 2022.docx", "Lease amendment 2024.docx"],
        ["Winch manual AW10.pdf", "Winch manual AW20.pdf"],
        ["MV Skua.md", ("MV Petrel.md", "A hybrid boat has joined the route. This replaces the MV Skua.")],
        [
            (f"Opening hours{month}.md", f"# Opening hours\n\nUpdated 3 {written} 2029\n\nParcels go to the side door.")
            for month, written in (("", "May"), (" in December", "November"))
        ],
        ["Minutes of Standards Board 2024-03-12.docx", "Minutes of Standards Board 2024-06-12.docx"],
        [("Minutes.docx", "Date: 3 May 2023"), ("Minutes (2).docx", "Date: 3 May 2024")],
        [("Standup 2024-03-01.md", "# Standup"), ("Standup 2024-03-02.md", "# Standup")],
        [("Leeds.docx", "# Fire procedure v2"), ("York.docx", "# Fire procedure v3")],
        [("On Ubuntu 22.04.md", "# On Ubuntu 22.04"), ("On Ubuntu 24.04.md", "# On Ubuntu 24.04")],
        [(f"Server {year} guide.md", f"# Server {year} guide\n" + f"Server {year}. " * 2) for year in (2019, 2022)],
        [("issue-101.md", "# Crash on start"), ("issue-102.md", "# Slow search")],
        ["Issue I.md", "Issue II.md", "Issue III.md"],
        ["Newsletter/Issue 12/index.md", "Newsletter/Issue 12/Sports day.md", "Newsletter/Issue 13/index.md"],
        [(f"Partners mtg {day}.md", "# Partners mtg") for day in ("2026-03-10", "2026-09-08")],
        [(f"Board {day}.md", "# Board\n\nPresent: Ann, Bob") for day in ("2026-03-10", "2026-09-08")],
        [(f"{year}/Tuesday club.md", "# Tuesday club\n\n## Attendees\n\nAnn, Bob") for year in (2025, 2026)],
        ["Fire procedure (old building).md", "Fire procedure.md"],
        ["Products (withdrawn for safety).md"],
        ["tracker/issue-12.md", "tracker/issue-13.md"],
        ["Gazette Issue 1.md", "Gazette Issue 2.md"],
        ["Leave policy v1.md", "Leave policy version I.md"],
        ["Room 2.14.md", "Room 2.15.md", "10.0.0.1.md", "10.0.0.2.md", "Form 2040.pdf", "Form 2010.pdf"],
        ["Price list v2 SE.xlsx", "Price list v3 DK.xlsx"],
        ["Leave policy v2.docx", "Leave policy FINAL.docx"],
        ["env/dev/runbook.md", "env/prod/runbook.md"],
        ["HR/Current/Leave.md", "HR/Development/Mentoring.md", "main/Travel v2.md", "main/Badges v1.md"],
        [(f"Engine V{n}.md", f"# Engine V{n}\nThe V{n} is fitted to our trucks.") for n in (6, 8)],
        [("Ward 1-1.md", "# Ward 1 1\nVersion 1"), ("Ward 1-2.md", "# Ward 1 2\nVersion 2")],
        ["docs/2.0/limits.md", "docs/2.0.1/fixes.md"],
        [("Paying by bank draft.md", "# Paying by bank draft"), ("DRAFT BEER.md", "# DRAFT BEER")],
        ["Schedule 2.md", ("Change.md", "This agreement replaces clause 4 in the lease and Schedule 2.")],
        [("a.md", "This policy replaces b.md"), ("b.md", "This policy replaces a.md")],
    ],
)
def test_look_alikes_all_stay_current(files):
    members, families = judged(*files)
    assert [families.verdict(each).state for each in members] == ["current"] * len(files)


@pytest.mark.parametrize(
    "paths",
    [
        ("Customer form.docx", "New customer form.docx"),
        ("Adults policy.docx", "Older adults policy.docx"),
        ("Warning procedure.docx", "Final warning procedure.docx"),
        ("Policy 1.1.docx", "Policy 1.2.docx"),
        ("IT/Schedule.md", "IT/Backup/Schedule.md"),
    ],
)
def test_a_doubtful_mark_joins_only_texts_that_are_alike(paths):
    texts = [BODY, "Badges are kept at the front desk."]
    for bodies, states in ((texts, {"current"}), ([BODY, BODY], {"current", "superseded"})):
        members = [member(at, paths[at], None, text) for at, text in enumerate(bodies)]
        assert {Families.of(members, TODAY).verdict(each).state for each in members} == states


@pytest.mark.parametrize(
    ("state", "head"),
    [
        ("current", "Do not use: U, IU, QD."),
        ("current", "DO NOT USE the lift in a fire."),
        ("current", "Previous version: 2"),
        ("current", "This directive is deprecated."),
        ("current", "Superseded: Leave policy v2"),
        ("current", "Superseded by: Not applicable"),
        ("current", "| Superseded | No |\n| Owner | HR |"),
        ("current", "Status: draft, open or paid"),
        ("current", "An order then has status: cancelled."),
        ("current", "| Status | Meaning | Who |\n|---|---|---|\n| Draft | Not sent | You |\n| Sent | Gone | Us |"),
        ("current", "## Draft\n\nIt is not sent yet."),
        ("current", f"{HISTORY}| 1.0 | Approved |"),
        ("current", "Printed copies of this document are out of date."),
        ("current", "This policy applies until it is replaced by a later version."),
        ("current", "If this policy is withdrawn, staff are told."),
        ("current", "The certificate is in the vault. Expires: 2029-04-01."),
        ("current", "Valid until 2029/30"),
        ("draft", f"{HISTORY}| 1.0 | Approved |\n| 1.1 | Draft |"),
        ("draft", "DRAFT FOR THE BOARD"),
        ("draft", "| Owner | HR |\n|---|---|\n| Approved by | ______ (pending) |"),
        ("withdrawn", "# Staff: [Deprecated] Leave"),
        ("future", "This version comes into operation on 1 April 2031."),
        ("withdrawn", "Withdrawn on 3 May 2022"),
        ("withdrawn", "Valid for deliveries 1 March 2026 to 31 August 2026"),
        ("current", "Building work starts on 1 April 2031."),
        ("withdrawn", "Temporary rules while the roof is mended. They apply from 2 June 2026 to 18 September 2026."),
        ("withdrawn", "# Interim leave\n\nTemporary rules apply from 2 June 2026 to 18 September 2026."),
        ("current", "Special rates apply from 20 December 2029 to 2 January 2030."),
        ("current", "Emergency arrangements apply from 1 April 2031."),
        ("current", "Charges are waived for holders of green permits. They are valid until 1 April 2026."),
        ("current", "Charges for green permits are waived. They are valid until 1 April 2026."),
        ("current", "The rules mention two new car parks. They start on 1 April 2031."),
        ("current", "Parking permits are blue. They apply from 2 June 2026 to 18 September 2026."),
        ("current", "The parking scheme starts on 1 April 2031."),
        ("current", "The discount code expires on 1 April 2021."),
        ("current", "A contractor tests the lights, starting 1 April 2031."),
        ("current", "We have a new insurer, effective 1 April 2031."),
        ("current", "The yard closes for repairs. This starts on 1 April 2031."),
        ("current", "Staff can now lease a bicycle. The scheme starts on 1 April 2031."),
        ("current", "Starting 1 April 2031, the canteen shuts at three."),
        ("future", "# Parking\n\nThe parking scheme starts on 1 April 2031."),
        ("future", "Dues for visiting vessels of all sizes, effective 1 April 2031"),
        ("future", "It was agreed by the whole board. It starts on 1 April 2031."),
        ("future", "Staff can now lease a bicycle. This policy starts on 1 April 2031."),
        ("future", "Staff can now lease a bicycle. This process starts on 1 April 2031."),
        ("future", "Staff can now lease a bicycle. These prices apply from 1 April 2031."),
        ("future", "The 2031 fees apply from 1 April 2031."),
        ("future", "Starting 1 April 2031"),
        ("current", "Your notice period starts on 1 April 2031."),
        ("withdrawn", "Valid from 1 January 2024 to 31 December 2024"),
        ("withdrawn", "This policy ceased to apply on 1 May 2022."),
        ("superseded", "Superseded by the Time Off policy."),
    ],
)
def test_what_a_head_says_of_its_own_document(state, head):
    (only,), families = judged(("Leave.md", head))
    assert families.verdict(only).state == state


def twins(*files):
    """The states of files with one title and text, each given as its path and its last line."""
    text = "# Laptops\n\n" + BODY + " Broken ones go back to the help desk. Lost ones are locked at once.\n\n{}"
    members = [member(at, path, "Laptops", text.format(at, last)) for at, (path, last) in enumerate(files)]
    return members, Families.of(members, TODAY)


@pytest.mark.parametrize(
    "files",
    [
        [("IT/Laptops.docx", "Help desk - Rev. 11/2023"), ("Shared/Handover/Laptops.docx", "Help desk - Rev. 02/2026")],
        [("Laptops NEW.docx", "Agreed by the board, 3-9-22"), ("Laptops.docx", "Agreed by the board, 7-15-26")],
        [("Laptops for the team.docx", "Spring 2026"), ("Laptops.docx", "Fall 2026")],
        [("Fundraising/Laptops.docx", "May 2023"), ("Policies/Laptops.docx", "May 2026")],
        [("Laptops.docx", "May 2023"), ("Laptops 2.docx", "May 2026")],
        [
            ("Wards/Useful/kit.pdf", "Document ID: CG014\nVersion 3"),
            ("IT/Laptops.pdf", "Document ID: CG014\nVersion 4"),
        ],
        [("Laptop list.xlsx", "For use 1 Jan 2029 to 31 Dec 2029"), ("Laptops 30 agreed.xlsx", "From 1 Jan 2030")],
        [("Laptops v14.xlsx", ""), ("Laptops v15 MASTER.xlsx", "")],
        [("QP004417.pdf", "Issue 6"), ("QP005902.pdf", "Issue 7")],
        [("print ready.pdf", "IT 023. Printed 03/2021"), ("final proof.pdf", "IT 023. Printed 09/2025")],
        [(f"Laptops {digit * 32}.md", f"Written in May 202{digit}") for digit in "14"],
    ],
)
def test_twins_are_editions_whatever_their_paths(files):
    (old, new), families = twins(*files)
    assert (families.verdict(old)[:2], families.verdict(new).state) == (("superseded", new), "current")


@pytest.mark.parametrize(
    "files",
    [
        [("Leeds/Laptops.docx", "May 2023"), ("York/Laptops.docx", "May 2026")],
        [("Laptops Leeds.docx", "May 2023"), ("Laptops York.docx", "May 2026")],
        [("Laptops 1.docx", "May 2023"), ("Laptops 2.docx", "May 2026")],
        [("10423.pdf", "May 2023"), ("10424.pdf", "May 2026")],
        [("Laptops.docx", "May 2023"), ("Laptops contractors.docx", "This is for contractors.\n\nMay 2026")],
        [("IT/Laptops.docx", "May 2023"), ("Offices/Dublin/Laptops.docx", "It holds in Ireland.\n\nMay 2026")],
        [("Laptops (1).docx", "Review in May 2033"), ("Laptops.docx", "May 2029")],
        [("Laptops Block A.docx", "May 2023"), ("Laptops Block B.docx", "May 2026")],
    ],
)
def test_one_template_for_several_things_is_not(files):
    members, families = twins(*files)
    assert {families.verdict(each).state for each in members} == {"current"}


def test_a_question_with_the_words_by_which_a_twin_differs_names_it():
    (own, usual), _ = twins(("Laptops Scotland.docx", "May 2023"), ("Laptops.docx", "May 2026"))
    assert is_called_by("How long do laptops last in Scotland?", own, usual)
    assert not is_called_by("How long do laptops last?", own, usual)


def test_a_question_with_a_twins_folder_names_it():
    (own, usual), _ = twins(("Offices/Dublin/Laptops.docx", "May 2023"), ("IT/Laptops.docx", "May 2026"))
    assert is_called_by("How long do laptops last in Dublin?", own, usual)


@pytest.mark.parametrize(
    ("name", "titles", "states"),
    [
        ("HL7", ("HL7 v2", "HL7 v3"), ["current", "current"]),
        ("HL7", (None, None), ["current", "current"]),
        ("Onboarding", ("Onboarding", "Onboarding"), ["superseded", "current"]),
        ("Leave policy", ("Leave policy v2", "Leave policy v3"), ["superseded", "current"]),
    ],
)
def test_a_number_that_may_be_a_products_hides_nothing_without_more_evidence(name, titles, states):
    texts = ["Messages are segments that pipes divide.", "Documents are signed before they are sent."]
    members = [member(at, f"{name} v{at + 2}.md", titles[at], text) for at, text in enumerate(texts)]
    assert [Families.of(members, TODAY).verdict(each).state for each in members] == states


@pytest.mark.parametrize("head", ["WITHDRAWN", "Valid until 31 May 2029"])
def test_the_end_of_the_last_edition_does_not_bring_back_the_one_before(head):
    members, families = judged("Hire terms v2.md", ("Hire terms v3.md", head))
    assert [families.verdict(each)[:2] for each in members] == [("superseded", None), ("withdrawn", None)]


@pytest.mark.parametrize("paths", [("1.0/a.md", "dev/b.md"), ("en/stable/a.md", "en/latest/b.md")])
def test_a_page_that_no_release_has_yet_is_a_draft(paths):
    members, families = judged(*paths)
    assert [families.verdict(each).state for each in members] == ["current", "draft"]


def test_the_release_of_which_latest_is_a_copy_is_current_and_is_not_served_twice():
    members = [member(at, f"{folder}/a.md", None, BODY) for at, folder in enumerate(["0.9", "0.10", "latest"])]
    verdicts = [Families.of(members, TODAY).verdict(each)[:2] for each in members]
    assert verdicts == [("superseded", members[2]), ("current", members[2]), ("current", None)]


def test_a_history_at_the_end_numbers_and_dates_its_document():
    history = "| Date | Revision | Change |\n|---|---|---|\n| 4 May 2019 | A | First |\n| 1 July 2026 | 2 | Locks |\n"
    marks = member(0, "Permits.md", "Permits", f"{BODY * 20}\n\n{history}\n{BODY * 4}").marks
    assert (marks.number, marks.issued) == ((2,), (2026, 7, 1))


def test_a_title_field_counts_before_the_first_heading_below_it():
    text = "PEP: 314 Title: Package metadata Author: A. Writer\n\n# Abstract"
    assert member(0, "pep-0314.rst", "Abstract", text).marks.title == "package metadata"


def test_marks_that_were_stored_with_fewer_fields_are_read():
    stored = Stored.of("Leave v2.md", None, BODY)
    assert stored._replace(marks=stored.marks[:22]).read().number == (2,)


@pytest.mark.parametrize("odd", ["", " v2", "final " * 800, "9" * 5_000, "a." + "\n" * 100_000], ids=len)
def test_any_name_text_or_field_can_be_read(odd):
    assert Stored.of(odd, odd, odd).named(odd, odd, {"version": odd, "supersedes": odd}).read().keys


@pytest.mark.parametrize(
    ("question", "places"),
    [
        ("What may I claim?", []),
        ("What may I claim in the latest version?", []),
        ("How do I draft a claim for an old laptop?", []),
        ("What could staff who joined before 2023 claim?", []),
        ("I joined in 2021, so what may I claim?", []),
        ("I took this job in 2021, what may I claim?", []),
        ("Can I claim for my 2021 Ford?", []),
        ("Is a trip of 1.0 days paid under section 1.0?", []),
        ("How do I upgrade from v1?", []),
        ("What if my claim is withdrawn?", []),
        ("How often are laptops replaced?", []),
        ("When must a ladder be withdrawn from the guide?", []),
        ("What is the cancelled booking policy?", []),
        ("What is the backup procedure?", []),
        ("Do former staff get the allowance?", []),
        ("Who approves a draft agreement?", []),
        ("What is the next step in the process?", []),
        ("What does the current policy allow, not the old version?", []),
        ("What do I do if my flight has changed?", []),
        ("What is the difference between economy and premium?", []),
        ("When can I change my flight?", []),
        ("What did v1 allow?", [0]),
        ("Who approved claims in 2021?", [0]),
        ("I wonder what it was in 2021", [0]),
        ("What did the first version allow?", [0]),
        ("What was I allowed to claim in 2021?", [0]),
        ("What was the allowance before 2025?", [0]),
        ("What did the old travel and expenses policy allow?", [0]),
        ("Has the allowance changed?", [0, 1]),
        ("Compare v1 and v2", [0, 1]),
        ("How would the draft change the allowance?", [1, 2]),
        ("What did the 2021 policy allow?", [0]),
        ("What was the allowance in 2023?", [0]),
        ("What did the old travel policy allow?", [0]),
        ("What does the draft propose?", [2]),
        ("What did the 2025 draft propose?", [2]),
        ("What did the draft of v2 propose?", [2]),
        ("What did the old policy allow, which was replaced in March 2025?", [0]),
        ("Can I use the old form under the 2025 policy?", [1]),
        ("What does the 2025 policy that replaced the old policy allow?", [1]),
        ("Under v2, who signs the draft agreement?", [1]),
        ("What changed in v2?", [0, 1]),
        ("How has the allowance changed?", [0, 1]),
    ],
)
def test_what_a_question_names(question, places):
    members, families = judged("Travel policy 2021 v1.md", "Travel policy 2025 v2.md", "Travel policy draft.md")
    assert chosen(read_question(question), families.family(members[1]), families) == [members[at] for at in places]


def test_the_issues_of_a_periodical_and_the_leases_of_two_years_all_stay_current():
    texts = {
        "Gazette - Issue 7.html": "The spring fair raised nine hundred pounds. Our new boiler arrives in May.",
        "Gazette - Issue 8.html": "Three apprentices joined the workshop. The choir sings on the last Friday.",
        "2018/Lease agreement.docx": BODY.format(1),
        "2025/Lease agreement.docx": BODY.format(2),
    }
    members = [member(number, path, None, text) for number, (path, text) in enumerate(texts.items())]
    assert {Families.of(members, TODAY).verdict(each).state for each in members} == {"current"}


def test_notes_that_are_named_by_their_days_and_only_share_a_template_all_stay_current():
    template = "# Board\n\nThe chair opened at nine sharp. The next date is still open."
    days = {
        "2026-03-10": "A new boiler was ordered. Rents rise by two percent. The roof needs new slates.",
        "2026-09-08": "Three apprentices join in May. Parking stays free for all. The audit found no faults.",
    }
    members = [member(at, f"Board {day}.md", "Board", f"{template} {days[day]}") for at, day in enumerate(days)]
    assert {Families.of(members, TODAY).verdict(each).state for each in members} == {"current"}


@pytest.mark.parametrize(
    ("head", "state"),
    [
        ("This is no longer current.", "withdrawn"),
        ("This is out of date - ask the office.", "superseded"),
        ("Note: this is out of date.", "superseded"),
        ("This is superseded by the Travel guide.", "superseded"),
        ("# Meals\n\n## Vouchers\n\nThis is no longer used.", "current"),
        ("This is old news to most staff.", "current"),
        ("This is revoked by the administrator when a laptop is lost.", "current"),
        ("This is archived by the clerk after six years.", "current"),
        ("This is not approved by the FDA.", "current"),
        ("We had a fax line. This is no longer in use.", "current"),
    ],
)
def test_a_page_with_no_other_edition_is_believed_about_itself(head, state):
    (page,), families = judged(("Meals.md", head))
    assert families.verdict(page).state == state


def test_a_periodical_that_is_written_on_a_template_keeps_every_issue():
    members, families = judged(*((f"Gazette {n}.md", f"# Gazette - Issue {n}") for n in (7, 8)))
    assert {families.verdict(each).state for each in members} == {"current"}


@pytest.mark.parametrize(
    ("head", "today", "state"),
    [
        ("", (2030, 3, 1), "future"),
        ("", (2030, 4, 1), "current"),
        ("1 September 2030 to 31 August 2031", (2030, 6, 1), "future"),
        ("1 January 2030 to 30 June 2031", (2030, 3, 1), "current"),
    ],
)
def test_a_year_that_spans_two_begins_in_april_unless_its_text_says_when(head, today, state):
    members, _ = judged("Fees policy 2029-30.md", ("Fees policy 2030-31.md", f"# Fees policy\n\n{head}"))
    assert Families.of(members, today).verdict(members[1]).state == state


@pytest.mark.parametrize(
    ("question", "places"),
    [
        ("What were the fees in 27/28?", [0]),
        ("What are the fees for 27-28 days?", []),
        ("What will the fees be in the unreleased version?", [2]),
        ("What is changing in the fees?", [1, 2]),
        ("What are the fees from April?", [2]),
        ("How are the fees going to change next year?", [1, 2]),
        ("Which fees apply, and how will they change?", [1, 2]),
        ("What is the fee for changing a booking?", []),
        ("What will it cost to change?", []),
        ("How will I change my seat?", []),
        ("How will the oil change be charged?", []),
        ("What is the closing time of the changing rooms?", []),
        ("What is the fee for a name change?", []),
        ("How do I add a comment to a change request?", []),
        ("Qu'est-ce qui a changé dans les frais ?", [0, 1]),
        ("Comment les frais ont-ils évolué ?", [0, 1]),
        ("What are the fees in June?", []),
        ("What were the fees in April?", []),
        ("I booked in April, what are the fees?", []),
        ("Have the fees gone up since 2027/28?", [0, 1]),
        ("Which version introduced the late fee?", [0, 1]),
    ],
)
def test_how_a_question_writes_a_year_or_a_change(question, places):
    members, families = judged("Fees policy 2027-28.md", "Fees policy 2029-30.md", "Fees policy 2030-31.md")
    assert chosen(read_question(question), families.family(members[1]), families) == [members[at] for at in places]


@pytest.mark.parametrize(
    ("retelling", "is_repeated"),
    [
        ("Tenants get three weeks to appeal a decision.", True),
        ("An appeal against our decision has to reach us from tenants in 3 weeks, as the handbook explains.", True),
        ("Tenants get four weeks to appeal a decision.", False),
        ("Tenants may appeal against our decision within three weeks.", True),
        ("Landlords may appeal against a decision within 3 weeks.", False),
        ("Repairs to a roof are finished within 3 weeks.", False),
    ],
)
def test_a_figure_is_known_again_in_other_words(retelling, is_repeated):
    assert retells(words_of("Tenants may appeal against a decision within 3 weeks."), retelling) == is_repeated


def test_the_quick_look_for_a_year_misses_no_date():
    parts, gaps = ("3", "09", "26", "1999", "2026", "30001", "sep", "fy", "q2", "fall"), ("", *" -/._'年")
    texts = ["".join(each) for each in product(parts, gaps, parts, gaps[:5], ("", *parts[:5]))]
    dated = [text for text in texts if labels.dates().search(text)]
    assert len(dated) > 1_000
    assert [text for text in dated if not labels.first_date(text)] == []


def test_a_month_names_no_edition_that_is_more_than_a_year_away():
    members, families = judged("Fees policy 2029-30.md", "Fees policy 2031-32.md")
    assert chosen(read_question("What are the fees from April?"), families.family(members[0]), families) == []


def test_a_manual_in_issues_is_no_periodical_whatever_its_pages_are_called():
    members, families = judged(*(f"Quality/Issue {number}/Internal audits.md" for number in (1, 2)))
    assert [families.verdict(each).state for each in members] == ["superseded", "current"]
