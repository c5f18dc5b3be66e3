"""The parts of an Office file that no page shows: comments, earlier versions, and data from elsewhere."""

import re
from collections.abc import Iterable, Iterator

from freshline_pipelines.parsers.archives.package import Element, Package, each
from freshline_pipelines.parsers.structure import hidden

_COMMENTS = re.compile(r"comment[^/]*\.xml$", re.IGNORECASE)
_KEPT_DATA = re.compile(r"(?:^|/)(?:pivotCacheRecords|externalLinks/|revisions/|model/|Versions/)")
_EMBEDDED = re.compile(r"/embeddings/.|^Object ?\d+$")
_UNPLOTTED_CELLS = 1
"""The corner between a chart's series and its categories."""


def look_for_hidden_parts(package: Package) -> None:
    for name in package.archive.namelist():
        if not hidden.is_in_question():
            return
        if _COMMENTS.search(name):
            hidden.leave_out("".join(text.text or "" for text in each(package.xml(name), "t", "text")))
        elif _EMBEDDED.search(name):
            hidden.notice(not (name.endswith(".xlsx") and _is_all_plotted(package, name)))
        else:
            hidden.notice(_KEPT_DATA.search(name))


def _is_all_plotted(package: Package, name: str) -> bool:
    """A chart that is pasted from a workbook brings the whole workbook with it."""
    charts = [part for part in package.archive.namelist() if name in package.related(part, "package").values()]
    try:
        book = Package(package.archive.read(name))
        held = set(_cells(book))
    except Exception:  # It does not take the file with it.
        return False
    plotted = _values(value for chart in charts for value in each(package.xml(chart), "v"))
    return len(held - {"", *plotted}) <= _UNPLOTTED_CELLS


def _cells(book: Package) -> Iterator[str]:
    for name in book.related(book.main, "sharedStrings").values():
        yield from _values(each(book.xml(name), "t"))
    for name in book.related(book.main, "worksheet").values():
        cells = (cell for cell in each(book.xml(name), "c") if cell.get("t") != "s")
        yield from _values(value for cell in cells for value in each(cell, "v", "t"))


def _values(elements: Iterable[Element]) -> Iterator[str]:
    for element in elements:
        try:
            yield f"{float(element.text or ''):.12g}"
        except ValueError:
            yield (element.text or "").strip()
