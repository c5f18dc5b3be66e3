"""What a file hides is not in its text, and the file is known to hide something."""

import json
import struct
from email.message import EmailMessage
from io import BytesIO
from pathlib import Path

import docx
import openpyxl
import pptx
import pytest
import xlsxwriter
from openpyxl.comments import Comment
from openpyxl.formatting.rule import CellIsRule
from openpyxl.styles import Color, Font, PatternFill
from openpyxl.worksheet.table import Table, TableStyleInfo
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.dml.color import RGBColor
from pptx.enum.chart import XL_CHART_TYPE
from pptx.util import Inches

from tests.pipelines import files
from tests.pipelines.files import archive, drawn_pdf, inline_picture, printed, saved, scan
from tests.pipelines.readers.test_office import run, word

SAMPLES = Path(__file__).parent / "samples"
SEEN = printed(72, 700, "Seen by all. " * 7) + "".join(
    printed(72, y, f"Line {y} goes on. " * 5) for y in range(640, 700, 12)
)
SECRET = printed(72, 500, "Secret")
BOX = "70 495 60 16 re f\n"
PAPER = inline_picture(scan("Seen by all"), 0, 0, 612, 792)
WHITE, NAVY = Font(color="FFFFFF"), PatternFill("solid", fgColor="000080")


def sheet(*changes, **settings):
    """The settings are those of the cell that holds the word."""
    book = openpyxl.Workbook()
    for row in (["Seen", "Secret"], ["Seen", None]):
        book.active.append(row)
    for name, value in settings.items():
        setattr(book.active["B1"], name, value)
    for change in changes:
        change(book.active)
    return saved(book)


def styled_table(reference):
    def add(sheet):
        if reference.endswith("3"):
            sheet.insert_rows(1)
        sheet["A1"], sheet["B1"] = sheet["A1"].value or "Seen", sheet["B1"].value or "Too"
        sheet.add_table(Table(displayName="T", ref=reference, tableStyleInfo=TableStyleInfo("TableStyleMedium2")))

    return add


def runs(cell, last):
    with xlsxwriter.Workbook(buffer := BytesIO()) as book:
        own, other = (book.add_format({"font_color": colour}) for colour in (cell, last))
        book.add_worksheet().write_rich_string("A1", book.add_format(), "Seen ", other, "Secret", own)
    return buffer.getvalue()


def deck(change):
    slides = pptx.Presentation()
    shapes = [slides.slides.add_slide(slides.slide_layouts[6]).shapes for _ in range(2)]
    for own, words in zip(shapes, ("Seen", "Secret"), strict=True):
        own.add_textbox(0, 0, Inches(4), Inches(1)).text_frame.text = words
    change(slides.slides[1], shapes[1][0])
    return saved(slides)


def whiten(_, shape):
    shape.text_frame.paragraphs[0].runs[0].font.color.rgb = RGBColor(255, 255, 255)


def whiten_on_navy(slide, shape):
    whiten(slide, shape)
    slide.background.fill.solid()
    slide.background.fill.fore_color.rgb = RGBColor(0, 0, 128)


def chart(*unplotted):
    def add(slide, shape):
        data = CategoryChartData()
        data.categories = ["May", "June"]
        data.add_series("Full", [0.4, 3])
        made = slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, Inches(3), Inches(3), data).chart
        if unplotted:
            shape.text_frame.text = ""
            made.part.chart_workbook.update_from_xlsx_blob(files.workbook(Data=[["May", 0.4], unplotted]))

    return add


def commented():
    document = docx.Document()
    document.add_comment(document.add_paragraph("Seen").runs, "Secret")
    return saved(document)


def opendocument(kind, body, styles=""):
    names = {name: name for name in ("office", "style", "text", "table")} | {"fo": "xsl-fo-compatible"}
    spaces = " ".join(
        f'xmlns:{short}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for short, name in names.items()
    )
    content = f"""<office:document-content {spaces}><office:automatic-styles><style:style style:name="S">{styles}
        </style:style></office:automatic-styles><office:body><office:{kind}>{body}</office:{kind}></office:body>
        </office:document-content>"""
    return archive({"mimetype": f"application/vnd.oasis.opendocument.{kind}", "content.xml": content})


def odt(rest, styles=""):
    return opendocument("text", f"<text:p>Seen</text:p>{rest}", styles)


