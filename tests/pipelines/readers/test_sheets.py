"""The samples are one workbook, saved by LibreOffice."""

import random
from datetime import date
from pathlib import Path

import openpyxl
import pytest
from openpyxl.styles import Font

from freshline_pipelines.parsers import ParseError
from freshline_pipelines.parsers.spreadsheets.number_formats import format_numbers, format_text
from tests.pipelines.files import saved, workbook

SAMPLES = Path(__file__).parent / "samples"


def test_cells_read_as_displayed(text):
    shown = {
        "7.5%": (0.075, "0.0%"),
        "£1,020.50": (1020.5, '"£"#,##0.00'),
        "00731": (731, "00000"),
        "26:00": (26 / 24, "[h]:mm"),
        "Mar-26": (date(2026, 3, 4), "mmm-yy"),
        "2026-03-04": (date(2026, 3, 4), "mm-dd-yy"),
        "(12)": (-12, "0;(0)"),
        "4006381333931": (4006381333931, "General"),
        "=1+2": ("=1+2", "General"),
    }
    book = openpyxl.Workbook()
    for value, code in shown.values():
        book.active.append([value])
        book.active.cell(book.active.max_row, 1).number_format = code
    assert [line[2:-2] for line in text(saved(book), "a.xlsx").split("\n")[2:] if "---" not in line] == [*shown]


ACCOUNTING = '_($* #,##0.00_);_($* (#,##0.00);_($* "-"??_);_(@_)'


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (-1234.5, ACCOUNTING, "$(1,234.50)"),
        (0, ACCOUNTING, "$-"),
        (1234.5, "#,##0.00\\ [$€-407]", "1,234.50 €"),
        (1200, "¥#,##0", "¥1,200"),
        (1200, "#,##0 USD", "1,200 USD"),
        (5, 'General" <kg>"', "5 <kg>"),
        (2.675, "0.00", "2.68"),
        (-0.001, "0.00", "0.00"),
        (1.5, "# ??/??", "1 1/2"),
        (12345.678, "0.00E+00", "1.23E+04"),
        (5551234567, "[<=9999999]###-####;(###) ###-####", "(555) 123-4567"),
        (46085, "dd.mm.yyyy", "04.03.2026"),
        (46085, "[$-F800]dddd\\,\\ mmmm\\ d\\,\\ yyyy", "Wednesday, March 4, 2026"),
        (46085, '[$-411]ggge"年"m"月"d"日"', "2026年3月4日"),
        (46085.75, "m/d/yy h:mm AM/PM;@", "3/4/26 6:00 PM"),
        (46085.52, "yyyy-mm-dd hh:mm:00", "2026-03-04 12:28:00"),
        (0.5, "hh:00", "12:00"),
        (0.0123, "[<0.04166]m:ss;h:mm:ss", "17:43"),
        (0.0456, "[<0.04166]m:ss;h:mm:ss", "1:05:40"),
        (18.5, '[>1]d" days";h:mm', "18 days"),
        (0, '[=0]"none";dd.mm.yyyy', "none"),
        (46085, '[=0]"none";dd.mm.yyyy', "04.03.2026"),
        (46085, "[<1]h:mm", "46085"),
        (1, "dddd", "Sunday"),
        (7, "ddd", "Sat"),
        (46085, "[$-411]m/d(aaa)", "3/4(Wed)"),
        (46085, "d/m/bbbb", "4/3/2569"),
        (0.75, '上午/下午h"时"mm"分"', "下午6时00分"),
        (5, "Standard", "5"),
        (5, "General m", "5 m"),
        (5, '"No. "@', "No. 5"),
        (46085, "dſ", "4ſ"),
        (0.0123, "mm:ss.0", "17:42.7"),
        (-1.5, "[h]:mm;-[h]:mm", "-36:00"),
        (0, "yyyy-mm-dd", "1900-01-00"),
        (0, "yyyy-mm-dd;;", ""),
        (1e15, "yyyy-mm-dd", "1e+15"),
    ],
)
def test_number_formats(value, code, shown):
    assert format_numbers([value], code) == [shown]


def test_formats_of_text_and_dates_that_count_from_1904():
    assert [format_text("A7", code) for code in ('"No. "@', "0.00", ACCOUNTING, ";;;")] == ["No. A7", "A7", "A7", ""]
    assert format_text("A7", "0;-0;;General") == "A7"
    assert format_numbers([44623], "yyyy-mm-dd", date1904=True) == ["2026-03-04"]


