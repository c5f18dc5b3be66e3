"""The samples were exported by LibreOffice."""

from pathlib import Path

import pytest

from freshline_pipelines.parsers.convert import convert
from tests.pipelines.files import drawn_pdf, inline_picture, printed, scan

SAMPLES = Path(__file__).parent / "samples"
LEFT = ["Boats may moor at the north quay for", "three nights if they show a permit and", "pay the warden."]
RIGHT = ["Swimming is forbidden inside the wall", "because the ferry turns there twice", "in every hour."]


@pytest.fixture
def page(text):
    return lambda *parts, **options: text(drawn_pdf("".join(parts), **options), "a.pdf").removesuffix("\n\f")


def column(x, lines, top=700, step=13):
    return [printed(x, top - step * number, line) for number, line in enumerate(lines)]


def rows(xs, *cells, top=700, step=18):
    return "".join(
        printed(x, top - step * y, cell) for y, row in enumerate(cells) for x, cell in zip(xs, row, strict=True) if cell
    )


@pytest.mark.parametrize("order", [(0, 1, 2, 3, 4, 5), (0, 3, 1, 4, 2, 5), (3, 4, 5, 0, 1, 2)])
@pytest.mark.parametrize("drop", [0, 6])
def test_columns_are_read_in_turn_however_they_were_drawn(page, order, drop):
    lines = [*column(72, LEFT), *column(320, RIGHT, top=700 - drop)]
    title = printed(200, 740, "Rules of the harbour", 18)
    assert page(*(lines[n] for n in order), title) == f"# Rules of the harbour\n\n{' '.join(LEFT)}\n\n{' '.join(RIGHT)}"


def test_three_columns_drawn_row_by_row(page):
    lines = zip(column(30, LEFT), column(220, RIGHT), column(410, LEFT), strict=True)
    assert page(*map("".join, lines)) == "\n\n".join(map(" ".join, (LEFT, RIGHT, LEFT)))


@pytest.mark.parametrize(("start", "options"), [("", {}), ("0 1 -1 0 800 0 cm ", {"page": "/Rotate 90"})])
def test_a_table_without_rules_keeps_its_blank_cells(page, start, options):
    table = rows((72, 250, 350), ("Entry", "In", "Out"), ("Dues", "80", ""), ("Paint", "", "35"), ("Raffle", "12", ""))
    expected = "| Entry | In | Out |\n| --- | --- | --- |\n| Dues | 80 | |\n| Paint | | 35 |\n| Raffle | 12 | |"
    assert page(start, table, **options) == expected


def test_figures_set_right_stay_under_headings_set_left(page):
    table = rows((72, 250, 350), ("Entry", "In", "Out")) + rows(
        (72, 300, 400), ("Dues", "80", ""), ("Paint", "", "35"), top=682
    )
    assert page(table) == "| Entry | In | Out |\n| --- | --- | --- |\n| Dues | 80 | |\n| Paint | | 35 |"


def test_a_wrapped_cell_is_one_cell(page):
    cells = [
        ("Term", "Meaning"),
        ("Berth", "A place at the quay where one boat may"),
        ("", "lie overnight"),
        ("Warp", "A rope"),
    ]
    assert page(rows((72, 200), *cells, step=13)).endswith(
        "| Berth | A place at the quay where one boat may lie overnight |\n| Warp | A rope |"
    )


def test_a_table_keeps_its_header_on_the_next_page(text):
    first, second = (
        rows((72, 250), ("Boat", "Fee"), ("Tern", "10"), ("Gull", "20")),
        rows((72, 250), ("Skua", "30"), ("Auk", "40")),
    )
    assert "\f| Boat | Fee |\n| --- | --- |\n| Skua | 30 |" in text(drawn_pdf(first, second), "a.pdf")


def test_numbered_clauses_are_no_table(page):
    clauses = rows((72, 110), ("2.1", "Fees are due in May."), ("2.2", "No refunds."), ("(a)", "Ever."))
    assert page(clauses) == "2.1 Fees are due in May.\n\n2.2 No refunds.\n\n(a) Ever."