def ods(styles="", row=""):
    cell = "<table:table-row {}><table:table-cell {}><text:p>{}</text:p></table:table-cell></table:table-row>"
    rows = cell.format("", "", "Seen") + cell.format(row, 'table:style-name="S"', "Secret")
    return opendocument("spreadsheet", f'<table:table table:name="A">{rows}</table:table>', styles)


def xls(ink, fill=None):
    """The records of a workbook with two cells, which xlrd takes without the file around them."""

    def record(kind, form, *values):
        return struct.pack(f"<HH{form}", kind, struct.calcsize(f"<{form}"), *values)

    def part(kind, *records):
        return record(0x809, "HH12x", 0x600, kind) + b"".join(records) + record(0xA, "")

    fonts = [record(0x31, "5H4xBx1s", 200, 0, colour, 400, 0, 1, b"A") for colour in (0x7FFF, ink)]
    looks = [(0, 0, 64), (1, bool(fill), fill or 64)]
    styles = [record(0xE0, "HHH3xB4xIH", font, 0, 0xFFF4, 0xFC, solid << 26, colour) for font, solid, colour in looks]
    cells = [record(0x204, f"4Hx{len(w)}s", n, 0, n, len(w), w) for n, w in enumerate((b"Seen", b"Secret"))]

    def book(offset):
        return part(5, *fonts, *styles, record(0x85, "IHBx1s", offset, 0, 1, b"A"))

    stream, end, free = (book(len(book(0))) + part(0x10, *cells)).ljust(4_096, b"\0"), 0xFFFFFFFE, 0xFFFFFFFF
    entries = [("Root Entry", 5, 1, end, 0), ("Workbook", 2, free, 2, 4_096)]
    directory = b"".join(
        struct.pack("<64sHBB3I36xIQ", name.encode("utf-16-le"), 2 * len(name) + 2, kind, 1, free, free, *rest)
        for name, kind, *rest in entries
    )
    magic = bytes.fromhex("d0cf11e0a1b11ae1")
    header = struct.pack("<8s16x5H6x10I", magic, 62, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4_096, end, 0, end, 0, 0)
    sectors = struct.pack("<10I", 0xFFFFFFFD, end, *range(3, 10), end)
    return header.ljust(512, b"\xff") + sectors.ljust(512, b"\xff") + directory.ljust(512, b"\0") + stream


def rtf(body):
    return (
        r"{\rtf1\ansi{\fonttbl{\f0 Arial;}}{\colortbl;\red255\green255\blue255;\red0\green0\blue128;}Seen " + body + "}"
    )


def mail(page="<p>Seen", plain="Seen", attached=None, **headers):
    message = EmailMessage()
    for name, value in {"Subject": "Fees", **headers}.items():
        message[name] = value
    message.set_content(plain)
    message.add_alternative(page, subtype="html")
    if attached:
        message.add_attachment(attached[1], "application", "octet-stream", filename=attached[0])
    return bytes(message)


def revised(before, after):
    """Saved again by adding to the file, which keeps the page as it was."""
    first = drawn_pdf(before) + b"\n"
    objects = [first.index(b"\n%d 0 obj" % number) + 1 for number in range(1, 5)]
    index = "".join(f"{offset:010} 00000 n \n" for offset in objects)
    start = first.index(b"trailer")
    first = first[:start] + f"xref\n1 4\n{index}trailer\n<</Root 1 0 R/Size 5>>\nstartxref\n{start}\n%%EOF\n".encode()
    page = f"4 0 obj\n<</Length {len(after)}>>\nstream\n{after}\nendstream\nendobj\n"
    index = f"xref\n4 1\n{len(first):010} 00000 n \ntrailer\n<</Root 1 0 R/Size 5/Prev {start}>>"
    return first + f"{page}{index}\nstartxref\n{len(first) + len(page)}\n%%EOF\n".encode()


def layered(state):
    layer = f"/OCProperties<</OCGs[9 0 R]/D<</{state}[9 0 R]>>>>".encode()
    file = drawn_pdf(f"{SEEN}/OC /L BDC {SECRET} EMC").replace(b"/Type/Catalog", b"/Type/Catalog" + layer)
    file = file.replace(b"/Resources<<", b"/Resources<</Properties<</L 9 0 R>>")
    return file.replace(b"trailer", b"9 0 obj\n<</Type/OCG/Name(L)>>\nendobj\ntrailer")


def styled(style, attributes=""):
    return f'<p>Seen</p><p style="{style}" {attributes}>Secret</p>'


