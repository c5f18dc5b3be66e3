"""The configuration file. Every key is optional and an unknown key is an error."""

import re
import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self
from urllib.parse import urlsplit

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationError,
    field_validator,
    model_validator,
)

from freshline.api.admin import Role
from freshline.api.common import Name, Principal, Principals
from freshline.errors import Invalid, describe
from freshline_core.clock import Duration
from freshline_core.issuers import identifying_claims

ORIGIN_HOST = r"(?:[A-Za-z0-9_.-]+|\[[0-9A-Fa-f:.]+\])(?::[0-9]{1,5})?"
LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")

_DAY_S = 86_400


def _web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("expected an address that starts with https:// or http://")
    return url


def protected_address(url: str) -> str:
    """An address whose replies cannot be altered on their way."""
    parts = urlsplit(_web_address(url))
    if parts.scheme == "http" and parts.hostname not in LOOPBACK_HOSTS:
        raise ValueError("use https://; plain HTTP is accepted only on loopback")
    return url


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, validate_by_name=True, serialize_by_alias=True)


HOSTED = "hosted:"


def is_hosted(name: str) -> bool:
    return name.startswith(HOSTED)


def label_of(name: str) -> str:
    """What the data, the status and messages call a model: a hosted one's name without its settings."""
    return name.partition(" ")[0] if is_hosted(name) else name


class EndpointConfig(Section):
    """A model that is hosted if it has a `url`."""

    hosted_only: ClassVar = {"url", "api_key_env", "timeout", "concurrency", "batch_size", "max_tokens"}

    model: str | None
    url: Annotated[str, AfterValidator(_web_address)] | None = None
    api_key_env: str | None = Field(default=None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    timeout: Duration = 20
    concurrency: int = Field(default=8, ge=1, le=256)
    """Requests at a time, from each process."""
    batch_size: int = Field(default=32, ge=2, le=1_000)
    max_tokens: int = Field(default=512, ge=64)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if is_hosted(self.model or ""):
            raise ValueError(f"expected a model without `{HOSTED}`; a url is what makes it hosted")
        if not self.url:
            defaults = type(self).model_fields
            if idle := sorted(key for key in self.hosted_only if getattr(self, key) != defaults[key].default):
                raise ValueError(f"{idle[0]} is for a hosted model, so it needs a url")
        elif "model" not in self.model_fields_set or not re.fullmatch(r"\S+", self.model or ""):
            raise ValueError("a url needs a model: the endpoint's name for it, without spaces")
        elif (parts := urlsplit(self.url)).username or parts.password or parts.port == 0 or " " in self.url:
            raise ValueError("expected a url without spaces or a password; the key goes in api_key_env")
        return self

    @property
    def name(self) -> str:
        """All that a process needs to open the model, and no key. Blank if there is none."""
        if not self.url:
            return self.model or ""
        return f"{HOSTED}{self.model} {self.model_dump_json(include={'model', *self.hosted_only})}"

    @classmethod
    def from_name(cls, name: str) -> Self:
        return cls.model_validate_json(name.partition(" ")[2])


class EmbeddingConfig(EndpointConfig):
    hosted_only: ClassVar = EndpointConfig.hosted_only | {"query_prompt", "passage_prompt"}

    model: str = "ibm-granite/granite-embedding-107m-multilingual"
    query_prompt: str = Field(default="", max_length=1_000)
    passage_prompt: str = Field(default="", max_length=64)
    device: Literal["auto", "cpu", "cuda"] = "auto"
    workers: Literal["auto"] | Annotated[int, Field(ge=1, le=1024)] = "auto"
    on_change: Literal["refuse", "reembed"] = "refuse"
    """What a start does when the model's name gives other weights than the data was embedded with."""


class RerankerConfig(EndpointConfig):
    model: str | None = "cross-encoder/ms-marco-MiniLM-L6-v2"
    """`null` turns off the other two as well."""
    strong_model: str | None = "mixedbread-ai/mxbai-rerank-xsmall-v1"
    """Scores the first few again, when the budget allows."""
    reading_model: str | None = "deepset/tinyroberta-squad2"
    """Decides whether the evidence answers the question."""
    device: Literal["cpu", "cuda"] = "cpu"
    """Of the first two."""

    @model_validator(mode="before")
    @classmethod
    def _hosted_downloads_nothing(cls, given: Any) -> Any:
        is_remote = isinstance(given, dict) and given.get("url")
        return {"strong_model": None, "reading_model": None} | given if is_remote else given


class GeneratorConfig(Section):
    """An OpenAI-compatible chat endpoint."""

    url: str
    model: str
    api_key_env: str | None = None
    headers_env: dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9-]+$")], str] = {}
    """More headers, each with the environment variable that holds its value."""
    instructions: str = Field(default="", max_length=10_000)
    """Added to Freshline's own. Claims are checked whatever they say."""
    timeout: Duration = 30
    support_model: str | None = "cross-encoder/nli-deberta-v3-xsmall"
    """Judges whether a claim follows from its passages. `reranker.model: null` turns it off too."""


