"""Tokens from an identity provider."""

import asyncio
import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from freshline.clock import SECOND_US, system_clock
from freshline.config import OidcConfig
from freshline.errors import Unauthenticated, Unavailable
from freshline_serve.oidc import SignIn
from tests.provider import Provider


class Door:
    def __init__(self, provider, runner):
        self.later_s, self._runner = 0, runner
        self._sign_in = SignIn(lambda: system_clock() + self.later_s * SECOND_US)
        principals = {"sub": "user:", "groups": "group:", "realm.roles": "role:", "email": "mail:"}
        self._providers = [
            OidcConfig(issuer=provider.issuer, audience="other", tenant="other"),
            OidcConfig(
                issuer=provider.issuer, audience="freshline", principals=principals, roles={"group:sre": ["operator"]}
            ),
        ]

    def __call__(self, token):
        return self._runner.run(self._sign_in.caller(token, self._providers))


@pytest.fixture
def provider():
    with Provider() as running:
        yield running


@pytest.fixture
def door(provider):
    with asyncio.Runner() as runner:
        yield Door(provider, runner)


def test_claims_become_principals_and_roles(provider, door):
    ada = door(provider.token(groups=["sre", 7], realm={"roles": "lead"}, email="a@example.com", email_verified=False))
    assert ada.principals == ["user:ada", "group:sre", "group:7", "role:lead"]
    assert (ada.roles, ada.tenant, ada.info().id) == (["reader", "operator"], "default", f"{provider.issuer}#ada")
    root = door(provider.token(sub="root", aud=["elsewhere", "other"]))
    assert (root.roles, root.tenant, root.token_id) == (["reader"], "other", f"{provider.issuer}#root")
    assert provider.fetches == 1


@pytest.mark.parametrize("algorithm", ["RS256", "PS384"])
def test_a_key_need_not_name_its_algorithm_nor_a_token_its_key(provider, door, algorithm):
    provider.rotate("rsa", rsa.generate_private_key(65_537, 2_048), algorithm)
    assert door(jwt.encode(provider.claims(), provider.key, algorithm)).principals == ["user:ada"]


def test_what_is_wrong_is_refused(provider, door):
    now, kid = int(time.time()), {"kid": provider.key_id}
    claims = [{"iss": "https://example.com"}, {"iss": None}, {"aud": "x"}, {"aud": None}, {"sub": None}]
    claims += [{"exp": now - 1}, {"exp": None}, {"exp": "soon"}, {"nbf": now + 600}, {"iat": now + 600}]
    claims += [{"groups": ["a\0"]}, {"sub": "a" * 600}]
    tokens = [provider.token(**each) for each in claims]
    tokens += [
        jwt.encode(provider.claims(), ec.generate_private_key(ec.SECP256R1()), "ES256", kid),
        jwt.encode(provider.claims(), ec.generate_private_key(ec.SECP384R1()), "ES384", kid),
        jwt.encode(provider.claims(), "s" * 32, "HS256", kid),
        jwt.encode(provider.claims(), None, "none", kid),
        "ey.not.json",
    ]
    for token in tokens:
        with pytest.raises(Unauthenticated):
            door(token)


def test_a_new_key_works_at_once_and_a_withdrawn_one_stops(provider, door):
    door(first := provider.token())
    provider.rotate("second")
    door(second := provider.token())
    with pytest.raises(Unauthenticated):
        door(first)
    provider.rotate("third")
    door.later_s = 301
    with pytest.raises(Unauthenticated):
        door(second)


def test_unknown_keys_do_not_flood_the_provider(provider, door):
    for number in range(20):
        with pytest.raises(Unauthenticated):
            door(jwt.encode(provider.claims(), provider.key, "ES256", {"kid": str(number)}))
    assert provider.fetches < 10


def test_keys_outlast_a_short_outage_only(provider, door):
    door(token := provider.token())
    provider.is_down, door.later_s = True, 600
    assert door(token).principals == ["user:ada"]
    door.later_s = 4_000
    with pytest.raises(Unavailable, match="503"):
        door(token)
    provider.is_down = False
    assert door(token).principals == ["user:ada"]


@pytest.mark.parametrize(("key", "cause"), [("issuer", "calls itself"), ("jwks_uri", "https://")])
def test_discovery_is_checked(provider, door, key, cause):
    provider.discovery[key] = provider.discovery[key].replace("127.0.0.1", "127.0.0.2")
    with pytest.raises(Unavailable, match=cause):
        door(provider.token())
