"""From a document to passages that stand alone: long sections are cut, and small ones join their neighbours."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import NamedTuple

from freshline.errors import Invalid
from freshline_core.text.cutting import Cutter, Part, boundary_hash
from freshline_core.text.dates import mentions
from freshline_core.text.outline import Heading, Section, Span, may_have_sections, sections
from freshline_core.text.tokens import counter_for

MAX_PASSAGES = 100_000
MAX_LINES = 1_000_000

_ALGORITHM = 5
# As shares of the window: a section under the first joins a neighbour, if together they stay under the second.
_SMALL = 0.25
_JOINED = 0.8
_RELEASE = re.compile(r"\bv\d|\d\.\d+\.\d|^\W*(?:version |release )?\d+\.\d+\W*$", re.IGNORECASE)

_LABEL_BYTES = 160
_LABEL_PIECES = 36
_SHORTENED = "…"
_PIECE = re.compile(r"[^\W_]+|\S")


class Passage(NamedTuple):
    heading: str | None
    """The headings above it, as `Leave > Carrying over`, or `Leave > Carrying over; Sick days` for joined sections."""
    page: int | None
    text: str
    """The document's text from `start` to `end`, after a table's header if it starts among the rows."""
    start: int = 0
    end: int = 0


def indexed_text(title: str | None, heading: str | None, text: str) -> str:
    """The exact string that is embedded, analysed and reranked."""
    title = _clip(title or "")
    if heading and heading.endswith(_SHORTENED) and title.startswith(heading[:-1]):
        title = None  # The splitter found that even the clipped title crowds this model's window.
    lines = (title, heading, text)
    return "\n".join(dict.fromkeys(filter(None, lines)))


def _is_entry(heading: str) -> bool:
    return bool(_RELEASE.search(heading)) or any(mentions(heading))


def _clip(label: str) -> str:
    """The start of a title or heading, short enough to leave room for text whatever the script."""
    if len(label) <= _LABEL_PIECES:
        return label.strip()
    label = label.strip()[:_LABEL_BYTES].encode()[:_LABEL_BYTES].decode(errors="ignore")
    if label.isascii() and len(label) - label.count(" ") <= _LABEL_PIECES:
        return label.rstrip()
    beyond = next(islice(_PIECE.finditer(label), _LABEL_PIECES, None), None)
    return label[: beyond.start() if beyond else None].rstrip()


@dataclass(slots=True)
class _Draft:
    """A part of one section, or several sections."""

    part: Part
    heading: str | None
    label_tokens: int
    sections: list[Section]
    opens: bool
    """It starts at a heading, or at the top of the document."""


class Splitter:
    def __init__(self, model_name: str) -> None:
        self._tokens = counter_for(model_name)
        self.version = f"{_ALGORITHM}-{self._tokens.version}-{self._tokens.window}"

    def split(self, title: str | None, text: str) -> list[Passage]:
        """Passages of Markdown in which a form feed ends a page. Raises `Invalid` if there would be too many."""
        if len(text) > MAX_LINES and text.count("\n") + text.count("\f") > MAX_LINES:
            raise Invalid(f"too large: it has more than {MAX_LINES:,} lines; divide it into several documents")
        title = (title or "").strip()
        clipped, paged = _clip(title), "\f" in text
        if title == clipped and self._is_one_passage(title, text):
            return list(_passage(text, Part(0, len(text), 0), None, None))
        stand_in = self._stand_in(clipped)
        drafts = list(islice(self._drafts(clipped, stand_in, text), MAX_PASSAGES + 1))
        if len(drafts) > MAX_PASSAGES:
            raise Invalid(f"too large: it has more than {MAX_PASSAGES:,} passages; divide it into several documents")
        passages: list[Passage] = []
        for draft in self._joined(text, drafts):
            heading = draft.heading if len(draft.sections) == 1 else stand_in or self._shared_heading(clipped, draft)
            passages += _passage(text, draft.part, heading, draft.sections[0].page if paged else None)
        # A title that no passage shows in full is indexed as text.
        if title and (stand_in or title != clipped or not passages):
            room = self._tokens.window - self._tokens.count(indexed_text(title, stand_in, ""))
            for part in Cutter(title, self._tokens.count).cut([Span(0, len(title))], room):
                passages += (each._replace(start=0, end=0) for each in _passage(title, part, stand_in, None))
        return passages

    def _is_one_passage(self, title: str, text: str) -> bool:
        """Most rows and notes are, and need no outline. No token is shorter than an ASCII character."""
        whole, window = f"{title} {text}", self._tokens.window
        if len(whole) > 4 * window or not text.strip() or may_have_sections(text):
            return False
        return (len(whole) < window and whole.isascii()) or self._tokens.count(whole) <= window

    def _drafts(self, title: str, stand_in: str | None, text: str) -> Iterator[_Draft]:
        cutter = Cutter(text, self._tokens.count)
        for number, section in enumerate(sections(text)):
            opening = section.opening
            if number == 0 and opening and opening[0].text == title and not stand_in:
                opening = opening[1:]  # The title comes with every passage.
            if blocks := [*(heading.span for heading in opening), *section.blocks]:
                heading = stand_in or self._heading(title, [above.text for above in section.headings])
                label_tokens = self._tokens.count(indexed_text(title, heading, ""))
                parts = cutter.cut(blocks, max(self._tokens.window - label_tokens, 1), len(opening))
                for place, part in enumerate(parts):
                    opens = place == 0 and (number == 0 or bool(section.opening))
                    yield _Draft(part, heading, label_tokens, [section], opens)

    def _joined(self, text: str, drafts: list[_Draft]) -> Iterator[_Draft]:
        """The deepest headings give way first, in the order of their hashes, so an edit regroups only nearby."""
        if len(drafts) == 1:
            yield drafts[0]
            return
        starting_at = dict(enumerate(drafts))
        first_of, last_of = list(range(len(drafts))), list(range(len(drafts)))
        levels = [_level(draft) for draft in drafts]
        seams = [place for place in range(1, len(drafts)) if drafts[place].opens and drafts[place].sections[0].opening]
        for seam in sorted(seams, key=lambda place: (-levels[place], boundary_hash(text, *drafts[place].part[:2]))):
            first, last = first_of[seam - 1], last_of[seam]
            left, right = drafts[first], drafts[seam]
            is_whole = last + 1 == len(drafts) or levels[last + 1] <= levels[seam]
            # A section may take in its first subsections, or a whole sibling. It never joins part of another branch.
            is_related = levels[first] < levels[seam] or (levels[first] == levels[seam] and is_whole)
            if is_related and self._may_join(left, right):
                left.part = Part(left.part.start, right.part.end, left.part.tokens + right.part.tokens)
                left.sections += right.sections
                first_of[last], last_of[first] = first, last
                del starting_at[seam]
        yield from starting_at.values()

    def _may_join(self, left: _Draft, right: _Draft) -> bool:
        if not left.opens or left.sections[0].page != right.sections[0].page:
            return False
        if any(_is_entry(heading.text) for heading in right.sections[0].opening):
            return False  # A changelog's entry belongs to one version, and a log's to one day.
        sizes, window = (left.part.tokens, right.part.tokens), self._tokens.window
        return min(sizes) < _SMALL * window and sum(sizes) <= min(_JOINED * window, window - left.label_tokens)

    def _stand_in(self, title: str) -> str | None:
        """A heading to replace a title that would leave too little room, as a hash does in a small window."""
        if self._tokens.count(title) <= self._tokens.window * 2 // 3:
            return None
        return self._shorten(title, self._tokens.window // 4) + _SHORTENED

    def _shared_heading(self, title: str, draft: _Draft) -> str | None:
        """The path that joined sections share, then the headings at which they part, if there is room for those."""
        paths = [section.headings for section in draft.sections]
        shared = [level[0].text for level in takewhile(_all_same, zip(*paths, strict=False))]
        names = "; ".join(dict.fromkeys(path[-1].text for path in paths if len(path) > len(shared)))
        heading = self._heading(title, [*shared, names])
        tokens = self._tokens.count(indexed_text(title, heading, "")) + draft.part.tokens
        is_complete = heading == " > ".join(_below(title, [*shared, names]))
        return heading if is_complete and tokens <= self._tokens.window else self._heading(title, shared)

    def _heading(self, title: str, names: Sequence[str]) -> str | None:
        """As much of the path of headings as leaves half the room for text."""
        if not (names := _below(title, names)):
            return None
        room = (self._tokens.window - self._tokens.count(title)) // 2
        for first in range(len(names)):
            kept = [name for name in names[:first] if _is_entry(name)][-1:] + list(names[first:])
            path = " > ".join(name[: _LABEL_BYTES + 1] for name in kept)
            if path == _clip(path) and self._tokens.count(path) <= room:
                return path
        return self._shorten(_clip(path), room) or None

    def _shorten(self, label: str, room: int) -> str:
        while label and self._tokens.count(label) > room:
            label = label[: len(label) // 2].rstrip()
        return label


def _below(title: str, names: Sequence[str]) -> Sequence[str]:
    return names[1:] if len(names) > 1 and names[0] == title else names


def _all_same(headings: tuple[Heading, ...]) -> bool:
    return len(set(headings)) == 1


def _level(draft: _Draft) -> float:
    """That of the highest heading that it starts with. The top of a document is above all, and a later part below."""
    opening = draft.sections[0].opening
    return float("inf") if not draft.opens else opening[0].level if opening else -1


def _passage(text: str, part: Part, heading: str | None, page: int | None) -> Iterator[Passage]:
    """Nothing, if the part is blank."""
    raw = text[part.start : part.end]
    if body := raw.strip():
        start = part.end - len(raw.lstrip())
        header = text[part.header.start : part.header.end].lstrip() if part.header else ""
        yield Passage(heading, page, header + body, start, start + len(body))
