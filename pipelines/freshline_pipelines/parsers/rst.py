from bs4 import BeautifulSoup
from docutils.core import publish_parts

from freshline_pipelines.parsers.html import to_markdown
from freshline_pipelines.parsers.markdown import first_heading
from freshline_pipelines.parsers.parsed import Parsed, tidy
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
}


def parse(payload: bytes) -> Parsed:
    markup = publish_parts(tidy(decode(payload)), writer="html5", settings_overrides=_SETTINGS)["body"]
    page = BeautifulSoup(markup, "lxml")
    # Sphinx's directives are errors to docutils, whose message quotes them: keep the quotation alone.
    for message in page.select(".system-message"):
        message.replace_with(*message.select("pre"))
    for unwanted in page.select(".system-messages, nav.contents"):
        unwanted.extract()
    text = to_markdown(page)
    return Parsed(first_heading(text), text)
