"""Any order and repetition of events, with all that can happen in between, against a plain model."""

import itertools
from typing import NamedTuple

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from freshline_core.audit.erasure.erase import erase, lift
from freshline_core.audit.integrity.backup import backup, restore
from freshline_core.audit.integrity.verify import verify
from freshline_core.index.publishing.compaction import compact, rebuild
from freshline_core.shards.backlog import Unfinished
from freshline_core.shards.changes import Change, Content
from tests.core.world import access, delete, upsert

PRINCIPALS = ("red", "blue")
ALLOWS = ([], ["red"], ["blue"], ["blue", "red"])
BINARY = bytes(range(256)) * 8


def event(id, revision):
    """Each revision of a document is one fixed event, as at a real source."""
    kind = (revision * 3 + ord(id)) % 8
    allow = ALLOWS[(revision // 2 + ord(id)) % 4]
    if kind == 4:
        return delete(id, revision)
    if kind == 5:
        return access(id, allow, revision)
    more = ({"allow": allow} if revision % 3 else {}) | {6: {"title": "x" * 3_000}, 7: {"file": True}}.get(kind, {})
    return upsert(id, "\f".join(sorted(texts(id, revision))), revision, **more)


def texts(id, revision):
    return {f"word of {id} stays", f"word {revision % 3}"}


def fails(event):
    return "title" in event or "file" in event


class Known(NamedTuple):
    sent: frozenset = frozenset()
    default_allow: tuple | None = None

    def without(self, id):
        return self._replace(sent=frozenset(each for each in self.sent if each[0] != id))

    def newest(self):
        """From the set of events alone, so that order cannot matter: each document's content and access."""
        for id in {id for id, _ in self.sent}:
            events = [event(id, revision) for each, revision in sorted(self.sent) if each == id]
            content = [each for each in events if each["op"] != "access"]
            if content and content[-1]["op"] == "upsert":
                yield content[-1], [self.default_allow, *(each["allow"] for each in events if "allow" in each)][-1]

    def served(self, principal):
        return {
            content["id"]: content["revision"]
            for content, allow in self.newest()
            if not fails(content) and (allow is None or principal in allow)
        }


def test_the_index_agrees_with_the_model(world, tmp_path):
    runs = itertools.count()

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.tenant, self.known, self.past, self.answers = f"run{next(runs)}", Known(), [], []
            self.erasures, self.saved, self.has_restored = {}, None, False
            world.source(tenant=self.tenant, shards=2)

        def search(self, principal, query=None, **fields):
            return world.search(query, [principal], self.tenant, k=50, min_relevance=0, filters={}, **fields)

        def check(self, known, principal, **fields):
            served = known.served(principal)
            assert {each.id: each.revision for each in self.search(principal, **fields).evidence} == served
            if not any(fails(content) for content, _ in known.newest()):  # A stale best passage would stop the rest.
                evidence = self.search(principal, "word", **fields).evidence
                found = {(copy.id, each.text) for each in evidence for copy in (each, *each.copies)}
                assert found == {(id, text) for id, revision in served.items() for text in texts(id, revision)}

        def learn(self, **changes):
            self.known = self.known._replace(**changes)
            self.past.append((world.clock.moment(), self.known))

        @rule(batch=st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 12)), min_size=1, max_size=5))
        def send(self, batch):
            events = [event(*each) for each in batch]
            pushed = [each for each in events if "file" not in each]
            for each, outcome in zip(pushed, world.send(*pushed, tenant=self.tenant), strict=True):
                is_refused = fails(each) or each["id"] in self.erasures
                assert outcome in ({"rejected"} if is_refused else {"applied", "duplicate", "superseded"})
            for each in (each for each in events if "file" in each):
                file = Content(payload=BINARY + each["id"].encode(), filename="a.txt")
                change = Change(
                    "upsert", each["id"], world.clock(), each["revision"], content=file, allow=each.get("allow")
                )
                if position := world.submit(self.tenant, "kb", [change])[0].awaits:
                    world.ingest.stored(self.tenant, "kb", [Unfinished(each["id"], position)])
            self.learn(sent=self.known.sent | {each for each in batch if each[0] not in self.erasures})

        @rule(step=st.sampled_from(["embed", "compact", "rebuild", "follow", "restart"]))
        def work_in_the_background(self, step):
            if step in ("compact", "rebuild"):
                (compact if step == "compact" else rebuild)(world.ledger, world.store, self.tenant)
            else:
                {"embed": world.embed, "follow": world.replica.catch_up, "restart": world.restart}[step]()

        @rule(allow=st.sampled_from([None, ("red",)]), shards=st.integers(1, 3))
        def reconfigure_while_stopped(self, allow, shards):
            world.source(tenant=self.tenant, shards=shards, allow=allow)
            world.restart()
            self.learn(default_allow=allow)

        @precondition(lambda self: self.known.sent)
        @rule(data=st.data(), lifted=st.booleans(), after_backup=st.booleans())
        def erase(self, data, lifted, after_backup):
            if is_undone := after_backup and not self.saved:
                self.back_up()
            id = data.draw(st.sampled_from(sorted({id for id, _ in self.known.sent})))
            self.erasures[id] = erase(world.ledger, world.store, self.tenant, "kb", id).erasure_id
            self.known, self.answers = self.known.without(id), []
            self.past = [(moment, known.without(id)) for moment, known in self.past]
            self.saved = self.saved and (self.saved[0].without(id), self.saved[1])
            if lifted:
                world.purge(self.tenant)
                lift(world.ledger, world.store, self.tenant, self.erasures.pop(id))
            if is_undone:
                self.restore()

        @precondition(lambda self: self.known.sent and not self.saved)
        @rule()
        def back_up(self):
            backup(world.ledger, tmp_path / self.tenant)
            self.saved = self.known, len(self.past)

        @precondition(lambda self: self.saved and self.saved[1] < len(self.past) and not self.has_restored)
        @rule()
        def restore(self):
            world.ledger.close()
            assert restore(tmp_path / self.tenant, world.config, replace=True, clock=world.clock).damage == []
            world.reopen()
            self.known, self.past, self.answers, self.has_restored = self.saved[0], self.past[: self.saved[1]], [], True

        @precondition(lambda self: self.past)
        @rule(data=st.data(), principal=st.sampled_from(PRINCIPALS))
        def look_back(self, data, principal):
            moment, known = data.draw(st.sampled_from(self.past))
            self.check(known, principal, as_of=moment)
            for answer in self.answers[:1] + self.answers[-1:]:
                assert world.replay(answer, self.tenant).identical
            self.answers.append(self.search(principal, "word"))

        @invariant()
        def agrees(self):
            for principal in PRINCIPALS:
                self.check(self.known, principal)

    quick = settings(
        max_examples=12, stateful_step_count=30, deadline=None, derandomize=True, database=None, phases=[Phase.generate]
    )
    run_state_machine_as_test(Machine, settings=quick)
    assert verify(world.ledger, world.store).damage == []
