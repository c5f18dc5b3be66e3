"""A version is a document as queries see it over a range of positions: its content, access, validity and standing."""

from collections.abc import Mapping
from typing import Any

from freshline import labels
from freshline.clock import NEVER
from freshline.shards.document import NONE, Document

Version = dict[str, Any]

READING = ("text", "lead", "layout", "body", "text_hash", "title", "read_metadata", "ocr_pages", "shows_all")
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
