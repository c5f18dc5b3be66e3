"""What one caller may not do to the others."""

import json
from concurrent.futures import ThreadPoolExecutor


def test_two_changes_of_a_source_at_once_both_hold(api):
    changes = [{"allow": ["hr"]}, {"class": "static"}, {"language": "de"}]
    with ThreadPoolExecutor(len(changes)) as pool:
        for source in map("s{}".format, range(5)):
            list(pool.map(lambda change, source=source: api.call("PUT", f"/v1/sources/{source}", change), changes))
            held = api.call("PUT", f"/v1/sources/{source}")
            assert [{key: held[key] for key in change} for change in changes] == changes


def test_creating_sources_starts_no_owner(service, api):
    before = {process.pid for process in service.processes("Owner")}
    for number in range(12):
        api.call("PUT", f"/v1/sources/s{number}")
    # The one or two that the service may start meanwhile for its own work are allowed for.
    assert len({process.pid for process in service.processes("Owner")} - before) <= 2


def test_a_search_with_too_many_values_is_refused_by_their_count(api):
    filters = {f"f{number}": [1] * 3_500 for number in range(100)}
    response = api.post("/v1/search", content=json.dumps({"query": "x", "filters": filters}))
    assert (response.status_code, "40,000 values" in response.text) == (413, True)
