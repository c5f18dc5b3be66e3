"""Jupyter notebooks: prose, code, and what the code printed."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from freshline_pipelines.parsers.markup import markdown
from freshline_pipelines.parsers.parsed import tidy
from freshline_pipelines.parsers.structure.document import Block, Code, Document, Verbatim
from freshline_pipelines.parsers.text import decode
from freshline_pipelines.parsers.web import html

_Fields = Mapping[str, Any]


def read(payload: bytes) -> Document:
    notebook = json.loads(decode(payload).strip() or '{"cells": []}')
    metadata = notebook.get("metadata", {})
    language = metadata.get("language_info", {}).get("name") or metadata.get("kernelspec", {}).get("language", "")
    cells = [cell for sheet in notebook.get("worksheets", [notebook]) for cell in sheet["cells"]]
    return Document([block for cell in cells for block in _cell(cell, language)], title=metadata.get("title"))


def _cell(cell: _Fields, language: str) -> Iterator[Block]:
    source = _text(cell.get("source", cell.get("input", "")))
    yield Code(source, language) if cell["cell_type"] == "code" else Verbatim(markdown.as_built(source))
    for output in cell.get("outputs", ()):
        yield from _output(output)


def _output(output: _Fields) -> list[Block]:
    """In the richest form that is text."""
    data = output.get("data", {})
    if "text/markdown" in data:
        return [Verbatim(markdown.as_shown(_text(data["text/markdown"])))]
    if "text/html" in data and (blocks := html.read_fragment(_text(data["text/html"]))):
        return blocks
    if "text/latex" in data:
        return [Verbatim(_text(data["text/latex"]))]
    if "ename" in output:
        return [Code(f"{output['ename']}: {output.get('evalue', '')}")]
    is_picture = any(kind.startswith("image/") for kind in data)
    return [] if is_picture else [Code(_text(data.get("text/plain", output.get("text", ""))))]


def _text(lines: str | list[str]) -> str:
    return tidy("".join(lines))
