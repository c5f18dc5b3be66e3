"""Of two documents: whether they are editions of one thing, and which is the later."""

from operator import gt

from freshline_core.editions.labels import compare, in_one_series
from freshline_core.editions.marks import Marks
from freshline_core.editions.names import LATEST, STABLE
from freshline_core.editions.twins import are_twins, have_same_names, lie_side_by_side, own_folder, own_words
from freshline_core.editions.words import ends_in, has

ALIKE, OF_ONE_TEMPLATE = 0.2, 0.5
"""Shares of their sentences."""
_YEARS_TO_REVIEW = 5
"""At most, from when a document is written."""


def are_periods(one: Marks, other: Marks) -> bool:
    """Whether their dates say what they are about, and not when they were written."""
    if one.named_day == other.named_day or (one.is_rule and other.is_rule) or (one.effective and other.effective):
        return False
    return one.is_of_period or other.is_of_period or not (one.title and one.title == other.title)


def is_unreleased(marks: Marks, released: Marks) -> bool:
    """Docusaurus keeps its next release at the top, and Read the Docs under `latest`."""
    is_beside_releases = marks.numbered_by != "folder" and "versioned docs" in released.path
    return is_beside_releases or (marks.number, released.number) == (LATEST, STABLE)


def may_share_title(one: Marks, other: Marks) -> bool:
    return not (one.title and other.title) or one.title == other.title


def are_for_others(one: Marks, other: Marks) -> bool:
    """Each is made out for its own party. Among rules whose paths mark them as editions, that only changed."""
    ours, theirs = set(one.party), set(other.party)
    is_general = (one.is_rule or one.release or one.status) and not one.is_personal
    is_marked = is_general and _marks_in_path(one) != _marks_in_path(other)
    return not (ours <= theirs or theirs <= ours) and (ends_in(one.name, "filled") or not is_marked)


def may_be_filled_in(a: Marks, b: Marks) -> bool:
    """A browser numbers any two downloads of one name, and dates order two contracts as well as two editions."""
    are_downloads = a.name_marks != b.name_marks and _marks_in_path(a) == _marks_in_path(b)
    if not are_downloads or (a.folders, a.name) != (b.folders, b.name) or _differ(a, b, "status", "replaces"):
        return False
    is_renewed = _differ(a, b, "number", "standing", "revised", "due", "effective", "until", "covers")
    if ends_in(a.name, "filled"):
        return not (is_renewed and have_same_names(a, b))
    return not (is_renewed or a.is_rule or have_same_names(a, b))


def _marks_in_path(marks: Marks) -> list[str]:
    """Without the 2 of `Quote (2)`."""
    *before, last = marks.name_marks.split() or [""]
    is_labelled = marks.numbered_by in ("name", "folder") or len(last) > 2
    return before if not last or (last.isdigit() and not is_labelled) else [*before, last]


def _differ(a: Marks, b: Marks, *fields: str) -> bool:
    return any(getattr(a, name) != getattr(b, name) for name in fields)


def are_editions(a: Marks, b: Marks, alike: float, is_close: bool, is_its_only_match: bool) -> bool:
    """Whether `a` is surely the same thing as `b`, to which it would give way. `alike` is their texts' likeness."""
    has_one_title = bool(a.title) and a.title == b.title
    are_of_periods = a.named_day and b.named_day and are_periods(a, b)
    if _is_periodical(a, alike) or (are_of_periods and not (is_close and a.status)):
        return False
    if are_for_others(a, b) or may_be_filled_in(a, b) or (may_be_of_their_days(a, b) and alike < OF_ONE_TEMPLATE):
        return False
    if a.may_be_model and b.may_be_model and alike < ALIKE and not a.status:
        return False
    if a.amends and has(a.name, "amendments", "supplements") and not (a.status or a.number or b.number or b.standing):
        return False  # Each changes something else.
    if is_close:
        return _are_close_editions(a, b, alike)
    if a.is_guessed and a.status and a.status.kind == "draft" and not a.status.is_sure:  # `dev` beside `prod`.
        return False
    # One template for each country has the same title, or the same name in another folder.
    if alike >= ALIKE and not (a.release or b.release) and are_twins(a, b, are_much_alike=alike >= OF_ONE_TEMPLATE):
        return True
    if has_one_title and a.tree is not None and a.tree == b.tree and a.release != b.release:  # Renamed, or moved.
        return alike >= 2 * ALIKE and (a.folders == b.folders or (a.name == b.name and not lie_side_by_side(a, b)))
    if has_one_title and a.folders == b.folders and not is_its_only_match:
        ours, theirs = _beyond_title(a), _beyond_title(b)
        if a.is_titled_as_edition and b.is_titled_as_edition:
            return not (ours and theirs) or ours == theirs  # Unless each is named for its own site or customer.
        return ours == theirs and a.is_rule and alike >= ALIKE
    is_alike = (has_one_title and a.name == b.name and not a.is_guessed) or alike >= ALIKE
    return is_its_only_match and may_share_title(a, b) and is_alike


