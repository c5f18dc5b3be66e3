"""Makes the configuration's rules on who may see what hold at once, without waiting for a scan.

Rules that follow from a document's stored path are applied to each document here. A change to any other suspends
the source, until a scan under the new settings completes.
"""

from collections.abc import Iterable
from typing import Any

from freshline_core.config import Config
from freshline_core.freshness import scans
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.sources.policies import Policy, change_source, check_declarable, declare_sources, find_source
from freshline_core.shards.changes import Change, Sighting
from freshline_core.shards.local import LocalCommitter
from freshline_core.shards.removal import finish_deleting
from freshline_pipelines.connectors import open_connector
from freshline_pipelines.connectors.common.settings import digest
from freshline_pipelines.connectors.contract import Connector
from freshline_pipelines.scanning.known import KnownDocuments, access_change


def rules_of(kind: str, connector: Connector[Any]) -> str:
    """Two digests: of the rules that take a scan, and of those that do not."""
    by_locator = connector.settings.model_dump(mode="json", include=connector.BY_LOCATOR, exclude_defaults=True)
    return f"{digest((kind, connector.scope()))} {digest(by_locator)}"


def apply_config(ledger: Ledger, config: Config) -> None:
    """Makes the ledger follow the file. If it is interrupted, the next call finishes the work."""
    check_declarable(ledger, config)
    for name, declared in config.sources.items():
        finish_deleting(ledger, LocalCommitter(ledger), declared.tenant, name)
    sources = [_Rules(ledger, config, name) for name, source in config.sources.items() if source.kind != "push"]
    # A document is left to the source's default only once that default is the new one. Every other change comes
    # before, so that at no moment can anyone read what neither the old settings nor the new allow them.
    for source in sources:
        source.restrict()
    declare_sources(ledger, config)
    for source in sources:
        source.finish()


class _Rules:
    """One source's."""

    def __init__(self, ledger: Ledger, config: Config, name: str) -> None:
        self._ledger, self._source = ledger, (config.sources[name].tenant, name)
        self._connector = open_connector(name, config)
        self._rules = rules_of(config.sources[name].kind, self._connector)
        self._to_default: list[Change] = []

    def restrict(self) -> None:
        source = find_source(self._ledger, *self._source)
        if source is None or source.policy.rules == self._rules:
            return
        change_source(self._ledger, *self._source, self._under_way)
        generation = scans.supersede(self._ledger, *self._source)
        if self._connector.BY_LOCATOR:
            changes = list(self._changes(generation, source.watermark_us or 0))
            self._to_default = [change for change in changes if _leaves_to_default(change)]
            self._commit([change for change in changes if not _leaves_to_default(change)])

    def finish(self) -> None:
        self._commit(self._to_default)
        noted = {"rules": self._rules, "access_from": self._connector.access_from}
        change_source(self._ledger, *self._source, lambda policy: _with(policy, **noted))

    def _under_way(self, policy: Policy | None) -> Policy:
        """No scan runs under half a digest. Data from before there were digests is taken to be in scope."""
        assert policy
        scope = self._rules.split()[0]
        is_out_of_scope = policy.rules is not None and policy.rules.split()[0] != scope
        return _with(policy, rules=scope, suspended=policy.suspended or is_out_of_scope)

    def _changes(self, generation: scans.Generation, confirmed_us: int) -> Iterable[Change]:
        known = KnownDocuments.of(self._ledger, *self._source).all
        permitted, now_us, revision = self._connector.permitted(known), generation.started_us, generation.number
        for id_, document in known.items():
            if id_ not in permitted:
                yield Change("delete", id_, now_us, revision, sighting=Sighting(confirmed_us))
            elif permitted[id_] != document.allow:
                yield access_change(document, permitted[id_], revision, now_us, confirmed_us)

    def _commit(self, changes: list[Change]) -> None:
        if changes:
            LocalCommitter(self._ledger).submit(*self._source, changes)


def _leaves_to_default(change: Change) -> bool:
    return change.op == "access" and change.allow is None


def _with(policy: Policy | None, **fields: object) -> Policy:
    assert policy
    return policy.model_copy(update=fields)
