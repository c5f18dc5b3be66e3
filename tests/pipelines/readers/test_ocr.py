from contextlib import closing
from io import BytesIO

import docx
import pytest
from PIL import Image, ImageDraw

from freshline_pipelines.parsers import NeedsOcr, ParseError, Parser, parser_version
from freshline_pipelines.parsers.scans import tesseract
from tests.pipelines.files import drawn_pdf, encoded, inline_picture, printed, saved, scan

needs_tesseract = pytest.mark.skipif(not tesseract.installed(), reason="Tesseract is not installed")

LINE = "The lease of the boathouse ends in October."
SCANNED = inline_picture(scan(LINE), 50, 600, 500, 60) + printed(72, 30, "Received 4 May")
TYPED = printed(72, 700, "A typed page.")


@pytest.fixture(scope="module")
def parser():
    with closing(Parser()) as parser:
        yield parser


@pytest.fixture
def without_tesseract(monkeypatch):
    monkeypatch.setattr(tesseract, "installed", lambda: None)


@needs_tesseract
def test_only_the_scanned_page_is_read_by_ocr(parse):
    parsed = parse(drawn_pdf(TYPED, SCANNED), "a.pdf")
    assert (parsed.text, parsed.ocr_pages) == (f"A typed page.\n\f{LINE}\n\nReceived 4 May\n\f", [2])


@needs_tesseract
def test_a_scanned_table_keeps_its_columns_even_on_its_side(parse):
    table = scan("Entry\tPaid in\tPaid out", "Subscriptions\t800", "Painting\t\t350").rotate(90, expand=True)
    parsed = parse(encoded(table), "a.png")
    assert ("| Subscriptions | 800 | |\n| Painting | | 350 |" in parsed.text, parsed.ocr_pages) == (True, [1])


@needs_tesseract
def test_a_document_that_is_only_a_picture(text):
    document = docx.Document()
    document.add_picture(BytesIO(encoded(scan(LINE))))
    assert text(saved(document), "a.docx") == LINE


@needs_tesseract
def test_a_caller_need_not_wait_for_ocr(parser):
    with pytest.raises(NeedsOcr):
        parser.parse(drawn_pdf(SCANNED), "a.pdf", wait_for_ocr=False)
    assert not parser.parse(drawn_pdf(TYPED), "a.pdf", wait_for_ocr=False).awaits_ocr
    part = parser.parse(drawn_pdf(SCANNED, TYPED, SCANNED), "a.pdf", wait_for_ocr=False)
    assert ("A typed page." in part.text, part.unread_pages, part.awaits_ocr) == (True, [1, 3], True)


@needs_tesseract
def test_the_version_says_whether_scans_can_be_read():
    assert parser_version("a.pdf") != parser_version("a.pdf", ocr=False)
    assert parser_version("a.md") == parser_version("a.md", ocr=False)


@pytest.mark.parametrize(
    ("payload", "name"),
    [
        (drawn_pdf(SCANNED), "a.pdf"),
        (drawn_pdf(printed(72, 700, r"\1\2\3\4\5 \6\7\10\13\14\3 \16\17\20\21\1\2", font="U")), "a.pdf"),
        (encoded(scan(LINE), "JPEG"), "a.jpg"),
    ],
    ids=["stamped scan", "font with no map", "picture"],
)
def test_without_tesseract_the_cause_says_what_to_install(parser, without_tesseract, payload, name):
    with pytest.raises(ParseError, match=r"^no text.*apt install tesseract-ocr"):
        parser.parse(payload, name)


def test_a_page_that_is_not_read_is_named(parser, without_tesseract):
    assert parser.parse(drawn_pdf(TYPED, SCANNED, ""), "a.pdf").unread_pages == [2]


def test_logos_and_photographs_are_no_loss(parser, without_tesseract):
    logo, photograph = Image.new("RGBA", (600, 300)), Image.effect_mandelbrot((800, 600), (-1, 0, -0.5, 0.4), 60)
    ImageDraw.Draw(logo).text((20, 90), "Harbour Co", "navy", font_size=100)
    assert [parser.parse(encoded(picture), "a.png").text for picture in (logo, photograph)] == ["", ""]
    assert parser.parse(drawn_pdf(TYPED + inline_picture(photograph, 50, 200, 500, 400)), "a.pdf").unread_pages == []
