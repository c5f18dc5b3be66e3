import subprocess
import sys
from io import BytesIO
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from freshline_pipelines.parsers import MAX_FILE_BYTES, ParseError, Parser, parser_version, supported
from freshline_pipelines.parsers.archives import package
from tests.pipelines import files


class Read(NamedTuple):
    title: str | None
    text: str


@pytest.fixture(scope="module")
def parse():
    parser = Parser()
    yield lambda payload, name: Read(*parser.parse(payload, name)[:2])
    parser.close()


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "gb18030"])
def test_encoding_and_line_ends_change_nothing(parse, encoding, newline):
    text = "# 退款政策\n\n顾客可以在购买后三十天内申请退款。\n运费不予退还。"
    assert parse(f"{text}\n".replace("\n", newline).encode(encoding), "a.md") == ("退款政策", text)


def test_windows_text(parse):
    text = "Le café est remboursé dans un délai de trente jours – même l’été."
    assert parse(text.encode("cp1252"), "a.txt") == (None, text)


@pytest.mark.parametrize("name", ["a.md", "a.txt", "a.csv", "a.rst", "a.html"])
def test_an_empty_file_is_empty_text(parse, name):
    assert parse(b"", name) == (None, "")


def test_only_paged_formats_hold_form_feeds(parse):
    assert parse(b"one\ftwo", "a.txt").text == "one\ntwo"


def test_underlined_headings_become_atx_outside_code(parse):
    title, text = parse(b"Refunds\n=======\n\nWindow\n---\n\n```\nkey\n---\n```", "a.md")
    assert title == "Refunds"
    assert list(filter(None, text.split("\n"))) == ["# Refunds", "## Window", "```", "key", "---", "```"]


def test_front_matter_gives_the_title_and_is_no_heading(parse):
    parsed = parse(b'---\ntitle: "Refunds"\nowner: finance\n---\n\nThirty days.', "a.md")
    assert parsed == ("Refunds", "Thirty days.")


def test_a_comment_in_code_is_no_title(parse):
    assert parse(b"```sh\n# install\n```", "a.md").title is None


def test_html_loses_its_navigation(parse):
    page = b"""<title>Refunds</title><nav>Home</nav><header><h1>Policy</h1>Log in</header><script>track()</script>
        <p>Ask <a href="/x">within</a>\n<b>thirty</b> days.</p><table><tr><td>Plan<td>Days<tr><td>Pro<td>60</table>
        <footer>Imprint</footer>"""
    text = "# Policy\n\nAsk within thirty days.\n\n| Plan | Days |\n| --- | --- |\n| Pro | 60 |"
    assert parse(page, "a.HTML") == ("Refunds", text)


def test_rst_keeps_sphinx_directives_and_includes_no_file(parse, tmp_path):
    (tmp_path / "other").write_text("Salaries")
    source = f"Refunds\n=======\n\nWindow\n------\n\n.. versionadded:: 2\n   Vouchers.\n\n.. include:: {tmp_path}/other"
    title, text = parse(source.encode(), "a.rst")
    assert title == "Refunds"
    assert text.startswith("# Refunds\n\n## Window")
    assert "Vouchers." in text
    assert "Salaries" not in text


def test_pdf_has_headings_paragraphs_and_pages(parse):
    first = [
        (20, 700, "Refunds"),
        (10, 670, "Ask for a refund"),
        (10, 658, "within thirty days."),
        (10, 630, "Or not."),
    ]
    rows = [(10, 700, "Basic 30"), (10, 688, "Pro 60")]
    text = "# Refunds\n\nAsk for a refund within thirty days.\n\nOr not.\n\f\n\fBasic 30\nPro 60\n\f"
    assert parse(files.pdf(first, [], rows), "a.pdf") == ("Refunds", text)


def test_a_title_above_a_table_is_not_its_header(parse):
    assert (
        parse(b"Plans,\n\nPlan,Days\nPro,60\n", "a.csv").text == "Plans\n\n| Plan | Days |\n| --- | --- |\n| Pro | 60 |"
    )


def test_docx(parse):
    text = "# Refunds\n\n## Window\n\nThirty days.\n\n| Plan | Days |\n| --- | --- |\n| Pro | 60 |"
    assert parse(files.word(), "a.docx") == ("Refunds", text)


def test_pptx(parse):
    text = "# Refunds\n\n- Thirty days.\n\f# Travel\n\n- Take the train.\n\nMention night trains.\n\f"
    assert parse(files.slides(), "a.pptx") == ("Refunds", text)


def test_xlsx_leaves_out_hidden_sheets(parse):
    book = files.workbook(Plans=[[], ["Plan", "Days"], ["Pro", 60]], Pay=[["Salaries"]], hidden=["Pay"])
    assert parse(book, "a.xlsx").text == "# Plans\n\n| Plan | Days |\n| --- | --- |\n| Pro | 60 |"


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_csv_has_a_row_to_a_line(parse, separator):
    payload = f'Plan{separator}Note\nPro{separator}"a|b,\nc"\n'.encode()
    assert parse(payload, "a.csv").text == "| Plan | Note |\n| --- | --- |\n| Pro | a\\|b, c |"


@pytest.mark.parametrize(
    ("name", "payload", "cause"),
    [
        ("a.txt", bytes(range(256)) * 8, "binary"),
        ("a.pdf", files.pdf([]), "no text"),
        ("a.pdf", files.pdf([(10, 700, "Salaries")], encrypted=True), "encrypted"),
        ("a.pdf", b"Salaries", "corrupt"),
        ("a.docx", b"PK Salaries", "corrupt"),
        ("a.xlsx", bytes.fromhex("d0cf11e0a1b11ae1") + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
        ("a.csv", b'a,b\n1,2\n3,"Salaries\n4,5\n', "corrupt: line 3"),
        ("a.exe", b"", "unsupported"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gives_its_cause_and_none_of_its_text(parse, name, payload, cause):
    with pytest.raises(ParseError, match=f"^{cause}") as raised:
        parse(payload, name)
    assert "Salaries" not in str(raised.value)


def test_size_limit(parse):
    with pytest.raises(ParseError, match="too large"):
        parse(bytes(MAX_FILE_BYTES + 1), "a.md")


def test_a_zip_bomb_is_not_unpacked(monkeypatch):
    monkeypatch.setattr(package, "MAX_UNPACKED_BYTES", 2**20)
    with ZipFile(bomb := BytesIO(), "w", ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", bytes(2**21))
    with pytest.raises(ParseError, match="too large"):
        package.checked_archive(bomb.getvalue())


def test_support_and_version_follow_the_suffix():
    assert [supported(name) for name in ("a/B.PDF", "md", "a.md/b", "a.zip")] == [True, False, False, False]
    assert parser_version("a.md") == parser_version("b.markdown") != parser_version("a.pdf")
    assert "pypdfium2/" in parser_version("a.pdf")


def test_importing_loads_no_format_library():
    program = "import sys, freshline_pipelines.parsers, freshline_pipelines.connectors; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"PIL", "anydoc", "chardet", "httpx", "pyarrow", "pypdfium2", "ray"} & set(loaded)
