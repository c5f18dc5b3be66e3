"""`erase`."""

from argparse import Namespace

from freshline.api.audit import Erasure, ErasurePage
from freshline.client import Client
from freshline.errors import Invalid
from freshline_serve.cli.arguments.options import Commands, add_client_command, add_document
from freshline_serve.cli.terminal.output import note, report, say, table, when, working

_PAGE = 1_000
_MEANINGS = {
    "dry-run": "nothing was changed",
    "hidden": "no one can read the document, and it is being purged",
    "purged": "the document is gone, and stays out until the erasure is lifted",
    "lifted": "the document may be ingested again",
}


def add_commands(commands: Commands) -> None:
    parser = add_client_command(commands, "erase", "remove a document and its history for good", _erase)
    add_document(parser, required=False)
    parser.add_argument("--exact", action="store_true", help="take ID as an id, though another file has that path")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--dry-run", action="store_true", help="only count what would go")
    mode.add_argument("--no-wait", action="store_true", help="return once it is hidden, before it is purged")
    mode.add_argument("--show", metavar="ERASURE_ID", help="print the receipt of an earlier erasure")
    mode.add_argument("--lift", metavar="ERASURE_ID", help="let an erased document be ingested again")
    mode.add_argument("--list", action="store_true", help="list the receipts, newest first")


def _erase(client: Client, args: Namespace) -> int:
    names_receipt = args.show or args.lift or args.list
    if args.source if names_receipt else args.id is None:
        raise Invalid("give either SOURCE and ID, or --list, or --show or --lift with an erasure's id")
    if args.list:
        report(_every_receipt(client), args.json, _show_list)
        return 0
    if args.show:
        receipt = client.erasure(args.show)
    elif args.lift:
        receipt = client.lift_erasure(args.lift)
    else:
        receipt = client.erase(args.source, args.id, dry_run=args.dry_run, exact=args.exact)
        if receipt.erasure_id and receipt.state == "hidden" and not args.no_wait:
            note(f"Hidden. Erasure {receipt.erasure_id} goes on even if this command is stopped.")
            with working("Purging"):
                receipt = client.wait_until_purged(receipt.erasure_id)
    report(receipt, args.json, _show)
    return 0


def _every_receipt(client: Client) -> ErasurePage:
    found = client.erasures(limit=_PAGE)
    while found.next_cursor is not None:
        page = client.erasures(cursor=found.next_cursor, limit=_PAGE)
        found = ErasurePage(erasures=[*found.erasures, *page.erasures], next_cursor=page.next_cursor)
    return found


def _show_list(page: ErasurePage) -> None:
    if not page.erasures:
        return say("Nothing has been erased.")
    rows = (
        [
            it.erasure_id or "",
            it.source,
            it.state,
            when(it.hidden_at),
            when(it.purged_at) if it.purged_at else "not yet",
        ]
        for it in page.erasures
    )
    return table(("ID", "SOURCE", "STATE", "HIDDEN", "PURGED"), rows)


def _show(receipt: Erasure) -> None:
    say((receipt.state, "bold"), f": {_MEANINGS[receipt.state]}")
    say(", ".join(f"{name}: {number:,}" for name, number in receipt.counts.items()))
    if receipt.erasure_id:
        purged = f", purged {when(receipt.purged_at)}" if receipt.purged_at else ""
        say((f"erasure {receipt.erasure_id}, hidden {when(receipt.hidden_at)}{purged}", "dim"))
