"""Small files of each format, made in memory."""

import zlib
from io import BytesIO
from zipfile import ZipFile

import docx
import openpyxl
import pptx
from PIL import Image, ImageDraw, ImageFont


def saved(document):
    buffer = BytesIO()
    document.save(buffer)
    return buffer.getvalue()


def pdf(*pages, encrypted=False):
    """A page is a list of (font size, distance from the bottom, text)."""
    streams = ("\n".join(printed(72, y, text, size) for size, y, text in lines) for lines in pages)
    lock = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'1' * 64}>/U<{'2' * 64}>>>" if encrypted else ""
    return drawn_pdf(*streams, trailer=lock)


def printed(x, y, text, size=10, font="F"):
    """Font B is bold, and font U does not say which letters it draws."""
    return f"BT /{font} {size} Tf {x} {y} Td ({text}) Tj ET\n"


def inline_picture(picture, x, y, width, height):
    header = f"/W {picture.width} /H {picture.height} /CS /G /BPC 8 /F [/AHx /Fl]"
    return f"q {width} 0 0 {height} {x} {y} cm BI {header} ID {zlib.compress(picture.tobytes()).hex()}> EI Q\n"


def drawn_pdf(*streams, page="", annotations=(), trailer=""):
    """A page is its content stream. PDFium rebuilds the missing index."""
    kids = " ".join(f"{3 + len(annotations) + 2 * number} 0 R" for number in range(len(streams)))
    fields = " ".join(f"{3 + number} 0 R" for number in range(len(annotations)))
    font = "/Type/Font/Subtype/Type1/BaseFont/Helvetica"
    unnamed = "".join(f"/g{code}" for code in range(97, 123))
    fonts = f"/F<<{font}/Encoding/WinAnsiEncoding>>/B<<{font}-Bold>>/U<<{font}/Encoding<</Differences[1{unnamed}]>>>>"
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{f'/AcroForm<</Fields[{fields}]>>' if fields else ''}>>",
        f"<</Type/Pages/Count {len(streams)}/Kids[{kids}]/MediaBox[0 0 612 792]/Resources<</Font<<{fonts}>>>>>>",
        *(f"<</Type/Annot{annotation}>>" for annotation in annotations),
    ]
    for stream in streams:
        objects.append(f"<</Type/Page/Parent 2 0 R/Contents {len(objects) + 2} 0 R/Annots[{fields}]{page}>>")
        objects.append(f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream")
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R{trailer}>>\n%%EOF".encode("cp1252")


def scan(*lines):
    """A picture of print. A tab starts a column."""
    picture = Image.new("L", (1600, 120 + 70 * len(lines)), "white")
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(44)
    for y, line in enumerate(lines):
        for x, cell in enumerate(line.split("\t")):
            draw.text((60 + 480 * x, 60 + 70 * y), cell, font=font)
    return picture


def encoded(picture, kind="PNG", **options):
    picture.save(buffer := BytesIO(), kind, **options)
    return buffer.getvalue()


def archive(parts):
    with ZipFile(buffer := BytesIO(), "w") as file:
        for name, content in parts.items():
            file.writestr(name, content)
    return buffer.getvalue()


def word():
    document = docx.Document()
    document.add_heading("Refunds", 0)
    document.add_heading("Window", 2)
    document.add_paragraph("Thirty days.")
    for cell, text in zip(document.add_table(2, 2)._cells, ["Plan", "Days", "Pro", "60"], strict=True):
        cell.text = text
    return saved(document)


def slides():
    deck = pptx.Presentation()
    for title, body in [("Refunds", "Thirty days."), ("Travel", "Take the train.")]:
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = title, body
    slide.notes_slide.notes_text_frame.text = "Mention night trains."
    return saved(deck)


def workbook(hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    return saved(book)
