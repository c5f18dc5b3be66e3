"""A version is a document as queries see it over a range of positions: its content, access, validity and standing."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from freshline import labels
from freshline.clock import NEVER
from freshline.editions.heads import declares
from freshline.editions.stored import Stored
from freshline.ledger.proof import LAYOUT
from freshline.shards.document import NONE, Document

Version = dict[str, Any]

READING = (
    "text",
    "lead",
    "layout",
    "body",
    "text_hash",
    "title",
    "read_metadata",
    "ocr_pages",
    "shows_all",
    "edition",
    "corrections",
)
"""The fields that follow from a revision's bytes alone, which a rename leaves as they are."""


def of_content(
    document: Document, content: Mapping[str, Any], change: Mapping[str, Any], reading: Mapping[str, Any]
) -> Version:
    """For content that has just been indexed."""
    valid_from_us, valid_until_us = _window(content)
    return {
        **reading,
        "content": content["position"],
        "id": document.id,
        "path": path_of(document),
        "uri": content["uri"],
        "digest": content["digest"],
        "metadata": {**reading["read_metadata"], **content["metadata"]},
        "window": [content["valid_from_us"], content["valid_until_us"]],
        "valid_from_us": valid_from_us,
        "valid_until_us": valid_until_us,
        "revision": change["revision"],
        "revision_label": change["revision_label"],
        "changed_at": change["changed_at"],
        "observed_us": change["observed_us"],
        "indexed_us": change["indexed_us"],
        "confirmed_us": change["confirmed_us"],
        "dated_us": change["confirmed_us"] if change["changed_us"] is None else change["changed_us"],
        "outdated_us": NEVER,
        "failed": False,
        "doubt": document.doubt,
    }


def inherited(before: Version | None, edition: Stored, layout: bytes, now_us: int | None) -> Version:
    """What a new text keeps of the one before: its replaced sentences, and when passages were corrected.

    `now_us` is `None` where the same revision is only read again.
    """
    if not (before and before["edition"]):
        return {"edition": edition, "corrections": None}
    earlier = Stored(*before["edition"])
    old, new = (np.frombuffer(each, LAYOUT)["number"].tolist() for each in (before["layout"], layout))
    corrections, kept = dict(before["corrections"] or ()), set(old).intersection(new)
    if now_us is None or earlier.wording == edition.wording:
        edition = edition._replace(replaced=earlier.replaced)
    else:
        edition, vacated = edition.after(earlier), set(_gaps(old, kept).values())
        corrections |= {number: now_us for number, gap in _gaps(new, kept).items() if gap in vacated}
    return {
        "edition": edition,
        "corrections": [[each, corrections[each]] for each in new if each in corrections] or None,
    }


def _gaps(numbers: list[int], kept: set[int]) -> dict[int, int]:
    """For each passage that is not kept, the last one before it that is."""
    found, last = {}, 0
    for number in numbers:
        if number in kept:
            last = number
        else:
            found[number] = last
    return found


def name_edition(version: Version, now_us: int, is_named: bool) -> None:
    """`is_named`: its marks were read under its id. A path or a declaration adds to them."""
    if version["edition"]:
        edition, path = Stored(*version["edition"]), version["path"] or version["id"]
        if not is_named or path != version["id"] or declares(version["metadata"]):
            edition = edition.named(path, version["title"], version["metadata"])
        version["edition"], version["turns_us"] = list(edition), edition.turns_us(now_us)


def path_of(document: Document) -> str | None:
    """Only a file has one."""
    return (document.locator or document.filename) if document.filename else None


def freeze(version: Version, watermark_us: int) -> None:
    """Keeps what the watermark has confirmed so far, as it is about to stop counting."""
    if version["outdated_us"] == NEVER and not version["doubt"]:
        version["confirmed_us"] = max(version["confirmed_us"], watermark_us)


def backdate(version: Version, now_us: int, to_us: int) -> None:
    for name in ("confirmed_us", "access_us", "outdated_us"):
        if now_us < version[name] < NEVER:
            version[name] = to_us


def outdate(version: Version, newer: Mapping[str, Any], observed_us: int, watermark_us: int) -> None:
    """Newer content has been observed: the watermark stops confirming this, and both validity windows apply."""
    freeze(version, watermark_us)
    version["outdated_us"] = min(version["outdated_us"], observed_us)
    valid_from_us, valid_until_us = _window(newer)
    version["valid_from_us"] = max(version["valid_from_us"], valid_from_us)
    version["valid_until_us"] = min(version["valid_until_us"], valid_until_us)


def access_of(document: Document) -> Version:
    """Outdated text is visible only to those whom both its own access and the newest admit."""
    allow = [] if document.hidden_until_revision != NONE else document.allow
    grants = labels.grant_labels("access", allow or ()).tobytes()
    if document.is_outdated:
        grants += labels.grant_labels("served_access", document.served_allow or ()).tobytes()
    served_access = _mode(document.served_allow) if document.is_outdated else labels.UNSET
    return {"access": _mode(allow), "served_access": served_access, "grants": grants}


def _mode(allow: list[str] | None) -> int:
    return labels.INHERITED if allow is None else labels.LISTED


def _window(content: Mapping[str, Any]) -> tuple[int, int]:
    start_us, end_us = content["valid_from_us"], content["valid_until_us"]
    return -NEVER if start_us is None else start_us, NEVER if end_us is None else end_us
