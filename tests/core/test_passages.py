import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from freshline_core.config import EmbeddingConfig
from freshline_core.ledger.sources.policies import Analysis
from freshline_core.models import cache
from freshline_core.models.markup import readable
from freshline_core.models.runtimes import load_tokenizer
from freshline_core.shards.extractor import Extractor
from freshline_core.text.passages import Passage, Splitter, indexed_text

MODEL = EmbeddingConfig().model
WORDS = "river stone ledger window refund amber signal harbour policy winter engine garden letter market".split()  # noqa: SIM905


@pytest.fixture(scope="module")
def splitter():
    return Splitter(MODEL)


@pytest.fixture(scope="module")
def check(splitter):
    """Splits, and checks what holds for every document: verbatim, within the window, and nothing lost."""
    folder, info = cache.locate(MODEL, "embedder")
    tokenizer = load_tokenizer(folder)

    def check(title, text):
        passages = splitter.split(title, text)
        indexed = [indexed_text(title, passage.heading, passage.text) for passage in passages]
        for passage, read in zip(passages, indexed, strict=True):
            held = text[passage.start : passage.end]
            assert passage.text and (passage.text.endswith(held) if held else passage.text in title)
            assert not read.isascii() or len(tokenizer.encode(readable(read))) <= info.max_tokens
            assert splitter._tokens.count(read) <= 256
        assert set(filter(str.isalnum, (title or "") + text)) <= set("".join(indexed))
        return passages

    return check


def sentence(rng):
    return " ".join(rng.choices(WORDS, k=rng.randint(6, 18))).capitalize() + "."


def paragraph(rng):
    return " ".join(sentence(rng) for _ in range(rng.randint(2, 6)))


def filler(seed, sentences=9):
    rng = random.Random(seed)
    return " ".join(sentence(rng) for _ in range(sentences))


def outline(passages):
    return [(passage.heading, passage.page, passage.text) for passage in passages]


def test_passages_follow_headings(check):
    a, b, c = map(filler, range(3))
    text = f"# Handbook\n\n{a}\n\n## Leave\n### Carrying over ###\n{b}\n## Pay\n{c}\n"
    assert outline(check("Handbook", text)) == [
        ("Handbook", None, a),
        ("Leave > Carrying over", None, f"## Leave\n### Carrying over ###\n{b}"),
        ("Pay", None, f"## Pay\n{c}"),
    ]


def test_underlined_headings(check):
    text = f"=====\nGuide\n=====\n\nStyle\r\n=====\r\n\r\nTabs\n~~~~\n{filler(0)}\n\n-----\n\nNames\n=====\n{filler(1)}"
    assert [passage.heading for passage in check("Guide", text)] == ["Style > Tabs", "Names"]


def test_a_comment_in_code_is_not_a_heading(check):
    assert [passage.heading for passage in check(None, "# Setup\nRun:\n```sh\n# install\n\nmake\n```")] == ["Setup"]


def test_pages_are_counted_and_keep_their_heading(check):
    text = "# Terms\nOne.\f\fThree.\f# Notes\nFour."
    assert outline(check("Terms", text)) == [
        ("Terms", 1, "One."),
        ("Terms", 3, "Three."),
        ("Notes", 4, "# Notes\nFour."),
    ]


def test_titles_and_headings_alone_can_be_found(check):
    assert check("Refunds", " \n") == check("Refunds", "# Refunds") == [Passage(None, None, "Refunds")]
    assert [passage.text for passage in check(None, "# One\n## Two\n# Three")] == ["# One\n## Two\n# Three"]
    assert check(None, "") == []


def test_small_sections_join_their_own_branch(check):
    leave = "## Leave\n\nAsk first.\n\n### Carrying over\n\nFive days.\n\n### Sick days\n\nTen."
    pay = f"## Pay\n\n### Bands\n\n{filler(0, 30)}\n\n### Bonus\n\nNone."
    passages = check("Handbook", f"{pay}\n\n{leave}")
    assert outline(passages[-2:]) == [
        ("Pay > Bonus", None, "### Bonus\n\nNone."),
        ("Leave > Carrying over; Sick days", None, leave),
    ]


def test_each_entry_of_a_changelog_knows_its_version_and_no_other(check):
    entries = {
        "2.1.0": "- Added zebras.",
        "2.0.1": "\n".join(f"- Fixed {filler(n, 1)}" for n in range(60)),
        "2.0.0": "- New.",
    }
    text = "".join(f"## [{version}]\n\nReleased.\n\n### Changes\n\n{entry}\n\n" for version, entry in entries.items())
    for passage in check("Changelog", text):
        (version,) = (version for version in entries if version in passage.heading + passage.text)
        assert version in passage.heading
        assert passage.text.splitlines()[-1] in f"Released. {entries[version]}"


