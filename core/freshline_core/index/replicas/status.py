"""Each shard's version, and where it is served."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from freshline.api.shards import ShardStatus
from freshline_core.index.segments.manifest import Manifest, get_catalog
from freshline_core.ledger.ledger import Ledger


class ReplicaStatus(NamedTuple):
    """What one replica has of one tenant."""

    member: str
    shards: list[str]
    damaged: list[str]
    """Files."""
    failure: str | None


def shard_statuses(
    ledger: Ledger, tenant: str, replicas: Sequence[ReplicaStatus], may_use: Callable[[str], bool] = bool
) -> list[ShardStatus]:
    """Of the shared shard, and of the sources that `may_use` admits."""
    return [
        ShardStatus(
            name=str(shard),
            version=manifest.version,
            position=manifest.position,
            segments=len(manifest.files),
            passages=sum(file.passages for file in manifest.files),
            served_by=sorted(replica.member for replica in replicas if str(shard) in replica.shards),
            error=next(filter(None, (_error(replica, manifest) for replica in replicas)), None),
        )
        for shard, manifest in get_catalog(ledger, tenant).shards.items()
        if shard.source is None or may_use(shard.source)
    ]


def _error(replica: ReplicaStatus, manifest: Manifest) -> str | None:
    if replica.failure:
        return f"{replica.member} cannot follow the ledger: {replica.failure}"
    if names := [file.name for file in manifest.files if file.name in replica.damaged]:
        return f"{replica.member} reads the database in place of {names[0]}; run `freshline verify`"
    return None
