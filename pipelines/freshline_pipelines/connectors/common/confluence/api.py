"""Confluence Cloud's REST API."""

from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any

import httpx
import orjson
from pydantic import Field

from freshline.api.common import Principal
from freshline_pipelines.connectors.common.settings import OneOrMore, Text, secret
from freshline_pipelines.connectors.common.web.client import Session, Url, WebSettings
from freshline_pipelines.connectors.contract import SourceError

Json = Mapping[str, Any]
_Party = Annotated[str, Field(pattern=r"^(user|group):.")]


class WikiSettings(WebSettings):
    url: Url
    email: Text | None = None
    by_email: bool = False
    """Names people as `user:ADDRESS`, and groups by their members."""
    principals: dict[_Party, OneOrMore[Principal]] = Field(default_factory=dict)
    """What to name in place of `group:NAME` or `user:ACCOUNT_ID`."""


class Api:
    def __init__(self, settings: WikiSettings, on_step: Callable[[], None]) -> None:
        basic = None
        if settings.email and settings.token_env:
            basic = f"Basic {b64encode(f'{settings.email}:{secret(settings.token_env)}'.encode()).decode()}"
        self.session = Session(settings, settings.url, basic)
        self.root, self._on_step = settings.url.rstrip("/"), on_step

    def get(self, path: str, **parameters: Any) -> Json:
        self._on_step()
        reply = self.session.get(httpx.URL(self.root + path, params=parameters), {})
        try:
            body: Json = orjson.loads(reply.body)
        except orjson.JSONDecodeError:
            raise SourceError("the reply is cut short, or is not JSON; check url, email and the token") from None
        return body

    def all(self, path: str, **parameters: Any) -> Iterator[Json]:
        """Of a `next` link only the query is used: the API's two versions start their paths at different places."""
        seen = set()
        while (asked := repr(parameters)) not in seen:
            seen.add(asked)
            body = self.get(path, **parameters)
            yield from body["results"]
            if link := body.get("_links", {}).get("next"):
                parameters |= httpx.URL(link).params
            elif "start" in parameters and is_full(body):
                parameters["start"] = int(parameters["start"]) + len(body["results"])
            else:
                return
        raise SourceError("a page of results repeats an earlier one")


def is_full(array: Json) -> bool:
    """Whether a list of the API's first version may go on."""
    return bool(array["results"]) and len(array["results"]) >= array.get("limit", 0)