def may_be_of_their_days(a: Marks, b: Marks) -> bool:
    """Only a day in their names tells them apart, as it does the notes of two meetings."""
    is_controlled = any(each.is_rule or each.status or each.number or each.effective for each in (a, b))
    return not is_controlled and a.named_day != b.named_day and len(a.named_day or ()) == len(b.named_day or ()) == 3


def _beyond_title(marks: Marks) -> set[str]:
    """The words of its name that its title lacks. The 25 of "PY25" is in "2025"."""
    year = str(marks.named_day[0] % 100) if marks.named_day else ""
    return set(marks.name.split()) - {*(marks.title or "").split(), year}


def _is_periodical(marks: Marks, alike: float) -> bool:
    """It has its issue for a name or in its title, or a new text each time.

    A controlled document has a code or takes effect.
    """
    if marks.is_rule or "issue" not in (marks.label or ""):
        return False
    is_called_so = marks.is_titled_as_edition or not marks.name or ends_in(marks.name, "records")
    has_code = any("issue" not in code and "#" not in code for code in marks.codes)
    return (is_called_so and not (has_code or marks.effective or marks.status)) or alike < OF_ONE_TEMPLATE


def _are_close_editions(a: Marks, b: Marks, alike: float) -> bool:
    """They have one name in one folder, but for their marks. Where those leave a doubt, their texts must be alike."""
    has_one_title, is_in_tree = bool(a.title) and a.title == b.title, "folder" in (a.numbered_by, b.numbered_by)
    if a.is_guessed or b.is_guessed:
        is_plain = has_one_title and bool(a.number and b.number)
    else:
        is_marked_in_name = "name" in (a.numbered_by, b.numbered_by) or bool(a.status and a.status.is_sure)
        # The notes of two meetings have one title too, but neither has a number or takes effect.
        is_controlled = has_one_title and any(each.number or each.effective or each.status for each in (a, b))
        is_plain = is_marked_in_name or is_controlled or (may_share_title(a, b) and (a.is_rule or is_in_tree))
    are_whole = len(a.number or ()) == len(b.number or ()) == 1  # 2.0 and 3.0 number no sections.
    may_be_retitled = is_in_tree or (a.is_rule and (bool(a.named_day and b.named_day) or are_whole))
    return is_plain or ((may_be_retitled or may_share_title(a, b)) and alike >= ALIKE)


