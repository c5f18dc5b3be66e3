import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from freshline.config import EmbeddingConfig
from freshline.models import cache
from freshline.models.runtimes import load_tokenizer
from freshline.text.passages import Passage, Splitter, indexed_text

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
        assert all(passage.text and (passage.text in text or passage.text in title) for passage in passages)
        assert all(len(tokenizer.encode(one)) <= info.max_tokens for one in indexed)
        assert set(filter(str.isalnum, (title or "") + text)) <= set("".join(indexed))
        return passages

    return check


def sentence(rng):
    return " ".join(rng.choices(WORDS, k=rng.randint(6, 18))).capitalize() + "."


def paragraph(rng):
    return " ".join(sentence(rng) for _ in range(rng.randint(2, 6)))


def test_passages_follow_headings(check):
    text = "# Handbook\n\nWelcome.\n\n## Leave\n### Carrying over ###\nFive days.\n\nAsk first.\n## Pay\nMonthly.\n"
    assert check("Handbook", text) == [
        Passage("Handbook", None, "Welcome."),
        Passage("Leave > Carrying over", None, "Five days.\n\nAsk first."),
        Passage("Pay", None, "Monthly."),
    ]


def test_underlined_headings(check):
    text = "=====\nGuide\n=====\n\nStyle\r\n=====\r\n\r\nTabs\n~~~~\nNo.\n\n-----\n\nEver.\n\nNames\n=====\nShort."
    assert check("Guide", text) == [
        Passage("Style > Tabs", None, "No.\n\n-----\n\nEver."),
        Passage("Names", None, "Short."),
    ]


def test_a_comment_in_code_is_not_a_heading(check):
    code = "Run:\n```sh\n# install\n\nmake\n```"
    assert check(None, f"# Setup\n{code}\n# Use\nGo.") == [Passage("Setup", None, code), Passage("Use", None, "Go.")]


def test_pages_are_counted_and_keep_their_heading(check):
    assert check(None, "# Terms\nOne.\f\fThree.\f") == [Passage("Terms", 1, "One."), Passage("Terms", 3, "Three.")]


def test_titles_and_headings_alone_can_be_found(check):
    assert check("Refunds", " \n") == [Passage(None, None, "Refunds")]
    assert [passage.heading for passage in check(None, "# One\n## Two\n# Three")] == ["One > Two", "Three"]
    assert check(None, "") == []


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
    assert "".join(one.text for one in passages).replace(" ", "") == "#Costs" + "word" * 100 + title


def test_tables_are_cut_between_rows(check):
    rng = random.Random(0)
    rows = [f"| {number} | {sentence(rng)} {sentence(rng)} |" for number in range(100)]
    passages = check(None, "\n".join(rows))
    assert len(passages) > 1
    assert [row for passage in passages for row in passage.text.split("\n")] == rows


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


@pytest.mark.parametrize(("unit", "separator"), [(paragraph, "\n\n"), (sentence, " ")])
def test_an_insertion_changes_only_its_surroundings(splitter, unit, separator):
    rng = random.Random(1)
    units = [unit(rng) for _ in range(300)]
    before = set(splitter.split("Notes", separator.join(units)))
    changed = []
    for place in range(0, 300, 15):
        edited = separator.join([*units[:place], unit(rng), *units[place:]])
        changed.append(len(set(splitter.split("Notes", edited)) - before))
    assert len(before) > 20
    assert sum(changed) / len(changed) <= 2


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