def test_each_of_many_numbers_stays_in_its_row(text):
    book = openpyxl.Workbook()
    for row in range(1, 4_500):
        book.active.append([f"r{row}", row % 3 and row])
        book.active.cell(row, 2).number_format = "#,##0;;"
    rows = [line.strip("| ").split(" | ") for line in text(saved(book), "a.xlsx").split("\n") if "| r" in line]
    assert rows == [[f"r{row}", f"{row:,}"] if row % 3 else [f"r{row}"] for row in range(1, 4_500)]


def test_merged_hidden_and_struck_cells(text):
    book = openpyxl.Workbook()
    sheet = book.active
    for row in [
        ["Fees"],
        ["Quay", "Fee", None, "Cost"],
        [None, "Day", "Week"],
        ["N", 1, 5, 0],
        [None, 2, "ü", 0],
        ["Old", 3],
    ]:
        sheet.append(row)
    for cells in ("A1:C1", "A2:A3", "B2:C2", "A4:A5"):
        sheet.merge_cells(cells)
    sheet.column_dimensions["D"].hidden = sheet.row_dimensions[6].hidden = True
    sheet["B4"].font, sheet["C5"].font = Font(strike=True), Font(name="Wingdings")
    assert text(saved(book), "a.xlsx") == (
        "# Sheet\n\nFees\n\n| Quay | Fee Day | Fee Week |\n| --- | --- | --- |\n| N | ~~1~~ | 5 |\n| N | 2 | ✓ |"
    )


def test_two_tables_on_a_sheet_keep_their_own_headers(text):
    book = workbook(Both=[["Boat", "Fee"], ["Tern", 9], [], ["Crew", "Age"], ["Ann", 40]])
    assert text(book, "a.xlsx").endswith("| Tern | 9 |\n\n| Crew | Age |\n| --- | --- |\n| Ann | 40 |")


def test_remarks_above_a_table_and_prices_are_no_header(text):
    assert text("By,Ann,,\nA,B,C,D\n1,2,3,4\n", "a.csv").startswith("By Ann\n\n| A | B | C | D |\n| ---")
    assert text("Tea,2.50\nCake,3.00\n", "a.csv").startswith("| | |\n| --- | --- |\n| Tea | 2.50 |")


def test_a_stray_cell_far_away_costs_nothing(text):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "Near", "Far"
    assert "Far" in text(saved(book), "a.xlsx")


@pytest.mark.parametrize("name", ["formats.xls", "formats.ods"])
def test_other_spreadsheets_read_alike(text, name):
    read = text((SAMPLES / name).read_bytes(), name)
    assert "| Depot | What | Value |\n| --- | --- | --- |\n| North | 0.0% | 4.5% |" in read
    assert all(part in read for part in ("| North | 00000 | 00042 |", "£1,250.50", "| 37:30 |", "| ~~struck~~ | 10^5"))
    assert "hid" not in read


def test_an_export_that_only_calls_itself_a_workbook(text):
    expected = "| A | B |\n| --- | --- |\n| 1 | 2 |"
    assert text("<table><tr><td>A<td>B<tr><td>1<td>2", "a.xls") == text("A\tB\n1\t2\n", "a.xls") == expected


def test_quotes_between_tabs_are_text(text):
    read = text('id\tnote\n1\t"Slow" sign\n2\t"Wide\n9\tx\n3\t6"\n4\t"a\nb"\n', "a.tsv")
    assert read.endswith('| 1 | "Slow" sign |\n| 2 | "Wide |\n| 9 | x |\n| 3 | 6" |\n| 4 | a b |')


def test_rows_between_two_stray_quotes_are_not_made_one(text):
    with pytest.raises(ParseError, match="line 2 has a quote"):
        text('id,note,room\n1,"Slow,Hall\n2,Leak,Loft\n3,6",Shed\n', "a.csv")
    assert "| 1 | Quay, north wall, Hull | Shed |" in text('id,note,room\n1,"Quay, north\nwall, Hull",Shed\n', "a.csv")


@pytest.mark.parametrize("seed", range(5))
def test_no_cell_is_lost_however_a_table_is_merged(text, seed):
    pick = random.Random(seed).choice
    tables = [[[pick(["", f"t{t}r{y}c{x}."]) for x in range(pick(range(5)))] for y in range(5)] for t in range(40)]

    def cell(value):
        return f"<{pick(['td', 'td', 'th'])} rowspan={pick([1, 1, 2, 0])} colspan={pick([1, 1, 2, 3])}>{value}"

    page = "".join(f"<table>{''.join('<tr>' + ''.join(map(cell, row)) for row in rows)}</table>" for rows in tables)
    every_row = [row for rows in tables for row in rows]
    for read in (text(page, "a.html"), text("\n".join(map(",".join, every_row)), "a.csv")):
        assert all(value in read for row in every_row for value in row)


def test_blank_lines_alone_are_no_table(text):
    assert text("\n\n\n", "a.csv") == ""