def is_later(new: Marks, old: Marks) -> str | None:
    """Why, if it is."""
    is_in_tree = "folder" in (new.numbered_by, old.numbered_by)
    if _may_be_for_others(new, old) or (_may_be_proposed(new, old) and not is_in_tree):
        return None
    if _stands_in(old, new) or _stands_in(new, old):
        return "a temporary edition holds in its place" if new.is_interim else None
    if not is_in_tree and new.effective and old.effective and (order := compare(new.effective, old.effective)):
        return "there is an edition of a later date" if order > 0 else None  # A rewrite may start again at version 1.
    ours, theirs = (new.own_number, old.own_number) if new.number == old.number else (new.number, old.number)
    if ours and theirs and ours != theirs:
        return "there is a higher version" if gt(*in_one_series(ours, theirs)) else None
    if is_in_tree and not (new.number and old.number):
        # A site keeps its old releases in folders, and today's at the top.
        is_current = is_unreleased(old, new) or (new.number or ()) >= LATEST
        is_at_top = not (new.number or is_unreleased(new, old) or (old.number or ()) >= LATEST)
        return "another release is the current one" if is_current or is_at_top else None
    if are_periods(new, old):
        return None
    for field in ("named_day", "day", "issued"):
        days = getattr(new, field), getattr(old, field)
        if all(days) and (order := compare(*days)):
            return "there is an edition of a later date" if order > 0 else None
    for order in (_names_label(new, old) - _names_label(old, new), _by_hints(new, old) or -_by_hints(old, new)):
        if order:
            return "its text shows that there is a later edition" if order > 0 else None
    if bool(new.number) != bool(old.number) and "name" in (new.numbered_by, old.numbered_by):
        # One without a number is the first, unless it is marked as final: then it may as well be the last.
        is_higher = (new.number or (1,)) > (old.number or (1,)) and bool(old.number or old.standing <= new.standing)
        return "there is a higher version" if is_higher else None
    if new.margin_day and old.margin_day and (order := compare(new.margin_day, old.margin_day)):
        return "there is an edition of a later date" if order > 0 else None
    if new.standing != old.standing:
        return _by_standing(new, old)
    if bool(new.replaces) != bool(old.replaces):
        return "a later document says that it replaces it" if new.replaces else None
    return "its text shows that there is a later edition" if _tells_of_later_years(new, old) else None


def _may_be_proposed(new: Marks, old: Marks) -> bool:
    """It shows a doubt that the other does not."""
    return (new.is_tentative or new.is_unsettled) and not (old.is_tentative or old.is_unsettled)


def _may_be_for_others(one: Marks, usual: Marks) -> bool:
    """A temporary one with a name of its own may be one site's, and so may a copy in a folder such as `Handover`."""
    if one.is_interim and not usual.is_interim:
        return not all(has(word, "temporary") for word in own_words(one, usual))
    return len(one.folders) == len(usual.folders) and has(" ".join(own_folder(one, usual)), "transit")


def _stands_in(interim: Marks, usual: Marks) -> bool:
    """Unless the usual one has been issued again since."""
    if not interim.is_interim or usual.is_interim or (interim.number and interim.number < (usual.number or ())):
        return False
    return compare(usual.day or (), interim.effective or interim.covers or interim.day or ()) <= 0


def _by_standing(new: Marks, old: Marks) -> str | None:
    """What was once final or new keeps that name, so it never wins over a text that tells of a later year.

    Nor does it lose to one: the years may be those of a law, or of a plan.
    """
    is_overtaken = new.years and old.years and old.years[-1] > new.years[-1]
    return "another edition is marked as final, or as new" if new.standing > old.standing and not is_overtaken else None


def _tells_of_later_years(new: Marks, old: Marks) -> bool:
    """Whatever is said of them: its years are the other's, with some moved on or a later one added."""
    if not (new.is_rule and old.is_rule and 0 < len(old.years) <= len(new.years) and new.years[-1] > old.years[-1]):
        return False
    if new.day != old.day or not new.vocabulary or not have_same_names(new, old):
        return False
    return all(ours >= theirs for ours, theirs in zip(new.years, old.years, strict=False))


def _names_label(one: Marks, other: Marks) -> bool:
    """As in "Supersedes version 2"."""
    said = [each.marks for each in one.replaces]
    return any((it.number and it.number == other.number) or (it.day and it.day == other.named_day) for it in said)


def _by_hints(one: Marks, other: Marks) -> int:
    """Whether the first is the later or the earlier, by when it is to be reviewed and by what it tells of as past."""
    if one.due and other.due:
        return compare(one.due, other.due)
    if one.day or not other.day:
        return 0
    if one.due and compare(one.due, other.day) < 0:
        return -1
    earliest = max((one.due or (0,))[0] - _YEARS_TO_REVIEW, *(one.recalls or (0,)))
    return int(earliest > max(other.day[0], *(other.recalls or (0,))))
