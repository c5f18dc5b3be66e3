"""Rich Text Format."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from freshline_pipelines.parsers.office.anydoc_document import PAGE_FIELD, AnydocDocument, margins
from freshline_pipelines.parsers.parsed import ParseError
from freshline_pipelines.parsers.scans.scanner import ScannedPages
from freshline_pipelines.parsers.structure import hidden
from freshline_pipelines.parsers.structure.colours import WHITE, blends
from freshline_pipelines.parsers.structure.document import LOWERED, RAISED, Document, Mark, box, flatten
from freshline_pipelines.parsers.structure.text_style import TextStyle

_Group = list["str | _Group"]

_TOKEN = re.compile(r"\\[a-zA-Z]+-?\d* ?|\\'..|\\.|[{}]|[^\\{}\r\n]+|[\r\n]+", re.DOTALL)
_WORD = re.compile(r"\\([a-zA-Z]+)(-?\d*)")
_CHARACTERS = {"u", "tab", "emdash", "endash", "bullet", "lquote", "rquote", "ldblquote", "rdblquote"}
_NOT_TEXT = {"fonttbl", "colortbl", "stylesheet", "info", "pict", "fldinst", "listtext", "pntext", "*"}
_MARGINS = re.compile(r"(?:header|footer)[lrf]?")
_HEADING_STYLE = re.compile(r"\\s(\d+)\b[^{};]*?[ }]heading (\d);", re.IGNORECASE)
_SYMBOL_FONT = re.compile(r"\\f(\d+)\\f[^{};]*?(?:\{[^{}]*\})? ?(Symbol|Wingdings(?: 2)?|Webdings)[;{]")
_CHARACTER = re.compile(r"\\u(-?\d+) ?(?:\\'..|[^\\])?|\\'(..)|([^\\\r\n])")
_COLOURS = re.compile(r"\{\\colortbl([^}]*)")
_RGB = re.compile(r"\\red(\d+) ?\\green(\d+) ?\\blue(\d+)")
_GROUND = re.compile(
    r"\\(?:(?:highlight|cb|(?:ch|cl|tr)?c[bf]pat(?:raw)?|(?:ch|cl|tr)?sh(?:dng|ading))[1-9]|shp\b|background|do\b)"
)
_UNSEEN = re.compile(r"\{\\\*\\(?:annotation|objdata)\b")
_MARGIN_BREAK = "\ufdd9"


class _State(NamedTuple):
    script: Mark | None = None
    hidden: bool = False
    deleted: bool = False
    white: bool = False
    in_margin: bool = False
    font: str = ""


def read(payload: bytes, scanner: ScannedPages) -> Document:
    source = payload.decode("latin-1")
    if not source.lstrip("\xef\xbb\xbf \r\n").startswith("{\\rtf"):
        raise ParseError("corrupt: the file is not RTF")
    hidden.notice(_UNSEEN.search(source))
    writer = _Rewriter(source)
    body = "".join(writer.content(_groups(source[source.index("{") :]), _State()))
    margin_text = "".join(rf"\pard\plain {_spelled(_MARGIN_BREAK)}\par {{{each}\par}}" for each in writer.margins)
    converted = AnydocDocument(rf"{{{body}\par {margin_text}}}".encode("latin-1"), "rtf", scanner)
    blocks = converted.page(converted.blocks)
    lines = [flatten([block]) for block in blocks]
    end = lines.index(_MARGIN_BREAK) if writer.margins else len(lines)
    return Document([*blocks[:end], *margins(line for line in lines[end:] if line != _MARGIN_BREAK)])


def _groups(source: str) -> _Group:
    stack: list[_Group] = [[]]
    for token in _TOKEN.findall(source):
        if token == "{":
            stack.append([])
            stack[-2].append(stack[-1])
        elif token != "}":
            stack[-1].append(token)
        elif len(stack) == 2:
            return stack[1]
        else:
            stack.pop()
    raise ParseError("corrupt: the file is cut short")


class _Rewriter:
    def __init__(self, source: str) -> None:
        self._heading_levels = {number: int(level) - 1 for number, level in _HEADING_STYLE.findall(source)}
        self._symbol_fonts = dict(_SYMBOL_FONT.findall(source))
        self._whites = set() if _GROUND.search(source) else _whites(source)
        self._boxes: list[str] = []
        self.margins: list[str] = []

    def content(self, group: _Group, state: _State) -> Iterator[str]:
        text = ""
        for part in group:
            word = _WORD.match(part) if isinstance(part, str) else None
            if isinstance(part, str) and (not word or word[1] in _CHARACTERS) and part not in ("\\*", "\\\n", "\\\r"):
                text += part
                continue
            yield _shown(text, state)
            text = ""
            if isinstance(part, list):
                yield self._group(part, state)
                continue
            name, value = word.groups() if word else ("", "")
            if name == "f":
                state = state._replace(font=self._symbol_fonts.get(value, ""))
            else:
                state = state._replace(white=value in self._whites) if name == "cf" else _after(state, name, value)
            yield part
            if name == "s" and value in self._heading_levels:
                yield rf"\outlinelevel{self._heading_levels[value]} "
            while name == "par" and self._boxes:
                yield rf"{{\pard\plain {self._boxes.pop(0)}\par}}"
        yield _shown(text, state)

    def _group(self, group: _Group, state: _State) -> str:
        name = _destination(group)
        if name == "field" and (value := _field_value(_source(group), state.in_margin)):
            return _shown(value, state)
        if _MARGINS.fullmatch(name):
            self.margins.append("".join(self.content(group[1:], _State(in_margin=True))))
            return ""
        if name == "shp" and (boxes := list(_named(group, "shptxt"))):
            self._boxes.extend(["".join(self.content(each[1:], _State())) for each in boxes])
            return ""
        if name in _NOT_TEXT:
            return _source(group)
        return f"{{{''.join(self.content(group, _State() if name == 'footnote' else state))}}}"


def _whites(source: str) -> set[str]:
    """By their numbers among the file's colours."""
    entries = enumerate(map(_RGB.search, table[1].split(";")) if (table := _COLOURS.search(source)) else ())
    return {str(number) for number, rgb in entries if rgb and blends(tuple(map(int, rgb.groups())), WHITE)}


