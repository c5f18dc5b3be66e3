"""The served clock, webhooks and canaries."""

import base64
import json
import threading
import time
from dataclasses import replace
from types import SimpleNamespace

import httpx
import pytest

from freshline.errors import Invalid, Unavailable
from freshline_cluster.scheduling import monitor
from freshline_cluster.scheduling.consumers import LedgerConsumers
from freshline_core.audit import served
from freshline_core.audit.history import history
from freshline_core.audit.outdated import feed, webhooks
from freshline_core.config import MonitoringConfig, WebhookConfig
from freshline_core.layout import PROBE_SOURCE, PROBE_TENANT
from freshline_core.ledger.sources import served as stamps
from freshline_core.ledger.sources.policies import source_rows
from freshline_core.shards.routing import Reply
from freshline_core.telemetry import carrier, continuing
from freshline_serve.metrics import evidence_ages
from tests.core.world import TENANT, World, access, delete, upsert

SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
HOOK = WebhookConfig(url="https://user:password@app.test/outdated?key=private", secret_env="HOOK_SECRET")


def until(condition, step):
    give_up = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < give_up
        step()
        time.sleep(0.01)


class TestServedClock:
    def unserved(self, world):
        slo = world.status().slo
        return slo.unserved + slo.access.unserved

    @pytest.mark.parametrize(
        "event",
        [
            upsert("a", "Second."),
            upsert("a", "Second.", valid_from="2099-01-01T00:00:00Z"),
            upsert("a", ""),
            access("a", ["hr"]),
            access("a", []),
            delete("a"),
        ],
    )
    def test_a_change_is_served_once_a_query_no_longer_shows_what_it_replaced(self, world, event):
        world.send(upsert("a", "First.", allow=["staff", "hr"]))
        before = []
        assert served.observe(world.ledger, TENANT, lambda q: before.append(world.retriever.retrieve(q)) or before[0])
        world.send(event)
        head = world.ledger.tip(TENANT).position
        for lagging in (before[0], replace(before[0], position=head)):
            assert not served.observe(world.ledger, TENANT, lambda _, found=lagging: found)
        assert self.unserved(world) == 1
        world.clock.advance(7)
        assert served.observe(world.ledger, TENANT, world.retriever.retrieve)
        assert self.unserved(world) == 0
        assert 7 < history(world.ledger, TENANT, "kb", "a").events[-1].clocks.visibility_s < 8

    def test_a_load_costs_one_query_and_an_idle_source_none(self, world, monkeypatch):
        monkeypatch.setattr(stamps, "_STAMPED_AT_ONCE", 7)
        world.send(*(upsert(f"d{number}", "Text.") for number in range(30)))
        queries = []
        for _ in range(2):
            served.observe(world.ledger, TENANT, lambda query: queries.append(query) or world.retriever.retrieve(query))
        assert (len(queries), self.unserved(world), world.status().slo.state) == (1, 0, "met")

    def test_a_tenant_that_fails_or_hangs_holds_up_no_other(self, world):
        release = threading.Event()

        def retrieve(query):
            if query.tenant == "broken":
                raise RuntimeError
            release.wait(30 if query.tenant == "adrift" else 0)
            return world.retriever.retrieve(query)

        for tenant in ("adrift", "broken", TENANT):
            world.source(tenant=tenant)
            world.send(upsert("a", "Text."), tenant=tenant)
        step = LedgerConsumers(world.ledger, lambda: world.config, retrieve).loops()["the served clock"]
        until(lambda: not self.unserved(world), step)
        assert [len(stamps.samples(world.ledger, tenant)) for tenant in ("adrift", "broken")] == [1, 1]
        release.set()
        until(lambda: not stamps.samples(world.ledger, "adrift"), step)


def test_the_age_of_evidence_is_counted_for_what_was_cited(world):
    changed_at = world.clock.moment().isoformat()
    world.clock.advance(500)
    world.send(upsert("leave", "Staff get 25 days of leave.", changed_at=changed_at), upsert("b", "Staff park here."))
    world.clock.advance(20)
    given = world.search("How many days of leave do staff get?", answer=True, min_relevance=0)
    assert [(since, int(age_s)) for since, age_s in evidence_ages(given)] == [("confirmed", 20), ("changed", 520)]


