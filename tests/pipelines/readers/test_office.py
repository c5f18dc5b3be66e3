import docx
import pptx
import pytest
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.util import Inches

from tests.pipelines.files import archive, saved


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def field(data):
    start = f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{data}</w:ffData></w:fldChar></w:r>'
    return start + '<w:r><w:fldChar w:fldCharType="end"/></w:r>'


def word(*paragraphs, document=None):
    document = document or docx.Document()
    document.styles.add_style("Secret", docx.enum.style.WD_STYLE_TYPE.CHARACTER).font.hidden = True
    for paragraph in paragraphs:
        document.element.body.insert(-1, parse_xml(f"<w:p {nsdecls('w', 'm', 'w14')}>{paragraph}</w:p>"))
    return saved(document)


@pytest.mark.parametrize(
    ("paragraph", "expected"),
    [
        (
            run("10")
            + run("-", '<w:vertAlign w:val="superscript"/>')
            + run("3", '<w:b/><w:vertAlign w:val="superscript"/>'),
            "10^-3",
        ),
        (
            run("Seen")
            + run("No", "<w:vanish/>")
            + run("No", '<w:rStyle w:val="Secret"/>')
            + run("No", '<w:color w:val="FFFFFF"/>'),
            "Seen",
        ),
        (run("ten", "<w:strike/>") + f"<w:del>{run('nine')}</w:del><w:ins>{run(' six')}</w:ins>", "~~ten~~ six"),
        (field("<w:checkBox><w:default w:val='0'/><w:checked/></w:checkBox>") + run(" Gas"), "[x] Gas"),
        (
            field("<w:ddList><w:result w:val='1'/><w:listEntry w:val='Red'/><w:listEntry w:val='Green'/></w:ddList>"),
            "Green",
        ),
        (
            run("Name:")
            + f"<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>{run('Click')}</w:sdtContent></w:sdt>",
            "Name:",
        ),
        (
            '<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>'
            + run(" 5 ")
            + run("m", '<w:rFonts w:ascii="Symbol"/>')
            + run("g"),
            "☑ 5 μg",
        ),
        (run("10") + "<w:r><w:noBreakHyphen/></w:r>" + run("15"), "10-15"),
        (
            "<m:oMath><m:f><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den></m:f></m:oMath>",
            r"$\frac{1}{2}$",
        ),
    ],
    ids=lambda value: value[-20:],
)
def test_word_reads_as_it_looks(text, paragraph, expected):
    assert text(word(paragraph), "a.docx") == expected


def test_word_numbers_merges_and_margins(text):
    document = docx.Document()
    for line in ("Moor", "Pay"):
        document.add_paragraph(line, style="List Number")
    table = document.add_table(3, 2)
    for cell, value in zip(table._cells, ["Day", "Boat", "Mon", "Tern", "", "Gull"], strict=True):
        cell.text = value
    table.cell(1, 0).merge(table.cell(2, 0))
    footer = document.sections[0].footer.paragraphs[0]
    footer.text = "Valid until May | Page "
    footer._p.append(parse_xml(f'<w:fldSimple {nsdecls("w")} w:instr="PAGE">{run("1")}</w:fldSimple>'))
    assert text(saved(document), "a.docx") == (
        "1. Moor\n2. Pay\n\n| Day | Boat |\n| --- | --- |\n| Mon | Tern |\n| Mon | Gull |\n\nValid until May"
    )


def test_a_page_that_word_would_import(text):
    document = docx.Document()
    page = Part(PackURI("/word/page.html"), "text/html", b"<p>Imported.", document.part.package)
    link = document.part.relate_to(page, RELATIONSHIP_TYPE.A_F_CHUNK)
    document.element.body.insert(0, parse_xml(f'<w:altChunk {nsdecls("w", "r")} r:id="{link}"/>'))
    assert text(saved(document), "a.docx") == "Imported."


