"""The demo's six scenes. Each command that is shown is really run."""

import shlex
import time
from datetime import UTC, datetime
from pathlib import Path

from freshline.client import Client
from freshline_serve.cli.parser import build_parser
from freshline_serve.cli.terminal.output import say, working

_REFUNDS = ("ask", "How many days do passengers have to ask for a refund?", "-s", "handbook", "-k", "1")
_MEALS = ("ask", "How much may crew claim for meals?", "-s", "handbook", "-k", "1")
_RATES = ("search", "coach operator discount", "-s", "contracts", "--principal", "group:agents")
_SAILING = ("search", "Is the evening ferry sailing?", "-s", "sailings")


def give_tour(client: Client, folder: Path) -> None:
    with working("Reading the handbook"):
        client.sync("handbook", wait="embedded")
    _editions()
    _scene("2. An answer", "It names the revision that it cites, and when that was last confirmed.")
    _run(*_REFUNDS)
    before_edit = datetime.now(UTC)
    _edit(client, folder)
    _revocation(client)
    _abstention(client)
    _scene("6. An as-of query", "The first question again, of what the service held before the edit.")
    _run(*_REFUNDS, "--as-of", before_edit.isoformat().replace("+00:00", "Z"))
    _scene("Next", "Run it on your own documents, and open the link that it prints: freshline up FOLDER")


def _editions() -> None:
    _scene("1. The edition in force", "The folder has an expenses policy of 2021, one of 2025, and a draft.")
    _run(*_MEALS)
    _run("ask", "How has the meal allowance changed?", "-s", "handbook", "-k", "2")


def _edit(client: Client, folder: Path) -> None:
    _scene("3. An edit", "refunds.md now says 14 days instead of 30.")
    policy = folder / "handbook" / "refunds.md"
    policy.write_text(policy.read_text().replace("30 days", "14 days"))
    client.sync("handbook")
    _run(*_REFUNDS)


def _revocation(client: Client) -> None:
    _scene("4. A revocation", "Travel agents may read the coach rates.")
    text = "Coach operators get a discount of 18% on crossings booked a month ahead."
    client.upsert("contracts", "coach-rates", text, title="Coach rates", allow=["group:agents", "group:sales"])
    _run(*_RATES)
    say()
    say("They lose access. From the moment that is acknowledged, no replica or cache will serve it to them.")
    client.set_access("contracts", "coach-rates", ["group:sales"])
    _run(*_RATES)


def _abstention(client: Client) -> None:
    limit_s = client.status().sources["sailings"].max_staleness_s or 0
    _scene("5. A stale abstention", f"A feed reports on sailings. Its word is good for {limit_s:g} seconds.")
    client.upsert("sailings", "evening", "The evening ferry is sailing on time at 18:40.", title="Evening ferry")
    client.heartbeat("sailings")
    _run(*_SAILING)
    say()
    say("The feed goes silent. The ferry may have been cancelled since, so Freshline will not say.")
    with working("Waiting"):
        time.sleep(limit_s)
    _run(*_SAILING)


def _scene(title: str, explanation: str) -> None:
    say()
    say((title, "bold magenta"))
    say(explanation)


def _run(*argv: str) -> None:
    say()
    say(("$ ", "dim"), (shlex.join(["freshline", *argv]), "bold"))
    args = build_parser().parse_args(argv)
    args.run(args)
