"""Words into lines, and lines into rows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from operator import attrgetter
from statistics import median_high, median_low
from typing import TypeVar

from freshline_pipelines.parsers.layout.printed_page import Line, Word
from freshline_pipelines.parsers.structure.document import LOWERED, RAISED, STRUCK

# All in ems.
GUTTER = 0.7
"""A wider gap may be one between columns."""
_SPACE = 0.13
_SAME_BASELINE = 0.12
_SAME_ROW = 0.4
_MAX_SHIFT = 0.65
_MAX_HANG = 2.5

_SCRIPT_CHARS = 16
_LEADER = re.compile(r"\.{4,}|_{4,}")
_BARE_LABEL = re.compile(r"\d{1,2}|[a-zA-Z]|[ivx]{2,4}|[IVX]{2,4}")
BULLET = re.compile(r"[•◦▪▫■●○‣⁃∙·➢➤►▸–*-]")
CHECK_BOX = re.compile(r"\[[ x]\]|[☐☑☒□✓✔✗✘]")
RIGHT_TO_LEFT = re.compile(r"[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdcf\ufdf0-\ufdff\ufe70-\ufefc]")
_LEFT_TO_RIGHT_RUN = re.compile(
    r"[A-Za-zÀ-ɏ](?:[ -~À-ɏ]*[A-Za-zÀ-ɏ0-9])?|[$€£₪]?\d(?:[\d.,:/+-]*\d)?(?:%|[A-Za-z][A-Za-z0-9]*)?"
)
_BACKWARD_BRACKET = re.compile(r"(?<!\S)[)\]](?=\S)|(?<=\S)[(\[](?![^\s.,:;،])")
_MIRRORED = str.maketrans("()[]", ")(][")
_PRESENTATION_FORMS = re.compile(r"[\ufb00-\ufdcf\ufdf0-\ufdff\ufe70-\ufefc\u2f00-\u2fdf]+")
_LOOSE_ACCENT = re.compile(r"([´¨ˆ˜])([aeiouıAEIOU])|(˜)([nN])|(ˇ)([cszrCSZR])")

Placed = TypeVar("Placed", Word, Line)


def lines_of(words: Iterable[Word]) -> list[Line]:
    kept = [word for word in words if not _LEADER.fullmatch(word.text)]
    baselines = rows_of(_with_initials_joined(kept), _SAME_BASELINE)
    _attach_scripts(baselines)
    runs = [list(_runs(baseline)) for baseline in baselines]
    starts = Counter(round(run[0].left) for own in runs for run in own[1:])
    edges = {left for left, count in starts.items() if count > 1}
    return [_line(part) for own in runs for run in own for part in (_cut_at(edges, run) if edges else [run])]


def rows_of(things: Iterable[Placed], tolerance: float = _SAME_ROW) -> list[list[Placed]]:
    """From top to bottom, each from left to right."""
    rows: list[list[Placed]] = []
    for thing in sorted(things, key=attrgetter("y")):
        if rows and thing.y - rows[-1][0].y <= tolerance * min(thing.size, rows[-1][0].size):
            rows[-1].append(thing)
        else:
            rows.append([thing])
    for row in rows:
        row.sort(key=attrgetter("left"))
    return rows


def joined(row: Sequence[Line]) -> Line:
    if len(row) == 1:
        return row[0]
    main = max(row, key=lambda line: len(line.text))
    text, bold = " ".join(line.text for line in row), all(line.bold for line in row)
    return replace(main, text=text, left=row[0].left, right=row[-1].right, bold=bold, is_item=is_item(row))


def is_item(row: Sequence[Line]) -> bool:
    """Whether it is words that hang from a number or a letter with no stop after it."""
    if len(row) != 2 or not _BARE_LABEL.fullmatch(row[0].text):
        return False
    return row[1].text[0].isalpha() and row[1].left - row[0].right < _MAX_HANG * row[1].size


def _runs(baseline: Sequence[Word]) -> Iterator[list[Word]]:
    run: list[Word] = []
    edge = 0.0
    for word in baseline:
        if run and (gap := (word.left - edge) / max(word.size, run[-1].size)) > GUTTER:
            is_marker = (
                len(run) == 1
                and run[0].text != "-"
                and (BULLET.fullmatch(run[0].text) or CHECK_BOX.fullmatch(run[0].text))
            )
            if not (is_marker and gap < _MAX_HANG and word.text[0].isalpha()):
                yield run
                run = []
        if run and word.text == run[-1].text and word.left - run[-1].left < 0.3 * (word.right - word.left):
            continue  # Drawn twice, to look bold or to cast a shadow.
        edge = max(edge, word.right) if run else word.right
        run.append(word)
    if run:
        yield run


def _with_initials_joined(words: list[Word]) -> list[Word]:
    """A capital as tall as several lines starts the first of them."""
    usual = median_low([word.size for word in words] or [0])
    for initial in [word for word in words if word.size > 2 * usual and len(word.text) == 1 and word.text.isupper()]:
        beside = [
            w
            for w in words
            if -1 < w.left - initial.right < 1.5 * w.size and w.size < initial.y - w.y < 0.75 * initial.size
        ]
        if beside and (first := min(beside, key=attrgetter("y"))).text.islower():
            words = [word for word in words if word is not initial and word is not first]
            words.append(replace(first, text=initial.text + first.text, left=initial.left))
    return words


def _cut_at(edges: set[int], run: list[Word]) -> Iterator[list[Word]]:
    """A full cell may come closer to the next than a gutter, which other rows then show to be there."""
    gaps = [word.left - before.right for before, word in pairwise(run)]
    start = 0
    for number, (word, gap) in enumerate(zip(run[1:], gaps, strict=True), 1):
        if round(word.left) in edges and gap > 0.36 * word.size and (len(gaps) == 1 or gap > 1.3 * median_low(gaps)):
            yield run[start:number]
            start = number
    yield run[start:]


def _attach_scripts(baselines: list[list[Word]]) -> None:
    """Moves what is raised or lowered to the baseline that it belongs to, and marks it."""
    ys = [baseline[0].y for baseline in baselines]
    reach = _MAX_SHIFT * max((word.size for baseline in baselines for word in baseline), default=0)
    for number, baseline in enumerate(baselines):
        near = [
            n
            for n in (number + 1, number - 1, number + 2, number - 2)
            if 0 <= n < len(ys) and abs(ys[n] - ys[number]) < reach
        ]
        for run in list(_runs(baseline)) if near else ():
            if sum(len(word.text) for word in run) > _SCRIPT_CHARS:
                continue
            hosts = ((word, baselines[n]) for n in near for word in baselines[n])
            for host, home in hosts:
                if _is_script_of(run, host, len(home) > len(baseline)):
                    mark = RAISED if run[0].y < host.y else LOWERED
                    baseline[:] = [word for word in baseline if word not in run]
                    home += (replace(word, text=mark(word.text), y=host.y, size=host.size) for word in run)
                    home.sort(key=attrgetter("left"))
                    break


def _is_script_of(run: Sequence[Word], host: Word, host_is_longer: bool) -> bool:
    after, before = (run[0].left - host.right) / host.size, (host.left - run[-1].right) / host.size
    if not (-0.3 < after < 0.4 or -0.2 < before < 0.6) or abs(run[0].y - host.y) > _MAX_SHIFT * host.size:
        return False
    is_smaller = run[0].size < 0.9 * host.size
    return is_smaller or (host_is_longer and run[0].size <= host.size and abs(after) < _SPACE and len(run) == 1)


def _line(run: Sequence[Word]) -> Line:
    size = median_high(word.size for word in run)
    parts = [run[0].text]
    for before, word in pairwise(run):
        gap = (word.left - before.right) / word.size
        is_known = word.glued is not None and word.order == before.order + 1
        is_glued = word.glued and gap < 2 * _SPACE if is_known else gap < _SPACE
        is_slightly_lowered = is_glued and word.size < 0.85 * before.size and word.y > before.y + 0.04 * before.size
        parts += (LOWERED(word.text) if is_slightly_lowered else word.text,) if is_glued else (" ", word.text)
    text = "".join(parts)
    if not text.isascii():
        text = _plain_letters(_in_reading_order(parts) if RIGHT_TO_LEFT.search(text) else text)
        text = text.replace(f"{STRUCK.end} {STRUCK.start}", " ")
    return Line(text, run[0].left, run[-1].right, run[0].y, size, run[0].order, all(word.bold for word in run))


def _in_reading_order(parts: Sequence[str]) -> str:
    """The parts run from left to right: glyphs, or OCR's whole words. Numbers and Latin words keep their direction."""
    codes = {chr(0xF0000 + number): part for number, part in enumerate(parts) if RIGHT_TO_LEFT.search(part)}
    seen = "".join(code if (code := chr(0xF0000 + number)) in codes else part for number, part in enumerate(parts))
    if 2 * sum(map(len, codes.values())) >= sum(map(str.isalpha, seen)):
        text = _LEFT_TO_RIGHT_RUN.sub(lambda found: found[0][::-1], seen)[::-1]
        text = _BACKWARD_BRACKET.sub(lambda found: found[0].translate(_MIRRORED), text)
    else:
        text = re.sub(
            r"[\U000f0000-\U000fffff](?:[ \U000f0000-\U000fffff]*[\U000f0000-\U000fffff])?",
            lambda found: found[0][::-1],
            seen,
        )
    return "".join(codes.get(character, character) for character in text)


def _plain_letters(text: str) -> str:
    """Undoes ligatures and joined forms, and puts back on its letter an accent that was drawn by itself."""

    def accented(found: re.Match[str]) -> str:
        accent, letter = filter(None, found.groups())
        combining = {"ˆ": "\u0302", "ˇ": "\u030c"}.get(accent) or unicodedata.normalize("NFKC", accent)[1]
        return unicodedata.normalize("NFC", letter.replace("ı", "i") + combining)

    return _LOOSE_ACCENT.sub(
        accented, _PRESENTATION_FORMS.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    )