class StageBudgets(Section):
    """How long work may wait in each stage before the stage is late. Unset ones follow the objective."""

    detection: Duration | None = None
    fetch: Duration | None = None
    processing: Duration | None = None
    embedding: Duration | None = None
    visibility: Duration | None = None


class FreshnessClass(Section):
    objective: Duration = 900
    access_objective: Duration = 300
    max_staleness: Duration | None = _DAY_S
    max_access_staleness: Duration | None = _DAY_S
    on_stale: Literal["abstain", "label", "refetch"] = "abstain"
    on_quarantine: Literal["pass", "block"] = "pass"
    clock_skew: Duration = 5
    budgets: StageBudgets = StageBudgets()

    def budget_s(self, stage: str) -> float:
        return float(getattr(self.budgets, stage) or self.objective)


BUILT_IN_CLASSES = {
    "standard": FreshnessClass(),
    "realtime": FreshnessClass(objective=10, max_staleness=60, max_access_staleness=300),
    "static": FreshnessClass(objective=_DAY_S, max_staleness=None, max_access_staleness=None),
}


def _bare_off(value: object) -> object:
    """Most YAML parsers, such as that of a Serve config file, read `off` without quotes as false."""
    return "off" if value is False else value


EditionRule = Annotated[
    Literal["off", "current", "draft", "superseded", "withdrawn", "archived"], BeforeValidator(_bare_off)
]


class SourceSettings(Section):
    """What every source has, whether it is declared in the file or created over HTTP."""

    class_: Name = Field(default="standard", alias="class")
    allow: Principals | None = None
    shards: int = Field(default=1, ge=1, le=64)
    language: str = Field(default="auto", max_length=32)
    weight: float = Field(default=1, gt=0, le=10)
    recency_half_life: Duration | None = None
    embargo: bool = False
    """A document is a secret until its `valid_from`, whatever time a reader asks about."""
    editions: Annotated[Literal["auto", "on", "off"] | dict[str, EditionRule], BeforeValidator(_bare_off)] = "auto"
    """`auto` is on, but for sources of rows. Rules go by path, and the first that matches counts."""
    originals: Literal["auto", "readers"] = "auto"
    """Under `auto`, a file from which something hidden was left out is for auditors."""
    history: Literal["auditors", "readers"] = "auditors"
    """Who is shown text that has been replaced. An edit may have removed a secret."""


class SourceConfig(SourceSettings):
    """Keys beyond these belong to the source's connector, which checks them."""

    model_config = ConfigDict(extra="allow")

    kind: str = "push"
    tenant: Name = "default"
    interval: Duration | None = None
    max_removed_share: float = Field(default=0.5, gt=0, le=1)


class StorageConfig(Section):
    database: str | None = None
    """A PostgreSQL URL. By default, SQLite files in the data folder."""
    segments: str | None = None
    """An `s3://bucket/prefix` URL. By default, a folder in the data folder."""


class RetentionConfig(Section):
    """`null` keeps for good. The periods of payloads and text start when a revision is replaced or deleted."""

    payloads: Duration | None = 30 * _DAY_S
    old_text: Duration | None = 365 * _DAY_S
    answers: Duration | None = 90 * _DAY_S


class Replicas(Section):
    min: int = Field(default=1, ge=1)
    max: int | None = Field(default=None, ge=1)
    cpus: float = Field(default=0, ge=0)


