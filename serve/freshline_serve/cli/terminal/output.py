"""Writing to the terminal. Titles, ids and text come from documents, so nothing printed is ever read as a command."""

import re
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime
from typing import TypeVar

from pydantic import BaseModel
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from freshline_core.clock import spell

Model = TypeVar("Model", bound=BaseModel)
Part = str | tuple[str, str]
"""Some text, alone or with its style."""

# Terminal controls other than tab and newline, overrides of the writing direction, and what UTF-8 cannot encode.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_UNBOUNDED_WIDTH = 10_000


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError


def console(*, stderr: bool = False) -> Console:
    """Lines are wrapped for a terminal only, so that `grep` sees each one whole."""
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else _UNBOUNDED_WIDTH
    return _Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def inert(text: str) -> str:
    return _CONTROLS.sub("\N{REPLACEMENT CHARACTER}", text.replace("\r\n", "\n"))


def one_line(value: object) -> str:
    return inert(" ".join(str(value).split()))


def line(*parts: Part) -> Text:
    """One line, whatever the parts hold: a title cannot forge the line after it."""
    styled = ((part, "") if isinstance(part, str) else part for part in parts)
    return Text.assemble(*((inert(text).replace("\n", " "), style) for text, style in styled))


def say(*parts: Part, indent: int = 0) -> None:
    show(line(*parts), indent=indent)


def quote(text: str, *, indent: int = 0) -> None:
    """Text of several lines."""
    show(Text(inert(text).strip("\n")), indent=indent)


def note(*parts: Part) -> None:
    """A remark for the person, kept out of the output that a script reads."""
    console(stderr=True).print(line(*parts), soft_wrap=True)


def show(item: RenderableType, *, indent: int = 0) -> None:
    """Unlike rich's own padding, this leaves no spaces at the ends of lines."""
    out = console()
    for segments in out.render_lines(item, out.options.update_width(out.width - indent), pad=False):
        row = Text.assemble(" " * indent, *((segment.text, segment.style or "") for segment in segments))
        row.rstrip()
        out.print(row, soft_wrap=True)


def table(headers: Sequence[str], rows: Iterable[Sequence[Part]], *, indent: int = 0) -> None:
    grid = Table(box=None, pad_edge=False, show_header=any(headers), header_style="dim")
    for header in headers:
        grid.add_column(header, overflow="fold")
    for row in rows:
        grid.add_row(*(line(cell) for cell in row))
    show(grid, indent=indent)


def show_json(model: BaseModel) -> None:
    """JSON already escapes the lowest controls; escaping the others changes nothing for a program that parses it."""
    text = _CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", model.model_dump_json(indent=2))
    sys.stdout.buffer.write(text.encode() + b"\n")


def report(model: Model, as_json: bool, for_people: Callable[[Model], None]) -> None:
    (show_json if as_json else for_people)(model)


def when(moment: datetime | None) -> str:
    return "never" if moment is None else f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S}Z"


def span(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{seconds * 1_000:.0f}ms" if abs(seconds) < 1 else spell(seconds)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def working(doing: str) -> AbstractContextManager[object]:
    """A spinner, if a person is watching."""
    return console(stderr=True).status(line(doing)) if sys.stderr.isatty() else nullcontext()
