"""Confluence's storage format to HTML.

The server could render it, but would then fill in included pages and search results with all that our token may
read, and show them to whoever may read this page.
"""

import re
from collections.abc import Callable
from html import escape, unescape

_CDATA = re.compile(r"<!\[CDATA\[(.*?)\]\]>", re.DOTALL)
_INSIDE = r"""(?:[^>"/]|"[^"]*"|/(?!>))*+"""
"""A tag's attributes."""
_EMPTY_PAIR = re.compile(rf"<(time|ac:emoticon|ri:[\w-]+)\b({_INSIDE})>\s*</\1>")
_ATTRIBUTE = re.compile(r"""([\w:-]+)=(["'])(.*?)\2""", re.DOTALL)
_JIRA = re.compile(r'<ac:structured-macro\b[^>]*\bac:name="jira"[^>]*(?<!/)>.*?</ac:structured-macro>', re.DOTALL)
_KEY = re.compile(r'<ac:parameter\b[^>]*\bac:name="key"[^>]*>([^<]*)')
_SHOWN = re.compile(r'<ac:parameter\b[^>]*\bac:name="title"[^>]*(?<!/)>([^<]*)</ac:parameter>')
_UNSHOWN = re.compile(
    r"<ac:(parameter|placeholder|task-id|task-uuid|adf-attribute|adf-fallback)\b[^>]*(?<!/)>.*?</ac:\1>", re.DOTALL
)
_WITHOUT_TEXT = re.compile(rf"<(?:time|ac:emoticon)\b{_INSIDE}/>|<ri:[\w-]+\b{_INSIDE}/>\s*</ac:link>")
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in {
        r"<ac:task-status>complete</ac:task-status>": "[x] ",
        r"<ac:task-status>incomplete</ac:task-status>": "[ ] ",
        r"<(/?)ac:plain-text-body(?:\s[^>]*)?(?<!/)>": r"<\1pre>",
        r"<(/?)ac:task-list\b[^>]*>": r"<\1ul>",
        r"<(/?)ac:task(?:\s[^>]*)?>": r"<\1li>",
        r"<(/?)ac:(?:rich-text-body|layout-cell|adf-content)(?:\s[^>]*)?(?<!/)>": r"<\1div>",
        rf"</?(?:ac|ri):{_INSIDE}/?>": "",
    }.items()
]
_EMOTICONS = {
    **{"tick": "✅", "cross": "❌", "warning": "⚠️", "information": "ℹ️", "question": "❓", "plus": "➕", "minus": "➖"},
    **{"thumbs-up": "👍", "thumbs-down": "👎", "smile": "🙂", "sad": "🙁", "cheeky": "😛", "laugh": "😃", "wink": "😉"},
    **{"heart": "❤️", "broken-heart": "💔", "yellow-star": "⭐"},
}
_COLOURED = re.compile(r"highlight-|bgcolou?r|panel-color|name=.background", re.IGNORECASE)
"""Cells and macros have colours of their own, so white text may be seen on a page with one."""
_ESCAPED_UNIT = re.compile(r"\\u([0-9a-fA-F]{4})")


def to_html(storage: str, name_of: Callable[[str], str]) -> str:
    """`name_of` gives the name of a person who is mentioned, by account id."""
    markup = _EMPTY_PAIR.sub(r"<\1\2/>", _CDATA.sub(lambda found: escape(found[1]), storage))
    markup = _JIRA.sub(lambda found: "".join(_KEY.findall(found[0])), markup)
    markup = _UNSHOWN.sub("", _SHOWN.sub(r" \1 ", markup))
    markup = _WITHOUT_TEXT.sub(lambda found: escape(_label(found[0], name_of)), markup)
    for pattern, replacement in _REWRITES:
        markup = pattern.sub(replacement, markup)
    ground = " bgcolor" if _COLOURED.search(storage) else ""
    return f'<!doctype html><meta charset="utf-8"><main{ground}>{markup}</main>'


def _label(tag: str, name_of: Callable[[str], str]) -> str:
    """What is shown for an element that has only attributes."""
    stated = {name.rpartition(":")[2]: unescape(value) for name, _, value in _ATTRIBUTE.findall(tag)}
    if tag.startswith("<ac:emoticon"):
        return _emoticon(stated)
    if tag.startswith("<ri:user"):
        return f"@{name_of(stated['account-id']) if 'account-id' in stated else stated.get('username', 'someone')}"
    return next((stated[name] for name in ("datetime", "content-title", "filename", "space-key") if name in stated), "")


def _emoticon(stated: dict[str, str]) -> str:
    """Every newer one has the name `blue-star`, and its character, or else its own name, as the fallback."""
    units = _ESCAPED_UNIT.sub(lambda found: chr(int(found[1], 16)), stated.get("emoji-fallback", ""))
    fallback, name = units.encode("utf-16", "surrogatepass").decode("utf-16", "replace"), stated.get("name", "")
    if not fallback.isascii():
        return fallback
    return _EMOTICONS.get(name) or fallback or stated.get("emoji-shortname") or f":{name}:"
