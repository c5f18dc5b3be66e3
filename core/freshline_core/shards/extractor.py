"""Turns a revision's text into passages with their terms. Both lanes call this."""

import hashlib
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from cachetools import LRUCache

from freshline.errors import Invalid
from freshline_core import editions
from freshline_core.clock import Clock
from freshline_core.editions.stored import Stored
from freshline_core.ledger.chain import hashing
from freshline_core.ledger.passages.runs import Passage
from freshline_core.ledger.sources.policies import Analysis
from freshline_core.shards.changes import Change, Extraction, Work, clean
from freshline_core.text import terms
from freshline_core.text.languages import AUTO, detect_language
from freshline_core.text.passages import Splitter, indexed_text

W = TypeVar("W", bound=Work)

MARKS = " marks "
"""What follows it in a pipeline's name leaves the passages as they are."""


def hash_passage(embedded_text: str) -> bytes:
    return hashlib.blake2b(embedded_text.encode(), digest_size=16).digest()


class Extractor:
    def __init__(self, splitter: Splitter, clock: Clock) -> None:
        self._splitter, self._clock = splitter, clock
        # An edit leaves most passages as they were.
        self._terms: LRUCache[tuple[bytes, str, bool], bytes] = LRUCache(8_192)
        self._lock = threading.Lock()

    def pipeline(self, analysis: Analysis) -> str:
        """Names everything but the parser that shapes passages. When it changes, documents are processed again."""
        marks = editions.VERSION if analysis.reads_marks else "unread"
        return f"{self._splitter.version}/{terms.VERSION}/{analysis.language}{MARKS}{marks}"

    def extract(
        self, source: str, id: str, title: str | None, text: str, analysis: Analysis, parser: str | None = None
    ) -> Extraction:
        extracted_us, language = self._clock(), analysis.language
        title, text = title and clean(title), clean(text)
        try:
            passages = self._splitter.split(title, text)
        except Invalid as error:
            return self.failure(str(error), analysis, parser)
        seen: Counter[tuple[bytes, int | None]] = Counter()
        pieces = []
        prevailing = detect_language(f"{title or ''} {text}") if language == AUTO else language
        for heading, page, body, _, _ in passages:
            embedded = indexed_text(title, heading, body)
            digest = hash_passage(embedded)
            seen[digest, page] += 1
            name = hashing.canonical([source, id, title, heading, body, page, seen[digest, page]])
            identity = int.from_bytes(hashlib.blake2b(name, digest_size=8).digest()) >> 1
            analysed = self._analyse(digest, embedded, prevailing, language == AUTO, len(passages) > 1)
            pieces.append(Passage(identity, page, digest, analysed, title, heading, body))
        title_terms = name_terms(title, id, language, prevailing)
        read = parser, None, title, text, pieces, [(each.start, each.end) for each in passages], title_terms
        edition = Stored.of(id, title, text) if analysis.reads_marks else Stored.without_marks(text)
        return Extraction(self.pipeline(analysis), extracted_us, self._clock(), *read, edition=edition)

    def failure(self, cause: str, analysis: Analysis, parser: str | None = None) -> Extraction:
        return Extraction(self.pipeline(analysis), self._clock(), parser=parser, failure=cause)

    def _analyse(self, digest: bytes, text: str, language: str, is_detected: bool, is_part: bool) -> bytes:
        """A part of a document is in the document's language, unless it is clearly in another."""
        key = digest, language, is_detected
        with self._lock:
            found = self._terms.get(key)
        if found is None:
            own = detect_language(text, language) if is_detected and is_part else language
            analysed = terms.passage_terms(text, own)
            found = (terms.marked(analysed, own) if is_detected else analysed).tobytes()
            with self._lock:
                self._terms[key] = found
        return found


def name_terms(title: str | None, path: str, language: str, detected: str) -> bytes:
    """`language` is the source's setting."""
    if language == AUTO:
        return terms.marked(terms.name_terms(title, path, detected), detected).tobytes()
    return terms.name_terms(title, path, language).tobytes()


def readied(item: W, extractor: Callable[[], Extractor], source: str, analysis: Analysis) -> W:
    """With all that needs no lock, which is computed once and travels with it. Text needs no parser, so it gets its
    extraction here, and is observed and committed in one step."""
    if isinstance(item, Change) and (content := item.content):
        _ = content.row, content.body
        if content.unreadable and not item.extraction:
            item = replace(item, extraction=extractor().failure(content.unreadable, analysis))
        elif content.text is not None and not item.extraction:
            item = replace(item, extraction=extractor().extract(source, item.id, content.title, content.text, analysis))
    if isinstance(item, Change) and item.earlier:
        item = replace(item, earlier=[readied(each, extractor, source, analysis) for each in item.earlier])
    if item.extraction:
        _ = item.extraction.hashes, item.extraction.parser and item.extraction.body
    return item
