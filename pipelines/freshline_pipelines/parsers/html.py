import re
import warnings

from bs4 import BeautifulSoup, Tag, UnusualUsageWarning
from markdownify import MarkdownConverter

from freshline_pipelines.parsers.markdown import first_heading
from freshline_pipelines.parsers.parsed import Parsed, one_line, tidy
from freshline_pipelines.parsers.text import decode

_NOT_TEXT = "title, script, style, noscript, template, svg, iframe"
_NOT_CONTENT = (
    "nav, select, dialog, [role=navigation], [role=banner], [role=contentinfo], [role=search], [aria-hidden=true], "
    "[hidden]:not([role=tabpanel]), .headerlink, .hash-link, .breadcrumb, .breadcrumbs, .navbar, "
    ".mw-editsection, .mw-portlet"
)
_CONVERTER = MarkdownConverter(
    heading_style="atx",
    bullets="-",
    strip=["a", "img", "b", "strong", "i", "em"],
    escape_asterisks=False,
    escape_underscores=False,
    table_infer_header=True,
    wrap=True,
    wrap_width=None,
)

warnings.simplefilter("ignore", UnusualUsageWarning)


def parse(payload: bytes) -> Parsed:
    page = BeautifulSoup(tidy(decode(payload)), "lxml")
    stated = page.select_one("head > title")
    title = one_line(stated.get_text()) if stated else None
    text = to_markdown(_content(page))
    return Parsed(title or first_heading(text), text)


def fragment_to_markdown(markup: str) -> str:
    return to_markdown(BeautifulSoup(markup, "lxml"))


def to_markdown(element: Tag) -> str:
    for unwanted in element.select(_NOT_TEXT):
        unwanted.extract()
    return tidy(re.sub(r"\n\s*\n", "\n\n", "\n" + _CONVERTER.convert_soup(element)))


def _content(page: BeautifulSoup) -> Tag:
    for unwanted in page.select(_NOT_CONTENT):
        unwanted.extract()
    if main := page.select_one("main, [role=main]"):
        return main
    for frame in page.select("header, footer, aside"):
        if not frame.find_parent(["article", "section"]):
            frame.replace_with(*frame.select("h1"))
    return page
