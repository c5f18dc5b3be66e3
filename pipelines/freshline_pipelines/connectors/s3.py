"""The files under a prefix of an S3 bucket. S3 has no rename, so a moved object is a new document.

A key is any text, such as `a//b` or `/c`. botocore takes it so, where libraries that model paths refuse the bucket.
"""

from collections.abc import Collection, Mapping
from functools import cached_property, partial
from typing import Any, ClassVar, Literal

import botocore.config
import botocore.session
from botocore.exceptions import BotoCoreError, ClientError
from pydantic import Field

from freshline_core.clock import Duration
from freshline_pipelines.connectors.common.files.source import (
    CANARY_FILE,
    FileConnector,
    FileSettings,
    Rules,
    refuse_if_large,
    version_of,
)
from freshline_pipelines.connectors.common.settings import Variable, secret
from freshline_pipelines.connectors.common.web.client import retry_in_s
from freshline_pipelines.connectors.contract import Item, Known, Listing, Record, SourceError, Vanished

_ERRORS = (BotoCoreError, ClientError)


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
    canary: bool = False

    @property
    def place(self) -> tuple[str, str]:
        """The bucket, and the prefix with its slash."""
        bucket, _, prefix = self.url.removeprefix("s3://").partition("/")
        return bucket, f"{prefix.strip('/')}/".lstrip("/")


class S3(FileConnector[S3Settings]):
    Settings = S3Settings
    SCOPE: ClassVar[set[str]] = {"url"}

    def list(self, known: Mapping[str, Known], cursor: Mapping[str, Any]) -> Listing:
        (bucket, prefix), rules, items, problem = self.settings.place, Rules(self.settings), [], None
        # Keys come in order, so a listing that breaks off has covered those up to the last. Not in directory buckets.
        last, is_in_order = "", not bucket.endswith("--x-s3")
        try:
            for page in self._client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix):
                self.step()
                if "IsTruncated" not in page or (page["IsTruncated"] and not page.get("NextContinuationToken")):
                    problem = f"cannot list {self.settings.url}: the reply is not a whole listing; check endpoint"
                    is_in_order = False
                for entry in page.get("Contents", []):
                    last, is_in_order = entry["Key"], is_in_order and last < entry["Key"]
                    if not entry["Key"].endswith("/") and rules.admits(path := entry["Key"].removeprefix(prefix)):
                        items.append(_item(rules, path, entry))
        except _ERRORS as error:
            problem = f"cannot list {self.settings.url}: {_cause(error)}"
        listing = rules.listing(items, known)
        listing.incomplete = problem
        if problem and last and is_in_order:
            listing.unreached = {id_ for id_, document in known.items() if prefix + document.locator > last}
        return listing

    def look(self, locators: Collection[str], known: Mapping[str, Known]) -> Listing | None:
        """A key comes first among those that begin with it. A HEAD would give its time less exactly."""
        (bucket, prefix), rules, items = self.settings.place, Rules(self.settings), []
        try:
            for path in filter(rules.admits, locators):
                found = self._client.list_objects_v2(Bucket=bucket, Prefix=prefix + path, MaxKeys=1).get("Contents", [])
                items += [_item(rules, path, entry) for entry in found if entry["Key"] == prefix + path]
        except _ERRORS:
            return None
        return Listing(items)

    @property
    def canary_locator(self) -> str | None:
        return CANARY_FILE if self.settings.canary else None

    def write_canary(self, text: str | None) -> None:
        self.require_canary_admitted()
        bucket, prefix = self.settings.place
        write = partial(self._client.put_object, Body=text.encode()) if text else self._client.delete_object
        try:
            write(Bucket=bucket, Key=prefix + CANARY_FILE)
        except _ERRORS as error:
            raise SourceError(f"cannot write {CANARY_FILE}: {_cause(error)}") from None

    def fetch(self, item: Item) -> Record:
        refuse_if_large(item.size)
        (bucket, prefix), e_tag = self.settings.place, version_of(item).partition(" ")[2]
        try:
            reply = self._client.get_object(
                Bucket=bucket, Key=prefix + item.locator, **{"IfMatch": e_tag} if e_tag else {}
            )
            return self.settings.record(item.locator, reply["Body"].read(), reply.get("LastModified"))
        except _ERRORS as error:
            if isinstance(error, ClientError) and error.response["ResponseMetadata"]["HTTPStatusCode"] in (
                400,
                401,
                403,
            ):
                raise SourceError(f"cannot read the object: {_cause(error)}") from None
            raise Vanished from None  # Replaced, deleted or out of reach for now: none is the document's fault.

    @cached_property
    def _client(self) -> Any:
        settings, keys = self.settings, {}
        if settings.credentials == "keys":
            keys["aws_access_key_id"] = secret(settings.access_key_env)
            keys["aws_secret_access_key"] = secret(settings.secret_key_env)
            if settings.session_token_env:
                keys["aws_session_token"] = secret(settings.session_token_env)
        config = botocore.config.Config(
            signature_version=botocore.UNSIGNED if settings.credentials == "anonymous" else "s3v4",
            connect_timeout=settings.timeout,
            read_timeout=settings.timeout,
            retries={"mode": "standard", "total_max_attempts": 1},
            defaults_mode="legacy",  # `auto` would ask the metadata service where we are.
        )
        session = botocore.session.get_session()
        client = session.create_client("s3", settings.region, endpoint_url=settings.endpoint, config=config, **keys)
        client.meta.events.register("needs-retry.s3", self._retry_in_s)
        return client

    def _retry_in_s(self, response: Any, attempts: int, **_: Any) -> float | None:
        """botocore's own retries pass over `Retry-After`. No reply at all counts as a 503."""
        status, headers = (response[0].status_code, response[0].headers) if response else (503, {})
        return retry_in_s(self.settings.url, status, headers.get("retry-after"), attempts)


def _item(rules: Rules, path: str, entry: Mapping[str, Any]) -> Item:
    return rules.item(path, path, f"{entry['LastModified'].timestamp()} {entry.get('ETag', '')}", entry["Size"])


def _cause(error: Exception) -> str:
    """Only S3's code for it: the rest of the reply may quote the request's credentials."""
    code = error.response.get("Error", {}).get("Code") if isinstance(error, ClientError) else None
    return str(code or f"no usable answer ({type(error).__name__}); check endpoint, region and credentials")


CONNECTOR = S3