@pytest.mark.parametrize("block", ["1. Open it.\n2. Close it.", "```sh\nmake\n\nmake test\n```", "| a |\n|---|\n| 1 |"])
def test_a_lead_in_stays_with_what_it_introduces(check, block):
    text = "".join(f"{filler(n, 1 + n % 5)}\n\nStep {n} goes like this:\n\n{block}\n\n" for n in range(40))
    passages = check(None, text)
    assert len(passages) > 8
    assert all(passage.text.count("like this:") == passage.text.count(block) for passage in passages)


def test_indexed_text_says_nothing_twice():
    assert indexed_text("Refunds", "Refunds", "Thirty days.") == "Refunds\nThirty days."
    assert indexed_text(None, None, "Thirty days.") == "Thirty days."


def test_the_end_of_a_long_title_or_heading_can_be_found(check):
    passages = check("long " * 500 + "zebra", "# " + "wide " * 500 + "quokka\nBody.")
    assert {"zebra", "quokka", "Body."} <= {word for passage in passages for word in passage.text.split()}


def test_a_title_does_not_crowd_out_the_text_in_a_small_window():
    splitter = Splitter(MODEL)
    splitter._tokens.window = 64
    title = "zq" * 35
    passages = splitter.split(title, "# Costs\n" + "word " * 100)
    assert len(passages) < 15
    assert all(splitter._tokens.count(indexed_text(title, one.heading, one.text)) <= 64 for one in passages)
    assert "".join("".join(one.text.split()) for one in passages) == "#Costs" + "word" * 100 + title


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_every_row_comes_with_its_header(check, newline):
    rng = random.Random(0)
    header = ["| Number | Remark |", "| ---: | :--- |"]
    rows = [f"| {number} | {sentence(rng)} {sentence(rng)} |" for number in range(100)]
    passages = check(None, newline.join(header + rows))
    assert len(passages) > 1
    assert all(passage.text.splitlines()[:2] == header for passage in passages)
    assert [row for passage in passages for row in passage.text.splitlines()[2:]] == rows


@pytest.mark.parametrize("text", ["# a\n" * 2_500_000, "## v1\n" * 2_000], ids=["lines", "passages"])
def test_too_many_passages_are_a_failure(splitter, text, monkeypatch):
    monkeypatch.setattr("freshline_core.text.passages.MAX_PASSAGES", 1_000)
    extraction = Extractor(splitter, lambda: 0).extract("kb", "big", None, text, Analysis("en"))
    assert extraction.failure.startswith("too large")
    assert not extraction.passages


@pytest.mark.parametrize(
    "text",
    [
        "退款政策适用于所有商品" * 300,
        "환불은 삼십일 이내에 가능합니다. " * 200,
        "x" * 20_000,
        "xqzj" * 20 + " " + "qzxv" * 5_000,
        "!?" * 2_000,
        "a " * 5_000,
        "a" + " " * 50_000 + "b",
        "ﷺ" * 500,
        "```\n" + "let x = f(y);\n" * 500,
    ],
    ids=range(9),
)
@pytest.mark.parametrize("title", [None, "한" * 300], ids=["untitled", "titled"])
def test_awkward_text_is_kept_whole_and_in_order(check, title, text):
    kept = "".join(passage.text for passage in check(title, text) if passage.text in text)
    assert "".join(kept.split()) == "".join(text.split())


def section(rng):
    return f"{'#' * rng.randint(2, 3)} {' '.join(rng.choices(WORDS, k=3))}\n\n{filler(rng.random(), rng.randint(1, 6))}"


@pytest.mark.parametrize(("unit", "separator"), [(paragraph, "\n\n"), (sentence, " "), (section, "\n\n")])
def test_an_insertion_changes_only_its_surroundings(splitter, unit, separator):
    rng = random.Random(1)
    units = [unit(rng) for _ in range(300)]
    before = set(outline(splitter.split("Notes", separator.join(units))))
    changed = []
    for place in range(0, 300, 15):
        edited = separator.join([*units[:place], unit(rng), *units[place:]])
        changed.append(len(set(outline(splitter.split("Notes", edited))) - before))
    assert len(before) > 20
    assert sum(changed) / len(changed) <= 2.5


FRAGMENTS = [
    "# ",
    "## ",
    "\n",
    "\n\n",
    "\f",
    "\r\n",
    "===\n",
    "---\n",
    "```",
    "~~~~\n",
    "- ",
    ". ",
    "字" * 90,
    "w " * 90,
]


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.text(max_size=300), st.lists(st.sampled_from(FRAGMENTS) | st.text(), max_size=30).map("".join))
def test_any_document(check, title, text):
    assert all(
        (passage.page is None) == ("\f" not in text) for passage in check(title, text) if passage.text not in title
    )


def test_code_is_cut_between_its_lines(check):
    lines = [f"{word}Depth: <depth> # Target for the {word}. Default: {at} messages" for at, word in enumerate(WORDS)]
    passages = check("Scaler", "\n".join(["```yaml", *lines, "```"]))
    assert len(passages) > 1
    assert {line for each in passages for line in each.text.splitlines()} == {"```yaml", *lines, "```"}
