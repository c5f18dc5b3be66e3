"""The fourth clock: a change counts as served once a query has shown it, and no longer shows what it replaced.

A Retriever applies a tenant's ledger in order, so each source's newest change is the sample for all before it.
"""

from collections.abc import Callable
from dataclasses import replace

from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.sources import served
from freshline_core.ledger.sources.policies import get_source
from freshline_core.ledger.sources.served import Sample
from freshline_core.ledger.versions.states import state_at
from freshline_core.query.messages import Query, Retrieval

Retrieve = Callable[[Query], Retrieval]


def observe(ledger: Ledger, tenant: str, retrieve: Retrieve) -> bool:
    """Stamps what queries show. Returns whether they showed every sample."""
    shown = [(sample, _shown(ledger, tenant, sample, retrieve)) for sample in served.samples(ledger, tenant)]
    for sample, seen in shown:
        if seen:
            served.stamp(ledger, tenant, sample.source, *seen)
    return all(seen for _, seen in shown)


def _shown(ledger: Ledger, tenant: str, sample: Sample, retrieve: Retrieve) -> tuple[int, int] | None:
    """The position and time at which a query gave exactly what the ledger holds of the document."""
    head, policy = ledger.tip(tenant).position, get_source(ledger, tenant, sample.source).policy
    principals = sorted({*sample.readers, *(policy.allow or ())})
    query = Query(tenant, None, principals, ledger.clock(), [sample.source], filters={"$id": sample.id}, k=1)
    found, now_us = retrieve(replace(query, any_validity=True, is_probe=True)), ledger.clock()
    with ledger.database.read() as connection:
        state = state_at(connection, tenant, sample.document, found.position)
    expected = [state.since] if state and state.admits(policy, principals) else []
    is_shown = found.position >= head and [hit.version for hit in found.hits] == expected
    return (found.position, now_us) if is_shown else None
