"""Keeps two models' vectors apart when they go by one name: a folder trained again, or a new release on the hub."""

from dataclasses import replace

import numpy as np

from freshline.errors import Conflict
from freshline_core.config import Config, is_hosted, label_of
from freshline_core.embedding.choice import Weights, get_choice, put_choice, stem_of
from freshline_core.embedding.hosting import measurements, recognise
from freshline_core.embedding.queue import enqueue_all
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.passages import vectors
from freshline_core.models import Embedder
from freshline_core.models.cache import digest_of
from freshline_core.text.passages import indexed_text

_SAMPLE = 8
_MIN_COSINE = 0.95
"""Below what one model's vectors keep between kinds of CPU and a GPU."""


def confirm_model(ledger: Ledger, config: Config, name: str) -> bool:
    """At a start, when `name` should give the weights that the data uses. Returns whether it is embedded again."""
    before = get_choice(ledger)
    if before.building and not _can_go_on(ledger, config, before.building):
        put_choice(ledger, get_choice(ledger).moving_to(None))
    known, digest = before.digest_of(before.active), _digest(ledger, name)
    if known and known != digest and config.embedding.on_change == "refuse":
        how = "" if is_hosted(name) else ", on the hub as NAME@REVISION"
        raise Conflict(
            f"embedding.model: {label_of(name)} has changed since this data was embedded, from the digest {known} to "
            f"{digest}. Put the former back{how}, or set `embedding.on_change: reembed`"
        )
    if (model := model_for(ledger, name, digest)) == before.active:
        return False
    begin_move(ledger, model)
    finish_move(ledger, model)
    return True


def _can_go_on(ledger: Ledger, config: Config, building: str) -> bool:
    """Whether the model of an unfinished reindex is still to be had."""
    name = get_choice(ledger).name_of(building)
    if is_hosted(name):
        if stem_of(name) != stem_of(config.embedding.name):
            return False
        name = config.embedding.name
    return model_for(ledger, name) == building


def _digest(ledger: Ledger, name: str) -> str:
    return recognise(ledger, name, "embedder").version if is_hosted(name) else digest_of(name)


def begin_move(ledger: Ledger, model: str) -> None:
    put_choice(ledger, get_choice(ledger).moving_to(model))
    enqueue_everywhere(ledger, model)


def finish_move(ledger: Ledger, model: str) -> None:
    put_choice(ledger, get_choice(ledger).moving_to(model).switched(ledger.clock()))
    enqueue_everywhere(ledger, model)  # A commit that was under way at the start knew only the old model.


def enqueue_everywhere(ledger: Ledger, model: str) -> None:
    for tenant in ledger.tips():
        enqueue_all(ledger, tenant, model)


def model_for(ledger: Ledger, name: str, digest: str = "") -> str:
    """What the data calls the weights that `name` now gives: that name, unless other weights have had it."""
    choice, digest, label = get_choice(ledger), digest or _digest(ledger, name), label_of(name)

    def fits(model: str) -> bool:
        if model in choice.weights and choice.digest_of(model):
            return choice.digest_of(model) == digest
        if stem_of(model) != stem_of(name):
            return False
        return model in choice.weights or model not in choice.ever_used or _made_by(ledger, model, name)

    model = next(filter(fits, dict.fromkeys([*choice.models, *choice.weights, label])), f"{label}#{digest}")
    choice = get_choice(ledger)
    put_choice(ledger, choice._replace(weights={**choice.weights, model: Weights(name, digest)}))
    return model


def _made_by(ledger: Ledger, model: str, name: str) -> bool:
    """For vectors that were stored before digests were kept."""
    sample = [each for tenant in ledger.tips() for each in vectors.at_both_ends(ledger, tenant, model, _SAMPLE)]
    if not (sample := sample[:: len(sample) // (8 * _SAMPLE) + 1]):
        return True
    made = Embedder(name).passages([indexed_text(each.title, each.heading, each.text) for each, _ in sample])
    stored = [np.frombuffer(vector, "<f2") for _, vector in sample]
    cosines = [float(new @ old) if new.shape == old.shape else 0 for new, old in zip(made, stored, strict=True)]
    return bool(np.quantile(cosines, 0.25) >= _MIN_COSINE)


def open_embedder(ledger: Ledger, model: str, *, device: str = "cpu", threads: int = 1) -> Embedder:
    """Every process that makes or compares vectors loads its model here, as each node has its own copy."""
    choice = get_choice(ledger)
    name, known = choice.name_of(model), choice.digest_of(model)
    if is_hosted(name):  # It checks every reply against the measurement. A former one is sent nothing more.
        measured = {each.info.version: each for each in measurements(ledger, "embedder")}
        embedder = Embedder(name, known=measured[known])
        return embedder if model in choice.models else _muted(embedder, known)
    embedder, digest = Embedder(name, device=device, threads=threads), digest_of(name)
    if model.endswith(f"#{digest}"):
        embedder.info = replace(embedder.info, version=digest)  # Its namesake may differ in pooling alone.
    if known == digest or (not known and f"{model}#{digest}" not in choice.weights):
        return embedder
    if model in choice.models:
        raise Conflict(
            f"this node's {name} has the digest {digest}, and the data's has {known}; "
            "give every node the same model, and start the service again"
        )
    return _muted(embedder, digest)


def _muted(embedder: Embedder, digest: str) -> Embedder:
    """Its weights are gone. As it reads no language, the time when they were in use is searched by words."""
    mute = replace(embedder.info.calibration, languages=(), multilingual=False)
    embedder.info = replace(embedder.info, version=digest, calibration=mute)
    return embedder
