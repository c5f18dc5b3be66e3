"""People who bring a token from an OpenID Connect provider."""

import asyncio
import math
from collections import deque
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

import httpx
import jwt
from pydantic import BaseModel, TypeAdapter, ValidationError

from freshline.api.admin import Role
from freshline.api.common import Principals
from freshline.errors import Unauthenticated, Unavailable, describe
from freshline_core.access import usual
from freshline_core.clock import SECOND_US, Clock
from freshline_core.config import LOOPBACK_HOSTS, OidcConfig, protected_address
from freshline_core.ledger.tokens import Caller
from freshline_serve.claims import Claims, admitting, check_kind, principals

# None with a shared secret: a provider's keys are public, so anyone could sign with one.
_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
_CLOCK_SKEW_S = 10
_LAST_SECOND = 253_402_300_799  # Of the year 9999.
_FETCH_TIMEOUT_S = 5
_REFRESH_US = 300 * SECOND_US
_OUTAGE_US = 3_600 * SECOND_US
"""How long keys are trusted while their provider cannot be reached."""
_FETCHES, _FETCH_WINDOW_US = 3, 10 * SECOND_US
"""Anyone can name an unknown key, and so ask for a fetch."""

_PRINCIPALS: TypeAdapter[list[str]] = TypeAdapter(Principals)

Jwk = dict[str, Any]


class _Discovery(BaseModel):
    issuer: str
    jwks_uri: str


class _KeySet(BaseModel):
    keys: list[Jwk]


class SignIn:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._keys: dict[str, _Keys] = {}

    async def caller(self, token: str, providers: Sequence[OidcConfig]) -> Caller:
        try:
            unchecked = jwt.decode_complete(token, options={"verify_signature": False})
            entries, header = _entries_for(unchecked["payload"], providers), unchecked["header"]
            provider = entries[0]
            if header.get("alg") not in _ALGORITHMS:
                raise Unauthenticated(f"the token's algorithm is not one of {', '.join(_ALGORITHMS)}")
            if provider.issuer not in self._keys:
                self._keys[provider.issuer] = _Keys(provider.issuer, self._clock)
            keys = await self._keys[provider.issuer].named(header.get("kid"))
            claims = _verified(token, header["alg"], keys, provider)
            check_kind(header, claims)
            return self._person(claims, admitting(claims, entries))
        except jwt.PyJWTError as error:
            raise Unauthenticated(f"the token is not valid: {error}") from None

    def _person(self, claims: Claims, provider: OidcConfig) -> Caller:
        expires_us, now_us = min(int(claims["exp"]), _LAST_SECOND) * SECOND_US, self._clock()
        if expires_us <= now_us:
            raise Unauthenticated("the token has expired")
        try:
            *named, person = _PRINCIPALS.validate_python(
                [*principals(claims, provider), f"{provider.issuer}#{claims['sub']}"]
            )
        except ValidationError as error:
            raise Unauthenticated(describe(error.errors(), ("the token's principals",))) from None
        held = {*map(usual, named)}
        roles: list[Role] = [
            "reader",
            *(role for who, its in provider.roles.items() if usual(who) in held for role in its),
        ]
        issued_us = max(int(claims["iat"]) * SECOND_US, 0) if "iat" in claims else now_us
        return Caller(person, provider.tenant, list(dict.fromkeys(roles)), named, None, expires_us, issued_us)


def _entries_for(claims: Claims, providers: Sequence[OidcConfig]) -> list[OidcConfig]:
    issuers = [provider for provider in providers if provider.issuer == claims.get("iss")]
    audiences = claims["aud"] if isinstance(claims.get("aud"), list) else [claims.get("aud")]
    if entries := [provider for provider in issuers if provider.audience in audiences]:
        return entries
    raise Unauthenticated(f"the token's {'audience' if issuers else 'issuer'} is not one that `oidc` names")


def _verified(token: str, algorithm: str, keys: list[Jwk], provider: OidcConfig) -> Claims:
    for key in keys:
        try:
            return jwt.decode(
                token,
                jwt.PyJWK(key, key.get("alg", algorithm)),
                _ALGORITHMS,
                {"require": ["exp", "sub"]},
                audience=provider.audience,
                issuer=provider.issuer,
                leeway=_CLOCK_SKEW_S,
            )
        except (jwt.InvalidSignatureError, jwt.InvalidAlgorithmError, jwt.InvalidKeyError, jwt.PyJWKError):
            continue
    raise Unauthenticated("the token's signature is not by a key of its issuer")


class _Keys:
    """One issuer's signing keys. They are fetched again when they are old, and when a token names a new one."""

    def __init__(self, issuer: str, clock: Clock) -> None:
        self._issuer, self._clock = issuer, clock
        self._keys: list[Jwk] = []
        self._fetched_us = -math.inf
        self._failure: str | None = None
        self._attempts_us = deque([-math.inf], _FETCHES)
        self._fetching: asyncio.Task[None] | None = None

    async def named(self, key_id: str | None) -> list[Jwk]:
        """All of them, for a token that names none."""
        known = self._usable(key_id)
        if not known or self._clock() - self._fetched_us > _REFRESH_US:
            fetching = self._refresh()
            if fetching and not (known and self._failure):  # A provider that is down is not waited for each time.
                await asyncio.shield(fetching)
                known = self._usable(key_id)
        if not known and self._failure:
            raise Unavailable(f"the keys of {self._issuer} cannot be fetched: {self._failure}")
        return known

    def _usable(self, key_id: str | None) -> list[Jwk]:
        if self._clock() - self._fetched_us > _OUTAGE_US:
            return []
        return [key for key in self._keys if key.get("use", "sig") == "sig" and key_id in (None, key.get("kid"))]

    def _refresh(self) -> asyncio.Task[None] | None:
        now_us = self._clock()
        if not self._fetching and now_us - self._attempts_us[0] > _FETCH_WINDOW_US:
            self._attempts_us.append(now_us)
            self._fetching = asyncio.create_task(self._fetch())
        return self._fetching

    async def _fetch(self) -> None:
        try:
            self._keys = await asyncio.wait_for(asyncio.to_thread(_download, self._issuer), 2 * _FETCH_TIMEOUT_S)
            self._fetched_us, self._failure = self._clock(), None
        except ValidationError as error:
            self._failure = describe(error.errors())
        except (httpx.HTTPError, httpx.InvalidURL, ValueError, TimeoutError) as error:
            self._failure = str(error).partition("\n")[0] or type(error).__name__
        finally:
            self._fetching = None


def _download(issuer: str) -> list[Jwk]:
    with httpx.Client(timeout=_FETCH_TIMEOUT_S, trust_env=urlsplit(issuer).hostname not in LOOPBACK_HOSTS) as http:
        response = http.get(f"{issuer.rstrip('/')}/.well-known/openid-configuration").raise_for_status()
        found = _Discovery.model_validate_json(response.content)
        if found.issuer != issuer:
            raise ValueError(f"it calls itself {found.issuer}")
        response = http.get(protected_address(found.jwks_uri)).raise_for_status()
        return _KeySet.model_validate_json(response.content).keys
