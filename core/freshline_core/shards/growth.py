"""A source that grows large gets a shard of its own, and then twice as many each time that those fill."""

from freshline_core.ledger.documents.current import passage_count
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.sources.policies import Policy, as_source, change_source, source_rows

APART_FROM_PASSAGES = 250_000
PASSAGES_PER_SHARD = 2_000_000


def shards_earned(passages: int) -> int:
    return 0 if passages < APART_FROM_PASSAGES else 1 << (passages // PASSAGES_PER_SHARD).bit_length()


def grow(ledger: Ledger, tenant: str) -> None:
    for source in map(as_source, source_rows(ledger, tenant)):
        earned = shards_earned(passage_count(ledger, tenant, source.name))
        if earned > source.policy.own_shards:

            def grown(policy: Policy | None, earned: int = earned) -> Policy:
                assert policy
                return policy.model_copy(update={"grown": earned})

            change_source(ledger, tenant, source.name, grown)
