"""Rivals: two documents that answer one question differently, though no name makes them one family.

A family is sure enough to leave an edition out. A rival is only marked, and ranks below the document that it loses to.
"""

import re
from typing import Literal

from freshline_core.editions.labels import Day, compare
from freshline_core.editions.marks import Marks
from freshline_core.editions.pairs import are_for_others, are_periods, may_be_filled_in, may_be_of_their_days
from freshline_core.editions.statements import terms_in
from freshline_core.editions.twins import SERIAL, is_for_a_month, lie_side_by_side, own_folder, swap_names
from freshline_core.editions.voices import Voice
from freshline_core.editions.words import ends_in, has

Loss = Literal["behind", "draft", "future"]

DOUBTED = "a later document says otherwise, and may have replaced it"
"""The `because` of a passage that is in doubt, though its state is `current`."""

_IN_NAME, _IN_TITLE = (re.compile(rf"\b([a-z]{{3,}}) \(?(\d{{1,{digits}}}|[a-z])\b") for digits in (2, 4))
"""A longer number in a file's name is mostly a date."""


def loss(old: Voice, new: Voice, today: Day) -> Loss | None:
    """How the first would give way to the second, were they rivals."""
    a, b = old.marks, new.marks
    # A day that is still to come may be its start, in words that nothing knows.
    is_ahead = compare(b.seen or (), today) > 0 and not _lays_down(b)
    if a.is_declared_current or is_ahead or not _may_win(b, today) or (b.is_informal and not a.is_informal):
        return None
    pending, is_older = _pending(a, today), _is_surely_older(old, new, today)
    if not (pending or is_older):
        return None
    if not old.is_edited_into(new):
        return "behind" if not pending and has_authority(new, old) else None
    if pending and (pending == "future" or not is_older):
        return pending
    is_its_like = a.name == b.name or (a.title and a.title == b.title) or not (a.is_rule or _lays_down(a))
    return "behind" if is_its_like or has_authority(new, old) else None


def may_have_replaced(old: Voice, new: Voice, today: Day) -> bool:
    """It asks less than `loss` does, since all that follows is that both are shown."""
    is_open = not (old.marks.is_declared_current or _pending(old.marks, today))
    return is_open and _may_win(new.marks, today) and _is_older(old, new, today)


def _may_win(marks: Marks, today: Day) -> bool:
    return not (_pending(marks, today) or marks.is_tentative or marks.is_interim)


def _is_older(old: Voice, new: Voice, today: Day) -> bool:
    then, now = day_of(old.marks, today), day_of(new.marks, today)
    return compare(then, now) < 0 if then and now else bool(then) and new.follows(old)


def _is_surely_older(old: Voice, new: Voice, today: Day) -> bool:
    """Any date that may be its own defends it, but for an edit of an FAQ, which seldom checks the other entries."""
    a, b, now = old.marks, new.marks, day_of(new.marks, today)
    defences = () if a.is_informal else (day for day in (a.seen, a.issued) if day and compare(day, today) <= 0)
    is_defended = now and any(compare(day, now) >= 0 for day in defences)
    is_only_touched = now and a.dated and not (b.dated or b.effective)  # It may be a typing error put right.
    began_first = compare(b.effective or b.starts or (), a.effective or a.starts or ()) < 0
    return _is_older(old, new, today) and not (is_defended or is_only_touched or began_first)


def has_authority(new: Voice, old: Voice) -> bool:
    """Anyone may write a later page, ticket or note. It has to lay something down, or say that it follows the other."""
    names = f"{new.marks.path} / {new.marks.title}"
    if has(f"{names} / {old.marks.path}", "releases") or (new.marks.is_record and has(names, "deliberations")):
        return False
    return new.marks.is_rule or _lays_down(new.marks) or new.follows(old) or new.changes(old)


def day_of(marks: Marks, today: Day) -> Day | None:
    """The latest on which it shows that it was in use."""
    for days in ((marks.dated, marks.starts, marks.effective), (marks.touched or marks.issued, marks.named_day)):
        if past := [day for day in days if day and compare(day, today) <= 0]:
            return max(past)
    return None


def _pending(marks: Marks, today: Day) -> Loss | None:
    if marks.starts and not marks.effective and compare(marks.starts, today) > 0:
        return "future"
    return "draft" if marks.is_unsettled else None


