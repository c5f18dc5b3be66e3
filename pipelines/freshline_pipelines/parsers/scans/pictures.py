"""Opens pictures, and tells at a glance whether one shows print."""

from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from itertools import groupby

from PIL import Image, ImageChops, ImageFilter, ImageOps, ImageSequence, ImageStat

from freshline_pipelines.parsers.parsed import ParseError, PrintAmount

_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "GIF")
_GLANCE_PIXELS = 1_400
_MIN_PIXELS, _PAGE_PIXELS = 200, 1_000
_INK = 28
"""How far, of 255, a stroke's tone is from its surroundings."""
_PAPER, _PHOTOGRAPHED_PAPER = 24, 50
"""How far the ground's tone varies."""
_MIN_GROUND = 0.55
_WORD_STROKES, _LINE_STROKES = 8, 30
_MANY_LINES = 4


def frames(payload: bytes) -> Iterator[Image.Image]:
    """In grey, on white, and the right way up. Only a TIFF's frames are pages."""
    try:
        file = Image.open(BytesIO(payload), formats=_FORMATS)
    except Image.DecompressionBombError:
        raise ParseError("too large: the picture has too many pixels") from None
    for frame in ImageSequence.Iterator(file) if file.format == "TIFF" else [file]:
        picture = ImageOps.exif_transpose(frame)
        if picture.has_transparency_data:
            picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
        yield (picture.point(lambda tone: tone / 256) if picture.mode == "I;16" else picture).convert("L")


def embedded(payloads: Iterable[bytes]) -> Iterator[Image.Image]:
    """Documents also hold kinds of picture that are drawings, which are passed over."""
    for payload in payloads:
        try:
            yield from frames(payload)
        except OSError:
            continue


def blot(picture: Image.Image, boxes: Iterable[Sequence[float]]) -> None:
    """Paints over each box in the picture's usual tone."""
    tone = ImageStat.Stat(picture).median[0]
    for left, top, right, bottom in boxes:
        picture.paste(tone, (round(left), round(top), round(right), round(bottom)))


def print_in(picture: Image.Image) -> PrintAmount:
    """Print is thin strokes on an even ground, many to a row of pixels; or to a column, if it lies on its side."""
    if max(picture.size) < _MIN_PIXELS or not min(picture.size):
        return PrintAmount.NONE
    small = picture.reduce(max(round(max(picture.size) / _GLANCE_PIXELS), 1))
    tone, tones = ImageStat.Stat(small).median[0], small.histogram()

    def is_even(within: int) -> bool:
        return sum(tones[max(tone - within, 0) : tone + within]) > _MIN_GROUND * small.width * small.height

    if not is_even(_PHOTOGRAPHED_PAPER):
        return PrintAmount.NONE
    ground = small.filter(ImageFilter.BoxBlur(8))
    ink = ImageChops.subtract(*((ground, small) if tone > 100 else (small, ground))).point(lambda gap: int(gap > _INK))
    profiles = [_strokes(ink), _strokes(ink.transpose(Image.Transpose.TRANSPOSE))]
    if is_even(_PAPER) and any(_has_lines(profile, max(small.size)) for profile in profiles):
        return PrintAmount.LINES
    return PrintAmount.WORDS if max(map(max, profiles)) >= _WORD_STROKES else PrintAmount.NONE


def _has_lines(strokes: Sequence[int], size: int) -> bool:
    """Busy rows come in thin bands, where a texture's fill a region. A slanted page's bands merge, but are busier."""
    most = max(strokes)
    bands = [len(list(rows)) for is_busy, rows in groupby(strokes, lambda count: 3 * count > most) if is_busy]
    if size >= _PAGE_PIXELS and most >= _WORD_STROKES and max(bands) < size / 30:
        return True
    if most < (_LINE_STROKES if len(bands) < _MANY_LINES else _LINE_STROKES / 2):
        return False
    return max(bands) < size / 12 or most > 3 * _LINE_STROKES


def _strokes(ink: Image.Image) -> list[int]:
    pixels, width = ink.tobytes(), ink.width
    return [pixels.count(b"\0\1", start, start + width) for start in range(0, len(pixels), width)]
