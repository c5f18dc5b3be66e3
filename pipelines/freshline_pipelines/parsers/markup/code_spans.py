"""Where Markdown has code, in which other markup means nothing."""

import re
from collections.abc import Callable

CODE = (
    r"^[ \t>]*+(?P<fence>`{3,}+(?![^\n]*`)|~{3,}+).*?(?:^[ \t>]*+(?P=fence)[`~]*+[ \t]*$|\Z)"
    r"|(?<!`)(?P<ticks>`{1,2})(?!`)(?:[^`\n]++|\n(?!\n)|(?!(?P=ticks))`)*+(?P=ticks)"
)


def outside_code(pattern: str, replace: Callable[[re.Match[str]], str]) -> Callable[[str], str]:
    """A substitution that leaves fenced and inline code alone."""
    either = re.compile(f"(?P<code>{CODE})|{pattern}", re.DOTALL | re.MULTILINE)
    return lambda text: either.sub(lambda found: found["code"] or replace(found), text)
