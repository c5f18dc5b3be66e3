"""From PDF's coordinates to those of a `PrintedPage`."""

import pypdfium2

from freshline_pipelines.parsers.layout.printed_page import Box


class CoordinateFrame:
    """A page, turned so that text which runs at `quarters` right angles, anticlockwise, is upright."""

    def __init__(self, page: pypdfium2.PdfPage, quarters: int) -> None:
        self.quarters = quarters
        self._turn = 1j**-quarters
        self._origin = 0j
        bounds = self.box(*page.get_bbox())
        self._origin = complex(bounds.left, bounds.top)
        self.bounds = Box(0, 0, bounds.width, bounds.height)

    def point(self, x: float, y: float) -> complex:
        return (complex(x, y) * self._turn).conjugate() - self._origin

    def box(self, left: float, bottom: float, right: float, top: float) -> Box:
        one, other = self.point(left, bottom), self.point(right, top)
        return Box(
            min(one.real, other.real), min(one.imag, other.imag), max(one.real, other.real), max(one.imag, other.imag)
        )
