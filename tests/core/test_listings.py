"""Filters, order, counts, facets and groups, against plain Python."""

import random
from collections import Counter
from datetime import timedelta

import pytest
from pydantic import ValidationError

from freshline.api.search import SearchRequest
from freshline.errors import Invalid, describe
from freshline_core.query.messages import Query
from tests.core.test_index import prose
from tests.core.world import START, TENANT, delete, upsert

COUNTRIES = ["BE", "DE", "FR", "Côte d'Ivoire", "New Zealand", "Newfoundland", "日本"]


def films(count, seed, prefix="film"):
    rng, made = random.Random(seed), {}
    for number in range(count):
        fields = {
            "country": rng.sample(COUNTRIES, rng.choice([0, 1, 1, 2, 3])),
            "year": rng.choice([9, 1999, 2010, 2020, 2020.5, None]),
            "added": f"2021-0{rng.randint(1, 3)}-01",
            "director": rng.choice(["Ann", "ann", "Émile", "Zoe"]),
            "hd": rng.random() < 0.5,
        }
        made[f"{prefix}{number}"] = {name: value for name, value in fields.items() if rng.random() < 0.85}
    return made


def load(world, catalogue, **more):
    """Some of it sealed in two shards, some edited since, and some in the tail."""
    events = [
        upsert(id, text, metadata=fields, **more)
        for (id, fields), text in zip(catalogue.items(), prose(len(catalogue)), strict=True)
    ]
    half = len(events) // 2
    world.send(*(event | {"metadata": {"year": 1}} for event in events[:5]), *events[5:half])
    world.compact()
    world.send(*events[:5], *events[half:])


def values(id, fields, name):
    value = (fields | {"$id": id}).get(name)
    return value if isinstance(value, list) else [] if value is None else [value]


def fits(held, wanted):
    if not isinstance(wanted, dict):
        return any(value in (wanted if isinstance(wanted, list) else [wanted]) for value in held)
    tests = {
        "not": lambda operand: not fits(held, operand),
        "all": lambda operand: set(operand) <= set(held),
        "exists": lambda operand: bool(held) == operand,
        "prefix": lambda operand: any(value.startswith(operand) for value in held),
        "contains": lambda operand: any(all(w in value.lower() for w in operand.lower().split()) for value in held),
        "gte": lambda operand: any(value >= operand for value in held),
        "lt": lambda operand: any(value < operand for value in held),
    }
    return all(tests[name](operand) for name, operand in wanted.items())


def matches(id, fields, filters):
    return all(
        any(matches(id, fields, each) for each in wanted) if name == "$or" else fits(values(id, fields, name), wanted)
        for name, wanted in filters.items()
    )


def some_filters(rng, depth=0):
    conditions = [
        ("country", rng.choice(COUNTRIES)),
        ("country", rng.sample(COUNTRIES, 3)),
        ("country", {"all": rng.sample(COUNTRIES, 2)}),
        ("country", {"prefix": rng.choice(["New", "New ", "C", ""])}),
        ("country", {"exists": rng.random() < 0.5}),
        ("country", {"contains": rng.choice(["LAND new", "CÔTE", "e", "d'i.", ""])}),
        ("year", {"gte": 1999, "lt": rng.choice([2020, 2021])}),
        ("year", {"exists": rng.random() < 0.5}),
        ("added", {"gte": "2021-02-01"}),
        ("hd", rng.random() < 0.5),
        ("$id", {"prefix": "film1"}),
    ]
    chosen = {
        name: {"not": wanted} if rng.random() < 0.3 else wanted
        for name, wanted in rng.sample(conditions, rng.randint(depth, 2))
    }
    return chosen | ({"$or": [some_filters(rng, 1), some_filters(rng, 1)]} if not depth and rng.random() < 0.3 else {})


def some_listing(rng):
    sort = [
        rng.choice(["", "-"]) + name
        for name in rng.sample(["country", "year", "added", "director", "$id"], rng.randint(0, 3))
    ]
    asked = {"filters": some_filters(rng), "sort": sort, "count": True, "facets": ["country", "year", "hd"]}
    return asked | {"group_by": rng.choice([None, None, "director", "country"]), "k": rng.choice([7, 25])}


