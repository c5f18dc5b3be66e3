"""Puts a collection's documents into the service, apart from everyone's own."""

import hashlib
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from freshline.api.common import MAX_BATCH_EVENTS
from freshline.client import Client
from freshline.errors import Forbidden, Invalid, Unavailable
from freshline_core.evaluation.collection import Collection, Document

Progress = Callable[[str, int, int], None]
"""Takes a stage, how much of it is done, and its total."""

_TOKEN_LIFE = timedelta(days=7)
_PENDING_PER_POLL_S = 500
_STALLED_S = 300


def unwatched(stage: str, done: int, total: int) -> None:
    """The `Progress` of a run that no one watches."""


@contextmanager
def private_client(root: Client, collection: Collection) -> Iterator[Client]:
    """A client in a tenant named after the corpus, so a second run finds it loaded and no other tenant ever sees it."""
    digest = hashlib.sha256()
    for document in collection.documents.values():
        digest.update(document.model_dump_json().encode())
    for id, file in collection.files.items():
        digest.update(id.encode(errors="replace") + hashlib.sha256(file.read_bytes()).digest())
    tenant, expires_at = f"eval-{digest.hexdigest()[:12]}", datetime.now(UTC) + _TOKEN_LIFE
    try:
        token = root.create_token(["admin"], tenant=tenant, expires_at=expires_at)
    except Forbidden:
        raise Forbidden("loading a corpus needs the root token; with another, name an existing `--source`") from None
    with Client(root.url, token.token) as client:
        try:
            yield client
        finally:
            client.revoke_token(token.id)


def load(
    client: Client, source: str, documents: Sequence[Document], language: str = "auto", progress: Progress = unwatched
) -> None:
    """Returns once every passage has its vector. Loading the same documents again changes nothing."""
    send(client, source, documents, language, progress)
    wait_until_embedded(client, source, progress)


def load_collection(
    client: Client, source: str, collection: Collection, language: str = "auto", progress: Progress = unwatched
) -> None:
    """The same for a collection's texts and files. A file that cannot be read stays out, as it would in a folder."""
    send(client, source, list(collection.documents.values()), language, progress)
    for done, (id, file) in enumerate(collection.files.items(), 1):
        with suppress(Invalid):
            client.upload(source, file, id=id, revision=1)
        progress("Loading files", done, len(collection.files))
    wait_until_embedded(client, source, progress)


def send(
    client: Client, source: str, documents: Sequence[Document], language: str = "auto", progress: Progress = unwatched
) -> None:
    """Returns once every document is searchable."""
    client.create_source(source, class_="static", language=language)
    for first in range(0, len(documents), MAX_BATCH_EVENTS):
        batch = documents[first : first + MAX_BATCH_EVENTS]
        for document, result in zip(batch, client.send(source, map(_upsert, batch)).results, strict=True):
            if result.outcome not in ("applied", "duplicate") or result.quarantined:
                cause = result.quarantined or result.reason or result.outcome
                raise Invalid(f"the document {document.id!r} was not indexed: {cause}")
        progress("Loading documents", first + len(batch), len(documents))


def wait_until_embedded(client: Client, source: str, progress: Progress = unwatched) -> None:
    pending, moved_at = None, time.monotonic()
    while (status := client.status().sources[source]).vectors_pending:
        progress("Embedding passages", status.passages - status.vectors_pending, status.passages)
        if status.vectors_pending != pending:
            pending, moved_at = status.vectors_pending, time.monotonic()
        elif time.monotonic() - moved_at > _STALLED_S:
            raise Unavailable(
                f"no passage was embedded for {_STALLED_S} s; see `freshline status`, then run this again"
            )
        # Counting a long queue takes time from the embedding itself.
        time.sleep(min(max(status.vectors_pending / _PENDING_PER_POLL_S, 0.2), 5))
    progress("Embedding passages", status.passages, status.passages)


def _upsert(document: Document) -> dict[str, Any]:
    return {"op": "upsert", "id": document.id, "revision": 1, "title": document.title or None, "text": document.text}