WHITE_TEXT = '<style:text-properties fo:color="#ffffff"/>'
HIDING = {
    "inline comment.md": "Seen %%Secret%% too",
    "block comment.md": "Seen\n\n%%\nSecret\n\n```\nSecret\n```\n%%\n\nSeen",
    "comment after a figure.md": "Seen 95%%Secret%%",
    "comment in a list.md": "- Seen\n\n    %%Secret%%\n\n    %%\n    Secret\n    %%",
    "comment to the end.md": "Seen\n\n%%\nSecret",
    "html comment.md": "Seen <s> <!-- Secret -->",
    "remark.md": "Seen\n\n[//]: # (Secret)",
    "nested.md": "Seen\n\n<div hidden class=a><div><div>A</div></div>Secret</div>",
    "opacity.md": 'Seen <b style="opacity: 0">Secret</b>',
    "white.md": 'Seen <font color="white">Secret</font>',
    "front matter.md": "---\ntitle: A\n# Secret\n---\nSeen",
    "comment.mdx": "Seen {/* Secret */}",
    "comment.rst": "Seen\n\n.. Secret\n",
    "comment.ipynb": json.dumps({"cells": [{"cell_type": "markdown", "source": "Seen <!-- Secret -->"}]}),
    "comment.html": "<!-- Secret --><p>Seen",
    "outside the content.html": "<main>Seen</main><p hidden>Secret",
    "template.html": "<p>Seen<template>Secret</template>",
    "field.html": "<p>Seen<input type=hidden value=Secret>",
    "opacity by rule.html": "<style>.a{opacity:0.0}</style><p>Seen<p class=a>Secret",
    "opacity.html": styled("opacity: 0"),
    "collapsed.html": styled("visibility: collapse"),
    "transparent.html": styled("color: rgba(0, 0, 0, 0)"),
    "white.html": styled("color: rgb(255, 255, 255)"),
    "no size.html": styled("font-size: 0em"),
    "no height.html": styled("max-height: 0; overflow: hidden"),
    "no room to grow.html": styled("flex: 1; max-height: 0; min-height: 0; overflow: hidden"),
    "off the page.html": styled("position: absolute; left: -9999px"),
    "page.eml": mail(styled("display: none")),
    "blind copy.eml": mail(Bcc="Secret@example.com"),
    "other form.eml": mail(plain="Secret terms apply"),
    "attachment.eml": mail(attached=("a.md", b"A <!-- Secret -->")),
    "unread attachment.eml": mail(attached=("a.xlsm", b"Secret")),
    "blacked out.pdf": drawn_pdf(SEEN + SECRET + BOX),
    "under a rounded box.pdf": drawn_pdf(SEEN + SECRET + "70 495 m 130 495 l 135 499 135 507 130 511 c 70 511 l f"),
    "under a picture.pdf": drawn_pdf(SEEN + SECRET + inline_picture(Image.new("L", (4, 4)), 70, 495, 60, 16)),
    "under a note.pdf": drawn_pdf(SEEN + SECRET, annotations=["/Subtype/Square/Rect[68 492 132 514]/IC[0 0 0]"]),
    "blacked out sideways.pdf": drawn_pdf(f"{SEEN}q 0 1 -1 0 600 0 cm {SECRET}{BOX} Q"),
    "blacked out on a scan.pdf": drawn_pdf(f"{PAPER}q 3 Tr {SEEN}{SECRET} Q {BOX}"),
    "box on a scan.pdf": drawn_pdf(f"{PAPER}q 3 Tr {SEEN} Q {BOX}"),
    "white.pdf": drawn_pdf(f"{SEEN}1 g {SECRET}"),
    "unpainted.pdf": drawn_pdf(f"{SEEN}3 Tr {SECRET}"),
    "unpainted aslant.pdf": drawn_pdf(f"{SEEN}3 Tr .7 .7 -.7 .7 400 0 cm {SECRET}"),
    "cropped.pdf": drawn_pdf(SEEN + SECRET, page="/CropBox[0 600 612 792]"),
    "tiny.pdf": drawn_pdf(SEEN + printed(72, 500, "Secret", 0.5)),
    "layer.pdf": layered("OFF"),
    "comment.pdf": drawn_pdf(SEEN, annotations=["/Subtype/Text/Rect[9 9 29 29]/Contents(Secret)"]),
    "field.pdf": drawn_pdf(SEEN, annotations=["/Subtype/Widget/FT/Tx/T(a)/F 2/Rect[9 9 99 29]/V(Secret)"]),
    "earlier revision.pdf": revised(SEEN + SECRET, SEEN),
    "run.docx": word(run("Seen") + run("Secret", "<w:vanish/>")),
    "deletion.docx": word(run("Seen") + "<w:del><w:r><w:delText>Secret</w:delText></w:r></w:del>"),
    "marker pen.docx": word(run("Seen") + run("Secret", '<w:highlight w:val="black"/>')),
    "comment.docx": commented(),
    "slide.pptx": deck(lambda slide, _: slide.element.set("show", "0")),
    "shape.pptx": deck(lambda _, shape: shape.element.nvSpPr.cNvPr.set("hidden", "1")),
    "beside the slide.pptx": deck(lambda _, shape: setattr(shape, "top", Inches(40))),
    "white.pptx": deck(whiten),
    "behind a chart.pptx": deck(chart("Secret", 90_000)),
    "sheet.xlsx": files.workbook(hidden=["B"], A=[["Seen"]], B=[["Secret"]]),
    "row.xlsx": sheet(lambda sheet: setattr(sheet.row_dimensions[1], "hidden", True)),
    "flat row.xlsx": sheet(lambda sheet: setattr(sheet.row_dimensions[1], "height", 0.1)),
    "column.xlsx": sheet(lambda sheet: setattr(sheet.column_dimensions["B"], "hidden", True)),
    "format.xlsx": sheet(number_format=";;;"),
    "comment.xlsx": sheet(value="Seen", comment=Comment("Secret", "Ann")),
    "white.xlsx": sheet(font=WHITE),
    "white of the theme.xlsx": sheet(font=Font(color=Color(theme=0))),
    "white by number.xlsx": sheet(font=Font(color=Color(indexed=9)), fill=PatternFill("solid", fgColor="FFFFFF")),
    "black on black.xlsx": sheet(fill=PatternFill("solid", fgColor="000000")),
    "white in a table's body.xlsx": sheet(styled_table("A1:B3"), font=WHITE),
    "white run.xlsx": runs("black", "white"),
    "white.xls": xls(9),
    "row.ods": ods(row='table:visibility="collapse"'),
    "white.ods": ods(WHITE_TEXT),
    "comment.odt": odt("<text:p><office:annotation><text:p>Secret</text:p></office:annotation></text:p>"),
    "section.odt": odt('<text:section text:display="none"><text:p>Secret</text:p></text:section>'),
    "deletion.odt": odt(
        "<text:tracked-changes><text:deletion><text:p>Secret</text:p></text:deletion></text:tracked-changes>"
    ),
    "white.odt": odt('<text:p text:style-name="S">Secret</text:p>', WHITE_TEXT),
    "run.rtf": rtf(r"{\v Secret}"),
    "comment.rtf": rtf(r"{\*\annotation Secret}"),
    "white.rtf": rtf(r"{\cf1 Secret}"),
}
OPEN = {
    "code.md": "Seen `%%Secret%%`\n\n```\n%%Secret%%\n```\n\n    %%\n    Secret\n    %%",
    "indented code.md": "Seen\n\n    for %%i in (Secret) do echo %%i\n\nAnd\n\n    a\n    %%\n    Secret\n    %%",
    "code in tags.md": "Seen <code>%%Secret%%</code>\n\n<pre>\n%% Secret\na.\n%% b\n</pre>",
    "signs.md": "Seen 50%% off, Secret 20%% off, and %d%% or %s%%.\n\nUse %%time for Secret,\n\nor %%bash here.",
    "remainders.md": "Seen a %% b.\n\nSecret\n\nThen c %% d.",
    "white on navy.md": 'Seen <div style="background: navy"><span style="color: white">Secret</span></div>',
    "front matter.md": "---\ntitle: 'A #1'\ncolour: '#fff'\n---\nSeen Secret",
    "for a tool.md": 'Seen <!-- prettier-ignore --> <b style="opacity: .5">Secret</b>',
    "plain.txt": "Seen %%Secret%% <!-- too -->",
    "plain.csv": "Seen,Secret\n",
    "plain.rst": "Seen\n====\n\n.. note:: Secret\n",
    "page.html": "<script>a = 1</script><nav><a href=/>Home</a></nav><p>Seen<!-- --><p>Secret<img hidden src=a>",
    "folded.html": "<p>Seen<details><summary>More</summary>Secret</details>",
    "faint.html": styled("opacity: 0.5"),
    "fading in.html": styled("opacity: 0; animation: appear 1s forwards"),
    "fading in by script.html": styled("opacity: 0; transition: opacity 1s"),
    "grown.html": styled("flex: 1; width: 0; overflow: hidden"),
    "stretched.html": styled("width: 0; min-width: 100%; overflow: hidden"),
    "equal columns.html": styled("margin-bottom: -9999px; padding-bottom: 9999px"),
    "shown by a later rule.html": "<style>p{opacity:0} .a{opacity:1}</style><p class=a>Seen Secret",
    "unfolded.html": "<style>p{height:0;overflow:hidden} .a{height:auto}</style><p class=a>Seen Secret",
    "gradient.html": styled("color: transparent; background-clip: text"),
    "for screen readers.html": styled("position: absolute; left: -9999px", "class=sr-only"),
    "plain.eml": mail("<p>Seen <a href=https://example.com/a/b>Secret</a>", "Seen Secret <https://example.com/a/b>"),
    "attachment.eml": mail(attached=("a.md", b"Secret")),
    "plain.pdf": drawn_pdf(SEEN + SECRET, annotations=["/Subtype/Link/Rect[9 9 29 29]/Contents(A link)"]),
    "white on black.pdf": drawn_pdf(f"{SEEN}{BOX}1 g {SECRET}"),
    "marked.pdf": drawn_pdf(SEEN + SECRET, annotations=["/Subtype/Square/Rect[68 492 132 514]/C[1 0 0]"]),
    "scan.pdf": drawn_pdf(f"{PAPER}3 Tr {SEEN}{SECRET}"),
    "layer.pdf": layered("ON"),
    "added to.pdf": revised(SEEN, SEEN + SECRET),
    "insertion.docx": word(f"{run('Seen')}<w:ins>{run('Secret', '<w:b/>')}</w:ins>{run(' ', '<w:vanish/>')}"),
    "plain.pptx": deck(lambda *_: None),
    "white on navy.pptx": deck(whiten_on_navy),
    "chart.pptx": deck(chart()),
    "empty hidden row.xlsx": sheet(lambda sheet: setattr(sheet.row_dimensions[5], "hidden", True)),
    "white on navy.xlsx": sheet(font=WHITE, fill=NAVY),
    "white on a dark tint.xlsx": sheet(font=WHITE, fill=PatternFill("solid", fgColor=Color(theme=0, tint=-0.5))),
    "table's header.xlsx": sheet(styled_table("A1:B2"), font=WHITE),
    "filled by a rule.xlsx": sheet(
        lambda sheet: sheet.conditional_formatting.add("B1:B9", CellIsRule("notEqual", ["0"], fill=NAVY)), font=WHITE
    ),
    "coloured by its format.xlsx": sheet(font=WHITE, number_format="[Red]@"),
    "red run.xlsx": runs("white", "red"),
    "white on navy.xls": xls(9, fill=18),
    "white on navy.ods": ods(f'{WHITE_TEXT}<style:table-cell-properties fo:background-color="#000080"/>'),
    "plain.odt": odt("<text:p>Secret</text:p>"),
    "white on navy.rtf": rtf(r"{\cf1\highlight2 Secret}"),
}


