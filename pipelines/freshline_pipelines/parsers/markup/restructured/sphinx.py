"""What a role or a directive shows, in whichever syntax it is written."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from freshline_pipelines.parsers.structure.document import formula


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


ADMONITIONS = _names(
    "abstract attention bug caution danger error example failure hint important info note question quote seealso "
    "success summary tip warning"
)
_VERSIONS = {
    "versionadded": "Added in",
    "versionchanged": "Changed in",
    "versionremoved": "Removed in",
    "deprecated": "Deprecated since",
    "versiondeprecated": "Deprecated since",
    "deprecatedremoved": "Deprecated since",
}
_TABS = _names("tab tabitem grouptab tabbed mdtabitem")
_TITLED = _names(
    "admonition topic sidebar rubric centered dropdown details collapse toggle card griditemcard margin epigraph "
    "table listtable csvtable flattable caption"
)
_WRAPPERS = _names(
    "container compound div tabs tabset tabsetcode mdtabset codegroup grid griditem hlist glossary ifconfig only "
    "rstclass cssclass module currentmodule figure figuremd image html"
)
_CODE = _names("code codeblock sourcecode codecell codetab ipython prompt")
_LISTINGS = _names(
    "doctest testcode testoutput parsedliteral productionlist console graphviz digraph graph mermaid uml plot math "
    "jupyterexecute r python julia bash sh sql ojs dot"
)
_SILENT = _names(
    "toctree contents index meta include literalinclude highlight highlightlang defaultdomain defaultrole role "
    "program tabularcolumns sectionauthor moduleauthor codeauthor autosummary sectnum targetnotes title raw "
    "bibliography todolist namespace namespacepush namespacepop inheritancediagram spelling wordlist youtube"
)
_PRIVATE = _names("todo comment testsetup testcleanup")
_OBJECTS = _names(
    "attribute data option cmdoption confval envvar setting describe object member macro var opcode "
    "decorator class exception property type"
)
_DECLARED = _names("class exception property classmethod struct union enum")
_REQUESTS = _names("get post put patch delete head options")
_AUTODOC = re.compile(r"auto(?:module|class|function|method|attribute|data|exception|property|decorator)|doxygen\w+")
_NOT_FOR_THE_WEB = re.compile(r"not (?:builder_|format_)?html|(?:(?:latex|pdf|man|texinfo|text|epub)(?: or |$))+")


class Rendering(NamedTuple):
    label: str = ""
    """Inline markup. After a colon the body's first paragraph follows on the next line; after ": ", on the same."""
    lead: str = ""
    """The start of the body, where that is written as the argument."""
    signatures: tuple[str, ...] = ()
    """Literal text."""
    body: Literal["prose", "code", "nothing", "private"] = "prose"
    language: str = ""


def kind_of(name: str) -> str:
    """Without its domain, and however its words are joined."""
    return re.sub(r"[-_]", "", name.lower().rpartition(":")[2])


def is_known(name: str) -> bool:
    kind = kind_of(name)
    return any(kind in each for each in (ADMONITIONS, _VERSIONS, _TABS, _TITLED))


def caption(name: str) -> str:
    return "See also:" if kind_of(name) == "seealso" else f"{name.replace('-', ' ').capitalize()}:"


def tab(title: str) -> str:
    return title if not title or title[-1] in "?:" else f"{title}:"


def alone(label: str) -> str:
    """A label that has no body to lead into."""
    return f"{label[:-2]}." if label.endswith(": ") else label


