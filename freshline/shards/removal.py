"""Deleting a source: it is hidden in one step, and then each of its documents gets a tombstone. History stays."""

from freshline.errors import Conflict, NotFound
from freshline.freshness.scans import supersede
from freshline.ledger.documents import live_documents
from freshline.ledger.ledger import Ledger
from freshline.ledger.sources import Policy, change_source, get_source
from freshline.shards.changes import Change, Committer, Sighting

_STEP_DOCUMENTS = 5_000


def delete_source(ledger: Ledger, committer: Committer, tenant: str, name: str) -> int:
    """Returns how many documents it deleted. If it is cut short, the next call goes on from there."""

    def deleted(policy: Policy | None) -> Policy:
        assert policy
        if policy.declared and not policy.retired:
            raise Conflict(f"{name} is declared in the configuration file; take it out and reload first")
        return policy.model_copy(update={"declared": False, "retired": True})

    before = get_source(ledger, tenant, name).policy
    if before.is_deleted and not live_documents(ledger, tenant, name, 1):
        raise NotFound(f"the source {name!r} has been deleted")
    change_source(ledger, tenant, name, deleted)
    generation = None if before.kind == "push" else supersede(ledger, tenant, name).number
    count = 0
    while documents := live_documents(ledger, tenant, name, _STEP_DOCUMENTS):
        now_us = ledger.clock()
        sighting = Sighting(now_us) if generation else None
        work = [
            Change(
                "delete",
                each["id"],
                now_us,
                generation or _revision(each["numbered"], each["content_revision"]),
                sighting=sighting,
            )
            for each in documents
        ]
        applied = sum(result.outcome == "applied" for result in committer.submit(tenant, name, work))
        if not applied:
            raise Conflict(f"{name} was declared again while it was being deleted")
        count += applied
    return count


def _revision(is_numbered: bool | None, newest: int) -> int | None:
    """A tombstone wins a tie."""
    return newest if is_numbered else None
