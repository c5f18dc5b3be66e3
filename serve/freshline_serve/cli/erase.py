"""`erase`."""

from argparse import Namespace

from freshline.api.audit import Erasure
from freshline.client import Client
from freshline.errors import Invalid
from freshline_serve.cli.options import Commands, add_client_command, add_document
from freshline_serve.cli.output import note, report, say, when, working

_MEANINGS = {
    "dry-run": "nothing was changed",
    "hidden": "no one can read the document, and it is being purged",
    "purged": "the document is gone, and stays out until the erasure is lifted",
    "lifted": "the document may be ingested again",
}


def add_commands(commands: Commands) -> None:
    parser = add_client_command(commands, "erase", "remove a document and its history for good", _erase)
    add_document(parser, required=False)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--dry-run", action="store_true", help="only count what would go")
    mode.add_argument("--no-wait", action="store_true", help="return once it is hidden, before it is purged")
    mode.add_argument("--show", metavar="ERASURE_ID", help="print the receipt of an earlier erasure")
    mode.add_argument("--lift", metavar="ERASURE_ID", help="let an erased document be ingested again")


def _erase(client: Client, args: Namespace) -> int:
    names_receipt = args.show or args.lift
    if args.source if names_receipt else args.id is None:
        raise Invalid("give either SOURCE and ID, or --show or --lift with an erasure's id")
    if args.show:
        receipt = client.erasure(args.show)
    elif args.lift:
        receipt = client.lift_erasure(args.lift)
    else:
        receipt = client.erase(args.source, args.id, dry_run=args.dry_run)
        if receipt.erasure_id and receipt.state == "hidden" and not args.no_wait:
            note(f"Hidden. Erasure {receipt.erasure_id} goes on even if this command is stopped.")
            with working("Purging"):
                receipt = client.wait_until_purged(receipt.erasure_id)
    report(receipt, args.json, _show)
    return 0


def _show(receipt: Erasure) -> None:
    say((receipt.state, "bold"), f": {_MEANINGS[receipt.state]}")
    say(", ".join(f"{name}: {number:,}" for name, number in receipt.counts.items()))
    if receipt.erasure_id:
        purged = f", purged {when(receipt.purged_at)}" if receipt.purged_at else ""
        say((f"erasure {receipt.erasure_id}, hidden {when(receipt.hidden_at)}{purged}", "dim"))
