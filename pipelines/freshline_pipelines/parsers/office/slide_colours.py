"""Text on a slide that has the colour of what is behind it."""

from collections.abc import Iterator

from freshline_pipelines.parsers.archives.package import Element, Package, attribute, each, local
from freshline_pipelines.parsers.archives.themes import theme_of
from freshline_pipelines.parsers.structure.colours import Colour, blends, from_hex

_FILLS = ("solidFill", "gradFill", "blipFill", "pattFill", "grpFill")
_STANDS_OUT = {"ln", "highlight", "effectLst", "hlinkClick"}


def blending_runs(package: Package, name: str) -> Iterator[Element]:
    """Only where that is sure: in a shape with a plain fill, or on a plain slide on which nothing else is drawn."""
    slide = package.xml(name)
    if not (coloured := slide.findall(".//{*}sp/{*}txBody/{*}p/{*}r/{*}rPr/{*}solidFill")):
        return
    layouts = [*package.related(name, "slideLayout").values()]
    masters = [master for layout in layouts for master in package.related(layout, "slideMaster").values()]
    if not masters:
        return
    layers, theme = [slide, *map(package.xml, (*layouts, *masters))], theme_of(package, masters[0])
    names = next((found for layer in layers for found in each(layer, "overrideClrMapping", "clrMap")), None)

    def colour(fill: Element | None) -> Colour | None:
        if fill is None or len(fill) != 1 or len(fill[0]):  # Its children would shade it.
            return None
        value = fill[0].get("val", "")
        return from_hex(value) if local(fill[0]) == "srgbClr" else theme.get(attribute(names, value, value))

    paper = None if any(map(_has_drawings, layers)) else colour(_background(layers))
    for fill in coloured:
        properties, run, _, _, shape = list(fill.iterancestors())[:5]
        ground = colour(shape.find("{*}spPr/{*}solidFill")) or paper
        if blends(colour(fill), ground) and not any(local(part) in _STANDS_OUT and len(part) for part in properties):
            yield run


def _background(layers: list[Element]) -> Element | None:
    stated = next((found for layer in layers for found in layer.iterfind("{*}cSld/{*}bg/*")), None)
    return stated if stated is None or stated.get("idx") == "1001" else stated.find("{*}solidFill")


def _has_drawings(layer: Element) -> bool:
    filled = (fill for shape in each(layer, "spPr", "grpSpPr") for fill in shape if local(fill) in _FILLS)
    return next(filled, None) is not None or next(each(layer, "pic", "graphicFrame", "fillRef"), None) is not None
