"""reStructuredText, by way of the page that docutils makes of it."""

import re
from itertools import count
from typing import Any

from docutils import nodes
from docutils.core import publish_parts
from docutils.parsers import rst
from docutils.parsers.rst.states import Inliner
from docutils.utils import Reporter
from docutils.writers import html5_polyglot

from freshline_pipelines.parsers.markup.restructured import directives
from freshline_pipelines.parsers.parsed import ParseError, tidy
from freshline_pipelines.parsers.structure.document import Block, Document, flatten
from freshline_pipelines.parsers.text import decode
from freshline_pipelines.parsers.web import html

_SETTINGS = {
    # A document must not be able to pull in the server's files, or a URL.
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "_disable_config": True,
    "halt_level": 5,
    "warning_stream": False,
    "doctitle_xform": False,
    "docinfo_xform": False,
    "initial_header_level": 1,
    "embed_stylesheet": False,
}
# The message about a malformed table quotes it: keep the quotation alone.
_MESSAGES = ".system-message > :not(pre), .system-messages"
_FOR_THE_BUILDER = re.compile(r"^:(?:orphan|tocdepth|no-?search|no-?comments):.*\n?", re.MULTILINE)
_UNRESOLVED = re.compile(r"\|(.+)\|_{0,2}|`(.+)`_{1,2}|(.*[^_])_{1,2}", re.DOTALL)
_PIECE = re.compile(r".{1,2000}\Z|.{1,2000}(?<=\.\s)|.{1,2000}(?<=\s)|.{1,2000}", re.DOTALL)
_TITLE_CHARS = 200
_HEADER = re.compile(r"\s*+(?:\.\.(?: .*)?\n\s*+)*+((?::?[A-Za-z][\w-]*+:(?: .*)?(?:\n[ \t]++\S.*)*+\n)++)(?:\n|\Z)")
"""The fields that a PEP and the like begin with."""
_TITLE_FIELD = re.compile(r"^:?title:(.*(?:\n[ \t].*)*+)", re.IGNORECASE | re.MULTILINE)
_MAX_BYTES = 16 * 2**20
_MAX_ERRORS = 10_000
"""Each costs docutils as much as a paragraph does, and can be written in three characters."""

directives.install()


def read(payload: bytes) -> Document:
    if len(payload) > _MAX_BYTES:
        raise ParseError(f"too large: reStructuredText may have {_MAX_BYTES >> 20} MiB")
    source = tidy(decode(payload))
    return Document(blocks(source), title=_stated_title(source))


def _stated_title(source: str) -> str | None:
    header = _HEADER.match(f"{source}\n")
    if not header or not (field := _TITLE_FIELD.search(header[1])):
        return None
    return flatten(blocks(" ".join(field[1].split()))) or None


def blocks(source: str) -> list[Block]:
    writer = html5_polyglot.Writer()
    writer.translator_class = _Translator
    parts = publish_parts(
        _FOR_THE_BUILDER.sub("", source), parser=_Parser(), writer=writer, settings_overrides=_SETTINGS
    )
    return html.read_fragment(parts["body"], without=_MESSAGES)


class _Parser(rst.Parser):
    """docutils takes quadratic time over a paragraph, and so refuses long lines. This reads one in pieces."""

    def parse(self, inputstring: str, document: nodes.document) -> None:
        inliner: Any = Inliner()
        whole, errors = inliner.parse, count(1)

        def in_pieces(text: str, *context: Any) -> tuple[list[nodes.Node], list[nodes.Node]]:
            pieces = [whole(piece, *context)[0] for piece in _PIECE.findall(text)]
            return pieces[0] if len(pieces) == 1 else [nodes.inline("", "", *each) for each in pieces], []

        def count_error(message: nodes.system_message) -> None:
            if message["level"] >= Reporter.WARNING_LEVEL and next(errors) > _MAX_ERRORS:
                raise ParseError(f"corrupt: reStructuredText may have {_MAX_ERRORS:,} errors of markup")

        inliner.parse, self.inliner = in_pieces, inliner
        document.reporter.attach_observer(count_error)
        limit, document.settings.line_length_limit = document.settings.line_length_limit, 8 * len(inputstring)
        super().parse(inputstring, document)
        document.settings.line_length_limit = limit  # It also keeps substitutions from swelling.


class _Translator(html5_polyglot.HTMLTranslator):
    def visit_Reference(self, node: directives.Reference) -> None:
        label = node.astext()
        section = self.document.ids.get(self.document.nameids.get(label.lower()) or "")
        self.body.append(
            self.encode(section[0].astext()[:_TITLE_CHARS] if isinstance(section, nodes.section) else label)
        )
        raise nodes.SkipNode

    def visit_problematic(self, node: nodes.problematic) -> None:
        """A substitution or a link that is defined in another file reads as its name."""
        found = _UNRESOLVED.fullmatch(text := node.astext())
        self.body.append(self.encode(found[found.lastindex or 0] if found else text))
        raise nodes.SkipNode