def read(parse, content, name):
    return parse(content.encode() if isinstance(content, str) else content, name)


@pytest.mark.parametrize("name", HIDING)
def test_what_is_hidden_is_left_out_and_noticed(parse, name):
    parsed = read(parse, HIDING[name], name)
    assert ("Seen" in parsed.text, "Secret" in parsed.text, "%%" in parsed.text) == (True, False, False)
    assert parsed.shows_all is False


@pytest.mark.parametrize("name", OPEN)
def test_what_only_looks_hidden_is_read(parse, name):
    content = OPEN[name]
    parsed = read(parse, content, name)
    assert "Seen" in parsed.text
    assert parsed.text.count("Secret") == (content.count("Secret") if isinstance(content, str) else 1)
    assert parsed.shows_all is True


def test_files_as_programs_save_them(parse):
    hides = {file.name for file in SAMPLES.iterdir() if not parse(file.read_bytes(), file.name).shows_all}
    assert hides == {"formats.ods", "formats.xls", "tables.pdf"}
    assert [parse(files.word(), "a.docx").shows_all, parse(files.slides(), "a.pptx").shows_all] == [True, True]


@pytest.mark.parametrize(
    ("source", "title"),
    [("Run this:\n\n# make install\n\nDone.", None), ("\n# Fees\n\nDue in May.", "Fees")],
)
def test_only_its_first_line_can_be_a_plain_texts_title(parse, source, title):
    assert parse(source.encode(), "a.txt")[:2] == (title, source.lstrip())
