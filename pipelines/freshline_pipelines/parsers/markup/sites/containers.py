"""Blocks of Markdown that hold other blocks: admonitions, tabs and directives. Each becomes a label and its content.

MkDocs indents the content under `!!!`, `???` or `===`. MyST, Docusaurus and others fence it with `:::`, `///` or
backticks. GitHub quotes it under `[!NOTE]`. All are read in one pass over the lines, however deep they nest.
"""

import csv
import re
from collections.abc import Callable
from textwrap import dedent
from typing import NamedTuple

from freshline_pipelines.parsers.markup.restructured import sphinx
from freshline_pipelines.parsers.structure import hidden
from freshline_pipelines.parsers.structure.document import Block, Code, Paragraph, Table, Verbatim, formula
from freshline_pipelines.parsers.structure.writer import write_blocks

OPENING = "\x01"
"""Starts the line that labels a block of another syntax. No decoded text holds it."""

_STEP = 4
_SIGNS = re.compile(
    r"""!!!|\?\?\?|===[!+]* ["']|:::|/// |(?:```|~~~)[^\n`~{]*+\{|\[!\w|-8<-|\)=\n|\x01|\{[!%]|\[TOC\]"""
)
_IS_MYST = re.compile(r"(?:```|:::)\{(?:[a-z]+-[a-z]+|note|warning|toctree)\}|\{(?:ref|doc)\}`|^\([\w:.-]++\)=$", re.M)
_ADMONITION = re.compile(
    r"""(?:!!!|\?\?\?\+?) ?([A-Za-z][\w-]*+)(?: inline(?: end)?)?(?:[\w -]*?"(.*)"|:? (.*\w.*))?"""
)
_TAB = re.compile(r"""===[!+]* +(["'])(.*)\1""")
_ALERT = re.compile(r"((?:> ?)++)\[!(\w++)\][-+]?(?: ++(.*))?")
_DIRECTIVE = re.compile(r"(:{3,}+|`{3,}+|~{3,}+) ?\{([A-Za-z][\w:-]*+)\} *+(.*)")
_DIV = re.compile(r"(:{3,}+) *+(?:([A-Za-z][\w.:-]*+)|\{[^.{}]*+\.(?:callout-)?([\w-]++)([^{}]*+)\})(.*)")
_BLOCK = re.compile(r"(/{3,}+) ++([a-z][\w-]*+) *+(?:\| *+(.*))?")
_TITLE = re.compile(r"""\[(.*)\](?:\{[^{}]*\})?|\{[^{}]*\}|(.*)""")
_TITLE_ATTRIBUTE = re.compile(r'title="([^"]*)"')
_FENCE = re.compile(r"((?:> ?|[-*+] ++|\d{1,9}[.)] ++)*+)(`{3,}+(?!.*`)|~{3,}+)(.*)")
_FENCE_ATTRIBUTES = re.compile(r" *+([\w+#-]*+) *+\{ *+(?:\.([\w+#-]++)|(\w++),)?(.*)\}")
_OPTION = re.compile(r" *+:([\w-]++):(?: ++(.*)|$)")
_YAML_OPTION = re.compile(r" *+([\w-]++):(?: ++(.*)|$)")
_CONTINUED = re.compile(r"(?:(?<=: )[|>]-?)?\n ++")
_SNIPPET = re.compile(r"""-+8<-+(?: ++(["'].*|\[(?:start|end):.*))?""")
_UNSEEN = re.compile(r"\([\w:. -]++\)=|\[TOC\]|\{!.*!\}|\{%-? *+include.*%\}")
_HOLDS_INDENTED = re.compile(r"[-*+:] |\d{1,9}[.)] |\[\^|<")
_BEFORE_A_BLOCK = re.compile(r"(?:[-*+:]|\d{1,9}[.)]) {1,4}(?=!!!|\?\?\?|===)")
_NO_PARAGRAPH = re.compile(r"[-*+] |\d{1,9}[.)] |[#>|<]|```|~~~|\$\$")
_CELL = re.compile(r"( *+)(?:([-*+]) ++)?[-*+](?: ++(.*)|$)")
_RST_BUDGET, _RST_FEE = 20_000, 500
"""Characters of embedded reStructuredText in a file, and what each block costs on top: docutils is slow."""