class ServingConfig(Section):
    gateways: Replicas = Replicas()
    retrievers: Replicas = Replicas()
    rerankers: Replicas = Replicas()
    spread_from: int = Field(default=2_000_000, ge=1)
    """The number of passages from which a tenant's shards are spread over the Retrievers."""
    copies: int = Field(default=2, ge=1)
    """How many Retrievers hold each of those shards."""


class MonitoringConfig(Section):
    canary_interval: Duration | None = 600
    reconcile_interval: Duration | None = 3_600
    objective_window: Duration = _DAY_S
    otlp_endpoint: str | None = None


class WebhookConfig(Section):
    """A receiver for one tenant's outdated answers."""

    url: Annotated[str, AfterValidator(_web_address)]
    secret_env: str
    tenant: Name = "default"


def _claim_values(given: object) -> object:
    values = given if isinstance(given, list) else [given]
    if not values or not all(isinstance(value, str | int) and value != "" for value in values):
        raise ValueError("expected the value that is required, or a list of those that will do")
    return values


class OidcConfig(Section):
    """An identity provider whose tokens are accepted. Every valid token with the required claims is a reader."""

    issuer: Annotated[str, AfterValidator(protected_address)]
    audience: str = Field(min_length=1)
    tenant: Name = "default"
    principals: dict[str, str] = {"sub": "user:", "groups": "group:"}
    """Each claim's values become principals, after this prefix."""
    roles: dict[Principal, list[Role]] = {}
    require: dict[str, Annotated[list[bool | int | str], BeforeValidator(_claim_values)]] = {}
    """A token must have one of the values of each claim."""

    @model_validator(mode="after")
    def _keeps_strangers_out(self) -> Self:
        claims = identifying_claims(self.issuer)
        if claims and self.require.keys().isdisjoint(claims):
            raise ValueError(
                f"{self.issuer} signs tokens for anyone; say whose to accept under `require`, "
                f"with one of {', '.join(claims)}"
            )
        return self


def _web_origin(url: str) -> str:
    """Spelled as a browser spells it."""
    found = re.fullmatch(rf"(https?://{ORIGIN_HOST})/?", url.lower())
    if not found:
        raise ValueError("expected an address with no path, such as https://freshline.example.com")
    return found[1].removesuffix(":443" if found[1].startswith("https:") else ":80")


def _default_data() -> Path:
    return Path(".freshline").resolve()


@dataclass(frozen=True)
class Origin:
    """Where settings came from, so that they can be read again."""

    file: Path | None = None
    folder: Path | None = None
    data: Path | None = None
    default_data: Path = field(default_factory=_default_data)
    node: str | None = None
    """The Ray node that has the file, unless all do."""
    launch: str = field(default_factory=lambda: secrets.token_hex(8), compare=False)
    """Tells one start of the service from the next."""

    def load(self) -> "Config":
        raw, base = (_read_file(self.file), self.file.resolve().parent) if self.file else ({}, Path.cwd())
        config = parse_config({"data": self.default_data} | raw, base)
        sources = dict(config.sources)
        if self.folder:
            if not self.folder.is_dir():
                raise Invalid(f"{self.folder} is not a folder")
            if "docs" in sources:
                raise Invalid(f"sources.docs: {self.file} declares it too; leave out the folder or rename that source")
            sources["docs"] = SourceConfig.model_validate({"kind": "folder", "path": str(self.folder)})
        return config.model_copy(update={"sources": sources, "data": self.data or config.data}).read_from(self)