def _after(state: _State, word: str, value: str) -> _State:
    match word:
        case "plain":
            return _State(in_margin=state.in_margin)
        case "super" | "up" | "sub" | "dn" | "nosupersub":
            is_level = value in ("0", "1", "2") or word == "nosupersub"
            return state._replace(script=None if is_level else RAISED if word in ("super", "up") else LOWERED)
        case "v":
            return state._replace(hidden=value != "0")
        case "deleted":
            return state._replace(deleted=value != "0")
    return state


def _shown(text: str, state: _State) -> str:
    if state.hidden or state.deleted or state.white:
        return hidden.leave_out(text)
    if state.font and text.strip() and not text.startswith("\\tab"):
        codes = (
            int(number) % 2**16 if number else int(byte, 16) if byte else ord(plain)
            for number, byte, plain in _CHARACTER.findall(text)
        )
        text = "".join(map(_spelled, TextStyle(font=state.font)("".join(map(chr, codes)))))
    return (
        f"{_spelled(state.script.start)}{text}{_spelled(state.script.end)}" if state.script and text.strip() else text
    )


def _spelled(character: str) -> str:
    return rf"{{\uc0\u{(ord(character) + 2**15) % 2**16 - 2**15} }}"


def _destination(group: _Group) -> str:
    """The word that opens a group. After `\\*` only footnotes are text."""
    words = [part.strip("\\ ") for part in group[:2] if isinstance(part, str)]
    return "footnote" if words == ["*", "footnote"] else words[0] if words and str(group[0])[0] == "\\" else ""


def _named(group: _Group, name: str) -> Iterator[_Group]:
    for part in group:
        if isinstance(part, list):
            yield from [part] if _destination(part) == name else _named(part, name)


def _source(group: _Group) -> str:
    return f"{{{''.join(part if isinstance(part, str) else _source(part) for part in group)}}}"


def _field_value(source: str, in_margin: bool) -> str:
    """For the fields whose value is a setting, and not text that the file holds."""
    settings = dict(re.findall(r"\\ff(res|defres)(\d+)", source))
    chosen = int(settings.get("defres", 0) if settings.get("res", "25") == "25" else settings["res"])
    if symbol := re.search(r'SYMBOL (\d+) \\+f "([^"]+)"', source):
        return _spelled(TextStyle(font=symbol[2])(chr(int(symbol[1]))))
    if "FORMCHECKBOX" in source and "formfield" in source:
        return f"{{{box(bool(chosen))}}}"
    if "FORMDROPDOWN" in source:
        return "".join(f"{{{entry}}}" for entry in re.findall(r"\\ffl ([^{}]*)", source)[chosen : chosen + 1])
    return _spelled(PAGE_FIELD) if in_margin and re.search(r"[ {](?:PAGE|NUMPAGES)\b", source) else ""
