"""Small files of each format, made in memory."""

from io import BytesIO

import docx
import openpyxl
import pptx


def saved(document):
    buffer = BytesIO()
    document.save(buffer)
    return buffer.getvalue()


def pdf(*pages, encrypted=False):
    """A page is a list of (font size, distance from the bottom, text). PDFium rebuilds the missing index."""
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for lines in pages:
        stream = "\n".join(f"BT /F {size} Tf 72 {y} Td ({text}) Tj ET" for size, y, text in lines)
        objects.append(f"<</Type/Page/Parent 2 0 R/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream")
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    lock = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'1' * 64}>/U<{'2' * 64}>>>" if encrypted else ""
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R{lock}>>\n%%EOF".encode()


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