def test_slides(text):
    deck = pptx.Presentation()
    first, hidden, last = (deck.slides.add_slide(deck.slide_layouts[6]) for _ in range(3))
    for slide, top, words in [(first, 3, "Then"), (first, 1, "First 10"), (first, 40, "Beside"), (hidden, 1, "Hidden")]:
        slide.shapes.add_textbox(0, Inches(top), Inches(4), Inches(1)).text_frame.text = words
    raised = first.shapes[1].text_frame.paragraphs[0].add_run()
    raised.text = "5"
    raised.font._element.set("baseline", "30000")
    hidden.element.set("show", "0")
    data = CategoryChartData(number_format="0%")
    data.categories = ["May", "June", "July"]
    data.add_series("Full", [0.4, None, 0.9])
    last.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, Inches(3), Inches(3), data)
    pages = text(saved(deck), "a.pptx").split("\f")
    assert pages[:2] == ["First 10^5\n\nThen\n", "\n"]
    assert "| May | 40% |\n| June | |\n| July | 90% |" in pages[2]


def test_opendocument_text(text):
    names = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "style", "text")
    )
    content = f"""<office:document-content {names}><office:automatic-styles>
        <style:style style:name="Up" style:family="text">
        <style:text-properties style:text-position="super 58%"/></style:style>
        <style:style style:name="No" style:family="text"><style:text-properties text:display="none"/></style:style>
        </office:automatic-styles><office:body><office:text><text:h text:outline-level="1">Fees</text:h>
        <text:p>10<text:span text:style-name="Up">5</text:span> for $9<text:note text:id="n" text:note-class="footnote"
        ><text:note-citation>1</text:note-citation><text:note-body><text:p>A year.</text:p></text:note-body></text:note
        ><text:span text:style-name="No">No</text:span><office:annotation
        ><text:p>No</text:p></office:annotation></text:p>
        <text:p>More.</text:p></office:text></office:body></office:document-content>"""
    file = archive({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content})
    assert text(file, "a.odt") == "# Fees\n\n10^5 for $9[^1]\n\n[^1]: A year.\n\nMore."


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (r"10{\super 5} and 10\super -3\nosupersub  of H{\sub 2}O", "10^5 and 10^-3 of H₂O"),
        (r"Seen{\v No \'e9}{\deleted No} {\strike ten} caf\'e9 \u8364?", "Seen ~~ten~~ café €"),
        (r"5 {\f1 m}g {\field{\*\fldinst SYMBOL 254 \\f " '"Wingdings"' r"}{\fldrslt}}", "5 μg ☑"),
        (r"{\field{\*\fldinst FORMCHECKBOX {\*\formfield{\fftype1\ffres25\ffdefres1}}}{\fldrslt}} Gas", "[x] Gas"),
        (r"$9{\super\chftn}{\footnote\pard\plain{\super\chftn} A year.}", "$9[^1]\n\n[^1]: A year."),
        (
            r"{\footer\pard Valid until May\par}Text{\shp{\*\shpinst{\shptxt\pard Boxed\par}}}.\par",
            "Text.\n\nBoxed\n\nValid until May",
        ),
    ],
)
def test_rich_text(text, body, expected):
    assert (
        text(r"{\rtf1\ansi{\fonttbl{\f0\fswiss Arial;}{\f1\froman\fcharset2 Symbol;}}" + body + "}", "a.rtf")
        == expected
    )


def test_columns_lined_up_with_tabs_are_a_table(text):
    document = docx.Document()
    for line in ("Entry\tIn\tOut", "Roof\t\t320", "Signed:\tAnn"):
        document.add_paragraph(line)
    assert (
        text(saved(document), "a.docx") == "| Entry | In | Out |\n| --- | --- | --- |\n| Roof | | 320 |\n\nSigned: Ann"
    )


@pytest.mark.parametrize(("form", "expected"), [("decimalZero", "02"), ("ordinal", "2nd")])
@pytest.mark.parametrize(("style", "start"), [("Normal", "-"), ("Heading1", "#")])
def test_a_clause_number_keeps_its_form(text, form, expected, style, start):
    document = docx.Document()
    level = f'<w:lvl w:ilvl="0"><w:start w:val="2"/><w:numFmt w:val="{form}"/><w:lvlText w:val="Part %1"/></w:lvl>'
    numbering = document.part.numbering_part.element
    numbering.insert(0, parse_xml(f'<w:abstractNum {nsdecls("w")} w:abstractNumId="90">{level}</w:abstractNum>'))
    number = f'<w:numPr><w:ilvl w:val="0"/><w:numId w:val="{numbering.add_num(90).numId}"/></w:numPr>'
    clause = f'<w:pPr><w:pStyle w:val="{style}"/>{number}</w:pPr>{run("Dues")}'
    assert text(word(clause, document=document), "a.docx") == f"{start} Part {expected} Dues"
