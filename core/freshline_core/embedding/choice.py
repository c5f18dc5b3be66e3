"""Which embedding model the data uses. Vectors of different models are never compared."""

import logging
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from urllib.parse import urlsplit

from freshline.errors import Conflict, Invalid
from freshline_core.config import Config, EmbeddingConfig, is_hosted, label_of
from freshline_core.ledger.ledger import Ledger, read_setting
from freshline_core.ledger.sql.database import Connection

log = logging.getLogger(__name__)

_SETTING = "embedding"


class Weights(NamedTuple):
    name: str
    """What loads them."""
    digest: str = ""
    """Blank until they have been loaded."""


class ModelChoice(NamedTuple):
    active: str
    building: str | None = None
    """The model that a reindex is moving to. New passages are embedded with both."""
    earlier: tuple[tuple[str, int], ...] = ()
    """Each former model, with the time at which it was replaced."""
    abandoned: tuple[str, ...] = ()
    """Those of reindexes that never finished, whose vectors are still stored."""
    weights: Mapping[str, Sequence[str]] = {}
    """The `Weights` of each model, but for those that only formats 1 and 2 have used."""

    @property
    def models(self) -> list[str]:
        return [self.active, self.building] if self.building else [self.active]

    @property
    def ever_used(self) -> set[str]:
        return {*self.models, *self.abandoned, *(model for model, _ in self.earlier)}

    def name_of(self, model: str) -> str:
        return Weights(*self.weights.get(model, [model])).name

    def digest_of(self, model: str) -> str:
        return Weights(*self.weights.get(model, [model])).digest

    def at(self, time_us: int) -> str:
        return next((model for model, until_us in self.earlier if time_us < until_us), self.active)

    def switched(self, now_us: int) -> "ModelChoice":
        assert self.building
        return self._replace(active=self.building, building=None, earlier=(*self.earlier, (self.active, now_us)))

    def moving_to(self, model: str | None) -> "ModelChoice":
        left = (self.building,) if self.building and self.building != model else ()
        return self._replace(building=model, abandoned=(*self.abandoned, *left))


def read_choice(connection: Connection) -> ModelChoice:
    return ModelChoice(**read_setting(connection, _SETTING))


def get_choice(ledger: Ledger) -> ModelChoice:
    return ModelChoice(**ledger.setting(_SETTING))


def put_choice(ledger: Ledger, choice: ModelChoice) -> None:
    ledger.put_setting(_SETTING, choice._asdict() | {"weights": {key: [*each] for key, each in choice.weights.items()}})


def adopt_model(ledger: Ledger, config: Config) -> str:
    """The name to load. New data takes the configured one; existing data keeps its own, or another revision of it."""
    wanted, label = config.embedding.name, label_of(config.embedding.name)
    if ledger.setting(_SETTING) is None or not any(tip.passages for tip in ledger.tips().values()):
        put_choice(ledger, ModelChoice(label, weights={label: Weights(wanted)}))
    choice = get_choice(ledger)
    active = choice.name_of(choice.active)
    if is_hosted(active) and not is_hosted(wanted):  # No text is sent out once the configuration has no endpoint.
        raise Conflict(
            f"embedding.url: this data is embedded with {label_of(active)}. To move it, start with that model's "
            f"settings, run `freshline reindex --model {wanted}`, and then change them"
        )
    if "model" not in config.embedding.model_fields_set:
        return active
    if stem_of(wanted) == stem_of(active):
        return wanted
    if not is_hosted(wanted):
        raise Conflict(
            f"embedding.model: this data is embedded with {active}, not {wanted}. To move it, start with the "
            f"former, run `freshline reindex --model {wanted}`, and then change the setting"
        )
    if is_hosted(active):
        _keep_keys_apart(EmbeddingConfig.from_name(active), config.embedding)
    # A reindex can learn of an endpoint only from the configuration, so this start has to be allowed.
    log.warning("the data keeps %s until `freshline reindex --model %s`", label_of(active), config.embedding.model)
    return active


def _keep_keys_apart(former: EmbeddingConfig, wanted: EmbeddingConfig) -> None:
    """The former model serves until a reindex ends, and would be sent the new one's key."""
    is_elsewhere = urlsplit(str(former.url))[:2] != urlsplit(str(wanted.url))[:2]
    if is_elsewhere and wanted.api_key_env and wanted.api_key_env == former.api_key_env:
        raise Conflict(
            f"embedding.api_key_env: {former.model} is sent {former.api_key_env} until the data has moved. "
            "Leave its key there, and name another variable for the new host's"
        )


def requested_model(config: Config, model: str) -> str:
    """The name to load for a reindex. A request can choose no address, and no variable to send as a key."""
    if config.embedding.url and model in (config.embedding.model, label_of(config.embedding.name)):
        return config.embedding.name
    if is_hosted(model):
        raise Invalid("model: a hosted one has to be the one that `embedding` names in the configuration")
    return model


def stem_of(name: str) -> str:
    """Without a revision, or a hosted model's settings."""
    return label_of(name) if is_hosted(name) else name.partition("@")[0]