@pytest.mark.parametrize(
    ("end", "start", "joined"),
    [
        ("main-", "tenance", "maintenance"),
        ("well-", "known", "well-known"),
        ("AB-", "120", "AB-120"),
        ("20-", "30", "20-30"),
        ("Anglo-", "Saxon", "Anglo-Saxon"),
        ("pre-", "and post-war", "pre- and post-war"),
        ("Verwal-", "tung", "Verwaltung"),
    ],
)
def test_only_a_hyphen_that_split_a_word_goes(page, end, start, joined):
    assert (
        page(*column(72, [f"This line is about the {end}", f"{start} part."]))
        == f"This line is about the {joined} part."
    )


@pytest.mark.parametrize(
    ("stream", "expected"),
    [
        ("(Up to 10) Tj /F 7 Tf 4 Ts (-3) Tj /F 10 Tf 0 Ts ( grams.) Tj", "Up to 10^-3 grams."),
        ("(It costs $90) Tj 4 Ts (2) Tj 0 Ts ( a year.) Tj", "It costs $90^2 a year."),
        ("(Less CO) Tj /F 7 Tf -2 Ts (2) Tj /F 10 Tf 0 Ts ( now.) Tj", "Less CO₂ now."),
        ("(Seen.) Tj 3 Tr ( Unseen.) Tj", "Seen."),
        ("(Seen.) Tj 1 g ( Unseen.) Tj", "Seen."),
        ("(Seen.) Tj 900 0 Td (Off the page.) Tj", "Seen."),
        ("(Seen.) Tj .7 .7 -.7 .7 200 300 Tm /F 60 Tf (DRAFT) Tj", "Seen."),
        ("(Seen twice.) Tj .4 0 Td (Seen twice.) Tj", "Seen twice."),
    ],
)
def test_text_reads_as_it_looks(page, stream, expected):
    assert page(f"BT /F 10 Tf 72 700 Td {stream} ET") == expected


def test_a_tall_initial_starts_its_paragraph(page):
    lines = printed(98, 700, "he quay was built in stone and"), printed(98, 687, "stands to this day.")
    assert page(printed(72, 687, "T", 36), *lines) == "The quay was built in stone and stands to this day."


def test_a_fraction_stays_in_its_sentence(page):
    parts = (
        printed(72, 700, "Add"),
        printed(94, 705, "3", 8),
        printed(94, 694, "4", 8),
        printed(103, 700, "of a litre."),
    )
    assert page(*parts, "93 703 m 100 703 l S") == "Add (3/4) of a litre."


def test_struck_and_blacked_out_words(page):
    line = (
        printed(72, 700, "Fee") + printed(92, 700, "ten") + printed(110, 700, "six for") + printed(142, 700, "Morgan")
    )
    assert page(line, "91 703 m 107 703 l S 140 696 40 14 re f") == "Fee ~~ten~~ six for"


def test_running_headers_and_page_numbers_go(text):
    margins = printed(72, 760, "Harbour board, internal") + printed(72, 40, "Issue 7, sheet {} of 3")
    pages = [margins.format(number + 1) + printed(72, 700, line) for number, line in enumerate(LEFT)]
    assert text(drawn_pdf(*pages), "a.pdf") == "".join(f"{line}\n\f" for line in LEFT)


def test_form_fields_stand_beside_their_labels(page):
    widget = "/Subtype/Widget/FT/{}/T({})/Rect[{} {} {} {}]".format
    annotations = [
        widget("Tx", "a", 130, 696, 300, 712) + "/V(Sandpiper)",
        widget("Ch", "b", 130, 666, 300, 682) + "/Ff 131072/Opt[[(n)(North)][(s)(South)]]/V(s)",
        widget("Btn", "c", 72, 638, 82, 648) + "/V/Yes/AS/Yes",
        widget("Btn", "d", 72, 608, 82, 618) + "/V/Off/AS/Off",
        widget("Tx", "e", 130, 500, 300, 512) + "/V(Unseen)/F 2",
    ]
    labels = printed(72, 700, "Boat:"), printed(72, 670, "Quay:"), printed(90, 640, "Power"), printed(90, 610, "Water")
    assert page(*labels, annotations=annotations) == "Boat: Sandpiper\n\nQuay: South\n\n[x] Power\n\n[ ] Water"


