"""The head of a text as plain lines, in which a field reads "Name: value" however it was laid out."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise

from freshline_core.editions import labels
from freshline_core.editions.labels import REVISION
from freshline_core.editions.words import fold, has, pattern

HEAD_CHARS, TAIL_CHARS, _LABEL_CHARS, _BYLINE_CHARS, _PREAMBLE_CHARS = 1_500, 3_000, 20, 80, 400
_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_STRUCK = re.compile(r"(?<!~)~~[^~\n]+~~ ?")
_LINK = re.compile(r"\[([^\]\n]*)\]\(([^)\s]*)\)")
_MARKUP = re.compile(r"[*`]|^_+|_+$|^[\s#>⚠\ufe0f-]+|\[!\w+\]|^(?::::|!!!) ?\w+")
_NEXT_FIELD = re.compile(r" (?=[A-Z][a-z]+-[A-Z][a-z]+: )")
"""A header such as a PEP's is read as one paragraph."""
_TABLE = re.compile(r"(?:^\|.*\n?)+", re.MULTILINE)
_RULE = re.compile(r"[\s|:-]*")
_HEADING = r"(?:#+ .+|[A-Z][A-Z\d ,:&'-]{3,60})\n"
_PREAMBLE = re.compile(rf"(?:{_HEADING})?((?s:.){{0,{_PREAMBLE_CHARS}}}?)\n{_HEADING}")
_FIRST_PARAGRAPH = re.compile(rf"{_HEADING}\s*((?:.+\n){{1,4}}?)\n")
_REPLACED = re.compile(r"(?i)(replaces|super[sc]edes)(?: the following[\w ]{0,30})?:\n+((?:[-*•] .*\n*)+)")
_SECTION = re.compile(r"# (.{1,40})\n")
DAYS = ("effective", "until", "issued", "due")
LINKS = ("replaced_by", "replaces")
"""These two are the tables of words that name fields."""


def lines_of(text: str) -> Iterator[str]:
    """Without markup, or what is struck out. A table's cells, and a heading with a short text, become fields."""
    if not text:
        return
    is_cut = len(text) == HEAD_CHARS and "|" in text.rstrip().rpartition("\n")[2]
    text = _STRUCK.sub("", text) if "~~" in text else text
    text = _REPLACED.sub(_in_one_line, text) if ":\n" in text else text
    lines = (_MARKUP.sub("", raw).strip() for raw in _LINK.sub(r"\2, \1", _CODE.sub("", text)).splitlines())
    for is_table, group in groupby((each for each in lines if not _RULE.fullmatch(each)), lambda each: each[0] == "|"):
        if is_table:
            yield from _fields(_cells(group), is_cut=is_cut)
            continue
        for above, line in pairwise(["", *group]):
            yield from _NEXT_FIELD.split(line)
            if len(above) < _LABEL_CHARS and _is_label(fold(above), line):
                yield f"{above.rstrip(':')}: {line}"


def _in_one_line(listed: re.Match[str]) -> str:
    return f"{listed[1]} {', '.join(each[2:].rstrip(' .;,') for each in listed[2].splitlines() if each)}\n"


def is_about_document(written: str) -> bool:
    """A short line that only dates its document, or names another edition of it."""
    line = fold(written) if len(written) < _BYLINE_CHARS else ""
    return bool(has(line, "issued", "written") and labels.first_date(line)) or bool(pattern(*LINKS).match(line))


def preamble_of(head: str) -> str:
    """What stands between the title and the first section, or else the first paragraph, if that is short."""
    found = _PREAMBLE.match(head) or _FIRST_PARAGRAPH.match(head)
    return found[1].replace("|", "\n") if found and len(found[1]) <= _PREAMBLE_CHARS else ""


def history_of(text: str) -> Iterator[str]:
    """Each sentence of its own record of revisions, at the head or the end."""
    for part in (text[:HEAD_CHARS], text[-TAIL_CHARS:]) if len(text) > TAIL_CHARS else (text,):
        headings = (each for each in _SECTION.finditer(part) if pattern("history").fullmatch(fold(each[1])))
        found = [part[each.end() :].partition("\n#")[0] for each in headings]
        for table in _TABLE.findall(part) if "|" in part else ():
            header = fold(table.partition("\n")[0])
            found += [table] * (has(header, "issued") and has(header, "version", "change"))
        yield from (each for history in found for each in re.split(r"[|\n]|[.;] ", history))


def _is_label(above: str, line: str) -> bool:
    if not above.endswith(":"):
        return bool(pattern("status").fullmatch(above))
    is_known = above == "title:" or pattern("status", "version", "parties", "people", *DAYS, *LINKS).fullmatch(
        above[:-1]
    )
    return bool(is_known) and ":" not in line


def _cells(lines: Iterable[str]) -> list[list[str]]:
    return [[cell.strip(" :") for cell in line.strip("|").split("|")] for line in lines]


def last_history(text: str) -> Iterator[str]:
    """The fields of the latest revision, where a dated table of them closes the document."""
    for table in _TABLE.findall(text[-TAIL_CHARS:]):
        if has(header := fold(table.partition("\n")[0]), "version") and has(header, "issued"):
            rows = _cells(each for each in _MARKUP.sub("", table).splitlines() if not _RULE.fullmatch(each))
            yield from map(": ".join, zip(rows[0], _latest(rows), strict=False))


def _latest(rows: list[list[str]]) -> list[str]:
    """The row of the highest version, if the table is a history. Its first column has the versions, or their dates."""
    header, *body = rows
    at = int(len(header) > 1 and bool(pattern("issued").fullmatch(fold(header[0]))))
    is_history = pattern("version").match(fold(header[at]))
    history = [row for row in body if is_history and len(row) == len(header) and REVISION.fullmatch(fold(row[at]))]
    return max(history, key=lambda row: labels.number_of(fold(row[at])), default=[])


def _fields(rows: list[list[str]], *, is_cut: bool) -> Iterator[str]:
    """Of several rows under one header, only the latest of a history speaks for the document."""
    header, *body = rows
    body = [row for row in body if len(row) == len(header)]
    if latest := _latest(rows):
        body = [] if is_cut else [latest]
    else:
        for row in rows:
            yield from row[:1] if not any(row[1:]) else map(": ".join, zip(row[::2], row[1::2], strict=False))
    if len(body) == 1 and (latest or len(header) > 2 or pattern("status").fullmatch(fold(header[0]))):
        yield from map(": ".join, zip(header, body[0], strict=True))
