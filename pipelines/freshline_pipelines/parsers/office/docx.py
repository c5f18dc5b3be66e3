"""Word documents."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module

from lxml import etree

from freshline_pipelines.parsers.archives.hidden_parts import look_for_hidden_parts
from freshline_pipelines.parsers.archives.package import (
    Element,
    Package,
    attribute,
    each,
    is_on,
    local,
    related_id,
    replace_by_text,
)
from freshline_pipelines.parsers.office.anydoc_document import (
    NUMBER_FORMS,
    PAGE_FIELD,
    TAB,
    AnydocDocument,
    margins,
    placeholder,
)
from freshline_pipelines.parsers.parsed import ParseError
from freshline_pipelines.parsers.scans.scanner import ScannedPages
from freshline_pipelines.parsers.structure import hidden
from freshline_pipelines.parsers.structure.colours import BLACK, WHITE, blends, from_hex
from freshline_pipelines.parsers.structure.document import Block, Document, box
from freshline_pipelines.parsers.structure.text_style import PLAIN, SCRIPTS, TextStyle, shifted

_MIN_SHIFT = 5
"""In half points. Less is an adjustment that nobody would read as raised."""
_SHIFT = re.compile(r"-?(\d+)")
_IMPORTED = {"htm": "web.html", "html": "web.html", "xhtml": "web.html", "mht": "messages.mail", "txt": "text"}
_PAGE_INSTRUCTION = re.compile(r"\s*(?:PAGE|NUMPAGES|SECTIONPAGES)\b")


def read(payload: bytes, scanner: ScannedPages) -> Document:
    package = Package(payload)
    look_for_hidden_parts(package)
    main = package.main
    styles = _Styles([package.xml(name) for name in package.related(main, "styles").values()])
    for name in (main, *package.related(main, "footnotes").values(), *package.related(main, "endnotes").values()):
        _spell_out(package.edit(name), styles)
    for tab in package.edit(main).findall("{*}body/{*}p/{*}r/{*}tab"):
        _become_text(tab, TAB)
    for name in package.related(main, "numbering").values():
        _flag_number_forms(package.edit(name))
    converted = AnydocDocument(package, "docx", scanner, _imported(package, main))
    return Document([*converted.page(converted.blocks), *margins(_margin_lines(package, main, styles))])


def _flag_number_forms(numbering: Element) -> None:
    for scheme in each(numbering, "abstractNum"):
        for level in each(scheme, "lvl"):
            if flag := NUMBER_FORMS.get(attribute(level.find("{*}numFmt"), "val")):
                slot = f"%{int(attribute(level, 'ilvl', '0')) + 1}"
                for label in each(scheme, "lvlText"):
                    label.attrib.update({key: str(value).replace(slot, flag + slot) for key, value in label.items()})


def _imported(package: Package, main: str) -> Iterator[tuple[str, list[Block]]]:
    """Programs that export to Word often embed a web page, or another file, for Word to convert when it opens."""
    parts = package.related(main, "aFChunk")
    for chunk in each(package.edit(main), "altChunk"):
        name = parts[related_id(chunk)]
        chunk.tag = (namespace := str(chunk.tag).removesuffix("altChunk")) + "p"
        _become_text(etree.SubElement(etree.SubElement(chunk, f"{namespace}r"), f"{namespace}t"), placeholder(name))
        module = _IMPORTED.get(name.rpartition(".")[2].lower())
        if module is None:
            raise ParseError("corrupt: the file embeds another for Word to convert; open and save it in Word")
        yield name, list(import_module(f"freshline_pipelines.parsers.{module}").read(package.archive.read(name)).blocks)


class _Styles:
    def __init__(self, parts: list[Element]) -> None:
        self._by_id = {attribute(style, "styleId"): style for part in parts for style in part.iterfind("{*}style")}
        self.look = cache(self._look)

    def _look(self, id_: str, beneath: TextStyle) -> TextStyle:
        chain: list[Element] = []
        while (style := self._by_id.get(id_)) is not None and style not in chain:
            chain.append(style)
            id_ = attribute(style.find("{*}basedOn"), "val")
        for style in reversed(chain):
            beneath = self.with_properties(beneath, style.find("{*}rPr"))
        return beneath

    def with_properties(self, look: TextStyle, properties: Element | None) -> TextStyle:
        for setting in () if properties is None else properties:
            match local(setting):
                case "rStyle":
                    look = self.look(attribute(setting, "val"), look)
                case "vertAlign":
                    look = look._replace(script=SCRIPTS.get(attribute(setting, "val")))
                case "position" if shift := _SHIFT.fullmatch(attribute(setting, "val")):
                    look = look._replace(script=shifted(int(shift[0]))) if int(shift[1]) >= _MIN_SHIFT else look
                case "vanish":
                    look = look._replace(hidden=is_on(setting))
                case "rFonts":
                    look = look._replace(font=attribute(setting, "ascii", look.font))
        return look


def _spell_out(root: Element, styles: _Styles) -> None:
    for removed in each(root, "del", "moveFrom"):
        hidden.leave_out("".join(text.text or "" for text in each(removed, "t", "delText")))
        hidden.notice(next(each(removed, "drawing", "pict", "object"), None) is not None)
    for element in each(root, "sym", "noBreakHyphen", "ffData", "ruby", "sdt", "txbxContent"):
        _spell_out_element(element)
    is_on_paper = next(each(root, "background", "anchor", "pict"), None) is None
    for paragraph in each(root, "p"):
        base = styles.look(attribute(paragraph.find("{*}pPr/{*}pStyle"), "val"), PLAIN)
        # Not the runs of an equation, or of a text box, which has paragraphs of its own.
        for run in list(paragraph.iter(f"{str(paragraph.tag)[:-1]}r")):
            look = styles.with_properties(base, run.find("{*}rPr"))
            if _blends_in(run, paragraph, is_on_paper):
                look = look._replace(hidden=True)
            if look != PLAIN and next(run.iterancestors("{*}p"), None) is paragraph:
                _apply(look, run)
    for row in each(root, "tr"):
        if row.find("{*}trPr/{*}del") is not None:
            hidden.notice()
            replace_by_text(row)


def _blends_in(run: Element, paragraph: Element, is_on_paper: bool) -> bool:
    """Text of no stated colour turns white on dark shading, but stays black under a black marker pen."""
    if (properties := run.find("{*}rPr")) is None:
        return False
    stated = {local(setting): setting for setting in properties}
    ink = from_hex(attribute(stated.get("color"), "val"))
    if (pen := attribute(stated.get("highlight"), "val", "none")) != "none":
        return blends(ink or BLACK, {"black": BLACK, "white": WHITE}.get(pen))
    if attribute(stated.get("shd"), "val") == "clear" and (ground := from_hex(attribute(stated["shd"], "fill"))):
        return blends(ink, ground)
    return is_on_paper and blends(ink, WHITE) and not _has_ground(run, paragraph)


def _has_ground(run: Element, paragraph: Element) -> bool:
    """Whether white text may have a colour behind it. Any style could give it one."""
    settings = (*run.iterfind("{*}rPr/*"), *paragraph.iterfind("{*}pPr/*"))
    is_in_cell = next(run.iterancestors("{*}tc"), None) is not None
    return is_in_cell or any(local(each) in ("shd", "highlight", "pStyle", "rStyle") for each in settings)


def _apply(look: TextStyle, run: Element) -> None:
    for part in list(run):
        if local(part) == "t":
            part.text = look(part.text or "")
        elif look.hidden and local(part) not in ("fldChar", "instrText"):
            hidden.notice(local(part) in ("drawing", "pict", "object"))
            run.remove(part)


def _spell_out_element(element: Element) -> None:
    parent = element.getparent()
    assert parent is not None
    match local(element):
        case "sym":
            symbol = chr(int(attribute(element, "char", "20"), 16))
            _become_text(element, TextStyle(font=attribute(element, "font"))(symbol))
        case "noBreakHyphen":
            _become_text(element, "-")
        case "ruby":
            _become_text(element, "".join(text.text or "" for text in element.iterfind("{*}rubyBase//{*}t")))
        case "ffData" if value := _field_value(element):
            parent.addprevious(text := element.makeelement(element.tag))
            _become_text(text, value)
        case "sdt" if (state := element.find("{*}sdtPr/{*}checkbox")) is not None:
            for number, text in enumerate(element.iterfind("{*}sdtContent//{*}t")):
                text.text = "" if number else box(is_on(state.find("{*}checked")))
        case "sdt" if is_on(element.find("{*}sdtPr/{*}showingPlcHdr")):  # "Click here to enter a date" is no value.
            for text in each(element, "t"):
                text.text = ""
        case "txbxContent":  # After the paragraph that anchors it, rather than in the middle of a sentence.
            run = next(element.iterancestors("{*}r"), None)
            if run is not None and (paragraph := run.getparent()) is not None and local(paragraph) == "p":
                paragraph.append(run)


def _field_value(field: Element) -> str:
    if (check := field.find("{*}checkBox")) is not None:
        state = check.find("{*}checked")
        return box(is_on(check.find("{*}default") if state is None else state))
    entries = [attribute(entry, "val") for entry in field.iterfind("{*}ddList/{*}listEntry")]
    chosen = int(
        attribute(field.find("{*}ddList/{*}result"), "val") or attribute(field.find("{*}ddList/{*}default"), "val", "0")
    )
    return entries[chosen] if chosen < len(entries) else ""


def _become_text(element: Element, text: str) -> None:
    tag = f"{str(element.tag).rpartition('}')[0]}}}t"
    element.clear()
    element.tag, element.text = tag, text
    element.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")


def _margin_lines(package: Package, main: str, styles: _Styles) -> Iterator[str]:
    parts = package.related(main, "header") | package.related(main, "footer")
    used = map(related_id, each(package.xml(main), "headerReference", "footerReference"))
    for name in filter(None, map(parts.get, dict.fromkeys(used))):
        _spell_out(root := package.xml(name), styles)
        yield from (_margin_line(paragraph) for paragraph in each(root, "p") if paragraph.find(".//{*}p") is None)


def _margin_line(paragraph: Element) -> str:
    line, in_page_field = "", False
    for part in each(paragraph, "t", "tab", "ptab", "br", "instrText", "fldSimple", "fldChar"):
        if _PAGE_INSTRUCTION.match((local(part) == "instrText" and part.text) or attribute(part, "instr")):
            line, in_page_field = line + PAGE_FIELD, local(part) == "instrText" or len(part) > 0
        elif local(part) == "t":
            line, in_page_field = line + ("" if in_page_field else part.text or ""), False
        elif local(part) == "fldChar":
            in_page_field &= attribute(part, "fldCharType") != "end"
        elif local(part) in ("tab", "ptab", "br"):
            line += " "
    return line
