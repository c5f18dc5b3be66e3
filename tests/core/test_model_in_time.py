"""Senders without revisions, retries, scans and a clock that jumps, against a model that knows the true time."""

import itertools
from contextlib import contextmanager

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from freshline_core.audit.erasure.retention import expire
from freshline_core.audit.integrity.verify import verify
from freshline_core.config import RetentionConfig
from freshline_core.ledger.writes.arrivals import Arrivals
from tests.core.world import TENANT, access, delete, upsert

LIMIT_S, LEAP_S = 3_600, 400 * 86_400
ALLOWS = st.sampled_from([[], ["red"], ["blue"]])
IDS = st.sampled_from("ab")
EVENTS = st.one_of(
    st.builds(upsert, IDS, st.sampled_from(["one", "two"]), allow=st.none() | ALLOWS),
    st.builds(delete, IDS),
    st.builds(access, IDS, ALLOWS),
)
QUICK = settings(
    max_examples=10, stateful_step_count=25, deadline=None, derandomize=True, database=None, phases=[Phase.generate]
)


def test_arrival_orders_events_whenever_and_however_often_they_are_committed(world):
    runs, gateways = itertools.count(), [Arrivals(world.ledger), Arrivals(world.ledger)]

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.source, self.batches, self.committed = f"run{next(runs)}", [], set()
            world.source(self.source)

        def ticket(self, gateway, number):
            with gateways[gateway].arrive(TENANT, self.source) as arrival:
                return arrival.ticket(str(number))

        @rule(events=st.lists(EVENTS, min_size=1, max_size=3), gateway=st.integers(0, 1), skew=st.integers(-2, 2))
        def arrive(self, events, gateway, skew):
            world.clock.jump(skew)
            self.ticket(gateway, len(self.batches))
            world.clock.jump(-skew)
            self.batches.append(events)

        @precondition(lambda self: len(self.batches) > len(self.committed))
        @rule(data=st.data(), gateway=st.integers(0, 1))
        def retry(self, data, gateway):
            number = data.draw(st.sampled_from(sorted({*range(len(self.batches))} - self.committed, reverse=True)))
            world.send(*self.batches[number], source=self.source, ticket=self.ticket(gateway, number))
            self.committed.add(number)

        @invariant()
        def agrees(self):
            texts, allows = {}, {}
            for event in (event for number in sorted(self.committed) for event in self.batches[number]):
                if event["op"] != "access":
                    texts[event["id"]] = event.get("text")
                if event.get("allow") is not None:
                    allows[event["id"]] = event["allow"]
            found = world.search(filters={}, sources=[self.source], principals=["red"]).evidence
            wanted = {id: text for id, text in texts.items() if text and "red" in allows.get(id, ["red"])}
            assert {each.id: each.text for each in found} == wanted

    run_state_machine_as_test(Machine, settings=QUICK)
    assert verify(world.ledger, world.store).damage == []


def test_only_what_a_scan_has_truly_found_lately_is_fresh(world, config):
    runs = itertools.count()

    @contextmanager
    def ahead(seconds):
        world.clock.jump(seconds)
        yield
        world.clock.jump(-seconds)

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.source = f"run{next(runs)}"
            self.file = config.base / f"{self.source}.csv"
            rules = {"max_staleness": LIMIT_S}
            self.scanner = world.declare(self.source, rules, kind="table", path=self.file.name, key="id")
            self.listed, self.listed_s, self.is_confirmed, self.answer = set(), 0, False, None

        @rule(count=st.sampled_from([0, 2, 3, 11, 12, 12]), force=st.booleans(), lead_s=st.sampled_from([0, 0, 7_200]))
        def scan(self, count, force, lead_s):
            self.file.write_text("id,text\n" + "".join(f"{id},Row {id}\n" for id in range(count)))
            with ahead(lead_s):
                manifest = self.scanner.scan(force=force)
            self.listed, self.listed_s = {*map(str, range(count))}, world.clock.steady()
            self.is_confirmed = manifest.complete and not lead_s
            self.agrees()
            world.clock_watch.step()

        @rule(seconds=st.sampled_from([60, 3_000, 7_200]))
        def wait(self, seconds):
            world.clock.advance(seconds)

        @precondition(lambda self: self.answer)
        @rule()
        def expire_while_far_ahead(self):
            with ahead(LEAP_S):
                expire(world.ledger, world.store, RetentionConfig(), TENANT)
            assert world.replay(self.answer).identical

        @invariant()
        def agrees(self):
            self.answer = world.search(filters={}, sources=[self.source], k=20)
            fresh, is_recent = (
                {each.id for each in self.answer.evidence},
                world.clock.steady() < self.listed_s + LIMIT_S,
            )
            assert fresh <= (self.listed if is_recent else set())
            assert fresh == self.listed or not (is_recent and self.is_confirmed)
            assert all(each.freshness.confirmed_at <= self.answer.generated_at for each in self.answer.evidence)

    run_state_machine_as_test(Machine, settings=QUICK)
    assert verify(world.ledger, world.store).damage == []
