from docutils.core import publish_parts

from freshline_pipelines.parsers import html
from freshline_pipelines.parsers.document import Document
from freshline_pipelines.parsers.parsed import tidy
from freshline_pipelines.parsers.text import decode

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
    "syntax_highlight": "none",
    "embed_stylesheet": False,
    "math_output": "MathJax unused",
}
# Sphinx's directives are errors to docutils, whose message quotes them: keep the quotation alone.
_MESSAGES = ".system-message > :not(pre), .system-messages, nav.contents"


def read(payload: bytes) -> Document:
    markup = publish_parts(tidy(decode(payload)), writer="html5", settings_overrides=_SETTINGS)["body"]
    return Document(html.read_fragment(markup, without=_MESSAGES))
