"""From a caller's request to a query: what the token allows, and the one deadline that every stage shares."""

from freshline.api.search import SearchRequest
from freshline.errors import Invalid
from freshline_core.clock import SECOND_US, to_us
from freshline_core.ledger.tokens import Caller
from freshline_core.query.conversation import Conversation
from freshline_core.query.messages import Query

DEFAULT_BUDGET_MS = 250
DEFAULT_HOSTED_BUDGET_MS = 2_000
DEFAULT_ANSWER_BUDGET_MS = 3_000
DEFAULT_AS_OF_BUDGET_MS = 10_000
_CLOCK_SKEW_US = 5 * SECOND_US
_OPERATORS = frozenset({"writer", "operator", "auditor", "admin"})


def budget_ms(request: SearchRequest, answering: bool = False, hosted: bool = False) -> float:
    usual = DEFAULT_ANSWER_BUDGET_MS if answering else DEFAULT_HOSTED_BUDGET_MS if hosted else DEFAULT_BUDGET_MS
    return request.budget_ms or (DEFAULT_AS_OF_BUDGET_MS if request.as_of else usual)


def plan(
    caller: Caller, request: SearchRequest, arrived_us: int, answering: bool = False, hosted: bool = False
) -> Query:
    caller.require("auditor" if request.as_of else "reader", "`as_of`" if request.as_of else "searching")
    if request.principals is not None:
        caller.require("delegate", "`principals`")
    caller.require_sources(request.sources or ())
    now_us = to_us(request.as_of) if request.as_of else arrived_us
    if now_us > arrived_us + _CLOCK_SKEW_US:
        raise Invalid("as_of: is in the future")
    budget = budget_ms(request, answering, hosted)
    # For the answer log and the way back, which are never skipped, and which a busy disk can hold up.
    reserved_ms = min(max(budget * 0.4, 4), 16 + budget * 0.1, 50)
    knows_sources = request.principals is None and not _OPERATORS.isdisjoint(caller.roles)
    text = None if request.is_listing else request.query
    conversation = Conversation.of(text, request.history) if text and request.history is not None else None
    return Query(
        tenant=caller.tenant,
        text=conversation.question if conversation else text,
        conversation=conversation,
        principals=sorted(set(caller.principals if request.principals is None else request.principals)),
        now_us=min(now_us, arrived_us),
        sources=caller.sources if request.sources is None else request.sources,
        named_sources=(request.sources or ()) if knows_sources else (),
        knows_sources=knows_sources,
        filters=request.filters,
        k=request.k,
        max_per_document=request.max_per_document,
        rerank=request.rerank,
        min_relevance=request.min_relevance,
        max_staleness_s=request.max_staleness_s,
        valid_at_us=to_us(request.valid_at) if request.valid_at else None,
        editions=request.editions,
        cursor=request.cursor,
        context=request.context,
        group_by=request.group_by,
        sort=request.sort,
        count=request.count,
        facets=request.facets,
        is_past=request.as_of is not None,
        deadline_us=arrived_us + int((budget - reserved_ms) * 1_000),
    )
