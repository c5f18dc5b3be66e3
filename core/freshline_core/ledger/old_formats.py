"""What no migration can rewrite, because a hash covers it. It is given today's shape each time that it is read."""

import base64
import struct
from itertools import pairwise
from typing import Any

_SHOWN = ("passage", "version", "document", "source", "revision", "score", "standing")


def upcast_record(body: dict[str, Any]) -> dict[str, Any]:
    """An answer's record of format 1."""
    scored = list(struct.iter_unpack("<qfff", base64.b64decode(body.get("candidates", ""))))
    reranked = dict(body.get("reranked", ()))
    is_listing = body["served"] and not scored
    return body | {
        "kind": "answer" if body["versions"]["generator"] else "listing" if is_listing else "search",
        **{part: [[each[name] for name in _SHOWN] for each in body[part]] for part in ("served", "withheld")},
        "cited": None,
        "sources": list(body.get("sources", ())),
        "depths": {"reranker": len(reranked)} if reranked else {},
        "leaders": [[*each, reranked.get(each[0])] for each in scored],
        "gaps": [after - before for before, after in pairwise([0, *sorted(each[0] for each in scored)])],
    }
