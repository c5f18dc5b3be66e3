"""MathML as LaTeX."""

from selectolax.lexbor import LexborNode

_TEMPLATES = {
    "msup": "{}^{{{}}}",
    "mover": "{}^{{{}}}",
    "msub": "{}_{{{}}}",
    "munder": "{}_{{{}}}",
    "msubsup": "{}_{{{}}}^{{{}}}",
    "munderover": "{}_{{{}}}^{{{}}}",
    "mfrac": r"\frac{{{}}}{{{}}}",
    "mroot": r"\sqrt[{1}]{{{0}}}",
}
_SEPARATORS = {"mtable": r" \\ ", "mtr": " & ", "mfenced": ","}


def latex(node: LexborNode) -> str:
    if node.tag == "math" and (source := node.css_first("annotation[encoding='application/x-tex']")):
        return source.text()
    tag = node.tag or ""
    parts = [latex(child) for child in node.iter() if child.is_element_node]
    if tag in ("annotation", "annotation-xml", "mphantom"):
        return ""
    if not parts:
        return node.text().strip(" \n\t\u2061\u2062\u2063")
    if tag in _TEMPLATES:
        return _TEMPLATES[tag].format(*parts, "", "")
    text = _SEPARATORS.get(tag, "").join(parts)
    return rf"\sqrt{{{text}}}" if tag == "msqrt" else f"({text})" if tag == "mfenced" else text
