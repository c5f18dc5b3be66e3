"""Any order and repetition of events, with compaction, restarts and as-of in between, against a plain model."""

import itertools

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from freshline.audit.verify import verify
from freshline.index.compaction import compact, rebuild
from tests.core.world import access, delete, upsert

PRINCIPALS = ("red", "blue")
ALLOWS = ([], ["red"], ["blue"], ["blue", "red"])


def event(id, revision):
    """Each revision of a document is one fixed event, as at a real source."""
    kind = (revision * 7 + ord(id)) % 6
    allow = ALLOWS[(revision + ord(id)) % 4]
    text = f"word stays\fword {revision % 3}"
    if kind < 4:
        return upsert(id, text, revision, **({"allow": allow} if kind % 2 else {}))
    return delete(id, revision) if kind == 4 else access(id, allow, revision)


def expected(sent, principal):
    """From the set of events alone, so that order cannot matter."""
    visible = {}
    for id in {id for id, _ in sent}:
        events = [event(id, revision) for each, revision in sorted(sent) if each == id]
        content = [each for each in events if each["op"] != "access"]
        allows = [each["allow"] for each in events if "allow" in each]
        if content and content[-1]["op"] == "upsert" and (not allows or principal in allows[-1]):
            visible[id] = (content[-1]["revision"], {"word stays", f"word {content[-1]['revision'] % 3}"})
    return visible


def test_the_index_agrees_with_the_model(world):
    tenants = (f"run{n}" for n in itertools.count())

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.tenant, self.sent, self.past = next(tenants), set(), []
            world.source(tenant=self.tenant, shards=2)

        def seen(self, principal, **fields):
            found = {}
            for each in world.search("word", [principal], self.tenant, k=50, min_relevance=0, **fields).evidence:
                revision, texts = found.setdefault(each.id, (each.revision, set()))
                assert revision == each.revision
                texts.add(each.text)
            return found

        @rule(batch=st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 12)), min_size=1, max_size=4))
        def send(self, batch):
            outcomes = world.send(*(event(*each) for each in batch), tenant=self.tenant)
            assert set(outcomes) <= {"applied", "duplicate", "superseded"}
            self.sent |= set(batch)
            self.past.append((world.clock.moment(), frozenset(self.sent)))

        @rule()
        def embed(self):
            world.embed()

        @rule(anew=st.booleans())
        def compact(self, anew):
            (rebuild if anew else compact)(world.ledger, world.store, self.tenant)

        @rule()
        def follow(self):
            world.replica.catch_up()

        @rule()
        def restart(self):
            world.restart()

        @precondition(lambda self: self.past)
        @rule(data=st.data(), principal=st.sampled_from(PRINCIPALS))
        def look_back(self, data, principal):
            moment, sent = data.draw(st.sampled_from(self.past))
            assert self.seen(principal, as_of=moment) == expected(sent, principal)

        @invariant()
        def agrees(self):
            for principal in PRINCIPALS:
                assert self.seen(principal) == expected(self.sent, principal)

    quick = settings(max_examples=20, stateful_step_count=25, deadline=None, derandomize=True, database=None)
    run_state_machine_as_test(Machine, settings=quick)
    assert verify(world.ledger, world.store).damage == []
