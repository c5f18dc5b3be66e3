"""Which module reads which file. Each has `read(payload) -> Document`."""

from functools import cache
from importlib import import_module
from typing import NamedTuple

from freshline_pipelines.parsers.parsed import ParseError
from freshline_pipelines.parsers.scans.scanner import ScannedPages
from freshline_pipelines.parsers.structure.document import Document

_SHARED_REVISION = 4
"""Raise it when code that all readers share changes their output."""


class Format(NamedTuple):
    module: str
    revision: int
    """Raise it when the module's output changes, so that unchanged files are parsed again."""
    libraries: tuple[str, ...]
    is_plain: bool = False
    """Its reader is quick on a small file, whatever is in it."""
    may_be_scanned: bool = False
    """Its reader takes a `ScannedPages` too."""

    def read(self, payload: bytes, scanner: ScannedPages) -> Document:
        read = import_module(f"{__package__}.{self.module}").read
        document: Document = read(payload, scanner) if self.may_be_scanned else read(payload)
        return document


_TEXT = ("chardet",)
_HTML = (*_TEXT, "selectolax")
_MARKDOWN = (*_HTML, "markdown-it-py", "pyyaml", "docutils")
_OFFICE = ("firecrawl-anydoc",)
_MAIL = (*_MARKDOWN, *_OFFICE, "pypdfium2")
_FORMATS = {
    suffix: format_
    for suffixes, format_ in {
        "md markdown": Format("markup.markdown", 4, _MARKDOWN, is_plain=True),
        "mdx": Format("markup.mdx", 4, _MARKDOWN),
        "ipynb": Format("markup.notebook", 4, _MARKDOWN),
        "txt text": Format("text", 1, _TEXT, is_plain=True),
        "csv tsv": Format("spreadsheets.delimited", 1, _TEXT, is_plain=True),
        "rst": Format("markup.restructured.rst", 4, (*_HTML, "docutils")),
        "html htm xhtml": Format("web.html", 1, _HTML),
        "epub": Format("web.epub", 1, _HTML),
        "eml": Format("messages.mail", 2, _MAIL),
        "msg": Format("messages.outlook", 2, (*_MAIL, "python-oxmsg")),
        "pdf": Format("pdf", 1, ("pypdfium2", "pyspellchecker"), may_be_scanned=True),
        "png jpg jpeg tif tiff bmp webp": Format("scans.image", 1, ("pyspellchecker",), may_be_scanned=True),
        "docx": Format("office.docx", 2, _OFFICE, may_be_scanned=True),
        "pptx": Format("office.pptx", 2, _OFFICE, may_be_scanned=True),
        "odt": Format("office.odt", 1, _OFFICE, may_be_scanned=True),
        "rtf": Format("office.rtf", 1, _OFFICE, may_be_scanned=True),
        "xlsx": Format("spreadsheets.xlsx", 2, _OFFICE),
        "xls": Format("spreadsheets.xls", 2, ("xlrd", *_OFFICE)),
        "ods": Format("spreadsheets.ods", 1, ()),
    }.items()
    for suffix in suffixes.split()
}


def supported(filename: str) -> bool:
    return _suffix(filename) in _FORMATS


def format_of(filename: str) -> Format:
    if not supported(filename):
        raise ParseError(f"unsupported type: the name must end in one of .{', .'.join(sorted(_FORMATS))}")
    return _FORMATS[_suffix(filename)]


def parser_version(filename: str, ocr: bool = True) -> str:
    """It names Tesseract and its languages too, so that installing either has scans read again."""
    return _version(format_of(filename), ocr) if supported(filename) else "unsupported"


def _suffix(filename: str) -> str:
    _, dot, suffix = filename.rpartition(".")
    return suffix.lower() if dot else ""


@cache
def _version(format_: Format, ocr: bool) -> str:
    from importlib.metadata import version

    from freshline_pipelines.parsers.scans.tesseract import installed

    parts = [f"{format_.module.rpartition('.')[2]}/{_SHARED_REVISION}.{format_.revision}"]
    parts += (f"{name}/{version(name)}" for name in format_.libraries)
    if ocr and format_.may_be_scanned and (tesseract := installed()):
        parts.append(f"tesseract/{tesseract.version}/{tesseract.languages}")
    return " ".join(parts)
