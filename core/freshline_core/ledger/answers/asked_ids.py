"""The ids that a request's filters name, as its record keeps them: by the opaque keys of their documents.

A request can name a document that it is not shown, that was erased, or that is yet to come, so no secret could seal
the id. It is looked up as the record is read, and so is known for just as long as the ledger holds that document.
"""

from collections.abc import Callable, Collection
from typing import Any

from freshline.api.filters import JOINS
from freshline_core.ledger.encryption.sealed import read_sealed
from freshline_core.ledger.schema.tables import documents
from freshline_core.ledger.sql.database import Connection

_MAX_KEYS = 20_000
_KEYS, _IS_NUMBER = "keys", "number"


def without_ids(asked: dict[str, Any], sources: Collection[str], key_of: Callable[[str, str], str]) -> dict[str, Any]:
    """`key_of` takes a source and an id."""
    if not (count := len(_ids(asked))):
        return asked
    if count * len(sources) > _MAX_KEYS:
        sources, asked = (), asked | {"redacted": True}

    def kept(id: str | int) -> dict[str, Any]:
        keys = [key_of(source, str(id)) for source in sources]
        return {_KEYS: keys} if isinstance(id, str) else {_KEYS: keys, _IS_NUMBER: True}

    return _mapped(asked, kept)


def with_ids(connection: Connection, tenant: str, asked: dict[str, Any]) -> tuple[dict[str, Any], bool]:
    """Also gives whether all are known. One that is not gets a stand-in, which likewise matches nothing."""
    if not (named := [each[_KEYS] for each in _ids(asked) if isinstance(each, dict)]):
        return asked, True
    rows = read_sealed(connection, documents, tenant, "key", {key for keys in named for key in keys})
    known = {row["key"]: row["id"] for row in rows}

    def id_of(kept: Any) -> str | int:
        spelled = int if _IS_NUMBER in kept else str
        found = (spelled(known[key]) for key in kept[_KEYS] if key in known)
        return next(found, f"[unknown id {''.join(kept[_KEYS])[:8]}]")

    return _mapped(asked, id_of), not any(known.keys().isdisjoint(keys) for keys in named)


def _ids(asked: dict[str, Any]) -> list[Any]:
    found: list[Any] = []
    _mapped(asked, found.append)
    return found


def _mapped(asked: dict[str, Any], change: Callable[[Any], Any]) -> dict[str, Any]:
    def in_filters(filters: dict[str, Any]) -> dict[str, Any]:
        joined = {join: [*map(in_filters, filters[join])] for join in JOINS if join in filters}
        return filters | joined | ({"$id": in_condition(filters["$id"])} if "$id" in filters else {})

    def in_condition(wanted: Any) -> Any:
        if isinstance(wanted, list):
            return [*map(in_condition, wanted)]
        if isinstance(wanted, dict) and _KEYS not in wanted:
            return wanted | {name: in_condition(wanted[name]) for name in ("not", "all") if name in wanted}
        return change(wanted) if type(wanted) in (str, int, dict) else wanted

    return asked | {"filters": in_filters(asked["filters"])} if asked.get("filters") else asked