def standing(value):
    return (value.lower().translate(str.maketrans("éô", "eo")), value) if isinstance(value, str) else value


def expected(catalogue, filters, sort, group_by, facets, **_):
    ids = [id for id, fields in catalogue.items() if matches(id, fields, filters)]
    for by in reversed(sort):
        held = {id: values(id, catalogue[id], by.lstrip("-")) for id in ids}
        pick = max if by[0] == "-" else min
        present = sorted(filter(held.get, ids), key=lambda id: pick(map(standing, held[id])), reverse=by[0] == "-")
        ids = present + [id for id in ids if not held[id]]
    kept, taken = [], set()
    for id in ids:
        if taken.isdisjoint(held := values(id, catalogue[id], group_by)):
            kept.append(id)
            taken.update(held)
    counts = {name: Counter(value for id in kept for value in values(id, catalogue[id], name)) for name in facets}
    return kept, {
        name: sorted(each.items(), key=lambda pair: (-pair[1], standing(pair[0]))) for name, each in counts.items()
    }


def pages(world, **asked):
    found = [world.search(**asked)]
    while cursor := found[-1].next_cursor:
        found.append(world.search(**asked, cursor=cursor))
    return found


def test_listings_agree_with_plain_python(world):
    world.source(shards=2)
    catalogue, rng = films(60, seed=0), random.Random(1)
    for id in catalogue:  # One by one, since shards do not keep the order within a batch.
        world.send(upsert(id, "draft"))
    load(world, catalogue)
    for _ in range(40):
        asked = some_listing(rng)
        ids, facets = expected(catalogue, **asked)
        found = pages(world, **asked)
        assert [each.id for page in found for each in page.evidence] == ids, asked
        assert {page.total for page in found} == {len(ids)}
        if ids:
            assert {name: [(v.value, v.count) for v in each] for name, each in found[-1].facets.items()} == facets


NAMES = ["“Quoted”", "10 Downing", "Æsop", "apple", "blue", "Blue moon", "blues", "elan", "Élan", "Ember", "Łódź"]
NAMES += ["Ørsted", "ostrich", "Straße", "Strasser", "Zesty", "ёлка", "Жук", "日本"]
NUMBERS = [-(2**53) - 1, -(2**53), 0.1, "0.10000000000000000001", 2**53, 2**53 + 1, str(2**53 + 2), 2**63 - 1, "9" * 25]
TIMES = ["9999-01-01T00:00:00.000001", "9999-01-01T00:00:00.000002"]


@pytest.mark.parametrize("ordered", [NAMES, NUMBERS + TIMES], ids=["names", "numbers"])
def test_pages_and_facets_are_in_a_persons_order(world, ordered):
    world.source(shards=2)
    load(world, {str(n): {"v": ordered[n]} for n in random.Random(0).sample(range(len(ordered)), len(ordered))})
    for by, step in (("v", 1), ("-v", -1)):
        found = pages(world, sort=[by], k=2, facets=["v"])
        assert [each.metadata["v"] for page in found for each in page.evidence] == ordered[::step]
        assert [each.value for each in found[0].facets["v"]] == ordered


def test_the_facets_that_are_cut_off_are_the_last_in_that_order(world, monkeypatch):
    monkeypatch.setattr("freshline_core.index.search.facets.MAX_FACET_VALUES", 5)
    load(world, {str(n): {"v": name} for n, name in enumerate([*NAMES[::-1], "Zesty"])})
    assert [each.value for each in world.search(facets=["v"]).facets["v"]] == ["Zesty", *NAMES[:4]]


@pytest.mark.parametrize("ordered", [NUMBERS, TIMES], ids=["numbers", "times"])
def test_a_range_is_exact(world, ordered):
    world.send(*(upsert(str(n), "x", metadata={"v": value}) for n, value in enumerate([*ordered, "word"])))
    ids = [*map(str, range(len(ordered)))]
    for n, bound in enumerate(ordered):
        for name, inside in {"gte": ids[n:], "gt": ids[n + 1 :], "lte": ids[: n + 1], "lt": ids[:n]}.items():
            assert world.ids(filters={"v": {name: bound}}, k=20) == inside, (name, bound)


