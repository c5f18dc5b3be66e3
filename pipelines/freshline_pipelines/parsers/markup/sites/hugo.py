"""Hugo's shortcodes. Their templates are the site's own, so one is read by its name and its arguments."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from freshline_pipelines.parsers.markup.code_spans import CODE
from freshline_pipelines.parsers.markup.restructured import sphinx
from freshline_pipelines.parsers.markup.sites.containers import OPENING
from freshline_pipelines.parsers.structure import hidden

_SHORTCODE = (
    r"\{\{(?P<sign>[<%])/\*(?P<escaped>(?:(?!\{\{[<%]/\*|\*/[>%]\}\}).)*+)\*/(?P<end>[>%])\}\}"
    r"|\{\{[<%]-?\s*+(?P<closes>/\s*+)?(?P<name>\w[\w./-]*+)(?P<arguments>(?:(?!\{\{[<%]|[>%]\}\}).)*+)[>%]\}\}"
)
_IN_CODE = re.compile(_SHORTCODE, re.DOTALL)
_IN_TEXT = re.compile(f"(?P<code>{CODE})|{_SHORTCODE}", re.DOTALL | re.MULTILINE)
_ARGUMENT = re.compile(r"""(?:([\w-]++)\s*+=\s*+)?(?:"((?:\\.|[^"\\])*+)"|`([^`]*+)`|(\S+))""", re.DOTALL)
_BEFORE = re.compile(r"(?:\A|\n)([ \t]*)\Z")
_AFTER = re.compile(r"[ \t]*+(?:\n|\Z)")
_LISTINGS = {"highlight", "code", "codeblock", "codetoggle", "terminal", "mermaid", "katex", "math", "goat"}
_NOTICES = {"alert", "admonition", "callout", "hint", "notice", "pageinfo"}
_EMBEDS = re.compile(r"include|readfile|import|youtube|vimeo|gist|tweet|instagram|icon|anchor|^(?:x|qr|toc)$")
_TEXTS = ("text", "title", "header", "heading", "summary", "label", "tabname", "caption", "alt", "content")


class _Call(NamedTuple):
    name: str
    named: dict[str, str]
    unnamed: list[str]

    def get(self, *names: str) -> str:
        """The first of these arguments that it has. An empty name stands for its first unnamed one."""
        given = {**self.named, "": self.unnamed[0] if self.unnamed else ""}
        return next(filter(None, map(given.get, names)), "")


def expand(text: str, parameters: Mapping[str, Any]) -> str:
    """`parameters` is the page's front matter."""
    if "{{<" not in text and "{{%" not in text:
        return text
    found = list(_IN_TEXT.finditer(text))
    ends, parts, from_ = _pairs(found), list[str](), 0
    for place, each in enumerate(found):
        if each.start() < from_:
            continue
        parts.append(text[from_ : each.start()])
        from_ = each.end()
        if each["code"] or each["sign"]:
            parts.append(_literal(each[0], parameters))
            continue
        if each["closes"]:
            continue
        call, end = _call(each), ends.get(place)
        before = _BEFORE.search(text[max(each.start() - 80, 0) : each.start()])
        indent, ends_line = before[1] if before else None, bool(_AFTER.match(text, from_))
        if end is None:
            parts.append(_single(call, parameters, is_inline=indent is None or not ends_line))
        elif call.name in ("comment", "todo", "hide", "hidden"):
            parts.append(hidden.leave_out(text[from_ : end.start()]))
            from_ = end.end()
        elif sphinx.kind_of(call.name) in _LISTINGS or call.get("codelang"):
            parts.append(_listing(call, _literal(text[from_ : end.start()], parameters), indent))
            from_ = end.end()
        elif indent is not None and ((label := _label(call)) or ends_line):
            parts.append(f"{OPENING}{label}" + ("" if ends_line else f"\n{indent}"))
        elif label := _label(call):
            parts.append(f"{sphinx.tab(label)} ")
    return "".join([*parts, text[from_:]])


