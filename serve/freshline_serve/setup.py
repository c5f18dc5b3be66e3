"""What must be in place before the deployments start. It needs no Ray, so bad settings are refused at once."""

import logging
import os
import secrets
from contextlib import closing
from pathlib import Path

from freshline.errors import Invalid, describe
from freshline_core.audit.outdated.webhooks import key_of
from freshline_core.config import Config, label_of
from freshline_core.embedding.choice import adopt_model
from freshline_core.embedding.hosting import recognise, report
from freshline_core.embedding.weights import confirm_model
from freshline_core.extras import require_extra
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.migrations import upgrade
from freshline_core.ledger.tokens import ROOT, Caller, store_token
from freshline_core.models.endpoint import authorization
from freshline_core.storage import open_store
from freshline_core.text.languages import check_language
from freshline_pipelines.connectors import open_connector
from freshline_pipelines.scanning.rules import apply_config

log = logging.getLogger(__name__)

_MIN_ROOT_TOKEN_CHARS = 24


def check(config: Config, *, for_cluster: bool) -> None:
    for name, source in config.sources.items():
        try:
            check_language(source.language)
        except Invalid as error:
            raise Invalid(f"sources.{name}.{error}") from None
        if source.kind != "push":
            open_connector(name, config)
        elif source.model_extra:
            unknown = [{"loc": [key], "type": "extra_forbidden"} for key in source.model_extra]
            raise Invalid(f"{describe(unknown, ('sources', name))} for a push source; is `kind` missing?")
    authorization(config.embedding, "the hosted embedder")
    authorization(config.reranker, "the hosted reranker")
    for hook in config.webhooks:
        key_of(hook)
    if config.monitoring.otlp_endpoint:
        require_extra("tracing", "monitoring.otlp_endpoint")
    open_store(config)
    if for_cluster and not config.storage.database:
        raise Invalid("storage.database: a cluster needs PostgreSQL; SQLite's locks do not reach across nodes")
    if for_cluster and not config.storage.segments:
        raise Invalid("storage.segments: a cluster needs an s3:// URL; one node's folder is not there on the others")


def prepare_ledger(config: Config, ledger: Ledger) -> str:
    """Returns the embedding model that the data uses."""
    upgrade(ledger)
    model = adopt_model(ledger, config)
    apply_config(ledger, config)
    store_token(ledger, Caller(ROOT, "default", ["admin"], [], None), _root_token(config.data / "admin.token"))
    return model


def prepare_vectors(config: Config, model: str) -> None:
    """Apart from `prepare_ledger`, as it needs the model, which may first have to be downloaded."""
    with closing(Ledger.open(config)) as ledger:
        if config.reranker.url:
            recognise(ledger, config.reranker.name, "reranker")
        else:
            report(ledger, "reranker", None)  # One that was hosted may have been failing.
        if confirm_model(ledger, config, model):
            log.warning(
                "%s has changed, so the data is embedded again; until then, it is searched by its words",
                label_of(model),
            )


def _root_token(file: Path) -> str:
    """The environment's comes first, as pods share a secret and not a disk."""
    token = os.environ.get("FRESHLINE_ROOT_TOKEN") or (file.read_text().strip() if file.exists() else "")
    token = token or f"fl_{secrets.token_urlsafe(32)}"
    if len(token) < _MIN_ROOT_TOKEN_CHARS:
        raise Invalid(f"the root token needs at least {_MIN_ROOT_TOKEN_CHARS} characters")
    file.parent.mkdir(0o700, parents=True, exist_ok=True)
    draft = file.with_suffix(".new")
    draft.touch(0o600)
    draft.write_text(token)
    draft.replace(file)
    return token
