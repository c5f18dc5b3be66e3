"""Evidence and abstentions, as the commands show them."""

from collections.abc import Sequence

from freshline.api.search import Dropped, Evidence, Status, Withheld
from freshline_serve.cli.terminal.output import Part, quote, say, span, when

_INDENT = 4
_DROPPED_SHOWN, _COPIES_SHOWN = 5, 3


def show_evidence(evidence: Sequence[Evidence]) -> None:
    for number, item in enumerate(evidence, 1):
        show_citation(number, item)
        quote(item.context or item.text, indent=_INDENT)
        say()


def show_citation(number: int | None, item: Evidence) -> None:
    title = item.title or item.id
    place = [item.location.heading, f"page {item.location.page}" if item.location.page else None]
    say(
        (f"[{number}] " if number else "", "cyan"),
        (title, "bold"),
        *(f" › {part}" for part in place if part and part != title),
    )
    origin = f"{item.source}/{item.id} · revision {item.revision_label or item.revision} · "
    say((origin, "dim"), *_freshness(item), (" · read by OCR" if item.ocr else "", "yellow"), indent=_INDENT)
    if (edition := item.edition).state != "current":
        in_force = f"; in force: {edition.in_force.source}/{edition.in_force.id}" if edition.in_force else ""
        say((edition.state, "bold yellow"), f": {edition.because}{in_force}", indent=_INDENT)
    elif edition.because:
        say(("in doubt", "bold yellow"), f": {edition.because}", indent=_INDENT)
    if copies := [f"{each.source}/{each.id}" for each in item.copies]:
        more = f" and {len(copies) - _COPIES_SHOWN} more" if len(copies) > _COPIES_SHOWN else ""
        say((f"also in {', '.join(copies[:_COPIES_SHOWN])}{more}", "dim"), indent=_INDENT)


def show_abstention(status: Status, reason: str | None, withheld: Sequence[Withheld]) -> None:
    """Nothing, when there is evidence and none was withheld."""
    if status != "evidence-ready":
        say((status, "bold yellow"), f": {reason}" if reason else "")
    show_withheld(withheld)


def show_withheld(withheld: Sequence[Withheld]) -> None:
    for item in withheld:
        age = f"last confirmed {span(item.staleness_s)} earlier, at {when(item.confirmed_at)}"
        say(("withheld ", "yellow"), f"{item.source}/{item.id}: {age}")


def show_dropped(dropped: Sequence[Dropped]) -> None:
    for claim in dropped[:_DROPPED_SHOWN]:
        say((f"dropped ({claim.reason}): ", "yellow"), (claim.text, "dim"))
    if len(dropped) > _DROPPED_SHOWN:
        say((f"and {len(dropped) - _DROPPED_SHOWN} more, which --json has", "dim"))


def _freshness(item: Evidence) -> list[Part]:
    freshness = item.freshness
    return [
        (freshness.state, "green" if freshness.state == "fresh" else "bold red"),
        (f", confirmed {span(freshness.staleness_s)} earlier", "dim"),
        (", update pending" if freshness.update_pending else "", "yellow"),
    ]