def _pairs(found: list[re.Match[str]]) -> dict[int, re.Match[str]]:
    """The closing tag of each opening one that has one, by the latter's place."""
    opened: dict[str, list[int]] = {}
    ends = {}
    for place, each in enumerate(found):
        if each["closes"] and opened.get(each["name"]):
            ends[opened[each["name"]].pop()] = each
        elif each["name"] and not each["closes"] and not each["arguments"].rstrip().endswith("/"):
            opened.setdefault(each["name"], []).append(place)
    return ends


def _call(found: re.Match[str]) -> _Call:
    call = _Call(found["name"].lower().rstrip("/").rpartition("/")[2], {}, [])
    for name, *values in _ARGUMENT.findall(found["arguments"].rstrip().removesuffix("/")):
        value = " ".join("".join(values).replace('\\"', '"').split())
        if name:
            call.named[name.lower()] = value
        else:
            call.unnamed.append(value)
    return call


def _literal(text: str, parameters: Mapping[str, Any]) -> str:
    """In code, a shortcode whose output is not known stays, since a command with a gap in it would pass for whole."""

    def shown(found: re.Match[str]) -> str:
        if found["sign"]:
            return "{{" + found["sign"] + found["escaped"] + found["end"] + "}}"
        return _parameter(_call(found), parameters) or found[0]

    return _IN_CODE.sub(shown, text)


def _parameter(call: _Call, parameters: Mapping[str, Any]) -> str:
    name = call.get("name", "") if call.name == "param" else ""
    return str(parameters.get(f"params.{name}", parameters.get(name, "")))[:200]


def _single(call: _Call, parameters: Mapping[str, Any], is_inline: bool) -> str:
    if call.name in ("ref", "relref"):
        return call.get("path", "")
    if call.name == "param":
        return _parameter(call, parameters) or call.get("name", "")
    if call.name in ("figure", "img", "image"):
        return " ".join(dict.fromkeys(filter(None, (call.get("title"), call.get("caption", "alt"), call.get("attr")))))
    if call.name == "feature-state":
        return " ".join(filter(None, ("Feature state:", *call.named.values())))
    if _EMBEDS.search(call.name):
        return ""
    if sphinx.kind_of(call.name).startswith(("version", "deprecated")) and sphinx.is_known(call.name):
        return sphinx.alone(sphinx.directive(call.name, call.get("version", ""), {}).label)
    return call.get(*_TEXTS) or (call.get("term_id", "term", "name", "") if is_inline else "")


def _label(call: _Call) -> str:
    if call.name == "tab":
        return sphinx.tab(call.get(*_TEXTS, "name", ""))
    if call.name in _NOTICES and (kind := call.get("type", "color", "style", "", "severity")):
        title = call.get(*_TEXTS) or " ".join(call.unnamed[1:2])
        return title or (sphinx.caption(kind) if kind.lower() in sphinx.ADMONITIONS else call.get(""))
    if call.name in sphinx.ADMONITIONS:
        return call.get(*_TEXTS, "") or sphinx.caption(call.name)
    return call.get(*_TEXTS, *([""] if call.name in ("details", "expand", "collapse", "accordion") else []))


def _listing(call: _Call, code: str, indent: str | None) -> str:
    fence = "`" * max([0, *map(len, re.findall("`+", code))]) + "`"
    if indent is None and "\n" not in code:
        return f"{fence}{code.strip()}{fence}"
    start = "\n" if indent is None else ""
    fence, indent, code = fence.ljust(3, "`"), indent or "", code.lstrip(" \t").strip("\n").rstrip()
    label = f"{label}\n\n{indent}" if (label := _label(call)) else ""
    return f"{start}{label}{fence}{call.get('codelang', 'lang', 'language', '')}\n{code}\n{indent}{fence}\n"
