"""Running headers, footers and page numbers."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from freshline_pipelines.parsers.layout.lines import joined, rows_of
from freshline_pipelines.parsers.layout.printed_page import Line
from freshline_pipelines.parsers.layout.wrapping import ends_sentence, starts_midway

_MARGIN, _NUMBER_MARGIN = 0.15, 0.2
"""Of the page's height."""
_MAX_ROWS = 3
_PAGE_NUMBER = re.compile(r"(?:page|seite|página) \d{1,4}(?: ?(?:of|von|de|sur|/) ?\d{1,4})?", re.IGNORECASE)
_NUMBER = re.compile(r"\d{1,6}")


def without_margins(pages: Sequence[list[Line]], heights: Sequence[float], title_size: float) -> list[list[Line]]:
    """Drops what stands apart in the margin of page after page, unchanged but for the page's number."""
    margins = [list(_in_margins(lines, height)) for lines, height in zip(pages, heights, strict=True)]
    seen: defaultdict[Hashable, set[int]] = defaultdict(set)
    for number, own in enumerate(margins):
        for key in (key for rows in own for row in rows for line in row for key in _keys(line, number)):
            seen[key].add(number)

    def is_running(line: Line, number: int) -> bool:
        if line.size >= title_size and not line.text.isdecimal():  # A heading, unless it only repeats the one before.
            return number - 1 in seen[next(_keys(line, number))]
        sightings = (seen[key] for key in _keys(line, number))
        is_number = _PAGE_NUMBER.fullmatch(line.text) or line.text == str(number + 1)
        return bool(is_number) or any(
            len(on) > 2 or on & {number - 2, number - 1, number + 1, number + 2} for on in sightings
        )

    running: set[int] = set()
    for number, own in enumerate(margins):
        for rows in own:
            is_in_body = False  # A sentence that follows the page's own text is its own too, however often it recurs.
            for row in rows:
                found = [line for line in row if is_running(line, number) and not (is_in_body and _is_prose(line))]
                running.update(map(id, found))
                is_in_body |= not found
    return [[line for line in lines if id(line) not in running] or lines for lines in pages]


def _is_prose(line: Line) -> bool:
    return (starts_midway(line) or ends_sentence(line)) and not _PAGE_NUMBER.fullmatch(line.text)


def _keys(line: Line, page: int) -> Iterator[Hashable]:
    place = round(line.y / 8)
    yield place, line.text
    for found in _NUMBER.finditer(line.text):
        yield place, line.text[: found.start()], int(found[0]) - page, line.text[found.end() :]


def _in_margins(lines: list[Line], height: float) -> Iterator[list[list[Line]]]:
    """The rows of the top margin and those of the bottom one, each from the edge inwards."""
    rows = rows_of(lines)
    for inward, edge in ((rows[: _MAX_ROWS + 2], 0.0), (rows[: -_MAX_ROWS - 3 : -1], height)):
        marks = [joined(row) for row in inward]
        for count in range(min(_MAX_ROWS, len(marks) - 1), 0, -1):
            last, body = marks[count - 1], marks[count : count + 2]
            gap, pitch = abs(body[0].y - last.y), abs(body[-1].y - body[0].y or last.y - marks[max(count - 2, 0)].y)
            # A table's header is repeated too, but keeps the spacing of its rows.
            is_apart = gap > 1.7 * last.size and (len(inward[count]) == 1 or gap > 1.35 * pitch)
            if is_apart and abs(last.y - edge) < (_NUMBER_MARGIN if last.text.isdecimal() else _MARGIN) * height:
                yield [[line for line in row if not line.blocks] for row in inward[:count]]
                break