class TestWebhooks:
    @pytest.fixture(autouse=True)
    def two_outdated(self, world, monkeypatch):
        monkeypatch.setenv("HOOK_SECRET", SECRET)
        world.send(upsert("a", "Zebras graze."), upsert("b", "Lions hunt."))
        self.ids = [world.search(word, k=1).answer_id for word in ("zebras", "lions")]
        world.send(delete("a"), delete("b"))
        self.entries = feed.page(world.ledger, TENANT, None, 10).model_dump(mode="json")["answers"]

    def deliver(self, world, *replies):
        requests, replies = [], list(replies)

        def receive(request):
            requests.append(request)
            if isinstance(reply := replies.pop(0), Exception):
                raise reply
            return reply

        with httpx.Client(transport=httpx.MockTransport(receive)) as http:
            return webhooks.deliver(world.ledger, http, HOOK), requests

    def test_the_signature_is_that_of_the_standards_own_example(self):
        signed = webhooks.signature(
            webhooks.key_of(HOOK), "msg_p5jXN8AQM9LWM0D4loKWxJek", 1614265330, b'{"test": 2432232314}'
        )
        assert signed == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="

    def test_each_entry_is_sent_signed_and_in_order_until_it_is_acknowledged(self, world):
        _, first = self.deliver(world, httpx.Response(204), httpx.Response(302, headers={"location": "/elsewhere"}))
        _, second = self.deliver(world, httpx.Response(200))
        assert [json.loads(each.content) for each in first + second] == [self.entries[n] for n in (0, 1, 1)]
        assert first[0].headers["webhook-id"] != first[1].headers["webhook-id"] == second[0].headers["webhook-id"]
        id, timestamp, signed = (first[0].headers[f"webhook-{name}"] for name in ("id", "timestamp", "signature"))
        assert signed == webhooks.signature(base64.b64decode(SECRET[6:]), id, int(timestamp), first[0].content)
        assert b"ebra" not in first[0].content
        (status,) = webhooks.statuses(world.ledger, [HOOK], TENANT)
        assert (status.pending, status.last_error, self.deliver(world)) == (0, None, (0, []))

    def test_a_dead_receiver_is_tried_less_and_less_and_shows_without_its_secrets(self, world):
        pauses_s = []
        for waited_s in (0, 60, 3_600):
            world.clock.advance(waited_s)
            pauses_s.append(round(self.deliver(world, httpx.ConnectError(HOOK.url))[0]))
        assert pauses_s == [1, 30, 300]
        (status,) = webhooks.statuses(world.ledger, [HOOK], TENANT)
        assert (status.receiver, status.pending) == ("https://app.test", 2)
        assert status.last_error == "it cannot be reached (ConnectError)"
        assert webhooks.statuses(world.ledger, [HOOK], "other") == []
        assert self.deliver(world, httpx.Response(429, headers={"retry-after": "900"}))[0] == 900

    @pytest.mark.parametrize("secret", ["", "whsec_", "not base64!"])
    def test_a_secret_that_cannot_sign_is_refused(self, monkeypatch, secret):
        monkeypatch.setenv("HOOK_SECRET", secret)
        with pytest.raises(Invalid, match="HOOK_SECRET"):
            webhooks.key_of(HOOK)


class TestCanaries:
    def monitor(self, world, watchers=(), stuck=(), search=World.search):
        def gateway(request):
            if request.url.path == "/readyz":
                return httpx.Response(200)
            if request.method == "GET":
                return httpx.Response(200, json={"ledger": {"position": world.ledger.tip(PROBE_TENANT).position}})
            found = search(world, tenant=PROBE_TENANT, **json.loads(request.content))
            return httpx.Response(200, content=found.model_dump_json())

        def probe(_tenant, source, work, _timeout_s):
            if source in stuck:
                raise Unavailable("its owner does not answer")
            with committing:
                results = world.submit(PROBE_TENANT, PROBE_SOURCE, work)
            return Reply(results, world.ledger.head(world.ledger.tip(PROBE_TENANT)))

        http, committing = (
            httpx.Client(base_url="http://gateway", transport=httpx.MockTransport(gateway)),
            threading.Lock(),
        )
        config = world.config.model_copy(update={"monitoring": MonitoringConfig(canary_interval=600)})
        return monitor.Monitor(world.ledger, lambda: config, dict(watchers), http, probe, lambda tenant: 0)

    def results(self, world):
        return {row.name: row.canary for row in source_rows(world.ledger, TENANT) if row.canary}

    def test_a_stuck_source_fails_its_own_canary_and_no_other(self, world):
        world.source("jammed")
        world.source("hung", kind="folder", declared=True)
        head = world.ledger.tip(TENANT)
        hung = SimpleNamespace(takes_a_turn=lambda _: False, connector=SimpleNamespace(canary_locator=None))
        watching = self.monitor(world, {"hung": hung}, ["jammed"])
        until(lambda: len(self.results(world)) == 3, watching.canaries)
        results = self.results(world)
        assert {name: each["late_stage"] for name, each in results.items()} == {
            "kb": None, "jammed": "unpublished", "hung": "fetch backlog",
        }  # fmt: skip
        assert set(results["kb"]["seconds"]) == {"update", "revoke", "delete"}
        assert (world.ledger.tip(TENANT), world.status().documents) == (head, 0)

    def test_a_cache_that_keeps_too_much_is_named(self, world):
        results = []

        def caching(world, **request):
            results.append(world.search(**request))
            return results[0]

        until(lambda: self.results(world), self.monitor(world, search=caching).canaries)
        assert self.results(world)["kb"]["late_stage"] == "stale cache"

    def test_many_sources_take_turns_within_an_allowance(self, world, monkeypatch):
        monkeypatch.setattr(monitor, "CANARIES_PER_INTERVAL", 2)
        names = ["kb", "b", "c", "d"]
        for name in names:
            world.source(name)
        watching = self.monitor(world, stuck=names)
        for probed in (2, 3, 4):
            until(lambda probed=probed: len(self.results(world)) == probed, watching.canaries)
            for _ in range(5):
                watching.canaries()
            assert len(self.results(world)) == probed
            world.clock.advance(300)


def test_a_trace_is_handed_on_by_a_thread_that_opens_no_span_of_its_own():
    """As when a batch from a log or a scan is committed."""
    parent = {"traceparent": f"00-{'a1' * 16}-{'b2' * 8}-01"}
    with continuing(parent):
        assert carrier() == parent
    assert carrier() is None
