"""Which document is in force, from names and heads alone."""

import pytest

from freshline.editions.families import Families, Member
from freshline.editions.questions import chosen, read_question
from freshline.editions.stored import Stored, prints_of

BODY = "Staff may claim {} euros a day for meals. Receipts go to the finance office. Claims are paid each month."


def judged(*files):
    """Each file is a path, or that with the first lines of its text."""
    members = []
    for number, file in enumerate(files):
        path, head = file if isinstance(file, tuple) else (file, "")
        title = head[2:].partition("\n")[0] if head.startswith("# ") else None
        stored = Stored.of(path, title, f"{head}\n\n{BODY.format(number)}")
        members.append(Member(number, number, "s", path, path, stored.read(), prints_of(stored.prints), prints_of(b"")))
    return members, Families.of(members, (2030, 3, 1))


@pytest.mark.parametrize(
    ("state", "other", "in_force"),
    [
        ("superseded", "Archive/Expenses policy 2021.docx", "Finance/Expenses policy 2025.docx"),
        ("superseded", "Travel v9.md", "Travel v10.md"),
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
        [("a.md", "This policy replaces b.md"), ("b.md", "This policy replaces a.md")],
    ],
)
def test_look_alikes_all_stay_current(files):
    members, families = judged(*files)
    assert [families.verdict(each).state for each in members] == ["current"] * len(files)


@pytest.mark.parametrize(
    ("question", "places"),
    [
        ("What may I claim?", []),
        ("What may I claim in the latest version?", []),
        ("How do I draft a claim for an old laptop?", []),
        ("What could staff who joined before 2023 claim?", []),
        ("What did v1 allow?", [0]),
        ("What did the 2021 policy allow?", [0]),
        ("What was the allowance in 2023?", [0]),
        ("What did the old travel policy allow?", [0]),
        ("What does the draft propose?", [2]),
        ("What changed in v2?", [0, 1]),
        ("How has the allowance changed?", [0, 1]),
    ],
)
def test_what_a_question_names(question, places):
    members, families = judged("Travel policy 2021 v1.md", "Travel policy 2025 v2.md", "Travel policy 2029 draft.md")
    assert chosen(read_question(question), families.family(members[1]), families) == [members[at] for at in places]
