"""A version is a document as queries see it over a range of positions: its content, access, validity and standing."""

from collections.abc import Mapping
from typing import Any, get_args

import numpy as np

from freshline.api.ingest import DeclaredStatus
from freshline_core import access
from freshline_core.clock import NEVER
from freshline_core.editions import sentences
from freshline_core.editions.heads import declares
from freshline_core.editions.stored import Stored, prints_of
from freshline_core.editions.windows import Window
from freshline_core.ledger.chain.proof import LAYOUT
from freshline_core.ledger.sources.policies import Policy
from freshline_core.ledger.versions.corrections import Corrections, audience_of
from freshline_core.shards.document import NONE, Document

Version = dict[str, Any]

_MOST_REPLACED, _MOST_LOTS = 512, 8
_OF_SOURCE = ("supersedes", "superseded_by", "draft", "version")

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


def inherited(before: Version | None, edition: Stored, layout: bytes, now_us: int | None, policy: Policy) -> Version:
    """What a new text keeps of the ones before: their replaced sentences, and when passages were corrected.

    `now_us` is `None` where the same revision is only read again.
    """
    if not (before and before["edition"]):
        return {"edition": edition, "corrections": None}
    earlier, lots = Stored(*before["edition"]), [Corrections(*each) for each in before["corrections"] or ()]
    old, new = (np.frombuffer(each, LAYOUT)["number"].tolist() for each in (before["layout"], layout))
    now, held = prints_of(edition.prints), set(new)
    public_us = max(before["valid_from_us"], before["embargo_us"] or -NEVER) if policy.embargo else -NEVER
    if now_us is not None and now_us >= public_us and earlier.wording != edition.wording:
        audience, kept = audience_of(before, policy), held.intersection(old)
        vacated, replaced = set(_gaps(old, kept).values()), sentences.replaced(prints_of(earlier.prints), now)
        times = [[number, now_us] for number, gap in _gaps(new, kept).items() if gap in vacated]
        last = lots.pop() if lots and lots[-1].audience == audience else Corrections(audience, b"", [])
        lots.append(Corrections(audience, last.replaced + replaced.tobytes(), last.times + times))
    prints = set(now.tolist())
    still = (_as_far_as_true(each, prints, held) for each in lots)
    return {"edition": edition, "corrections": [[*it] for it in still if it.replaced or it.times][-_MOST_LOTS:] or None}


def _as_far_as_true(lot: Corrections, prints: set[int], passages: set[int]) -> Corrections:
    gone = [each for each in prints_of(lot.replaced).tolist() if each not in prints]
    times = [each for each in lot.times if each[0] in passages]
    return Corrections(lot.audience, np.array(gone[-_MOST_REPLACED:], np.uint64).tobytes(), times)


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
    if not version["edition"]:
        return
    edition, path, declared = Stored(*version["edition"]), version["path"] or version["id"], _declared(version)
    if edition.marks and (not is_named or path != version["id"] or declares(declared)):
        edition = edition.named(path, version["title"], declared)
    own, (starts_us, ends_us) = Window.declared(version["read_metadata"]), edition.period_us()
    own = Window(*(it if given is None else None for it, given in zip(own, version["window"], strict=True)))
    starts_us, ends_us = max(own.from_us or starts_us or -NEVER, version["valid_from_us"]), own.until_us or ends_us
    version["window"] = [it if given is None else given for it, given in zip(own, version["window"], strict=True)]
    version["edition"], version["embargo_us"] = list(edition), own.from_us
    version["starts_us"], version["ends_us"] = (it if it and it > now_us else None for it in (starts_us, ends_us))


def _declared(version: Version) -> dict[str, Any]:
    """All of a file's front matter. A source's metadata has its own `status` or `expires`, as of an order."""
    metadata = version["metadata"]
    names = (*_OF_SOURCE, "status") if metadata.get("status") in get_args(DeclaredStatus) else _OF_SOURCE
    return {**version["read_metadata"], **{name: metadata[name] for name in names if name in metadata}}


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
    grants = access.grant_labels("access", allow or ()).tobytes()
    if document.is_outdated:
        grants += access.grant_labels("served_access", document.served_allow or ()).tobytes()
    served_access = access.mode_of(document.served_allow) if document.is_outdated else access.UNSET
    return {"access": access.mode_of(allow), "served_access": served_access, "grants": grants}


def _window(content: Mapping[str, Any]) -> tuple[int, int]:
    start_us, end_us = content["valid_from_us"], content["valid_until_us"]
    return -NEVER if start_us is None else start_us, NEVER if end_us is None else end_us
