"""A picture's words and their places, by Tesseract."""

import subprocess
from collections.abc import Iterator, Sequence
from io import BytesIO
from itertools import groupby
from statistics import fmean, median
from typing import NamedTuple

from PIL import Image

from freshline_pipelines.parsers import child, tesseract
from freshline_pipelines.parsers.layout.sheet import Sheet, Word

_MIN_CONFIDENCE = 70
"""Of 100, over a page. Another alphabet, or a page upside down, is read as nonsense with less."""
_MIN_LINE_CONFIDENCE = 45
_MIN_PIXELS = 1_500
"""Smaller pictures are enlarged."""
_POINTS = 72 / 300


class _Found(NamedTuple):
    line: tuple[str, ...]
    left: int
    top: int
    width: int
    height: int
    confidence: float
    text: str


def recognise(picture: Image.Image, may_be_turned: bool) -> Sheet | None:
    """`None` if nothing can be read with confidence."""
    if max(picture.size) < _MIN_PIXELS:
        picture = picture.resize((2 * picture.width, 2 * picture.height), Image.Resampling.LANCZOS)
    for degrees in (0, 270, 90, 180) if may_be_turned else (0,):
        turned = picture.rotate(degrees, expand=True)
        try:
            found = _run(turned)
        except subprocess.SubprocessError:
            return None
        if _is_legible(found):
            return Sheet(turned.height * _POINTS, list(_words(found)), is_turned=degrees != 0)
    return None


def _run(picture: Image.Image) -> list[_Found]:
    program = tesseract.installed()
    assert program
    picture.save(buffer := BytesIO(), "PPM")
    child.allow(tesseract.PAGE_TIMEOUT_S)
    # As one block: Tesseract's own search for columns drops a table's lone figures, and `layout` finds them anyway.
    options = ("-l", program.languages, "--psm", "6", "--dpi", "300", "-c", "tessedit_create_tsv=1")
    rows = (
        line.split("\t") for line in tesseract.run("stdin", "stdout", *options, image=buffer.getvalue()).splitlines()
    )
    return [
        _Found(tuple(row[2:5]), int(row[6]), int(row[7]), int(row[8]), int(row[9]), float(row[10]), row[11].strip())
        for row in rows
        if row[0] == "5" and row[11].strip(" |_")
    ]


def _is_legible(found: Sequence[_Found]) -> bool:
    words = [each for each in found if len(each.text) > 2]
    return bool(words) and fmean([w.confidence for w in words], [len(w.text) for w in words]) >= _MIN_CONFIDENCE


def _words(found: Sequence[_Found]) -> Iterator[Word]:
    """A line's words get one baseline, after the page's slant is taken out, and one size unless it stands out."""
    lines = [list(line) for _, line in groupby(found, key=lambda each: each.line)]
    ends = ((line[0], line[-1]) for line in lines if len(line) > 3 and line[-1].left > line[0].left)
    slant = median(
        [(last.top + last.height - first.top - first.height) / (last.left - first.left) for first, last in ends] or [0]
    )
    heights = [max(median(each.height for each in line), 0.8 * max(each.height for each in line)) for line in lines]
    usual, order = median(heights), 0
    for line, height in zip(lines, heights, strict=True):
        y = median(each.top + each.height - slant * each.left for each in line) * _POINTS
        size = 1.3 * (height if height > 1.4 * usual else usual) * _POINTS
        if fmean(each.confidence for each in line) < _MIN_LINE_CONFIDENCE:
            line = [line[0]._replace(text="[illegible]")]
        for each in line:
            is_unspaced = each.text[0] >= "\u2e80" and not "\uac00" <= each.text[0] <= "\ud7af"
            order += 1
            yield Word(
                each.text, each.left * _POINTS, (each.left + each.width) * _POINTS, y, size, order, glued=is_unspaced
            )
