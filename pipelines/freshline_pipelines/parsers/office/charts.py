"""An Office chart as a table of the values that it plots."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from freshline_pipelines.parsers.archives.package import Element, each
from freshline_pipelines.parsers.spreadsheets.number_formats import format_numbers
from freshline_pipelines.parsers.structure.document import Block, Paragraph, Table


def read_chart(root: Element) -> Iterator[Block]:
    """Series that share their categories share a table."""
    titles = (_title(owner) for owner in each(root, "chart", "valAx"))
    yield Paragraph(", ".join(filter(None, titles)))
    corner = "".join(map(_title, each(root, "catAx", "dateAx")))
    by_categories: defaultdict[tuple[tuple[int, str], ...], list[Element]] = defaultdict(list)
    for series in each(root, "ser"):
        by_categories[tuple(_categories(series).items())].append(series)
    for categories, group in by_categories.items():
        names = [" ".join(name.text or "" for name in series.iterfind("{*}tx//{*}v")) for series in group]
        columns, labels = [_points(_either(series, "val", "yVal")) for series in group], dict(categories)
        indexes = sorted(set(labels).union(*columns))
        yield Table([corner, *names], [[points.get(index, "") for points in (labels, *columns)] for index in indexes])


def _title(owner: Element) -> str:
    return "".join(text.text or "" for title in owner.iterfind("{*}title") for text in each(title, "t", "v"))


def _either(series: Element, *names: str) -> Element | None:
    return next((found for name in names if (found := series.find(f"{{*}}{name}")) is not None), None)


def _categories(series: Element) -> dict[int, str]:
    """An outer level, such as the year over its quarters, is stated only where it changes."""
    source = _either(series, "cat", "xVal")
    labels, *outer = [_points(level) for level in each(series, "lvl")] or [_points(source)]
    for level in outer:
        group = ""
        for index in sorted(labels):
            group = level.get(index, group)
            labels[index] = f"{group} {labels[index]}"
    return labels


def _points(source: Element | None) -> dict[int, str]:
    if source is None:
        return {}
    code, points = source.findtext(".//{*}formatCode"), {}
    for point in each(source, "pt"):
        text = point.findtext("{*}v") or ""
        with suppress(ValueError):
            text = format_numbers([float(text)], code)[0] if code else text
        points[int(point.get("idx", 0))] = text
    return points
