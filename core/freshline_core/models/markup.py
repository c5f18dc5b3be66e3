"""What a model reads of Markdown: the words, without the marks and addresses that would only fill its window."""

import re

_LINK = re.compile(
    r"!?\[([^\[\]]{0,500}+)\](?:\([^()\s]{0,2000}+(?: \"[^\"\n]{0,200}+\")?\)|\[[\w.-]{0,100}\.[\w.-]{1,100}\])"
)
_RULE = re.compile(r"(?<![^\n])[ \t]*+\|[-:| \t]++(?![^\r\n])|`{3,}+[\w-]*+|(?<![^\n])#{1,6} |\*\*")


def without_links(text: str) -> str:
    return _LINK.sub(r"\1", text) if "](" in text or "][" in text else text


def readable_words(text: str) -> list[str]:
    if "|" in text or "```" in text or "# " in text or "**" in text:
        text = _RULE.sub("", text)
    return without_links(text).split()


def readable(text: str) -> str:
    return " ".join(readable_words(text))
