"""Every module here but `contract` is a connector, named after its `kind`. What they share is in `common`."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from pydantic import ValidationError

from freshline.errors import Invalid, describe
from freshline_core.config import Config
from freshline_core.extras import EXTRAS, require_extra
from freshline_pipelines.connectors.contract import Connector, SourceError


def kinds() -> list[str]:
    return [module.name for module in iter_modules(__path__) if not module.ispkg and module.name != "contract"]


def connector_of(kind: str) -> type[Connector[Any]]:
    """A kind that needs a library of its own has an extra of the same name."""
    if kind in EXTRAS:
        try:
            require_extra(kind, f"a source of the kind {kind}")
        except Invalid as error:
            raise SourceError(str(error)) from None
    connector: type[Connector[Any]] = import_module(f"{__name__}.{kind}").CONNECTOR
    return connector


def open_connector(name: str, config: Config) -> Connector[Any]:
    source = config.sources[name]
    if source.kind not in kinds():
        choices = ", ".join(sorted([*kinds(), "push"]))
        raise Invalid(f"sources.{name}.kind: there is no kind {source.kind!r}; choose from {choices}")
    try:
        connector = connector_of(source.kind)
        settings = connector.Settings.model_validate(source.model_extra)
    except SourceError as error:
        raise Invalid(f"sources.{name}: {error}") from None
    except ValidationError as error:
        raise Invalid(describe(error.errors(), ("sources", name))) from None
    return connector(settings, config, name)
