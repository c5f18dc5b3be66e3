import json
import struct
from email.message import EmailMessage

import pytest

from freshline.api.common import MAX_TEXT_CHARS
from freshline_pipelines.parsers import ParseError


def test_front_matter_is_metadata_as_it_was_typed(parse):
    fields = "# Note\ntitle: Fees\ntags: [a, 2]\nland: NO\nzip: 01234\n"
    fields += "v: 1.10\nn: 3\ndraft: true\nday: 2026-01-02\nby: {team: x}"
    parsed = parse(f"---\n{fields}\n---\nText.".encode(), "a.md")
    assert parsed[:2] == ("Fees", "Text.")
    assert parsed.metadata == {
        **{"title": "Fees", "tags": ["a", 2], "land": "NO", "zip": "01234", "v": "1.10"},
        **{"n": 3, "draft": True, "day": "2026-01-02", "by.team": "x"},
    }


@pytest.mark.parametrize("fields", ['+++\ntitle = "Fees: 2026"\n+++', "---\ntitle: Fees: 2026\n---"])
def test_toml_and_careless_yaml(parse, fields):
    assert parse(f"{fields}\nText.".encode(), "a.md")[:3] == ("Fees: 2026", "Text.", {"title": "Fees: 2026"})


def test_front_matter_cannot_swell(text):
    levels = "".join(
        f"{name}: &{name} {{{', '.join(f'k{n}: *{inner}' for n in range(200))}}}\n"
        for inner, name in ("ab", "bc", "cd")
    )
    with pytest.raises(ParseError, match="too large"):
        text(f"---\na: &a x\n{levels}---\n", "a.md")


def test_a_heading_among_its_like_is_no_title(parse):
    assert parse(b"## 1.0\n\nFirst.\n\n## 1.1\n\nSecond.", "a.md").title is None


def test_html_in_markdown_reads_as_shown_but_in_code(text):
    source = "10<sup>5</sup><!-- old --> `<!-- kept -->`\n\n```\n<!-- kept -->\n```\n"
    source += "<table><tr><td>A<td>B<tr><td>1<td>2</table>"
    assert (
        text(source, "a.md") == "10^5 `<!-- kept -->`\n\n```\n<!-- kept -->\n```\n\n| A | B |\n| --- | --- |\n| 1 | 2 |"
    )


def test_mdx_keeps_content_and_labels(text):
    source = """import {
  Tabs } from "x";

export const meta = {a: 1};

{/* old */}
<Tabs values={[{a: 1 > 0}]}>
  <Tab label="Linux">
    Use `<Tab>` here.
  </Tab>
</Tabs>

```js
import y from "y";
```"""
    assert text(source, "a.mdx") == 'Linux:\n\nUse `<Tab>` here.\n\n```js\nimport y from "y";\n```'


def test_a_notebook_has_prose_code_and_results(text):
    outputs = [{"text": ["\x1b[31m4\x1b[0m\n"]}, {"data": {"image/png": "AAAA", "text/plain": "<Figure>"}}]
    cells = [
        {"cell_type": "markdown", "source": ["# Sums\n", "Easy."]},
        {"cell_type": "code", "source": "2+2", "outputs": outputs},
    ]
    notebook = {"cells": cells, "metadata": {"language_info": {"name": "python"}}}
    assert text(json.dumps(notebook), "a.ipynb") == "# Sums\nEasy.\n\n```python\n2+2\n```\n\n```\n4\n```"


def test_mail_shows_its_richest_form_once(parse):
    message = EmailMessage()
    message["Subject"], message["From"], message["X-Trace"] = "Café", "Zoë <z@example.com>", "hop"
    message.set_content("Plain 105")
    message.add_alternative("<p>Dès 10<sup>5</sup>", subtype="html", charset="latin-1", cte="base64")
    message.add_attachment(b"\0", "application", "pdf", filename="fees.pdf")
    message.add_attachment("# Monday\nInes", filename="rota.md")
    expected = (
        "# Café\n\nFrom: Zoë <z@example.com>\n\nDès 10^5\n\nAttachments: fees.pdf, rota.md\n\n"
        "## fees.pdf\n\n[This attachment could not be read.]\n\n## rota.md\n\n# Monday\nInes"
    )
    assert parse(bytes(message), "a.eml")[:2] == ("Café", expected)