def test_several_conditions_of_one_kind_on_a_field_all_hold(world):
    casts = {"both": ["Ann Lee", "Bo Ray"], "one": ["Ann Lee"], "other": ["Bo Ray"]}
    world.send(*(upsert(id, "x", metadata={"cast": cast}) for id, cast in casts.items()))
    assert world.ids(filters={"cast": {"contains": ["lee", "ray"]}}) == ["both"]
    assert world.ids(filters={"$and": [{"cast": {"prefix": "Ann"}}, {"cast": {"prefix": "Bo"}}]}) == ["both"]
    assert "'crew'" in world.search(filters={"$and": [{"crew": 1}]}).reason


def test_hidden_documents_change_no_response(world):
    def responses():
        rng, told = random.Random(2), []
        asked = [some_listing(rng) for _ in range(15)] + [{"filters": {"budget": 9}}, {"facets": ["budget"]}]
        asked += [{"query": text, "group_by": "director", "filters": some_filters(rng)} for text in prose(5, seed=3)]
        for each in asked:
            found = world.search(**each, max_staleness_s=1e6).model_dump(
                exclude={"answer_id", "generated_at", "timings_ms"}
            )
            told.append(found | {"evidence": [each | {"freshness": None} for each in found["evidence"]]})
        return told, world.retriever.sources(Query(TENANT, None, [], world.clock()))

    load(world, {id: fields | {"year": "2020"} for id, fields in films(30, seed=0).items()})
    world.embed()
    before = responses()
    world.source("closed", allow=["board"])
    world.send(upsert("plan", "bab bik", metadata={"budget": 9}), source="closed")
    load(world, {id: fields | {"budget": 9} for id, fields in films(30, 1, "film1x").items()}, allow=["board"])
    world.embed()
    assert responses() == before
    world.compact()
    assert responses() == before
    assert [(each.name, "budget" in each.fields, "year" in each.fields) for each in before[1].sources] == [
        ("kb", False, True)
    ]


def test_counts_leave_out_what_is_withheld_as_stale(world):
    world.source(rules={"max_staleness": 60})
    world.source("labelled", rules={"max_staleness": 60, "on_stale": "label"})
    world.send(upsert("old", "x", metadata={"price": 1, "item": "pear"}))
    world.send(upsert("marked", "x", metadata={"price": 2}), source="labelled")
    world.clock.advance(120)
    world.send(upsert("new", "x", metadata={"price": 3, "item": "pear"}))
    found = world.search(count=True, facets=["price"], group_by="item")
    assert ([each.id for each in found.evidence], [each.id for each in found.withheld]) == (["marked", "new"], ["old"])
    assert (found.total, [each.value for each in found.facets["price"]]) == (2, [2, 3])


def test_a_search_gives_one_document_for_each_value_however_many_share_the_best(world):
    world.send(*(upsert(f"airing{n}", "harbour lights", metadata={"film": "lights"}) for n in range(130)))
    world.send(upsert("other", "the harbour at noon, and other words", metadata={"film": "noon"}))
    world.send(upsert("loose", "the harbour without any film, and other words"))
    found = world.search("harbour", group_by="film", min_relevance=0)
    assert sorted(each.id.rstrip("0123456789") for each in found.evidence) == ["airing", "loose", "other"]
    assert world.replay(found).identical


def test_a_sorted_page_goes_on_from_where_its_last_document_stood(world):
    world.send(*(upsert(f"n{n}", "x", metadata={"rank": n}) for n in range(6)))
    page = world.search(sort=["rank"], k=2)
    world.send(upsert("n1", "x", metadata={"rank": 4.5}), delete("n2"))
    world.compact()
    assert world.ids(sort=["rank"], cursor=page.next_cursor) == ["n3", "n4", "n1", "n5"]
    with pytest.raises(Invalid, match="cursor"):
        world.search(sort=["rank"], cursor="0" * 32)


