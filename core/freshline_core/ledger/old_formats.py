"""The old shapes that no migration can rewrite, because a hash covers them or because only their hash is left."""

import base64
import struct
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any

ADOPTED = "adopted"
"""The kind of event with which the migration to format 2 vouched for a document's rows. It changed no document."""
SINCE_FORMAT_3 = ("doubt", "shows_all", "edition", "corrections", "starts_us", "ends_us", "embargo_us")
"""The fields that format 2's versions lack. They count in a version's digest only where one of them is set."""
_SHOWN = ("passage", "version", "document", "source", "revision", "score", "standing")


def upcast_record(body: dict[str, Any]) -> dict[str, Any]:
    """An answer's record of format 1, in today's shape."""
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


def body_mark(opaque: Callable[..., str], tenant: str, source: str, body_hash: str) -> str:
    """An erasure of format 1 marked a document's bytes only within their source."""
    return opaque("body", tenant, source, body_hash)


def is_unsound_adoption(event: Mapping[str, Any]) -> bool:
    """Whether the migration found rows of format 1 that did not follow from their events."""
    return event["kind"] == ADOPTED and not event["sound"]


def lacks_vector_digests(event: Mapping[str, Any]) -> bool:
    """Format 1 recorded that vectors were added, but did not vouch for them."""
    return "model" in event and "digests" not in event
