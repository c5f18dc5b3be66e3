"""Deleting a source: it is hidden in one step, and then each of its documents gets a tombstone. History stays."""

from freshline.errors import Conflict, NotFound
from freshline_core.freshness.scans import supersede
from freshline_core.ledger.documents.current import remembered_ids
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.sources.policies import Policy, change_source, find_source, get_source
from freshline_core.shards.changes import Change, Committer

_STEP_DOCUMENTS = 5_000


def delete_source(ledger: Ledger, committer: Committer, tenant: str, name: str) -> int:
    """Returns how many documents it deleted. If it is cut short, the next call goes on from there."""

    def deleted(policy: Policy | None) -> Policy:
        assert policy
        if policy.declared and not policy.retired:
            raise Conflict(f"{name} is declared in the configuration file; take it out and reload first")
        return policy.model_copy(update={"declared": False, "retired": True})

    before = get_source(ledger, tenant, name).policy
    change_source(ledger, tenant, name, deleted)
    count = finish_deleting(ledger, committer, tenant, name)
    if before.is_deleted and not count:
        raise NotFound(f"the source {name!r} has been deleted")
    return count


def finish_deleting(ledger: Ledger, committer: Committer, tenant: str, name: str) -> int:
    """If the source was deleted. Its name cannot be used again before this has run to its end."""
    count = 0
    while (source := find_source(ledger, tenant, name)) and source.policy.is_deleted:
        if source.policy.kind != "push":
            supersede(ledger, tenant, name)
        if (forgotten := forget_some(ledger, committer, tenant, name)) is None:
            break
        count += forgotten
    return count


def forget_some(ledger: Ledger, committer: Committer, tenant: str, name: str, rules: str | None = None) -> int | None:
    """Of a source that is deleted or suspended. Returns how many were still live, or `None` if none is left."""
    with ledger.database.read() as connection:
        ids = remembered_ids(connection, tenant, name, _STEP_DOCUMENTS)
    now_us = ledger.clock()
    deletes = [Change("delete", id, now_us, forgets=True, rules=rules) for id in ids]
    return sum(result.outcome == "applied" for result in committer.submit(tenant, name, deletes)) if ids else None