def directive(name: str, argument: str, options: Mapping[str, str], module: str = "") -> Rendering:
    """`module` is the Python module that a description at this place belongs to."""
    kind, (first, _, rest) = kind_of(name), argument.partition("\n")
    if kind in _PRIVATE or "hide" in options:
        return Rendering(body="private")
    if kind in _SILENT or (kind == "only" and _NOT_FOR_THE_WEB.fullmatch(argument)):
        return Rendering(body="nothing")
    if kind in ADMONITIONS:
        return Rendering(caption(kind), argument)
    if kind in _VERSIONS:
        return _version(kind, argument)
    if kind in _CODE:
        language, _, title = first.partition(" ")
        label = tab(title or language) if kind == "codetab" else options.get("caption", "")
        return Rendering(label, rest, body="code", language=language)
    if kind in _LISTINGS:
        lead = argument if kind in ("math", "productionlist", "parsedliteral") else ""
        return Rendering(options.get("caption", ""), lead, body="code", language=kind)
    if kind in _TABS or kind in _TITLED:
        return Rendering(tab(first), rest) if kind in _TABS else Rendering(argument)
    if kind in _WRAPPERS:
        return Rendering(f"Platforms: {options['platform']}" if "platform" in options else options.get("alt", ""))
    if kind in _OBJECTS or kind.endswith(("function", "method")) or ":" in name or is_stub(name):
        lines = argument.replace("\\\n", "").splitlines()
        facts = (f"{caption(each)} {options[each]}" for each in ("type", "default", "value") if options.get(each))
        signatures = tuple(_signature(name, line.strip(), options.get("module", module)) for line in lines)
        return Rendering("; ".join(facts), signatures=signatures)
    return Rendering(lead=argument and f"{caption(name)} {argument}")


def is_stub(name: str) -> bool:
    """What it describes is in source code, so that it shows only what is written under it."""
    return bool(_AUTODOC.fullmatch(name))


def _version(kind: str, argument: str) -> Rendering:
    count = 2 if kind == "deprecatedremoved" else 1
    words = argument.split(maxsplit=count)
    if not words:
        return Rendering(caption(_VERSIONS[kind].split()[0]))
    versions = ", removed in version ".join(words[:count])
    return Rendering(f"{_VERSIONS[kind]} version {versions}: ", "".join(words[count:]))


def _signature(name: str, written: str, module: str) -> str:
    kind, text = kind_of(name), re.sub(r"\\(.)", r"\1", written)
    if name.startswith("http:") and kind in _REQUESTS:
        return f"{kind.upper()} {text}"
    is_python = name.startswith("py:") or ":" not in name
    if module and is_python and kind in ("function", "class", "exception", "data", "decorator"):
        text = f"{module}.{text.removeprefix(f'{module}.')}"
    return f"@{text}" if kind.startswith("decorator") else f"{kind} {text}" if kind in _DECLARED else text


_NUMBERED = {"pep": "PEP ", "rfc": "RFC ", "cve": "CVE-", "cwe": "CWE-", "bpo": "bpo-", "gh": "gh-"}
_NUMBERED |= dict.fromkeys(("issue", "pr", "pull", "ticket"), "#")
_LITERAL = _names("code literal command program kbd regexp mimetype mailheader")
_PROSE = _names(
    "ref numref doc term abbr dfn guilabel menuselection download emphasis strong index math sub sup subscript "
    "superscript titlereference user cite"
)
_PYTHON = _names("func meth class exc attr data const mod obj type deco member macro var struct any")
_TITLE = re.compile(r"(.*?\S)\s*(?<!\\)<[^<>]*>", re.DOTALL)


def role(name: str, content: str) -> str:
    kind, text = kind_of(name), " ".join(content.split())
    if kind == "math":
        return formula(text)
    if kind in _LITERAL:
        return text
    if kind.startswith("raw"):
        return ""
    if kind in ("samp", "file"):
        return re.sub(r"(?<!\\)\{([^{}]*)\}", r"\1", text)
    if kind in ("guilabel", "menuselection"):
        return re.sub(r"&(&|(?=\S))", r"\1", text).replace("-->", "‣")
    if not text.startswith("!") and (titled := _TITLE.fullmatch(text)):
        return titled[1]
    if kind in _NUMBERED:
        return _NUMBERED[kind] + text.lstrip("!#").partition("#")[0]
    if kind == "abbr":
        return text.partition(" (")[0]
    if kind in _PYTHON:
        text = text.removeprefix("!")
        text = text[1:].rpartition(".")[2].rpartition("::")[2] if text.startswith("~") else text.lstrip(".")
        return f"{text}()" if kind in ("func", "meth") and not text.endswith(")") else text
    return re.sub(r"^[!~](?=[\w-])", "", text)


def is_code(name: str) -> bool:
    """Whether the role's text is set as code."""
    return (kind := kind_of(name)) not in _PROSE and kind not in _NUMBERED