def test_paging_reaches_every_document_once_while_they_change(world):
    world.send(*(upsert(f"blank{n}", " ", metadata={"kind": "n"}) for n in range(4)))
    world.send(*(upsert(f"n{n}", "x", metadata={"kind": "n"}) for n in range(7)))
    seen, cursor = [], None
    while True:
        page = world.search(filters={"kind": "n"}, k=3, cursor=cursor)
        seen += [each.id for each in page.evidence]
        world.send(upsert("n0", f"edit {len(seen)}", metadata={"kind": "n"}))
        if not (cursor := page.next_cursor):
            break
    assert seen == [f"n{n}" for n in range(7)]


class TestValues:
    @pytest.fixture(autouse=True)
    def catalogue(self, world):
        window = {"valid_from": START.isoformat(), "valid_until": (START + timedelta(hours=2)).isoformat()}
        german = {"territory": ["DE", "AT"], "year": 2020, "added": "2021-03-01"}
        world.send(
            upsert("de", "Film about bees", title="300", metadata=german, changed_at="2029-05-01", **window),
            upsert("f  r", "Film about wasps", title="1917", metadata={"year": "999", "rights": {"hd": True}}),
            upsert("secret", "Film", metadata={"budget": 9}, allow=["board"]),
        )

    def test_spellings(self, world):
        cases = [
            ({"territory": "AT\N{NO-BREAK SPACE}"}, ["de"]),
            ({"territory": []}, []),
            ({"year": "2020"}, ["de"]),
            ({"year": 999.0}, ["f  r"]),
            ({"year": {"lt": 1000}}, ["f  r"]),
            ({"added": {"gt": "2021-02-28T23:00:00Z"}}, ["de"]),
            ({"rights.hd": True}, ["f  r"]),
            ({"$id": "f r"}, []),
            ({"$id": "f  r"}, ["f  r"]),
            ({"$changed_at": {"gte": "2029-01-01"}}, ["de"]),
        ]
        for filters, ids in cases:
            assert world.ids(filters=filters) == world.ids("film", filters=filters) == ids, filters

    def test_numbers_sort_as_numbers_however_they_are_given_and_titles_as_text(self, world):
        assert world.ids(sort=["year"]) == world.ids(sort=["$title"]) == ["f  r", "de"]

    def test_a_field_that_no_visible_document_has_is_named(self, world):
        for field in ("teritory", "budget"):
            assert repr(field) in world.search("film", filters={field: 9}).reason

    def test_windows_are_half_open_and_close_with_time(self, world):
        assert world.ids("bees", valid_at=START) == world.ids("bees") == ["de"]
        assert "validity window" in world.search("bees", valid_at=START + timedelta(hours=2)).reason
        world.clock.advance(7_200)
        assert "validity window" in world.search("bees").reason
        assert "validity window" in world.search(filters={"territory": "DE"}).reason


def nested(depth):
    return {"not": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"filters": {"a": {"gte": "DE"}}}, "filters.a: a range needs bounds that are all numbers"),
        ({"filters": {"a": [1, None]}}, "filters.a.1: expected a text, number or boolean"),
        ({"filters": {"$or": [{"a": {"not": {"like": 1}}}]}}, "filters.$or.0.a.not.like: unknown operator"),
        ({"filters": {"a": nested(9)}}, "filters: `$and`, `$or` and `not` are nested more than 8 deep"),
        ({"filters": {str(n): [[]] * 3_500 * 6 for n in range(100)}}, "filters: more than 20,000 values in all"),
        ({"filters": {str(n): [1] * 3_500 for n in range(100)}}, "filters: more than 20,000 values in all"),
        ({"filters": {"a": {"contains": ["x", 1]}}}, "filters.a.contains: expected a text, or a list"),
        ({"filters": {"a": {"contains": ["x"] * 33}}}, "filters.a.contains: more than 32 words"),
        ({"query": "film", "sort": ["year"]}, "sort: only a listing"),
    ],
)
def test_an_error_names_one_place_and_its_cause(asked, message):
    with pytest.raises(ValidationError) as raised:
        SearchRequest(**asked)
    assert raised.value.error_count() == 1
    assert describe(raised.value.errors()).startswith(message)
