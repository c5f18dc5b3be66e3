"""The files under a prefix of an S3 bucket. S3 has no rename, so a moved object is a new document."""

import re
from collections.abc import Mapping
from datetime import timedelta
from functools import cached_property
from typing import Any, Literal

from obstore import exceptions
from obstore.store import S3Store
from pydantic import Field

from freshline.clock import Duration
from freshline_pipelines.connectors.common.files import FileSettings, Rules, refuse_if_large, version_of
from freshline_pipelines.connectors.common.settings import Variable, secret
from freshline_pipelines.connectors.contract import Connector, Item, Known, Listing, Record, SourceError, Vanished

_ERRORS = (exceptions.BaseError, OSError, ValueError)


class S3Settings(FileSettings):
    url: str = Field(pattern=r"^s3://[\w.-]+(/.*)?$")
    region: str = Field("us-east-1", pattern=r"^[\w-]+$")
    endpoint: str | None = Field(None, pattern=r"^https?://[^\s@]+$")
    credentials: Literal["keys", "role", "anonymous"] = "keys"
    """Only `role` lets the client ask the cloud's metadata service."""
    access_key_env: Variable = "AWS_ACCESS_KEY_ID"
    secret_key_env: Variable = "AWS_SECRET_ACCESS_KEY"
    session_token_env: Variable | None = None
    timeout: Duration = 60


class S3(Connector[S3Settings]):
    Settings = S3Settings

    def list(self, known: Mapping[str, Known], cursor: Mapping[str, Any]) -> Listing:
        rules, listing = Rules(self.settings), Listing()
        try:
            for page in self._store.list(chunk_size=1000):
                for entry in page:
                    if rules.admits(path := entry["path"]):
                        version = f"{entry['last_modified'].timestamp()} {entry['e_tag'] or ''}"
                        listing.items.append(rules.item(path, path, version, entry["size"]))
        except _ERRORS as error:
            listing.incomplete = f"cannot list {self.settings.url}: {_cause(error)}"
        listing.skipped = rules.skipped
        return listing

    def fetch(self, item: Item) -> Record:
        refuse_if_large(item.size)
        e_tag = version_of(item).partition(" ")[2]
        try:
            result = self._store.get(item.locator, options={"if_match": e_tag} if e_tag else {})
            changed_at = result.meta["last_modified"]
            return self.settings.record(item.locator, bytes(result.bytes()), changed_at)
        except (exceptions.PermissionDeniedError, exceptions.UnauthenticatedError) as error:
            raise SourceError(f"cannot read the object: {_cause(error)}") from None
        except _ERRORS:
            raise Vanished from None  # Replaced, deleted or out of reach for now: none is the document's fault.

    def __getstate__(self) -> dict[str, Any]:
        """The store holds secrets, which each worker reads from its own environment."""
        return {name: value for name, value in vars(self).items() if name != "_store"}

    @cached_property
    def _store(self) -> S3Store:
        settings, timeout = self.settings, timedelta(seconds=self.settings.timeout)
        bucket, _, prefix = settings.url.removeprefix("s3://").partition("/")
        options: dict[str, Any] = {"region": settings.region, "skip_signature": settings.credentials == "anonymous"}
        if settings.endpoint:
            options["endpoint"] = settings.endpoint
        if settings.credentials == "keys":
            options["access_key_id"] = secret(settings.access_key_env)
            options["secret_access_key"] = secret(settings.secret_key_env)
            if settings.session_token_env:
                options["session_token"] = secret(settings.session_token_env)
        return S3Store(
            bucket,
            prefix=prefix.strip("/") or None,
            client_options={"allow_http": (settings.endpoint or "").startswith("http:"), "timeout": timeout},
            retry_config={"max_retries": 2, "retry_timeout": timeout},
            **options,
        )


def _cause(error: Exception) -> str:
    """Only S3's code for it: the rest of the reply may quote the request's credentials."""
    code = re.search(r"<Code>(\w+)</Code>", str(error))
    return code[1] if code else f"no usable answer ({type(error).__name__}); check endpoint and region"


CONNECTOR = S3
