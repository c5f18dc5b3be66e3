"""What the ledger keeps of hosted models: their measurements, so that all nodes agree and none needs the endpoint in
order to start, and their failures, for the status."""

import logging
from collections.abc import Sequence

from freshline.errors import Unavailable
from freshline_core.clock import SECOND_US
from freshline_core.ledger.failures import note_outcome
from freshline_core.ledger.ledger import Ledger
from freshline_core.models import Kind, ModelInfo
from freshline_core.models.hosted import Changed, Hosted, HostedReranker, Measurement, connect, reranker_at

log = logging.getLogger(__name__)

_CHECK_EVERY_US = {"embedder": 30 * SECOND_US, "reranker": 600 * SECOND_US}
"""While all is well, or another model answers. A reranker is billed by the request."""


def measurements(ledger: Ledger, kind: Kind) -> list[Measurement]:
    """The one that was last recognised comes first."""
    stored = ledger.setting(f"hosted {kind}s") or []
    return [Measurement(ModelInfo.from_json(info), fingerprint) for info, fingerprint in stored]


def recognise(ledger: Ledger, name: str, kind: Kind) -> ModelInfo:
    """Of the model that now answers under the name, which is measured if it is new. In an outage, of the last one."""
    model, known = connect(name, kind), measurements(ledger, kind)
    namesakes = [*filter(model.could_be, known)]
    try:
        fingerprint = model.fingerprint(is_patient=False) if namesakes else []
    except Unavailable as error:
        log.warning("going on without it for now, since %s", error)
        found = namesakes[0]
    else:
        found = next((each for each in namesakes if model.is_same(each, fingerprint)), None) or model.measure()
    known = [found, *(each for each in known if each != found)]
    ledger.put_setting(f"hosted {kind}s", [[each.info.to_json(), each.fingerprint] for each in known])
    return found.info


def recall_reranker(ledger: Ledger, name: str) -> HostedReranker:
    """Gives this process the measurement that the service started with."""
    model = reranker_at(name)
    model.known = next(filter(model.could_be, measurements(ledger, "reranker")), None)
    return model


def report(ledger: Ledger, kind: Kind, cause: str | None) -> None:
    for tenant in ledger.tips():
        note_outcome(ledger, tenant, f"hosted {kind}", cause)


class Watch:
    """Checks hosted models now and then, and at every step while one fails."""

    def __init__(self, ledger: Ledger, kind: Kind) -> None:
        self._ledger, self._kind = ledger, kind
        self._settled_us, self._had_none = range(0), False

    def step(self, models: Sequence[Hosted]) -> float:
        now_us = self._ledger.clock()
        is_doubted = any(each.endpoint.is_doubted and not each.has_changed for each in models)
        if (self._had_none and not models) or (now_us in self._settled_us and not is_doubted):
            return 1
        faults = [fault for each in models if (fault := _fault(each))]
        report(self._ledger, self._kind, str(faults[0]) if faults else None)
        is_settled, self._had_none = all(isinstance(each, Changed) for each in faults), not models
        self._settled_us = range(now_us, now_us + _CHECK_EVERY_US[self._kind] * is_settled)
        return 3


def _fault(model: Hosted) -> Unavailable | None:
    try:
        model.check()
    except Unavailable as error:
        return error
    return None
