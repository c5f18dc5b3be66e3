"""What an identity provider's token says of its bearer."""

import re
from collections.abc import Sequence
from typing import Any

from freshline.errors import Unauthenticated
from freshline_core.access import usual
from freshline_core.config import OidcConfig

Claims = dict[str, Any]

_FOR_ACCESS = re.compile(r"(application/)?(jwt|jws|jose|bearer|(at|id|id_token)\+jwt)", re.IGNORECASE)
_KIND_CLAIMS = ("typ", "type", "token_use", "token_type", "tokenType", "tokenName")
_OTHER_KIND = re.compile(r"refresh|offline|logout|reset|verif(y|ication)", re.IGNORECASE)
_ADDRESS_VERIFIED = ("email_verified", "verified_email", "xms_edov")
_SPACED = ("scope", "scp")


def check_kind(header: Claims, claims: Claims) -> None:
    """A provider signs notices too, such as of a logout, with the same key and for the same audience."""
    if (
        not _FOR_ACCESS.fullmatch(str(header.get("typ") or "jwt"))
        or "events" in claims
        or any(_OTHER_KIND.match(str(claims.get(name))) for name in _KIND_CLAIMS)
    ):
        raise Unauthenticated("the token is of a kind that is not for access; send an access token or an ID token")


def admitting(claims: Claims, entries: Sequence[OidcConfig]) -> OidcConfig:
    """The first whose required claims the token has."""
    lacking = []
    for entry in entries:
        if not (unmet := [name for name, wanted in entry.require.items() if not _has(claims, name, wanted)]):
            return entry
        lacking.append(f"`{unmet[0]}`")
    raise Unauthenticated(f"the token's {' or '.join(dict.fromkeys(lacking))} is not one that `oidc` requires")


def principals(claims: Claims, entry: OidcConfig) -> list[str]:
    return [
        prefix + str(value)
        for name, prefix in entry.principals.items()
        for value in _values(claims, name)
        if not isinstance(value, bool)
    ]


def _has(claims: Claims, name: str, wanted: Sequence[str | int]) -> bool:
    found = [*map(_spelt, _values(claims, name))]
    return not {*map(_spelt, wanted)}.isdisjoint(" ".join(found).split() if name in _SPACED else found)


def _spelt(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else usual(str(value))


def _values(claims: Claims, name: str) -> list[str | int]:
    """A name with dots is a claim's own, or else a path, as in Keycloak's `realm_access.roles`."""
    *path, last = [name] if name in claims else name.split(".")
    _check_whole(claims, name)
    holder: Any = claims
    for part in path:
        holder = holder.get(part) if isinstance(holder, dict) else None
    if not isinstance(holder, dict) or _denies(holder, f"{last}_verified"):
        return []
    found = holder[last] if isinstance(holder.get(last), list) else [holder.get(last)]
    values = [value for value in found if isinstance(value, str | int) and value != ""]
    if not _denies(claims, *_ADDRESS_VERIFIED):
        return values
    # An address that the person merely typed, which may also be their user name.
    typed = str(claims.get("email", "")).casefold()
    return (
        [] if last.lower().endswith(("mail", "mails")) else [each for each in values if str(each).casefold() != typed]
    )


def _denies(claims: Claims, *names: str) -> bool:
    return any(name in claims and str(claims[name]).lower() not in ("true", "1") for name in names)


def _check_whole(claims: Claims, name: str) -> None:
    """Past 200 groups, Entra names a place to ask instead of listing them."""
    elsewhere = claims.get("_claim_names")
    is_elsewhere = isinstance(elsewhere, dict) and not elsewhere.keys().isdisjoint((name, name.partition(".")[0]))
    if is_elsewhere or (name == "groups" and name not in claims and str(claims.get("hasgroups")).lower() == "true"):
        raise Unauthenticated(
            f"the token leaves out `{name}`, as the provider does when there are too many; "
            "have it send only those that are assigned to the application"
        )
