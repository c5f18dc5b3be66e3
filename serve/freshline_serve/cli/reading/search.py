"""`search` and `ask`."""

import json
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from freshline.api.search import AnswerResult, Evidence, SearchResult
from freshline.client import Client
from freshline.client.reading import SearchOptions
from freshline_serve.cli.arguments.conditions import condition, filters_of
from freshline_serve.cli.arguments.moments import EXAMPLES, moment
from freshline_serve.cli.arguments.options import Commands, add_client_command, names
from freshline_serve.cli.terminal.evidence import (
    show_abstention,
    show_citation,
    show_dropped,
    show_evidence,
    show_withheld,
)
from freshline_serve.cli.terminal.output import count, quote, report, say, when

# The service's default suits a program that is answering a user. At a terminal, a full result is worth a wait.
_BUDGET_MS = 10_000
_FACET_VALUES_SHOWN, _NEAREST_SHOWN = 10, 3


def add_commands(commands: Commands) -> None:
    search = add_client_command(commands, "search", "find evidence, now or as of an earlier moment", _search)
    search.add_argument("query", nargs="*", metavar="QUERY", help="without one, list what matches the filters")
    _add_options(search)
    add = search.add_argument_group("listings").add_argument
    add("--sort", action="extend", type=names, metavar="FIELD", help="descending as --sort=-FIELD; may be repeated")
    add("--count", action="store_true", help="count the matches")
    add("--facet", action="extend", type=names, metavar="FIELD", help="count the field's values; may be repeated")
    add("--cursor", help="continue a listing")
    ask = add_client_command(commands, "ask", "answer a question, with citations", _ask)
    ask.add_argument("query", nargs="+", metavar="QUESTION")
    _add_options(ask)


def _add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-k", type=int, metavar="N", help="how many passages (default: 8)")
    add("-s", "--source", action="extend", type=names, help="look only here; may be repeated")
    add("-f", "--filter", action="extend", type=condition, default=[], help="such as territory=DE or 'year>=2020'")
    add("-C", "--context", type=int, metavar="N", help="show N passages on either side of each")
    add("--group-by", metavar="FIELD", help="at most one document for each value of this field")
    add(
        "--after",
        dest="history",
        action="append",
        type=_asked,
        metavar="QUESTION",
        help="an earlier one; may be repeated",
    )
    add(
        "--history",
        action="extend",
        type=_turns,
        metavar="FILE",
        help="earlier turns, as a JSON list; - is standard input",
    )
    add("--as-of", type=moment, metavar="TIME", help=f"search what the service held then: {EXAMPLES}")
    add("--valid-at", type=moment, metavar="TIME", help="test validity windows at this time")
    add("--all-editions", action="store_true", help="also show those that are superseded, drafts or not yet in force")
    add("--principal", action="append", help="search on behalf of this user or group; may be repeated")
    add("--max-staleness", type=float, metavar="SECONDS", help="tighten the sources' staleness limits")
    add("--min-relevance", type=float, metavar="0..1", help="0 never abstains for lack of relevance")
    add("--budget-ms", type=float, default=_BUDGET_MS, metavar="MS", help="the latency budget (default: %(default)s)")
    add("--no-rerank", action="store_true", help="skip the reranker")


def _asked(question: str) -> dict[str, str]:
    return {"role": "user", "content": question}


def _turns(file: str) -> list[dict[str, str]]:
    try:
        turns = json.loads(sys.stdin.read() if file == "-" else Path(file).read_bytes())
    except (OSError, ValueError) as error:
        raise ArgumentTypeError(f"cannot be read as JSON: {error}") from None
    if not isinstance(turns, list):
        raise ArgumentTypeError('expected a list such as [{"role": "user", "content": "..."}]')
    return turns


def _search(client: Client, args: Namespace) -> int:
    options = _options(args)
    options.update({"cursor": args.cursor, "sort": args.sort, "count": args.count or None, "facets": args.facet})
    report(client.search(" ".join(args.query) or None, **options), args.json, partial(_show_search, args))
    return 0


def _ask(client: Client, args: Namespace) -> int:
    report(client.answer(" ".join(args.query), **_options(args)), args.json, partial(_show_answer, args))
    return 0


def _options(args: Namespace) -> SearchOptions:
    return SearchOptions(
        history=args.history,
        k=args.k,
        sources=args.source,
        filters=filters_of(args.filter) if args.filter or not args.query else None,
        context=args.context,
        group_by=args.group_by,
        editions="all" if args.all_editions else None,
        as_of=args.as_of,
        valid_at=args.valid_at,
        principals=args.principal,
        max_staleness_s=args.max_staleness,
        min_relevance=args.min_relevance,
        budget_ms=args.budget_ms,
        rerank=not args.no_rerank,
    )


def _show_search(args: Namespace, result: SearchResult) -> None:
    show_evidence(result.evidence)
    if result.total is not None:
        say((count(result.total, "document"), "bold"), " in all")
    for field, values in (result.facets or {}).items():
        shown = [f"{each.value} ({each.count:,})" for each in values[:_FACET_VALUES_SHOWN]]
        say((f"{field}: ", "bold"), ", ".join(shown), ", … (--json has more)" if len(values) > len(shown) else "")
    show_abstention(result.status, result.reason, result.withheld)
    _show_outcome(result, bool(args.history))
    if result.next_cursor:
        say(f"There is more: repeat with --cursor {result.next_cursor}")


def _show_answer(args: Namespace, result: AnswerResult) -> None:
    if result.answer:
        quote(result.answer.text)
        say()
        for citation in result.answer.citations:
            show_citation(citation.number, result.evidence[citation.number - 1])
        sure = "" if result.answer.confidence is None else f" Confidence {result.answer.confidence:.0%}."
        say(f"Known to hold as of {when(result.answer.holds_as_of)}.{sure}")
        show_dropped(result.dropped)
        show_withheld(result.withheld)
    else:
        say(("No answer. ", "bold yellow"), (result.status, "yellow"), f": {result.reason}" if result.reason else "")
        show_dropped(result.dropped)
        show_withheld(result.withheld[:_NEAREST_SHOWN])
        _show_nearest(result.evidence)
    _show_outcome(result, bool(args.history))


def _show_nearest(evidence: Sequence[Evidence]) -> None:
    if evidence:
        say("The nearest passages, which `freshline search` shows in full:")
    for number, item in enumerate(evidence[:_NEAREST_SHOWN], 1):
        show_citation(number, item)


def _show_outcome(result: SearchResult, is_follow_up: bool) -> None:
    if result.corrected_query or len(result.searched) > 1 or (is_follow_up and result.searched):
        say(("Searched for: ", "yellow"), " | ".join(result.searched))
    if result.degraded:
        say(("Skipped or cut short: ", "yellow"), ", ".join(result.degraded))
    held = f" from what was held at {when(result.as_of)}" if result.as_of else ""
    say((f"answer {result.answer_id}, generated {when(result.generated_at)}{held}", "dim"))