def test_drawn_check_boxes(page):
    boxes = "72 699 9 9 re S 72 679 9 9 re S 73 700 m 80 707 l S 73 707 m 80 700 l S "
    assert page(boxes, printed(88, 700, "Power"), printed(88, 680, "Water")) == "[x] Power\n\n[ ] Water"


def test_right_to_left_text_is_in_reading_order(text):
    read = text((SAMPLES / "right-to-left.pdf").read_bytes(), "a.pdf")
    assert "ביום שני (בשעה 18:30), והקנס הוא 50 שקלים לכל ספר של Amos Oz בלבד." in read
    assert "يوم الاثنين ولا تفتح إلا في الساعة 10 صباحا" in read
    assert "The word שלום עולם means" in read
    assert "| שם | מחיר |" in read


@pytest.mark.parametrize(
    "part",
    [
        "for weeks | Move the sheep to the upper field before the end of February every single year | Ann |",
        "| Region | 2025 Q1 | 2025 Q2 | 2026 Q1 | 2026 Q2 |\n| --- | --- | --- | --- | --- |\n"
        "| North | 10 | 1,200 | | 40 |",
        "| North and a long name on two lines | 30 | |",
        "Fee $250^1 a year; CO₂ on the 3rd. Efficient office waffles. end. Reverse text",
        "[x] Asbestos [ ] Damp Kittiwake",
    ],
)
def test_a_word_processors_pdf(text, part):
    assert part in text((SAMPLES / "tables.pdf").read_bytes(), "a.pdf")


def test_a_list_numbered_without_stops_is_no_table(page):
    items = rows((72, 90), ("1", "Open the valve"), ("2", "Check it"), ("3", "Close it"), step=12)
    assert page(items) == "1 Open the valve\n\n2 Check it\n\n3 Close it"


def test_a_short_table_at_the_top_keeps_its_first_number(page):
    assert "| 1 | Ann |" in page(rows((72, 150), ("No", "Name"), ("1", "Ann"), ("2", "Bob"), top=760))


def test_columns_of_whole_sentences_are_no_table(page):
    left, right = (
        ["The pool opens at six.", "Lanes must be booked."],
        ["The gym opens at ten.", "Bring your own towel."],
    )
    assert page(rows((72, 320), *zip(left, right, strict=True), step=13)).split() == " ".join(left + right).split()


def test_text_that_is_painted_over_is_replaced(page):
    assert page(printed(72, 700, "Old terms"), "1 g 70 696 200 14 re f 0 g\n", printed(72, 700, "New fee")) == "New fee"


def test_a_drawn_box_may_follow_its_label(page):
    boxes = "200 699 10 10 re S 200 669 10 10 re S 200 669 m 210 679 l S\n"
    assert page(boxes, *column(72, ["Rot", "Leak"], step=30)) == "| | |\n| --- | --- |\n| Rot | [ ] |\n| Leak | [x] |"


def test_hyphens_that_a_word_list_would_take_out(page):
    lines = ["Send an e-", "mail as a follow-", "up to non-", "members."]
    assert page(*column(72, lines)) == "Send an e-mail as a follow-up to non-members."


def test_a_sentence_that_recurs_near_the_top_is_no_header(text):
    pages = (
        "".join([*column(72, [f"{name} must", "carry lights."], top=760), printed(72, 500, name)])
        for name in ("Yachts", "Tugs")
    )
    assert text(drawn_pdf(*pages), "a.pdf").count("must carry lights.") == 2


def test_a_scan_under_a_long_stamp_is_named_as_unread():
    picture = inline_picture(scan(*["The guarantee covers parts and labour for nine years"] * 3), 0, 0, 612, 792)
    stamp = "".join(column(72, ["Received by the records office of the county council"] * 8, top=200))
    assert convert(drawn_pdf(picture + stamp), "a.pdf", "missing", 10_000).unread_pages == [1]
