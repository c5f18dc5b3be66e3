"""Colours as Office files name them: outright, by their place in the theme, or by number."""

import colorsys

from xlrd.formatting import excel_default_palette_b8

from freshline_pipelines.parsers.archives.package import Element, Package, attribute, each, local
from freshline_pipelines.parsers.structure.colours import BLACK, WHITE, Colour, from_hex

_IN_A_WORKBOOK = ("lt1", "dk1", "lt2", "dk2", *(f"accent{number}" for number in range(1, 7)), "hlink", "folHlink")
_NUMBERED = (*excel_default_palette_b8[:8], *excel_default_palette_b8, BLACK, WHITE)


def theme_of(package: Package, part: str) -> dict[str, Colour | None]:
    themes = map(package.xml, package.related(part, "theme").values())
    entries = (entry for theme in themes for entry in theme.iterfind("{*}themeElements/{*}clrScheme/*") if len(entry))
    named = {local(entry): from_hex(entry[0].get("lastClr") or entry[0].get("val", "")) for entry in entries}
    return {"lt1": WHITE, "dk1": BLACK, **named}


class Palette:
    """A workbook's."""

    def __init__(self, package: Package, styles: Element | None) -> None:
        self._theme = dict(enumerate(map(theme_of(package, package.main).get, _IN_A_WORKBOOK)))
        own = [] if styles is None else [from_hex(attribute(entry, "rgb")) for entry in each(styles, "rgbColor")]
        self._numbered = dict(enumerate([*own, *_NUMBERED[len(own) :]]))

    def colour(self, element: Element | None) -> Colour | None:
        """`None` is automatic."""
        if element is None:
            return None
        if number := element.get("theme"):
            colour = self._theme.get(int(number))
        else:
            colour = from_hex(element.get("rgb", "")) or self._numbered.get(int(element.get("indexed", -1)))
        return _tinted(colour, tint) if colour and (tint := float(element.get("tint", 0))) else colour


def _tinted(colour: Colour, tint: float) -> Colour:
    hue, light, saturation = colorsys.rgb_to_hls(*(part / 255 for part in colour))
    light += tint * (light if tint < 0 else 1 - light)
    return tuple(round(255 * part) for part in colorsys.hls_to_rgb(hue, light, saturation))
