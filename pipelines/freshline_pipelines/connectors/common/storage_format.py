"""Confluence's storage format to HTML.

The server could render it, but would then fill in included pages and search results with all that our token may
read, and show them to whoever may read this page.
"""

import re
from html import escape

_CDATA = re.compile(r"<!\[CDATA\[(.*?)\]\]>", re.DOTALL)
_REWRITES = [
    (re.compile(pattern, re.DOTALL), replacement)
    for pattern, replacement in {
        r'<ac:parameter ac:name="title">([^<]*)</ac:parameter>': r" \1 ",
        r"<ac:(parameter|placeholder|task-id|task-uuid|adf-attribute|adf-fallback)\b[^>]*(?<!/)>.*?</ac:\1>": "",
        r"<ac:task-status>complete</ac:task-status>": "[x] ",
        r"<ac:task-status>incomplete</ac:task-status>": "[ ] ",
        r'<ri:\w+\b[^>]*?ri:(?:content-title|filename)="([^"]*)"[^>]*/>\s*</ac:link>': r"\1",
        r'<time datetime="([^"]*)"\s*/>': r"\1",
        r"<(/?)ac:plain-text-body>": r"<\1pre>",
        r"<(/?)ac:task-list\b[^>]*>": r"<\1ul>",
        r"<(/?)ac:task>": r"<\1li>",
        r"<(/?)ac:(?:rich-text-body|layout-cell|adf-content)>": r"<\1div>",
        r"</?(?:ac|ri):[^>]*>": "",
    }.items()
]


def to_html(storage: str) -> str:
    markup = _CDATA.sub(lambda found: escape(found[1]), storage)
    for pattern, replacement in _REWRITES:
        markup = pattern.sub(replacement, markup)
    return f'<!doctype html><meta charset="utf-8"><main>{markup}</main>'
