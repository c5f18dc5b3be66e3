"""Makes what was read from a document's newest content its served text, or quarantines it."""

from typing import Any

from freshline_core.ledger.documents.readings import BEFORE_OCR
from freshline_core.shards import versions
from freshline_core.shards.changes import Extracted, Extraction, Result
from freshline_core.shards.draft import Draft
from freshline_core.shards.extractor import MARKS, name_terms
from freshline_core.text.terms import marked_language

_MAX_PAGES_NAMED = 50


def finish(draft: Draft, extracted: Extracted) -> Result:
    document = draft.document
    extraction = extracted.extraction
    if extracted.position != document.content_position or document.state == "absent":
        return Result("superseded")
    if document.state == "indexed":
        is_same = (document.parser, document.pipeline) == (extraction.parser, extraction.pipeline)
        if is_same or extraction.failure:  # A new parser that fails does not take away text that is right.
            return Result("duplicate", document.content_revision)
    return Result("applied", document.content_revision, quarantined=commit(draft, extraction))


def commit(draft: Draft, extraction: Extraction) -> str | None:
    """Serves the newest content, or quarantines it and returns the cause."""
    document, space = draft.document, draft.space
    observed, document.parser = document.content_position, extraction.parser
    if extraction.failure:
        kind = "quarantined" if extraction.parser else "failed"
        draft.append(kind, revision=document.content_revision, of=observed)
        space.buffers.changes.update(observed, state="failed", reason=extraction.failure)
        document.state = "failed"
        if draft.version:
            draft.version["failed"] = True
        return extraction.failure

    earlier = draft.version if document.state == "indexed" else None
    position = _append_commit(draft, extraction.extracted_us, extraction.split_us)
    space.buffers.changes.update(observed, reason=_unread(extraction))
    text = observed
    if earlier and earlier["text_hash"] == extraction.hashes["text_hash"]:
        text = earlier["text"]
    elif (
        earlier or extraction.parser
    ):  # A text that is read anew goes beside the old, which earlier versions still show.
        text = position if earlier else observed
        space.buffers.texts.add(
            extraction.body._asdict(), position=text, document=document.number, secret=document.secret
        )
    if (document.pipeline or "").partition(MARKS)[0] != extraction.pipeline.partition(MARKS)[0]:
        space.passages.end(document, position)
    reading = space.passages.replace(document, extraction, position) | extraction.hashes
    reading |= {"text": text, "title": extraction.title, "read_metadata": dict(extraction.metadata)}
    reading |= {"ocr_pages": list(extraction.ocr_pages), "shows_all": extraction.shows_all}
    assert extraction.edition
    now_us = None if earlier else space.transaction.time_us
    reading |= versions.inherited(draft.version, extraction.edition, reading["layout"], now_us, space.source.policy)
    document.passages, document.pipeline = len(extraction.passages), extraction.pipeline
    document.partly_read = bool(extraction.unread_pages)
    _serve(draft, reading, extraction.title_terms)
    return None


def commit_moved(draft: Draft) -> None:
    """The bytes are those already served, so what was read from them stands."""
    assert draft.version
    now_us = draft.space.transaction.time_us
    _append_commit(draft, now_us, now_us)
    _serve(draft, {name: draft.version[name] for name in versions.READING})


def _append_commit(draft: Draft, extracted_us: int, split_us: int | None) -> int:
    document, space = draft.document, draft.space
    observed = document.content_position
    body = {
        "revision": document.content_revision,
        "of": observed,
        "digest": document.digest,
        "parser": document.parser,
    }
    if document.state == "indexed":
        return draft.append("reprocessed", **body)
    corrects = {"previous_digest": document.served_digest, "replaces": document.served_position}
    position = draft.append("committed", **body, **corrects)
    space.buffers.changes.update(observed, extracted_us=extracted_us, split_us=split_us, **draft.indexed(position))
    if document.served_position is not None:
        space.buffers.contents.update(document.served_position, until=position)
    return position


def _serve(draft: Draft, reading: dict[str, Any], terms_by_id: bytes = b"") -> None:
    document, space = draft.document, draft.space
    observed, path = document.content_position, versions.path_of(document)
    change = space.buffers.changes.rows[observed]
    access_us = max(change["confirmed_us"], draft.version["access_us"] if draft.version else 0)
    named = terms_by_id or (draft.version["name_terms"] if draft.version else b"")
    draft.version = versions.of_content(document, space.buffers.contents.rows[observed], change, reading)
    versions.name_edition(draft.version, space.transaction.time_us, is_named=bool(terms_by_id))
    if path not in (None, document.id) or not terms_by_id:
        detected = marked_language(named)
        terms_by_id = name_terms(reading["title"], path or document.id, space.source.policy.language, detected)
    draft.version |= {"access_us": access_us, "name_terms": terms_by_id}
    document.state, document.served_position = "indexed", observed
    document.served_revision, document.served_digest = document.content_revision, document.digest


def _unread(extraction: Extraction) -> str | None:
    pages = extraction.unread_pages
    named = ", ".join(map(str, pages[:_MAX_PAGES_NAMED])) + (" and more" if len(pages) > _MAX_PAGES_NAMED else "")
    fate = "will be read by OCR" if (extraction.parser or "").endswith(BEFORE_OCR) else "could not be read"
    return f"{'pages' if len(pages) > 1 else 'page'} {named} {fate}" if pages else None
