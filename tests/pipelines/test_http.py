import time
from email.utils import formatdate
from threading import Event

import pytest

from freshline_pipelines.connectors.contract import SourceError
from tests.pipelines.scanning import Source

ROWS = [{"id": number} for number in range(100)]


@pytest.fixture
def api(tmp_path, server):
    return lambda **settings: Source(tmp_path, kind="http", url=f"{server.url}?limit=100", key="id", **settings)


def forty_at_a_time(request):
    start = int(request.query.get("from", 0)) + 40 * (int(request.query.get("page", 1)) - 1)
    following = start + 40 if start + 40 < len(ROWS) else None
    link = following and f"?limit=100&from={following}"
    body = {"data": {"rows": ROWS[start : start + 40]}, "next": link, "after": following, "total": len(ROWS)}
    return 200, {"ETag": '"1"'} | ({"Link": f'<{link}>; rel="next"'} if link else {}), body


@pytest.mark.parametrize(
    "paging",
    [
        {},
        {"next": "next"},
        {"cursor": "after", "cursor_param": "from"},
        {"offset_param": "from"},
        {"page_param": "page"},
    ],
)
def test_all_arrive_from_a_server_that_caps_its_pages(api, server, paging):
    server.answer = forty_at_a_time
    source = api(items="data.rows", paging=paging)
    source.scan()
    assert (len(source.items), source.listing.incomplete) == (100, None)
    assert all(request.query["limit"] == "100" for request in server.requests)
    source.scan()
    assert not any("If-None-Match" in request.headers for request in server.requests)


@pytest.mark.parametrize(
    ("link", "rows"),
    [
        ('<?from=1,2>; rel="next last"', 2),
        ('<?from=1,2>; REL = "Next"', 2),
        ('<?from=1,2>; title="a=b"; rel=next', 2),
        ('<?x>; title="\\", <?y>; rel=next"; rel=prev, <?from=1,2>;crossorigin;rel=next', 2),
        ('<?from=1,2>; rel="prev"; rel="next"', 1),
        ('<?from=1,2>; rel="next-archive"; title="next"', 1),
    ],
)
def test_link_headers_are_read_by_rfc_8288(api, server, link, rows):
    server.answer = lambda request: [ROWS[1]] if request.query.get("from") == "1,2" else (200, {"Link": link}, ROWS[:1])
    assert len(api().scan()[0]) == rows


@pytest.mark.parametrize(
    ("pages", "cause"),
    [
        ([(ROWS[:2], 3), ([], 3)], "states 3 items and sent 2"),
        ([(ROWS[:2], 4), (ROWS[1:3], 4)], "states 4 items and sent 3"),
        ([(ROWS[:2], 4), (ROWS[3:4], 3), ([], 3)], "total changed"),
    ],
)
def test_a_listing_that_may_have_missed_rows_is_incomplete(api, server, pages, cause):
    server.answer = lambda request: dict(zip(["rows", "n"], pages[int(request.query["page"]) - 1], strict=True))
    source = api(items="rows", total="n", paging={"page_param": "page"})
    source.scan()
    assert cause in source.listing.incomplete


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (ROWS, "page 2 repeats"),
        ({"error": "quota"}, "no list at its top level"),
        ((200, {"Link": "?from=1; rel=next"}, ROWS), "Link header"),
        (b"<html>", "not JSON"),
        ((429, {"Retry-After": 3600}, b""), "3600s"),
        ((304, {}, b""), "status 304"),
        ((200, {"Content-Length": 99}, b"[]"), "RemoteProtocolError"),
    ],
)
def test_a_bad_reply_fails_the_scan(api, server, reply, cause):
    server.answer = lambda _: reply
    with pytest.raises(SourceError, match=cause):
        api(paging={} if cause == "Link header" else {"offset_param": "from"}).scan()


def test_a_single_page_is_asked_for_conditionally(api, server):
    server.answer = lambda r: (304, {}, b"") if r.headers["If-None-Match"] == '"1"' else (200, {"ETag": '"1"'}, ROWS)
    source = api()
    for unchanged in (False, True, True):
        source.scan()
        assert source.listing.unchanged == unchanged


def test_a_time_of_change_within_the_second_of_the_reply_is_not_relied_on(api, server):
    server.answer = lambda _: (200, {"Last-Modified": formatdate(time.time() + 1, usegmt=True)}, ROWS)
    source = api()
    source.scan()
    source.scan()
    assert "If-Modified-Since" not in server.requests[1].headers


def test_retry_after_is_honoured(api, server, monkeypatch):
    replies, waits = [(429, {"Retry-After": 7}, b""), ROWS], []
    server.answer = lambda _: replies.pop(0)
    monkeypatch.setattr(time, "sleep", waits.append)
    assert len(api().scan()[0]) == 100
    assert waits == [7]


def test_timeout(api, server):
    server.answer = lambda _: Event().wait(0.3)
    with pytest.raises(SourceError, match="Timeout"):
        api(timeout="50ms").scan()


@pytest.mark.parametrize(("status", "header", "form"), [(302, "Location", "{}"), (200, "Link", '<{}>; rel="next"')])
def test_secrets_go_to_the_configured_host_alone(api, server, monkeypatch, status, header, form):
    monkeypatch.setenv("KEY", "hunter2")
    under_another_name = server.url.replace("127.0.0.1", "localhost")
    server.answer = lambda _: (status, {header: form.format(under_another_name)}, ROWS)
    with pytest.raises(SourceError, match="points to http://localhost"):
        api(token_env="KEY", headers_env={"X-Key": "KEY"}).scan()
    (request,) = server.requests
    assert (request.headers["Authorization"], request.headers["X-Key"]) == ("Bearer hunter2", "hunter2")
