"""What an answer says of a passage that a later document may have replaced. A doubt is always about an amount."""

from collections.abc import Sequence

from freshline.api.search import Evidence
from freshline_core.answering.wording import Claim
from freshline_core.editions.rivals import DOUBTED
from freshline_core.editions.statements import Statement, statements


def with_warning(claim: Claim, evidence: Sequence[Evidence]) -> Claim:
    """If it gives an amount, and rests on nothing but such passages."""
    is_doubted = all(evidence[number - 1].edition.because == DOUBTED for number in claim.numbers)
    return claim._replace(remark="doubted") if is_doubted and _with_amounts([claim]) else claim


def differ(earlier: Sequence[Claim], later: Sequence[Claim]) -> bool:
    return any(one.contradicts(other) for one in _with_amounts(earlier) for other in _with_amounts(later))


def _with_amounts(claims: Sequence[Claim]) -> list[Statement]:
    return [each for claim in claims for each in statements(claim.text, None) if each.amounts]