def outlook_message(strings):
    """A compound file of a few short streams: a table of sectors, one of small sectors, a directory, and the data."""
    end, free = 0xFFFFFFFE, 0xFFFFFFFF
    kinds = {id_: 0x1F if isinstance(value, str) else 0x102 for id_, value in strings.items()}
    streams = {
        f"__substg1.0_{id_:04X}{kinds[id_]:04X}": value.encode("utf-16-le") if isinstance(value, str) else value
        for id_, value in strings.items()
    }
    properties = (struct.pack("<HHIQ", kind, id_, 0, 0) for id_, kind in kinds.items())
    streams["__properties_version1.0"] = bytes(32) + b"".join(properties)

    def entry(name, kind, sibling, child, start, size):
        return struct.pack(
            "<64sHBB3I36xIQ", name.encode("utf-16-le"), 2 * len(name) + 2, kind, 1, free, sibling, child, start, size
        )

    def table(*links):
        return struct.pack(f"<{len(links)}I", *links).ljust(512, b"\xff")

    directory = entry("Root Entry", 5, free, 1, 3, 384)
    for number, (name, data) in enumerate(streams.items()):
        directory += entry(name, 2, number + 2 if number < 2 else free, free, 2 * number, len(data))
    header = struct.pack(
        "<8s16x5H6x10I", bytes.fromhex("d0cf11e0a1b11ae1"), 62, 3, 0xFFFE, 9, 6, 0, 1, 2, 0, 4096, 1, 1, end, 0, 0
    )
    small = table(
        *(
            link
            for number, data in enumerate(streams.values())
            for link in (2 * number + 1 if len(data) > 64 else end, end)
        )
    )
    data = b"".join(data.ljust(128, b"\0") for data in streams.values())
    return header.ljust(512, b"\xff") + table(0xFFFFFFFD, end, end, end) + small + directory + data.ljust(512, b"\0")


def test_an_outlook_message(parse):
    message = outlook_message({0x0037: "Fees", 0x1000: "Due in May."})
    assert parse(message, "a.msg")[:2] == ("Fees", "# Fees\n\nDue in May.")


def test_an_outlook_message_in_rich_text(text):
    body = bytes.fromhex("230000002a0000004c5a46755756fcbc890009203101e173757004905820357d0dab0aa27d0f90")
    assert text(outlook_message({0x0037: "Fees", 0x1009: body}), "a.msg") == "# Fees\n\n10^5 10^5"


@pytest.mark.parametrize(
    ("name", "source", "expected"),
    [
        ("a.md", "1. Open\n1. Shut\n\n[//]: # (unseen)", "1. Open\n2. Shut"),
        ("a.md", '<input type="checkbox"> <span style="text-decoration: line-through">9</span>', "[ ] ~~9~~"),
        ("a.mdx", 'export const a = {\n\n  b: 1\n}\n\n<>Size{" "}5</>', "Size 5"),
        ("a.txt", "N\bNA\bAM\bME\bE of the _\bf_\bi_\bl_\be", "NAME of the file"),
    ],
)
def test_markup_reads_as_it_is_rendered(text, name, source, expected):
    assert text(source, name) == expected


def test_terminal_codes_are_not_text(text):
    assert text("\x1b[1;32mDone\x1b[0m\x1b[K\n" * 2, "a.txt") == "Done\nDone"


def test_a_file_has_the_limit_of_pushed_text(text):
    assert len(text("x" * MAX_TEXT_CHARS, "a.txt")) == MAX_TEXT_CHARS
    with pytest.raises(ParseError, match="more than 10,000,000 characters"):
        text("x" * (MAX_TEXT_CHARS + 1), "a.txt")


def test_an_attached_picture_is_only_named(text):
    message = EmailMessage()
    message.set_content("See the logo")
    message.add_attachment(b"\0", "image", "png", filename="logo.png")
    assert text(bytes(message), "a.eml").endswith("See the logo\n\nAttachments: logo.png")
