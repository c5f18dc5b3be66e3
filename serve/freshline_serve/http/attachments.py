"""Sending a user's file so that a browser saves it and never runs it."""

import re
from urllib.parse import quote

_LONGEST_NAME = 200


def attachment(path: str) -> str:
    """RFC 6266. The name has no folder, and nothing that ends a header or hides its suffix."""
    name = "".join(filter(str.isprintable, re.split(r"[/\\]", path)[-1]))[-_LONGEST_NAME:].strip(" .") or "document"
    plain = re.sub(r"[^\w .()-]", "_", name, flags=re.ASCII)
    return f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}"
