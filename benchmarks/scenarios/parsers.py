"""The readers against markitdown, and each on a file of ten times the size. They are called directly, without OCR."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path, PurePath
from typing import Any

import docx
import pptx

from benchmarks.harness.bench import Bench, isolated
from benchmarks.harness.figures import Baseline, Figure, Target
from benchmarks.harness.timing import median_ms
from freshline_pipelines.parsers import ParseError, Parser
from tests.pipelines.files import pdf, saved, workbook

Sections = list[tuple[str, str]]
"""Headings, each with its paragraph."""
File = tuple[str, bytes]

_SENTENCE = "The ferry leaves the north pier at nine and returns before dusk."
_ROUNDS = 3
_PEER = "markitdown"


def run(bench: Bench) -> Iterator[Figure]:
    sizes = bench.size((50, 500), (3, 30))
    with closing(Parser(ocr=False)) as parser:
        yield from _against_peer(parser, bench.data, sizes[0])
        for suffix in _WRITERS:
            small, large = (_read(parser, _made(suffix, size), f"Part {size - 1}")[1] for size in sizes)
            work = f"Parse .{suffix}, {sizes[1]:,} sections"
            yield Figure(work, large, "ms", Target("within", 12), Baseline(f"{sizes[0]:,} sections", small))


def _against_peer(parser: Parser, data: Path, sections: int) -> Iterator[Figure]:
    """The mixed folder is a file of each made format, and those of `parser-files` and `hard-files` that are there."""
    sets = {name: _checks(data / name) for name in ("parser-files", "hard-files")}
    files = [(check["file"], (data / name / check["file"]).read_bytes()) for name in sets for check in sets[name]]
    files += [_made(suffix, sections) for suffix in _WRITERS]
    ours = [_read(parser, file) for file in files]
    theirs = isolated("peers.markitdown:convert_each", files, _ROUNDS)
    both = [number for number in range(len(files)) if ours[number][0] and theirs[number][0]]

    def compared(work: str, numbers: Sequence[int], target: Target | None = None) -> Figure:
        own, peer = (sum(side[number][1] for number in numbers) for side in (ours, theirs))
        method = f"{len(numbers)} files that both read, warm, one at a time"
        return Figure(work, own, "ms", target, Baseline(_PEER, peer), method)

    yield compared("Parse a mixed folder", both, Target("faster", 2))
    suffixes = [PurePath(name).suffix for name, _ in files]
    for suffix in sorted({suffixes[number] for number in both}):
        yield compared(f"Parse its {suffix} files", [number for number in both if suffixes[number] == suffix])
    texts = [{name: text for (name, _), (text, _) in zip(files, side, strict=True)} for side in (ours, theirs)]
    for name, checks in sets.items():
        if checks:
            own, peer = (sum(_passes(check, side[check["file"]]) for check in checks) for side in texts)
            yield Figure(
                f"Checks passed in {name}", own, f"of {len(checks)}", Target("ahead", 1), Baseline(_PEER, peer)
            )


def _checks(folder: Path) -> list[dict[str, Any]]:
    manifest = folder / "manifest.json"
    return json.loads(manifest.read_text()) if manifest.exists() else []


def _passes(check: Mapping[str, Any], text: str | None) -> bool:
    """A file that is only scanned, or locked, is rightly refused. A phrase may run across the cells of a table."""
    if "must" not in check:
        if check["must_contain"] is None or check["file"] == "encrypted.pdf":
            return text is None
        return _words(check["must_contain"]) in _words(text or "")
    if text is None:
        return bool(check["or_quarantine"])
    matches = partial(re.search, string=text)
    return all(map(matches, check["must"])) and not any(map(matches, check["must_not"]))


def _words(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).replace("|", " ").split())


def _read(parser: Parser, file: File, expected: str = "") -> tuple[str | None, float]:
    """As the peer's `convert_each`."""

    def parse(_: object) -> str | None:
        with suppress(ParseError):
            parsed = parser.parse(file[1], file[0])
            return f"{parsed.title or ''}\n{parsed.text}"
        return None

    if expected not in ((text := parse(None)) or ""):
        raise RuntimeError(f"the end of {file[0]} was not read")
    return text, median_ms(parse, range(_ROUNDS))


def _made(suffix: str, size: int) -> File:
    sections = [(f"Part {number}", " ".join([_SENTENCE] * 5)) for number in range(size)]
    return f"made.{suffix}", _WRITERS[suffix](sections)


def _pages(sections: Sections) -> bytes:
    lines = [(10, 650 - 13 * number, _SENTENCE) for number in range(5)]
    return pdf(*([(18, 680, heading), *lines] for heading, _ in sections))


def _text(template: str) -> Callable[[Sections], bytes]:
    return lambda sections: "".join(template.format(*section) for section in sections).encode()


def _word(sections: Sections) -> bytes:
    document = docx.Document()
    for heading, paragraph in sections:
        document.add_heading(heading)
        document.add_paragraph(paragraph)
    return saved(document)


def _slides(sections: Sections) -> bytes:
    deck = pptx.Presentation()
    for heading, paragraph in sections:
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = heading, paragraph
    return saved(deck)


_WRITERS: dict[str, Callable[[Sections], bytes]] = {
    "md": _text("## {}\n\n{}\n\n"),
    "txt": _text("{}\n{}\n\n"),
    "csv": _text("{},{}\n"),
    "rst": _text("{}\n==========\n\n{}\n\n"),
    "html": _text("<h2>{}</h2><p>{}</p>"),
    "pdf": _pages,
    "docx": _word,
    "pptx": _slides,
    "xlsx": lambda sections: workbook(Parts=sections),
}