class Config(Section):
    embedding: EmbeddingConfig = EmbeddingConfig()
    reranker: RerankerConfig = RerankerConfig()
    generator: GeneratorConfig | None = None
    classes: dict[Name, FreshnessClass] = {}
    sources: dict[Name, SourceConfig] = {}
    storage: StorageConfig = StorageConfig()
    retention: RetentionConfig = RetentionConfig()
    redact: list[re.Pattern[str]] = []
    serving: ServingConfig = ServingConfig()
    monitoring: MonitoringConfig = MonitoringConfig()
    ocr: Annotated[Literal["auto", "off"], BeforeValidator(_bare_off)] = "auto"
    webhooks: list[WebhookConfig] = []
    oidc: list[OidcConfig] = []
    public_url: Annotated[str, AfterValidator(_web_origin)] | None = None
    """Where callers reach the service, if that is through a proxy."""
    base: Path = Field(default_factory=Path.cwd)
    """What relative paths start from: the folder of the file."""
    data: Path = Field(default_factory=_default_data)
    _origin: Origin = PrivateAttr(default_factory=Origin)

    @property
    def has_hosted_model(self) -> bool:
        return bool(self.embedding.url or self.reranker.url)

    @property
    def origin(self) -> Origin:
        return self._origin

    def read_from(self, origin: Origin) -> Self:
        copy = self.model_copy()
        copy._origin = origin
        return copy

    @field_validator("classes", "sources", mode="before")
    @classmethod
    def _blank_is_empty(cls, value: object) -> object:
        return {} if value is None else value

    @field_validator("webhooks", "oidc", mode="before")
    @classmethod
    def _blank_is_none(cls, value: object) -> object:
        return [] if value is None else value

    @model_validator(mode="after")
    def _classes_exist(self) -> Self:
        for name, source in self.sources.items():
            try:
                self.freshness_class(source.class_)
            except Invalid as error:
                raise ValueError(f"sources.{name}.{error}") from None
        return self

    def freshness_class(self, name: str) -> FreshnessClass:
        known = BUILT_IN_CLASSES | self.classes
        if name not in known:
            raise Invalid(f"class: there is no class {name!r}; choose from {', '.join(sorted(known))}")
        return known[name]

    def scan_interval_s(self, name: str) -> float:
        """Unless it is set, often enough that one missed scan makes the source neither late nor stale."""
        source = self.sources[name]
        rules = self.freshness_class(source.class_)
        limits_s = (rules.objective, rules.access_objective, rules.max_staleness, rules.max_access_staleness)
        return source.interval or min(60, *(limit_s / 3 for limit_s in limits_s if limit_s))


# As in JSON. YAML 1.1 would read the country NO as false, the postcode 01234 as 668, and 12:30 as 750.
_PLAIN_SCALARS = {
    "tag:yaml.org,2002:bool": r"true|True|TRUE|false|False|FALSE",
    "tag:yaml.org,2002:int": r"[-+]?(0|[1-9][0-9]*)",
    "tag:yaml.org,2002:float": r"[-+]?(0|[1-9][0-9]*)?\.[0-9]+([eE][-+]?[0-9]+)?",
}


class _StrictLoader(yaml.SafeLoader):
    """YAML lets a repeated key replace the first, which could silently drop an `allow`."""

    yaml_implicit_resolvers: ClassVar = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag not in _PLAIN_SCALARS]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


for _tag, _pattern in _PLAIN_SCALARS.items():
    _StrictLoader.add_implicit_resolver(_tag, re.compile(f"({_pattern})$"), None)


def load_config(file: Path | None = None, *, folder: Path | None = None, data: Path | None = None) -> Config:
    """The file's settings, with the command line's on top."""
    # The file is not resolved: Kubernetes changes one by pointing its link elsewhere.
    return Origin(file and file.absolute(), folder and folder.resolve(), data and data.resolve()).load()


def _read_file(file: Path) -> dict[str, Any]:
    try:
        with file.open("rb") as stream:
            raw = yaml.load(stream, _StrictLoader) or {}
    except (OSError, yaml.YAMLError) as error:
        raise Invalid(f"cannot read {file}: {error}") from None
    if not isinstance(raw, dict):
        raise Invalid(f"{file}: expected keys such as `sources:` at the top")
    return raw


def _refuse_blank_access(raw: dict[str, Any]) -> None:
    """An `allow:` whose entries have been commented out reads as null, which would open the source to everyone."""
    sources = raw.get("sources")
    for name, source in sources.items() if isinstance(sources, dict) else ():
        if isinstance(source, dict) and source.get("allow", ()) is None:
            raise Invalid(f"sources.{name}.allow: it is blank; write [] for no one, or leave it out for everyone")


def parse_config(raw: dict[str, Any], base: Path) -> Config:
    _refuse_blank_access(raw)
    try:
        config = Config.model_validate(raw)
    except ValidationError as error:
        raise Invalid(describe(error.errors())) from None
    base = base / raw.get("base", "")
    return config.model_copy(update={"base": base, "data": base / config.data})
