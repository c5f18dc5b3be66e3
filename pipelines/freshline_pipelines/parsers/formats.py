"""Which module reads which file. Each has `parse(payload) -> Parsed`."""

from functools import cache
from typing import NamedTuple

from freshline_pipelines.parsers.parsed import ParseError


class Format(NamedTuple):
    module: str
    revision: int
    """Raise it when the module's output changes, so that unchanged files are parsed again."""
    libraries: tuple[str, ...]
    sandboxed: bool = True


_DECODER = "chardet"
_MARKUP = ("beautifulsoup4", "lxml", "markdownify")
_FORMATS = {
    suffix: format_
    for suffixes, format_ in {
        "md markdown mdx": Format("markdown", 1, (_DECODER, "markdown-it-py"), sandboxed=False),
        "txt text": Format("text", 1, (_DECODER,), sandboxed=False),
        "csv tsv": Format("delimited", 1, (_DECODER,), sandboxed=False),
        "rst": Format("rst", 1, (_DECODER, "docutils", *_MARKUP)),
        "html htm xhtml": Format("html", 1, (_DECODER, *_MARKUP)),
        "pdf": Format("pdf", 1, ("pypdfium2",)),
        "docx": Format("docx", 1, ("mammoth", *_MARKUP)),
        "pptx": Format("pptx", 1, ("python-pptx",)),
        "xlsx": Format("xlsx", 1, ("python-calamine",)),
    }.items()
    for suffix in suffixes.split()
}


def supported(filename: str) -> bool:
    return _suffix(filename) in _FORMATS


def format_of(filename: str) -> Format:
    if not supported(filename):
        raise ParseError(f"unsupported type: the name must end in one of .{', .'.join(sorted(_FORMATS))}")
    return _FORMATS[_suffix(filename)]


def parser_version(filename: str) -> str:
    return _version(format_of(filename)) if supported(filename) else "unsupported"


def _suffix(filename: str) -> str:
    _, dot, suffix = filename.rpartition(".")
    return suffix.lower() if dot else ""


@cache
def _version(format_: Format) -> str:
    from importlib.metadata import version

    return " ".join(
        [f"{format_.module}/{format_.revision}", *(f"{name}/{version(name)}" for name in format_.libraries)]
    )
