"""Which of a page's words can be seen. Where what is drawn leaves a doubt, a picture of the page decides."""

from functools import cached_property
from typing import TYPE_CHECKING

import pypdfium2

from freshline_pipelines.parsers.layout.printed_page import Box, Word
from freshline_pipelines.parsers.pdf.annotations import stickers
from freshline_pipelines.parsers.pdf.coordinates import CoordinateFrame
from freshline_pipelines.parsers.pdf.drawings import read_drawings
from freshline_pipelines.parsers.pdf.glyphs import Style
from freshline_pipelines.parsers.structure import hidden

if TYPE_CHECKING:
    from PIL.Image import Image

GLANCE_DPI = 110

_MAX_PIXELS = 36_000_000
_MIN_CONTRAST = 0.06
_MAX_FILLS = 200


class Visibility:
    """Of a page that is turned to one frame."""

    def __init__(self, page: pypdfium2.PdfPage, frame: CoordinateFrame) -> None:
        self._page, self._frame = page, frame
        self.drawings = drawings = read_drawings(page, frame)
        self._covers = drawings.covers[-_MAX_FILLS:]
        self._overlays = [
            *drawings.overlays[-_MAX_FILLS:],
            *((box, len(drawings.texts)) for box in stickers(page, frame)),
        ]

    def shows(self, word: Word, style: Style) -> bool:
        if not (is_seen := self._is_seen(word, style)):
            hidden.leave_out(word.text)
        return is_seen

    def _is_seen(self, word: Word, style: Style) -> bool:
        """Unpainted text counts over a picture, whose OCR it is. Text that is covered, or blends in, does not."""
        if not style.is_painted:
            is_patched = any(box.holds(word) for box in self.drawings.patches[-_MAX_FILLS:])
            is_pictured = any(picture.holds(word) for picture in self.drawings.pictures)
            return is_pictured and (not is_patched or self._has_contrast(word))
        order = self.drawings.texts.get(style.drawn, len(self.drawings.texts))
        if any(after > order and box.hides(word) for box, after in self._covers):
            return False
        ground = next((lightness for box, lightness in self._grounds if box.holds(word)), 1.0)
        is_doubtful = style.is_optional or any(after > order and box.holds(word) for box, after in self._overlays)
        if abs(ground - style.lightness) > _MIN_CONTRAST and not (is_doubtful and any(map(str.isalnum, word.text))):
            return True
        return self._has_contrast(word)

    def _has_contrast(self, word: Word) -> bool:
        inside = Box(word.left + 0.5, word.y - 0.5 * word.size, max(word.right - 0.5, word.left + 1.5), word.y - 0.5)
        tones = [tone for tone, count in enumerate(self.crop(self._glance, inside).histogram()) if count]
        return not tones or tones[-1] - tones[0] > 255 * _MIN_CONTRAST

    @cached_property
    def _grounds(self) -> list[tuple[Box, float]]:
        """The filled areas that could hold a word, from the top down."""
        fills = reversed(self.drawings.fills)
        return [(box, lightness) for box, lightness in fills if min(box.width, box.height) > 5][:_MAX_FILLS]

    @cached_property
    def _glance(self) -> "Image":
        return self.picture(GLANCE_DPI)

    def picture(self, dpi: int) -> "Image":
        bounds = self._frame.bounds
        scale = min(dpi / 72, (_MAX_PIXELS / (bounds.width * bounds.height)) ** 0.5)
        rotation = (90 * self._frame.quarters - self._page.get_rotation()) % 360
        picture: Image = self._page.render(scale, rotation, grayscale=True).to_pil().convert("L")
        return picture

    def crop(self, picture: "Image", box: Box) -> "Image":
        scale = picture.width / self._frame.bounds.width
        limits = picture.size * 2
        left, top, right, bottom = (
            min(max(round(scale * edge), 0), limit) for edge, limit in zip(box, limits, strict=True)
        )
        return picture.crop((left, top, right, max(bottom, top)))
