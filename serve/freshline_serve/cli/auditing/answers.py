"""`answers` and `replay`."""

import json
from argparse import Namespace
from collections.abc import Mapping
from datetime import datetime

from freshline.api.audit import AnswerPage, AnswerRecord, AnswerSummary, CitationFate, LaterEvent, Replay
from freshline.client import Client
from freshline_serve.cli.arguments.moments import EXAMPLES, moment
from freshline_serve.cli.arguments.options import Commands, add_client_command
from freshline_serve.cli.terminal.evidence import show_abstention, show_dropped, show_evidence
from freshline_serve.cli.terminal.output import quote, report, say, show_json, span, table, when

ChangeTimes = Mapping[int | None, datetime]
"""When the source says that each revision of one document came about."""

_INDENT = 4
_CANDIDATES_SHOWN = 20


def add_commands(commands: Commands) -> None:
    parser = add_client_command(commands, "answers", "show past answers, and what became of their citations", _answers)
    parser.usage = "%(prog)s [SOURCE ID | ANSWER_ID] [options]"
    add = parser.add_argument
    add("subject", nargs="?", metavar="SOURCE | ANSWER_ID", help="alone, an answer whose full record is wanted")
    add("id", nargs="?", metavar="ID", help="only the answers that cited this document")
    add("--since", type=moment, metavar="TIME", help=f"such as {EXAMPLES}")
    add("--until", type=moment, metavar="TIME")
    add("--limit", type=int, default=20, metavar="N", help="default: %(default)s")
    add("--cursor", type=int, help="continue with older answers")
    replay = add_client_command(commands, "replay", "compute a past answer again, and compare", _replay)
    replay.add_argument("answer_id", metavar="ANSWER_ID")


def _answers(client: Client, args: Namespace) -> int:
    if args.subject and args.id is None:
        report(client.answer_record(args.subject), args.json, _show_record)
        return 0
    page = client.answers(
        args.subject, args.id, since=args.since, until=args.until, cursor=args.cursor, limit=args.limit
    )
    if args.json:
        show_json(page)
    elif args.subject and page.answers:
        for answer in page.answers:
            answer.citations = [cited for cited in answer.citations if _is(cited, args.subject, args.id)]
        _show_page(page, _change_times(client, args.subject, args.id))
    else:
        _show_page(page, {})
    return 0


def _replay(client: Client, args: Namespace) -> int:
    replay = client.replay(args.answer_id)
    report(replay, args.json, _show_replay)
    return 0 if replay.identical else 1


def _is(citation: CitationFate, source: str, id: str) -> bool:
    return (citation.source, citation.id) == (source, id)


def _change_times(client: Client, source: str, id: str) -> ChangeTimes:
    return {
        event.revision: datetime.fromisoformat(event.clocks.changed_at)
        for event in client.history(source, id).events
        if event.clocks and event.clocks.changed_at and event.clocks.changed_precision == "time"
    }


def _show_page(page: AnswerPage, change_times: ChangeTimes) -> None:
    if not page.answers:
        say("No answers match.")
    for answer in page.answers:
        _show_heading(answer)
        _show_fates(answer, change_times)
    if page.next_cursor is not None:
        say((f"For older answers, repeat with --cursor {page.next_cursor}", "dim"))


def _show_heading(answer: AnswerSummary) -> None:
    abstention = "" if answer.status == "evidence-ready" else f"  {answer.status}"
    query = (answer.query, "bold") if answer.query else ("(no query on record)", "dim")
    say((f"{when(answer.generated_at)}  ", "dim"), (answer.answer_id, "cyan"), "  ", query, (abstention, "yellow"))
    behalf = f", as {', '.join(answer.principals)}" if answer.principals else ""
    say((f"{answer.kind} for {answer.person or answer.token_name or answer.token_id}{behalf}", "dim"), indent=_INDENT)
    if answer.as_of:
        say((f"a look back to {when(answer.as_of)}", "magenta"), indent=_INDENT)


def _show_fates(answer: AnswerSummary, change_times: ChangeTimes) -> None:
    for cited in {(cited.source, cited.id, cited.revision): cited for cited in answer.citations}.values():
        fate = ("what it cited is unchanged", "") if cited.fate == "current" else (f"since {cited.fate}", "yellow")
        say(f"cited {cited.source}/{cited.id or '(erased)'} revision {cited.revision}: ", fate, indent=_INDENT)
        for event in cited.later:
            say(_sequel(event, answer, change_times.get(event.revision)), indent=2 * _INDENT)


def _sequel(event: LaterEvent, answer: AnswerSummary, changed_at: datetime | None) -> str:
    later = span(max((event.at - (answer.as_of or answer.generated_at)).total_seconds(), 0))
    text = f"{event.kind} at {when(event.at)}, {later} after {'that moment' if answer.as_of else 'the answer'}"
    if changed_at and not answer.as_of and changed_at < answer.generated_at:
        return f"{text}; the source had already changed at {when(changed_at)}, but the change had not arrived"
    return text


def _show_record(record: AnswerRecord) -> None:
    _show_heading(record)
    table(("", ""), ([(name, "dim"), value] for name, value in _particulars(record).items() if value), indent=_INDENT)
    say()
    if record.answer:
        quote(record.answer.text)
        say()
    show_dropped(record.dropped)
    show_evidence(record.evidence)
    show_abstention(record.status, record.reason, record.withheld)
    _show_fates(record, {})
    if record.candidates:
        say()
        _show_candidates(record)


def _particulars(record: AnswerRecord) -> dict[str, str | None]:
    return {
        "token": record.token_id,
        "sources": ", ".join(record.request["sources"] or ()),
        "filters": json.dumps(record.request["filters"], ensure_ascii=False) if record.request["filters"] else None,
        "request id": record.request_id,
        "trace id": record.trace_id,
        "ledger": str(record.ledger or ""),
        "judged at": when(record.now),
        "watermarks": ", ".join(f"{source} {when(at)}" for source, at in record.watermarks.items()),
        "stages": ", ".join(record.stages),
        "skipped": ", ".join(record.degraded),
        "timings": ", ".join(f"{stage} {ms:.1f}ms" for stage, ms in record.timings_ms.items()),
        **record.versions,
    }


def _show_candidates(record: AnswerRecord) -> None:
    rows = (
        [
            f"{item.source}/{item.id}" if item.id else "(erased)",
            *(
                "-" if score is None else f"{score:.3f}"
                for score in (item.lexical, item.dense, item.fused, item.rerank)
            ),
        ]
        for item in record.candidates[:_CANDIDATES_SHOWN]
    )
    table(("CANDIDATE", "BM25", "DENSE", "FUSED", "RERANK"), rows)
    if len(record.candidates) > _CANDIDATES_SHOWN:
        say((f"--json has all {len(record.candidates)} candidates.", "dim"))


def _show_replay(replay: Replay) -> None:
    show_evidence(replay.evidence)
    if replay.identical is None:
        say(("cannot be compared", "bold yellow"), f": no longer kept: {', '.join(replay.missing)}")
    elif replay.identical:
        say(("identical", "bold green"), f" to the recorded answer ({replay.status})")
    else:
        say(("different", "bold red"), f" from the recorded answer ({replay.status})")
    if replay.excused:
        say((f"Scores and order were not compared. Changed since: {'; '.join(replay.excused)}.", "dim"))
