"""A Kafka topic of Debezium's envelopes, or of events as a push takes them. The topic is all that there is to read."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal, Self

import orjson
from pydantic import Field, model_validator

from freshline_core.clock import Duration
from freshline_core.ledger.sources.policies import AccessFrom
from freshline_core.shards.changes import Change
from freshline_core.shards.events import read_event
from freshline_pipelines.connectors.common.kafka.debezium import EnvelopeReader
from freshline_pipelines.connectors.common.rows.mapping import Column, RowConnector, RowSettings
from freshline_pipelines.connectors.common.settings import OneOrMore, Text, Variable, secret
from freshline_pipelines.connectors.contract import CANARY, Known, Listing, Log, SourceError, Subscriber


class KafkaSettings(RowSettings):
    brokers: Annotated[OneOrMore[Text], Field(min_length=1)]
    topic: str = Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")
    format: Literal["debezium", "events"] = "debezium"
    key: OneOrMore[Column] = Field(default_factory=list)
    options: dict[Text, str | int | bool] = Field(default_factory=dict)
    """librdkafka's, such as `security.protocol`."""
    options_env: dict[Text, Variable] = Field(default_factory=dict)
    tombstone_retention: Duration = 86_400
    """The topic's `delete.retention.ms`."""
    canary: bool = False

    @model_validator(mode="after")
    def _can_be_followed(self) -> Self:
        if secrets := [name for name in self.options if name.endswith(("password", "secret", "key.pem"))]:
            raise ValueError(f"options: {secrets[0]} is a secret; name its variable under options_env")
        if self.format == "events" and (
            idle := sorted(self.model_fields_set & {*RowSettings.model_fields} - {"metadata"})
        ):
            raise ValueError(f"{idle[0]} is for rows, and events say all of that themselves")
        if self.columns.snapshot_at:
            raise ValueError("columns.snapshot_at: the topic says how recent its rows are")
        if self.canary and self.format != "events":
            raise ValueError("canary: only Debezium writes to its topics")
        return self


class Kafka(RowConnector[KafkaSettings]):
    Settings = KafkaSettings
    SCOPE: ClassVar[set[str]] = {*RowConnector.SCOPE, "topic", "format", "key"}
    LOG, IS_LISTED = "whole", False

    @property
    def access_from(self) -> AccessFrom:
        return "grants" if self.settings.format == "events" else super().access_from

    def list(self, known: Mapping[str, Known], cursor: Mapping[str, Any]) -> Listing:
        raise SourceError("a topic has no listing")

    def follow(self, cursor: Mapping[str, Any], subscriber: Subscriber) -> Log:
        from freshline_pipelines.connectors.common.kafka.log import TopicLog

        settings = self.settings
        decode = self._events if settings.format == "events" else EnvelopeReader(settings).changes
        return TopicLog(self._options, settings.topic, settings.tombstone_retention, decode, cursor, subscriber)

    def forced(self, cursor: Mapping[str, Any]) -> dict[str, Any]:
        from freshline_pipelines.connectors.common.kafka.log import forced

        return forced(cursor)

    @property
    def canary_locator(self) -> str | None:
        return CANARY if self.settings.canary else None

    def write_canary(self, text: str | None) -> None:
        from freshline_pipelines.connectors.common.kafka.log import produce

        event = {"id": CANARY, **({"op": "upsert", "text": text, "allow": []} if text else {"op": "delete"})}
        produce(self._options, self.settings.topic, CANARY, orjson.dumps(event))

    @property
    def _options(self) -> dict[str, Any]:
        secrets = {name: secret(variable) for name, variable in self.settings.options_env.items()}
        ours = {"bootstrap.servers": ",".join(self.settings.brokers), "allow.auto.create.topics": False}
        return {"client.id": "freshline", "enable.metrics.push": False, **self.settings.options, **secrets, **ours}

    def _events(self, key: bytes | None, value: bytes | None, blank: Change) -> Iterator[Change]:
        """A message's key, if it has one, is the id of the document that its tombstone deletes."""
        id = key.decode(errors="replace") if key else None
        try:
            raw = orjson.loads(value) if value else {"op": "delete", "id": id}
        except orjson.JSONDecodeError:
            raw = None
        change = read_event({"id": id} | raw if isinstance(raw, dict) else {"id": id, "?": None}, blank.observed_us)
        if not isinstance(change, Change):
            raise SourceError("it is no event in JSON, or has no id")
        if not isinstance(raw, dict):
            change = replace(change, malformed="the message is no event in JSON")
        if (content := change.content) and self.settings.metadata:
            change = replace(change, content=replace(content, metadata={**content.metadata, **self.settings.metadata}))
        yield replace(change, ticket=blank.revision, logged_us=blank.logged_us, offset=None, partition=None)


CONNECTOR = Kafka
