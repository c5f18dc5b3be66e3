"""Tells a page's content from the site around it."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

_MAIN = "main, [role=main]"
TABS = ":is([role=tab], [data-toggle=tab], [data-bs-toggle=tab])"
_NAVIGATION = (
    "nav, [role=navigation], [role=search], [role=menu], [role=menubar], .breadcrumb, .breadcrumbs, .navbar, .navbox, "
    ".headerlink, .hash-link, .mw-editsection, .mw-portlet, .mw-cite-backlink, "
    ".catlinks, .linenos, .skip-link, "
    "dialog:not([open]), button[class*=copy i], #onetrust-consent-sdk, "
    ":is([id*=cookie i], [class*=cookie i]):is([id*=banner i], [class*=banner i], [id*=consent i], [class*=consent i], "
    "[id*=notice i], [class*=notice i], [role=dialog])"
)
_FRAME = "header, footer, [role=banner], [role=contentinfo], div#footer"
_MAYBE_LINKS = "aside, [role=complementary], :is(div, ul, td):is([class], [id])"
_NAMED_AS_LINKS = re.compile(
    r"(?<![a-z])(?:(?:top|side|main|sub|site)?(?:nav|menu)|navigation|sidebar|toc|pagination|related|footer)(?![a-z])"
)
_WARNING = (
    "[role=alert], [role=alertdialog], [role=note], dialog[open], .alert, .admonition, .callout, .notice, "
    "[class*=warning], [class*=caution], [class*=danger], [class*=deprecat], .note, .important, .announcement"
)
_SIGNAL_WORD = re.compile(r"\W*(?:warning|caution|danger|important|attention|notice|note)\s*(?:[:!]|$)", re.IGNORECASE)
_MIN_MENU_LINKS = 3


def content_of(page: LexborHTMLParser) -> list[LexborNode]:
    """The elements that hold the content, in order. A main heading or a warning is content wherever it stands."""
    if (body := page.body) is None:
        return []
    _name_warnings(body)
    for node in reversed(body.css(_NAVIGATION)):
        if node.tag != "body" and not _holds_content(node):
            _reduce(node, "h1" if node.tag == "nav" else "")
    for node in reversed(body.css(_MAYBE_LINKS)):
        is_named = node.tag == "aside" or _NAMED_AS_LINKS.search(names_of(node)) or "role" in node.attrs
        if is_named and _is_mostly_links(node) and not _holds_content(node):
            _reduce(node, _WARNING)
    if any(main.text().strip() for main in body.css(_MAIN)):
        return _outermost(body, f"{_MAIN}, h1:not(header a h1), aside:not(header *, footer *), {_WARNING}")
    for node in reversed(body.css(_FRAME)):
        if node.tag != "body" and not _is_within(node, ("article", "section", "blockquote", "figure")):
            _reduce(node, f"h1, h1 ~ p, h1 ~ div:not(:has(a)), {_WARNING}")
    for node in _menus_above(body.css_first("h1")):
        _reduce(node, _WARNING)
    return [body]


def _holds_content(node: LexborNode) -> bool:
    """Tabs look like a menu, but name the sections under them."""
    return bool(node.css_first(f"{_MAIN}, {TABS}"))


def _name_warnings(body: LexborNode) -> None:
    """Those that only their first word shows to be one."""
    for node in body.css(":is(p, b, strong, h2, h3, h4):first-child:not(main *), body > p"):
        if _SIGNAL_WORD.match(node.text()):
            owner = node if node.tag == "p" else node.parent
            if owner and "role" not in owner.attrs and not owner.css_first(_MAIN):
                owner.attrs["role"] = "note"


def _menus_above(node: LexborNode | None) -> list[LexborNode]:
    """Rows of links above the main heading, whatever they are called."""
    above = []
    while node and node.tag != "body":
        if node.prev is None:
            node = node.parent
        elif (node := node.prev).is_element_node:
            above.append(node)
    return [each for each in above if len(each.css("a")) >= _MIN_MENU_LINKS and _is_mostly_links(each)]


def names_of(node: LexborNode) -> str:
    return f"{node.attrs.get('class') or ''} {node.attrs.get('id') or ''}".lower()


def _reduce(node: LexborNode, kept: str) -> None:
    """Replaces an element by those within it that match."""
    survivors = _outermost(node, kept) if kept else []
    if not survivors or survivors[0].mem_id != node.mem_id:
        for survivor in survivors:
            node.insert_before(survivor)
        node.decompose()


def _outermost(root: LexborNode, selector: str) -> list[LexborNode]:
    found = {node.mem_id: node for node in root.css(selector) if node.tag != "body"}

    def is_inside_another(node: LexborNode | None) -> bool:
        while node := node and node.parent:
            if node.mem_id in found:
                return True
        return False

    return [node for node in found.values() if not is_inside_another(node)]


def _is_within(node: LexborNode | None, tags: tuple[str, ...]) -> bool:
    while node := node and node.parent:
        if node.tag in tags:
            return True
    return False


def _is_mostly_links(node: LexborNode) -> bool:
    return 2 * sum(len(link.text(strip=True)) for link in node.css("a")) > len(node.text(strip=True))