def are_look_alikes(old: Voice, new: Voice) -> bool:
    """Whether each is for its own party, site, product or period, so that both hold."""
    a, b = old.marks, new.marks
    if are_for_others(a, b) or _are_numbered_apart(a, b) or _are_filed_apart(old, new):
        return True
    are_records = (a.is_record and b.is_record) or (a.is_of_period and b.is_of_period and not (a.is_rule and b.is_rule))
    if are_records and not (a.is_informal or (_lays_down(a) and _lays_down(b))):
        return True
    if not _may_share_a_template(old, new):
        return False
    has_own_code = _has_titled_code(old) and _has_titled_code(new) and not new.mentions(old.codes[0])
    return lie_side_by_side(a, b) or ((_are_filled_in(a, b) or has_own_code) and not has(a.name, "papers"))


def are_named_apart(old: Voice, new: Voice, today: Day) -> bool:
    """One text under two names may have been renamed, or adapted for another group. Only a reader could tell."""
    a, b = old.marks, new.marks
    if not _may_share_a_template(old, new) or (has(a.name, "papers") and _are_filled_in(a, b)):
        return False
    has_own_subject = [bool((it.titled or it.named) & it.told - other.terms) for it, other in ((old, new), (new, old))]
    if _pending(a, today):  # What sets such a name apart is mostly who drafted it, or why.
        return all(has_own_subject)
    is_parallel = old.named - new.terms and new.named - old.terms
    is_narrower = _is_narrower(new, old) or (_is_narrower(old, new) and not is_stray_copy(old, new))
    return bool(is_parallel or any(has_own_subject) or is_narrower)


def may_be_renamed(old: Voice, new: Voice) -> bool:
    """Not where one name only adds to the other, nor "Meals for drivers" beside "Meals for directors"."""
    return bool(old.named - new.terms) and not (old.named & new.named and new.named - old.named)


def is_stray_copy(old: Voice, new: Voice) -> bool:
    """They have one title, so what the name of its file adds is mostly a remark, such as "print this one"."""
    return bool(old.marks.title) and old.marks.title == new.marks.title


def _may_share_a_template(old: Voice, new: Voice) -> bool:
    return old.is_edited_into(new) and set(old.codes).isdisjoint(new.codes)


def _lays_down(marks: Marks) -> bool:
    return bool(marks.starts or marks.effective)


def _are_numbered_apart(one: Marks, other: Marks) -> bool:
    """As "Lot 1" and "Lot 2" are, or "Block A" and "Block B". Bulletins 3 and 4 may be about one thing."""
    ours, theirs = (dict(_IN_NAME.findall(it.name) + _IN_TITLE.findall(it.title or "")) for it in (one, other))
    return any(ours[it] != theirs[it] and not has(it, "papers", "periods") for it in ours.keys() & theirs.keys())


def _are_filed_apart(one: Voice, other: Voice) -> bool:
    """Both have one name, and their folders say whom each is for."""
    pairs = ((one, other), (other, one))
    are_told = (terms_in(" ".join(own_folder(a.marks, b.marks))) & a.told - b.terms for a, b in pairs)
    if one.marks.name != other.marks.name or one.marks.folders == other.marks.folders:
        return False
    has_own_place = set(one.codes).isdisjoint(other.codes) and any(a.scope - b.terms for a, b in pairs)
    return lie_side_by_side(one.marks, other.marks) or any(are_told) or has_own_place


def _are_filled_in(a: Marks, b: Marks) -> bool:
    """One text, once for each party or occasion."""
    if is_for_a_month(a) != is_for_a_month(b):
        return True
    is_form = ends_in(a.name, "filled") or not (a.is_rule or b.is_rule)
    if (
        (is_form and swap_names(a, b))
        or may_be_filled_in(a, b)
        or (SERIAL.fullmatch(a.name) and SERIAL.fullmatch(b.name))
    ):
        return True
    are_dated = a.named_day and b.named_day and (are_periods(a, b) or may_be_of_their_days(a, b))
    return bool(are_dated) and not (_lays_down(a) and _lays_down(b))


def _has_titled_code(voice: Voice) -> bool:
    return any(code in (voice.marks.title or "") for code in voice.codes)


def _is_narrower(one: Voice, other: Voice) -> bool:
    """Its name is the other's and more, as "Laptops for contractors" is."""
    return (
        bool(other.filed)
        and other.filed < one.filed
        and not one.filed <= terms_in(other.marks.title or "") | other.filed
    )
