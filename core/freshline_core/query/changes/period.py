"""Which steps lie between `since` and `until`. One counts from its commit here, unless it is a repository's past."""

from freshline_core.clock import NEVER
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.sources.policies import first_confirmed
from freshline_core.ledger.versions.revisions import Step
from freshline_core.query.visibility import Visibility


class Period:
    """What a git source's first scan brings goes by its commits' own times.

    Later commits do not: one may be pushed long after it was made, and whoever polls with `since` would miss it.
    """

    def __init__(self, ledger: Ledger, visibility: Visibility, since_us: int | None, until_us: int | None) -> None:
        tenant, self._times = (
            visibility.query.tenant,
            (-NEVER if since_us is None else since_us, NEVER if until_us is None else until_us),
        )
        self.after = 0 if since_us is None else ledger.position_at(tenant, since_us - 1)
        self._last = NEVER if until_us is None else ledger.position_at(tenant, until_us - 1)
        self._imported_through = {
            number: first.position if (first := first_confirmed(visibility.connection, tenant, source.name)) else NEVER
            for number, source in visibility.sources.items()
            if source.policy.kind == "git" and (since_us, until_us) != (None, None)
        }
        self.through = min(max([self._last, *self._imported_through.values()]), visibility.position)
        """With `after`, the positions outside which it has no step."""

    def __contains__(self, step: Step) -> bool:
        if step.made_us is None or step.position > self._imported_through.get(step.source, 0):
            return step.position <= self._last
        since_us, until_us = self._times
        return since_us <= step.made_us and (step.made_us < until_us or step.position <= self._last)
