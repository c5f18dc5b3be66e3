"""What a listing says of each document that the ledger holds. Nothing here touches storage or the source."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from freshline_core.ledger.sources.policies import Policy
from freshline_pipelines.connectors.contract import Allow, Item, Known, Listing

FEW_REMOVALS = 5


class Absences(NamedTuple):
    """The ids of the known documents that a listing lacks."""

    removed: set[str]
    held: set[str]
    """Gone too, but so many that someone has to confirm it."""
    unreached: set[str]


def absences(listing: Listing, known: Mapping[str, Known], max_share: float, confirmed: set[str]) -> Absences:
    """`confirmed` may be removed however many they are."""
    absent = known.keys() - {item.id for item in listing.items}
    unreached = absent & (listing.unreached or set())
    unasked = absent - unreached - confirmed
    lost, size = len(unasked.difference(old for old, _ in listing.rekeyed)), len(known) - len(absent & confirmed)
    # An unmounted disk or a cut-off export looks just like this.
    is_suspect = lost > max(FEW_REMOVALS, size * max_share) or (not listing.items and len(known) > 1)
    held = unasked if is_suspect else set()
    return Absences(absent - unreached - held, held, unreached)


def access_now(items: Sequence[Item], known: Mapping[str, Known], policy: Policy) -> dict[str, Allow]:
    """The changes of access that need no fetch. Where the text may have changed too, the old text gains no reader."""
    default = policy.allow if policy.access_from != "restrictions" else None
    found = {}
    for item in items:
        if (before := known.get(item.id)) and before.allow != item.allow:
            is_same = before.fingerprint == item.fingerprint
            allow = item.allow if is_same else _in_both(before.allow, item.allow, default)
            if allow != before.allow:
                found[item.id] = allow
    return found


def _in_both(one: Allow, other: Allow, default: Collection[str] | None) -> Allow:
    lists = [set(each) for allow in (one, other) if (each := default if allow is None else allow) is not None]
    return tuple(sorted(set.intersection(*lists)))


def to_fetch(items: Sequence[Item], known: Mapping[str, Known]) -> list[tuple[Item, bool]]:
    """Each with whether it is new. Changes come first, and among them those of access."""
    changed = [item for item in items if item.id in known and known[item.id].fingerprint != item.fingerprint]
    changed.sort(key=lambda item: item.allow == known[item.id].allow)
    return [(item, False) for item in changed] + [(item, True) for item in items if item.id not in known]
