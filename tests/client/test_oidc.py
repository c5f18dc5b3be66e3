"""Tokens from an identity provider."""

import asyncio
import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from freshline.errors import Unauthenticated, Unavailable
from freshline_core.clock import SECOND_US, system_clock
from freshline_core.config import OidcConfig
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


def admit(provider, token, *entries):
    providers = [OidcConfig(issuer=provider.issuer, audience="freshline", **entry) for entry in entries or [{}]]
    return asyncio.run(SignIn(system_clock).caller(token, providers))


@pytest.mark.parametrize(
    ("require", "good", "bad"),
    [
        ({"hd": "example.com"}, {"hd": "example.com"}, {"hd": "example.com.example.org"}),
        ({"azp": ["web", "cli"]}, {"azp": "cli"}, {"azp": {"cli": 1}}),
        ({"groups": "staff"}, {"groups": ["x", "staff"]}, {"groups": "former staff"}),
        ({"realm.roles": "lead", "org": 7}, {"realm": {"roles": ["lead"]}, "org": "7"}, {"org": 7}),
        ({"mfa": True}, {"mfa": True}, {"mfa": 1}),
        ({"scope": "search"}, {"scope": "openid search"}, {"scope": "research"}),
        ({"email": "a@example.com"}, {"email": "a@example.com"}, {"email": "a@example.com", "email_verified": False}),
    ],
)
def test_claims_can_be_required(provider, require, good, bad):
    assert admit(provider, provider.token(**good), {"require": require}).roles == ["reader"]
    for claims in (bad, {}):
        with pytest.raises(Unauthenticated, match=f"`{next(iter(require))}`"):
            admit(provider, provider.token(**claims), {"require": require})


def test_required_claims_choose_among_an_issuers_entries(provider):
    entries = [{"tenant": name, "require": {"hd": f"{name}.example.com"}} for name in "ab"]
    assert [admit(provider, provider.token(hd=f"{name}.example.com"), *entries).tenant for name in "ab"] == ["a", "b"]


@pytest.mark.parametrize(
    ("issuer", "enough"),
    [
        ("https://accounts.google.com", "hd"),
        ("https://Accounts.Google.com:443/", "azp"),
        ("https://token.actions.githubusercontent.com", "repository_owner_id"),
        ("https://gitlab.com", "namespace_id"),
        ("https://login.microsoftonline.com/9188040d-6c67-4c5b-b112-36a304b66dad/v2.0", "sub"),
        ("https://appleid.apple.com", "email"),
    ],
)
def test_an_issuer_that_signs_for_anyone_must_require_who(issuer, enough):
    """Only the settings are read: nothing is fetched."""
    for require in ({}, {"email_verified": True}, {"aud": "a", "ref": "refs/heads/main"}, {enough: []}, {enough: ""}):
        with pytest.raises(ValueError, match="require"):
            OidcConfig(issuer=issuer, audience="a", require=require)
    assert OidcConfig(issuer=issuer, audience="a", require={enough: "x"}).require == {enough: ["x"]}


def test_an_organisations_own_issuer_need_not():
    assert OidcConfig(issuer="https://login.microsoftonline.com/0b1c/v2.0", audience="a").require == {}


@pytest.mark.parametrize(
    ("kind", "claims"),
    [
        ("logout+jwt", {}),
        ("application/SecEvent+JWT", {}),
        (["JWT"], {}),
        ("JWT", {"events": {"http://schemas.openid.net/event/backchannel-logout": {}}}),
        ("JWT", {"typ": "Refresh"}),
        ("JWT", {"typ": "Offline"}),
        ("JWT", {"token_use": "refresh"}),
    ],
)
def test_tokens_that_are_not_for_access_are_refused(provider, kind, claims):
    with pytest.raises(Unauthenticated, match="not for access"):
        admit(provider, jwt.encode(provider.claims(**claims), provider.key, "ES256", {"typ": kind}))


@pytest.mark.parametrize(
    ("kind", "claims"), [(None, {"typ": "ID"}), ("application/at+JWT", {"typ": "Bearer"}), ("JWT", {"token_use": "id"})]
)
def test_access_and_identity_tokens_are_accepted(provider, kind, claims):
    token = jwt.encode(provider.claims(**claims), provider.key, "ES256", {"typ": kind})
    assert admit(provider, token).principals == ["user:ada"]


@pytest.mark.parametrize("claims", [{"_claim_names": {"groups": "src1"}}, {"hasgroups": True}, {"hasgroups": "true"}])
def test_groups_that_did_not_fit_in_the_token_are_an_error(provider, claims):
    token, unused = provider.token(**claims), {"principals": {"sub": "user:"}}
    for entries in ([{}], [unused | {"require": {"groups": "staff"}}, unused]):
        with pytest.raises(Unauthenticated, match="leaves out `groups`"):
            admit(provider, token, *entries)
    assert admit(provider, token, unused).principals == ["user:ada"]


@pytest.mark.parametrize(
    "doubt", [{"email_verified": "False"}, {"email_verified": "0"}, {"verified_email": False}, {"xms_edov": False}]
)
def test_an_unverified_address_is_no_principal_under_any_name(provider, doubt):
    names = {"email": "Bo@example.com", "preferred_username": "bo@example.com", "app/email": "b@example.com"}
    entry = {"principals": dict.fromkeys(["sub", "groups", *names], "")}
    claims = names | {"groups": ["hr@example.com"]}
    assert admit(provider, provider.token(**claims, **doubt), entry).principals == ["ada", "hr@example.com"]
    assert len(admit(provider, provider.token(**claims, **dict.fromkeys(doubt, "true")), entry).principals) == 5


def test_a_nested_address_is_verified_beside_it(provider):
    token = provider.token(profile={"email": "bo@example.com", "email_verified": False})
    assert admit(provider, token, {"principals": {"profile.email": "user:"}}).principals == []


def test_an_address_meets_a_requirement_and_gets_its_roles_in_any_letter_case(provider):
    entry = {"require": {"email": "Ada@example.com"}, "principals": {"email": "user:"}}
    entry["roles"] = {"user:ADA@example.com": ["auditor"]}
    assert admit(provider, provider.token(email="ada@Example.com"), entry).roles == ["reader", "auditor"]