class _Indented(NamedTuple):
    indent: int
    """Of its content, in the source."""
    cut: int
    """How much indentation it and the blocks around it take from a line."""
    was_in_list: bool


def unwrap(text: str) -> str:
    return _Pass(text).run() if _SIGNS.search(text) else text


class _Pass:
    def __init__(self, text: str) -> None:
        self._lines, self._at = text.split("\n"), 0
        self._shown: list[str] = []
        self._indented = [_Indented(0, 0, False)]
        self._fences: list[str] = []
        self._label = self._label_margin = self._margin = ""
        self._in_list, self._is_myst = False, bool(_IS_MYST.search(text))
        self._last = {line.strip(): place for place, line in enumerate(self._lines)}
        self._last_comment_end = text.count("\n", 0, max(text.rfind("-->"), 0))
        self._rst_budget = _RST_BUDGET

    def run(self) -> str:
        while self._at < len(self._lines):
            if not (written := self._lines[self._at].strip()):
                self._at += 1
                self._gap()
                continue
            while _indent(self._lines[self._at]) < self._indented[-1].indent:
                self._in_list = self._indented.pop().was_in_list
                self._end()
            line = self._take()
            self._margin = " " * _indent(line)
            if len(self._margin) >= _STEP and not (self._in_list or self._fences or written[0] == OPENING):
                self._add(line)  # Indented code.
            elif not (self._container(written) or self._item(written) or self._literal(line, written)):
                goes_on = self._in_list and (self._margin or self._shown[-1:] != [""])
                self._in_list = bool(goes_on or _HOLDS_INDENTED.match(written))
                self._add(line)
        self._end()
        return "\n".join(self._shown).replace(OPENING, "")

    def _take(self) -> str:
        line, cut = self._lines[self._at], self._indented[-1].cut
        self._at += 1
        if not cut or line.startswith(" " * cut):
            return line[cut:]
        return " " * (_indent(line) - cut) + line.lstrip(" \t")

    def _take_while(self, goes_on: Callable[[str], object]) -> list[str]:
        taken = []
        while self._at < len(self._lines) and goes_on(self._lines[self._at]):
            taken.append(self._take())
        return taken

    def _take_fenced(self, fence: str) -> list[str]:
        too_deep = self._own_indent() + _STEP
        taken = self._take_while(lambda line: not _closes(line.strip(), fence) or _indent(line) >= too_deep)
        self._at += 1
        return taken

    def _own_indent(self) -> int:
        """Where the block that is being opened starts in the source."""
        return len(self._margin) + self._indented[-1].cut

    def _next_indent(self) -> int:
        place = self._at
        while place < len(self._lines) and not self._lines[place].strip():
            place += 1
        return _indent(self._lines[place]) if place < len(self._lines) else 0

    def _gap(self) -> None:
        if self._shown and self._shown[-1]:
            self._shown.append("")

    def _add(self, line: str) -> None:
        label, self._label = self._label, ""
        leads_in = label.endswith((":", ": ")) and not _NO_PARAGRAPH.match(line.lstrip())
        if leads_in and label.endswith(" "):
            line = f"{self._label_margin}{label}{line.lstrip()}"
        elif label:
            self._shown += self._label_margin + label.rstrip(), *([] if leads_in else [""])
        self._shown.append(line)

    def _begin(self, label: str) -> None:
        """The label waits for the first line of the content."""
        if self._label and label:
            self._add("")
            self._shown.pop()
        self._gap()
        if label:
            self._label, self._label_margin = label, self._margin

    def _end(self) -> None:
        if self._label:
            self._shown.append(self._label_margin + sphinx.alone(self._label))
            self._label = ""
        self._gap()

    def _add_blocks(self, *blocks: Block) -> None:
        for line in write_blocks(blocks).splitlines():
            self._add(line and self._margin + line)

    def _begin_indented(self, label: str, most: int = _STEP) -> None:
        self._begin(label)
        cut, own = self._indented[-1].cut, self._own_indent()
        if (step := min(self._next_indent() - own, most)) > 0:
            self._indented.append(_Indented(own + step, cut + step, self._in_list))
            self._in_list = bool(self._margin)

    def _container(self, written: str) -> bool:
        """Whether the line opens or closes one."""
        if self._fences and _closes(written, self._fences[-1]):
            self._fences.pop()
            self._end()
        elif written[0] == OPENING:
            self._begin_indented(written[1:], most=2 * _STEP)
        elif found := _TAB.fullmatch(written):
            self._begin_indented(sphinx.tab(found[2]))
        elif (found := _ADMONITION.fullmatch(written)) and self._is_admonition(found):
            self._begin_indented(sphinx.caption(found[1]) if found[2] is None else found[2])
            if found[3]:
                self._add(self._margin + found[3])
                self._gap()
        elif found := _ALERT.fullmatch(written):
            self._add(self._margin + found[1] + (found[3] or sphinx.caption(found[2])))
        elif found := _DIRECTIVE.fullmatch(written):
            self._directive(found[1], found[2], found[3])
        elif (found := _BLOCK.fullmatch(written)) and self._is_closed(found[1]):
            self._take_while(lambda line: _indent(line) > self._own_indent() and _YAML_OPTION.match(line))
            self._fenced(found[1], found[2], found[3] or "")
        elif found := _DIV.fullmatch(written):
            return self._div(found)
        else:
            return False
        return True

    def _item(self, written: str) -> bool:
        """Whether the line is a list's item that starts with an admonition or a tab."""
        if not (marker := _BEFORE_A_BLOCK.match(written)):
            return False
        margin, self._in_list = self._margin, True
        self._margin += " " * marker.end()
        if opens := self._container(written[marker.end() :]):
            self._label_margin = margin + marker[0]
        self._margin = margin
        return opens

    def _is_admonition(self, found: re.Match[str]) -> bool:
        """Not an exclamation."""
        has_content = self._next_indent() > self._own_indent()
        return has_content or found[2] is not None or sphinx.is_known(found[1])

    def _is_closed(self, fence: str) -> bool:
        return self._last.get(fence, -1) >= self._at

    def _div(self, found: re.Match[str]) -> bool:
        fence, name, rest = found[1], found[2] or found[3], found[5].strip()
        if sphinx.is_known(name) or (self._is_closed(fence) and "." not in name):
            titled, title = _TITLE_ATTRIBUTE.search(found[4] or rest), _TITLE.fullmatch(rest)
            title_text = titled[1] if titled else (title[1] or title[2] or "") if title else ""
            if rest.endswith(fence):  # All on one line.
                self._begin(sphinx.caption(name))
                self._add(self._margin + rest.rstrip(": "))
            else:
                self._fenced(fence, name, title_text)
        elif rest:
            return False
        else:  # mkdocstrings', which describes an object from its source code.
            self._take_while(lambda line: _indent(line) > self._own_indent())
        return True

    def _fenced(self, fence: str, name: str, title: str) -> None:
        """A title takes the place of the kind, as it does not in Sphinx."""
        shown = (
            sphinx.directive(name, title, {}) if sphinx.is_known(name) or name == "html" else sphinx.Rendering(title)
        )
        is_retitled = title and sphinx.kind_of(name) in sphinx.ADMONITIONS
        self._fences.append(fence)
        self._begin(title if is_retitled else shown.label)
        if shown.lead and not is_retitled:
            self._add(self._margin + shown.lead)

    def _directive(self, fence: str, name: str, argument: str) -> None:
        options, kind = self._options(), sphinx.kind_of(name)
        shown = sphinx.directive(name, argument, options)
        if shown.body in ("nothing", "private") or sphinx.is_stub(name):
            body = "\n".join(self._take_fenced(fence))
            hidden.notice(shown.body == "private")
            self._add_blocks(Verbatim(body if kind == "raw" and argument == "html" else ""))
            return
        for signature in shown.signatures:
            self._begin("")
            self._add(f"{self._margin}`{signature}`")
        self._begin(shown.label)
        if shown.body == "prose" and kind not in ("evalrst", "listtable", "csvtable"):
            self._fences.append(fence)
            if shown.lead:
                self._add(self._margin + shown.lead)
            return
        body = dedent("\n".join(self._take_fenced(fence)))
        if kind == "evalrst":
            self._add_blocks(*self._rst(body))
        elif kind == "math":
            self._add_blocks(Paragraph(formula(f"{shown.lead}\n{body}")))
        else:
            self._add_blocks(Code(body, shown.language) if shown.body == "code" else _table(kind, body, options))
        self._end()

    def _options(self) -> dict[str, str]:
        if self._take_while(lambda line: line.strip() == "---"):
            lines, option = self._take_while(lambda line: line.strip()[:3] not in ("---", "```", ":::")), _YAML_OPTION
            lines = _CONTINUED.sub(" ", dedent("\n".join(lines))).splitlines()
            self._take_while(lambda line: line.strip() == "---")
        else:
            lines, option = self._take_while(_OPTION.match), _OPTION
        return {found[1]: (found[2] or "").strip() for found in map(option.match, lines) if found}

    def _rst(self, source: str) -> list[Block]:
        from freshline_pipelines.parsers.markup.restructured import rst

        self._rst_budget -= len(source) + _RST_FEE
        return rst.blocks(source) if self._rst_budget >= 0 else [Code(source, "rst")]

    def _literal(self, line: str, written: str) -> bool:
        """Whether the line starts something in which nothing opens: code, a comment, or a reference to a file."""
        if found := _FENCE.match(written):
            fence, too_deep = found[2], self._own_indent() + len(found[1]) + _STEP
            if attributes := _FENCE_ATTRIBUTES.fullmatch(found[3]):
                title = _TITLE_ATTRIBUTE.search(attributes[4])
                info = f"{attributes[1] or attributes[2] or attributes[3] or ''} {title[0] if title else ''}"
                line = f"{self._margin}{found[1]}{fence}{info.strip()}"
            self._add(line)
            self._in_list |= bool(found[1].strip("> "))
            code = self._take_while(lambda each: not _closes(each.strip(" \t>"), fence) or _indent(each) >= too_deep)
            self._shown += (each for each in code if not _SNIPPET.fullmatch(each.strip()))
            self._shown += [self._take()] if self._at < len(self._lines) else []
        elif written.startswith("<!--") and "-->" not in written and self._at <= self._last_comment_end:
            self._add(line)
            self._shown += self._take_while(lambda each: "-->" not in each)
        elif found := _SNIPPET.fullmatch(written):
            if not found[1]:  # A list of files, or a line to cut along.
                start = self._at
                self._take_while(lambda each: len(each.split()) == 1 and each.strip() != written)
                if self._at == len(self._lines) or self._lines[self._at].strip() != written:
                    self._shown += line, *self._lines[start : self._at]
                else:
                    self._at += 1
        elif self._is_myst and written[0] == "%":
            hidden.leave_out(written)
        else:
            return bool(_UNSEEN.fullmatch(written))
        return True


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip(" \t"))].expandtabs(_STEP))


def _closes(written: str, fence: str) -> bool:
    return written.startswith(fence) and not written.strip(fence[0])


def _table(kind: str, body: str, options: dict[str, str]) -> Block:
    rows: list[list[str]] = []
    if kind == "csvtable":
        lines = [options.get("header", ""), *body.splitlines()]
        rows = [
            row for line in lines for row in csv.reader([line[: csv.field_size_limit()]], skipinitialspace=True) if row
        ]
    else:
        cells: list[list[list[str]]] = []
        for line in body.splitlines():
            found = _CELL.match(line)
            if found and not found[1]:
                cells.append([[found[3] or ""]] if found[2] else [])
            elif found and cells and len(found[1]) < _STEP:
                cells[-1].append([found[3] or ""])
            elif cells and cells[-1]:
                cells[-1][-1].append(line)
        rows = [[" ".join(cell) for cell in row] for row in cells]
    if not rows:
        return Verbatim(body)
    has_header = "header" in options or options.get("header-rows", "0") != "0"
    return Table(rows[0], rows[1:]) if has_header else Table([""] * len(rows[0]), rows)
