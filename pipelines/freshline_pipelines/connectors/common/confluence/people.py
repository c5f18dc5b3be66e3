"""Who Confluence's accounts and groups are, and by which principals the readers' tokens know them."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

from freshline_core.access import usual
from freshline_pipelines.connectors.common.confluence.api import Api, Json, WikiSettings
from freshline_pipelines.connectors.common.web.client import Refused

_ACCESS_TYPES = {"all-licensed-users": "user", "authenticated-users": "user", "all-product-admins": "admin"}
"""For an access class, the permission on the whole site whose groups are within it."""


class UserOrGroup(NamedTuple):
    kind: str
    id: str


class People:
    """Asks about each only once."""

    def __init__(self, api: Callable[[], Api], settings: WikiSettings) -> None:
        self._api, self._settings = api, settings
        self._groups: dict[str, str] = {}
        self._accounts: dict[str, Json] = {}
        self.members, self.in_class = cache(self._members), cache(self._in_class)
        self.without_address: set[str] = set()

    def learn(self, users: Iterable[Json] = (), groups: Iterable[Json] = ()) -> list[UserOrGroup]:
        """From replies that describe them in passing."""
        parties = []
        for user in users:
            parties.append(UserOrGroup("user", id_ := user.get("accountId") or ""))
            if user.get("email"):
                self._accounts[id_] = user
        for group in groups:
            parties.append(UserOrGroup("group", group["id"]))
            self._groups[group["id"]] = group["name"]
        return parties

    def display_name(self, account: str) -> str:
        user = self._account(account)
        return str(user.get("displayName") or user.get("publicName") or "someone")

    def principals(self, party: UserOrGroup) -> list[str]:
        own = f"group:{self._group_name(party.id)}" if party.kind == "group" else f"user:{party.id}"
        if own in self._settings.principals or not self._settings.by_email:
            return self._settings.principals.get(own, [own])
        if party.kind == "group":
            return [each for id_ in self.members(party) for each in self.principals(UserOrGroup("user", id_))]
        if address := self._account(party.id).get("email"):
            return [usual(f"user:{address}")]
        if self._account(party.id).get("accountType") != "app":
            self.without_address.add(own)
        return [own]

    def _members(self, party: UserOrGroup) -> frozenset[str]:
        if party.kind == "user":
            return frozenset([party.id])
        members = self._api().all(f"/rest/api/group/{party.id}/membersByGroupId", start=0, limit=200)
        return frozenset(member.id for member in self.learn(users=members) if member.id)

    def _in_class(self, name: str) -> list[UserOrGroup]:
        """Empty where that cannot be told. Guests have a group of their own, and no licence."""
        if not (access_type := _ACCESS_TYPES.get(name.lower().replace("_", "-"))):
            return []
        try:
            groups = [*self._api().all("/rest/api/group", accessType=access_type, start=0, limit=200)]
        except Refused:
            return []
        return self.learn(groups=(each for each in groups if not each["name"].startswith("confluence-guests")))

    def _account(self, id_: str) -> Json:
        if id_ not in self._accounts:
            try:
                self._accounts[id_] = self._api().get("/rest/api/user", accountId=id_)
            except Refused:
                self._accounts[id_] = {}
        return self._accounts[id_]

    def _group_name(self, id_: str) -> str:
        if id_ not in self._groups:
            self._groups[id_] = self._api().get("/rest/api/group/by-id", id=id_)["name"]
        return self._groups[id_]
