"""The text around a piece of evidence."""

from collections.abc import Sequence

from freshline.ledger.evidence import Hit, around, text_of
from freshline.ledger.ledger import Ledger


def contexts_of(ledger: Ledger, tenant: str, hits: Sequence[Hit], reach: int) -> list[str]:
    """For each hit, the stretch of its document from `reach` passages before it to as many after, as it is written."""
    windows, contexts = around(ledger, tenant, hits, reach), [hit.text for hit in hits]
    for version, its in {hit.version: hit for hit in hits}.items():  # One document's text in memory at a time.
        text = text_of(ledger, tenant, its)
        for place, hit in enumerate(hits):
            # A passage that ends at 0 is a title, which is not in the text.
            if text and hit.version == version and hit.end and (window := [h for h in windows[place] if h.end]):
                first, last = window[0], window[-1]
                contexts[place] = first.text + text[first.end : last.end]  # With its table's header, if it has one.
    return contexts
