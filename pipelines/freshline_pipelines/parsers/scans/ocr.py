"""A picture's words and their places, by Tesseract."""

import subprocess
from collections.abc import Iterator, Sequence
from io import BytesIO
from itertools import groupby, zip_longest
from statistics import fmean, median
from typing import NamedTuple

from PIL import Image

from freshline_pipelines.parsers.isolation import child
from freshline_pipelines.parsers.layout.printed_page import PrintedPage, Word
from freshline_pipelines.parsers.scans import tesseract

_MIN_CONFIDENCE = 70
"""Of 100, over a page. Another alphabet, or a page upside down, is read as nonsense with less."""
_MIN_LINE_CONFIDENCE, _SURE = 45, 85
_BY_COLUMNS, _AS_ONE_BLOCK = "3", "6"
_MIN_PIXELS = 1_500
"""Smaller pictures are enlarged."""
_MAX_SPACE = 1.2
"""In ems. Ink alone leaves wider gaps than type does."""
_POINTS = 72 / 300


class _Found(NamedTuple):
    line: tuple[str, ...]
    left: int
    top: int
    width: int
    height: int
    confidence: float
    text: str

    @property
    def box(self) -> tuple[int, int, int, int]:
        return self.left, self.top, self.left + self.width, self.top + self.height


def recognise(picture: Image.Image, may_be_turned: bool) -> PrintedPage | None:
    """`None` if nothing can be read with confidence."""
    if max(picture.size) < _MIN_PIXELS:
        picture = picture.resize((2 * picture.width, 2 * picture.height), Image.Resampling.LANCZOS)
    for degrees in (0, 270, 90, 180) if may_be_turned else (0,):
        turned = picture.rotate(degrees, expand=True)
        try:
            found = _read(turned)
        except subprocess.SubprocessError:
            break
        if _is_legible(found):
            return PrintedPage(turned.height * _POINTS, list(_words(found)), is_turned=degrees != 0)
    return None


def _read(picture: Image.Image) -> list[_Found]:
    """Looking for columns, Tesseract loses a table's lone figures; not looking, it garbles columns that are not level.

    So the page is read both ways, and the surer reading gets what only the other found.
    """
    readings = [_run(picture, mode) for mode in (_BY_COLUMNS, _AS_ONE_BLOCK)]
    other, best = sorted(readings, key=lambda words: sum(len(w.text) * (w.confidence - _MIN_CONFIDENCE) for w in words))
    taken = Image.new("1", picture.size)
    for each in best:
        taken.paste(1, each.box)
    sure = (each for each in other if each.confidence >= _SURE and any(map(str.isalnum, each.text)))
    return [*best, *(each for each in sure if not taken.crop(each.box).getbbox())]


def _run(picture: Image.Image, segmentation: str) -> list[_Found]:
    program = tesseract.installed()
    assert program
    picture.save(buffer := BytesIO(), "PPM")
    child.allow(tesseract.PAGE_TIMEOUT_S)
    options = ("-l", program.languages, "--psm", segmentation, "--dpi", "300", "-c", "tessedit_create_tsv=1")
    rows = (
        line.split("\t") for line in tesseract.run("stdin", "stdout", *options, image=buffer.getvalue()).splitlines()
    )
    return [
        _Found(
            (segmentation, *row[2:5]),
            int(row[6]),
            int(row[7]),
            int(row[8]),
            int(row[9]),
            float(row[10]),
            row[11].strip(" |_"),
        )
        for row in rows
        if row[0] == "5" and row[11].strip(" |_")
    ]


def _is_legible(found: Sequence[_Found]) -> bool:
    words = [each for each in found if len(each.text) > 2]
    is_upright = 2 * sum(each.width > each.height for each in words) > len(words)
    return is_upright and fmean([w.confidence for w in words], [len(w.text) for w in words]) >= _MIN_CONFIDENCE


def _words(found: Sequence[_Found]) -> Iterator[Word]:
    """A line's words get one baseline, after the page's slant is taken out, and one size unless it stands out."""
    lines = [list(line) for _, line in groupby(found, key=lambda each: each.line)]
    ends = ((line[0], line[-1]) for line in lines if len(line) > 3 and line[-1].left > line[0].left)
    slant = median(
        [(last.top + last.height - first.top - first.height) / (last.left - first.left) for first, last in ends] or [0]
    )
    heights = [max(median(each.height for each in line), 0.8 * max(each.height for each in line)) for line in lines]
    usual, order = median(heights), 0
    baselines: list[float] = []
    for line, height in zip(lines, heights, strict=True):
        y = median(each.top + each.height - slant * each.left for each in line) * _POINTS
        baselines.append(y := next((seen for seen in baselines if abs(seen - y) < usual * _POINTS / 2), y))
        if fmean(each.confidence for each in line) < _MIN_LINE_CONFIDENCE:
            line, height = [line[0]._replace(text="[illegible]")], usual
        size = 1.3 * (height if height > 1.4 * usual else usual) * _POINTS
        for each, following in zip_longest(line, line[1:]):
            left, right = each.left * _POINTS, (each.left + each.width) * _POINTS
            if following and following.left * _POINTS - right < _MAX_SPACE * size:
                right = following.left * _POINTS - size / 4
            is_unspaced = each.text[0] >= "\u2e80" and not "\uac00" <= each.text[0] <= "\ud7af"
            order += 1
            yield Word(each.text, left, right, y, size, order, glued=is_unspaced)
