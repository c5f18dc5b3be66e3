"""`eval`."""

from argparse import ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

from freshline.client import Client
from freshline.client.reading import SearchOptions
from freshline_core.evaluation import Report, evaluate, load_collection, private_client, read_collection
from freshline_core.evaluation.loading import Progress
from freshline_core.evaluation.report import Abstention, Spread
from freshline_serve.cli.arguments.options import Commands, add_client_command
from freshline_serve.cli.terminal.output import console, report, say, span, table

_SOURCE = "corpus"
_FAILURES_SHOWN = 50


def add_commands(subparsers: Commands) -> None:
    parser = add_client_command(subparsers, "eval", "measure quality and speed on a labelled collection", _eval)
    parser.add_argument(
        "folder", type=Path, metavar="FOLDER", help="questions.jsonl, with docs/ or corpus.jsonl; or BEIR's files"
    )
    parser.add_argument("--split", default="test", help="which judgements to use (default: test)")
    parser.add_argument("--every", type=_positive, default=1, metavar="N", help="ask one question in N")
    corpus = parser.add_mutually_exclusive_group()
    corpus.add_argument("--source", help="search this source of yours, and load nothing")
    corpus.add_argument("--language", default="auto", metavar="CODE", help="the corpus's language (default: auto)")
    parser.add_argument("--no-answers", action="store_true", help="measure only searches, which is far quicker")
    parser.add_argument("--no-rerank", action="store_true", help="skip the reranker")
    parser.add_argument("--budget-ms", type=float, metavar="MS", help="each question's latency budget")
    parser.add_argument("--min-relevance", type=float, metavar="R", help="0 turns off the relevance abstention")


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError("expected a whole number, 1 or more")
    return int(text)


def _eval(client: Client, args: Namespace) -> int:
    collection = read_collection(args.folder, args.split, corpus=not args.source)
    collection = replace(collection, questions=collection.questions[:: args.every])
    options = SearchOptions(rerank=not args.no_rerank, budget_ms=args.budget_ms, min_relevance=args.min_relevance)
    with _bars() as progress:
        if args.source:
            result = evaluate(client, args.source, collection, progress, answers=not args.no_answers, **options)
        else:
            with private_client(client, collection) as private:
                load_collection(private, _SOURCE, collection, args.language, progress)
                result = evaluate(private, _SOURCE, collection, progress, answers=not args.no_answers, **options)
    report(result, args.json, _show)
    return 0


@contextmanager
def _bars() -> Iterator[Progress]:
    from rich import progress  # Slow to load, and every other command would pay for it.

    errors = console(stderr=True)
    columns = (
        "{task.description}",
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as bars:
        bar_of = cache(bars.add_task)
        yield lambda stage, done, total: bars.update(bar_of(stage), completed=done, total=total)


def _show(result: Report) -> None:
    rows = [
        ("Questions", f"{result.questions:,}"),
        *((f"Candidate recall@{depth}", _score(value)) for depth, value in result.candidate_recall.items()),
        ("nDCG@10", _score(result.ndcg_at_10)),
        ("Right passage first", _score(result.right_passage.first)),
        ("Right passage in the top 3", _score(result.right_passage.in_top_3)),
        ("Right passage in the top 8", _score(result.right_passage.in_top_8)),
        ("Right passage in 500 words", _score(result.right_passage.in_500_words)),
        ("Answers right", _score(result.answers.right)),
        ("Answers wrong", _score(result.answers.wrong)),
        ("Answers refused", _score(result.answers.refused)),
        ("Unanswerable refused", _score(result.answers.unanswerable_refused)),
        ("Citation precision", _score(result.citation_precision)),
        ("Abstained, answerable", _abstention(result.abstention_answerable)),
        ("Abstained, unanswerable", _abstention(result.abstention_unanswerable)),
        ("Degraded", f"{result.degraded_rate:.1%}"),
        ("Latency", _spread(result.latency_ms, "{:.1f}ms".format)),
        ("Latency of answers", _spread(result.answer_latency_ms, "{:.1f}ms".format)),
        ("Queue delay", _spread(result.queue_ms, "{:.1f}ms".format)),
        ("Age of the newest citation", _spread(result.newest_citation_age_s, span)),
    ]
    table(("", ""), rows)
    if shown := result.failures[:_FAILURES_SHOWN]:
        say()
        table(
            ("Failed", "Question", "Right passage", "First document"),
            [(", ".join(each.faults), each.question, str(each.rank or "-"), each.first or "-") for each in shown],
        )
    if len(result.failures) > len(shown):
        say(f"and {len(result.failures) - len(shown):,} more; --json lists them all, with their answers")


def _score(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _abstention(abstention: Abstention) -> str:
    if abstention.rate is None:
        return "-"
    causes = ", ".join(f"{status} {rate:.1%}" for status, rate in abstention.by_status.items())
    return f"{abstention.rate:.1%} of {abstention.questions:,}" + (f" ({causes})" if causes else "")


def _spread(spread: Spread | None, spelled: Callable[[float], str]) -> str:
    return f"p50 {spelled(spread.p50)}, p95 {spelled(spread.p95)}" if spread else "-"
