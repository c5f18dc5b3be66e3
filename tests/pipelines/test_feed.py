import pytest

from freshline_pipelines.connectors.contract import SourceError
from tests.pipelines.scanning import Source

ATOM = b"""<feed xmlns="http://www.w3.org/2005/Atom"><entry><id>urn:1</id><title>Outage</title>
<link href="https://example.com/1"/><updated>2026-02-01T10:00:00+02:00</updated><category term="status"/>
<summary>Short</summary><content type="html">&lt;p>All &lt;b>fixed&lt;/b>.&lt;/p></content></entry></feed>"""
RSS = b"""<rss version="2.0"><channel><item><title>Q & A</title><link>https://example.com/2</link>
<pubDate>Sun, 01 Feb 2026 10:00:00</pubDate></item></channel></rss>"""


@pytest.fixture
def source(tmp_path, server):
    return Source(tmp_path, kind="feed", url=server.url)


def test_atom_with_a_conditional_request(source, server):
    stamp = {"Last-Modified": "Sun, 01 Feb 2026 08:00:00 GMT"}
    server.answer = lambda request: (304, {}, b"") if request.headers["If-Modified-Since"] else (200, stamp, ATOM)
    source.scan()
    record = source.fetch("urn:1")
    assert (record.title, record.text, record.uri) == ("Outage", "All fixed.", "https://example.com/1")
    assert (record.changed_at.isoformat(), record.metadata) == ("2026-02-01T10:00:00+02:00", {"categories": ["status"]})
    source.scan()
    assert source.listing.unchanged


def test_sloppy_rss_without_ids_or_a_zone(source, server):
    server.answer = lambda _: RSS
    source.scan()
    record = source.fetch("https://example.com/2")
    assert (record.title, record.changed_at) == ("Q & A", None)


def atom(*entries):
    body = "".join(f"<entry><id>{id_}</id><title>T</title>{rest}</entry>" for id_, rest in entries)
    return f'<feed xmlns="http://www.w3.org/2005/Atom">{body}</feed>'.encode()


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_entries_with_one_id_the_later_counts(source, server, order):
    old = ("a", "<updated>2026-02-01T12:00:00+05:00</updated><summary>Old</summary>")
    new = ("a", "<updated>2026-02-01T10:00:00Z</updated><summary>New</summary>")
    server.answer = lambda _: atom(*[old, new][::order])
    source.scan()
    assert source.fetch("a").text == "New"


def test_relative_links_and_content_that_is_elsewhere_or_no_text(source, server):
    server.answer = lambda _: atom(
        ("a", '<link href="posts/1"/>'),
        ("c", '<summary>In short</summary><content type="text/html" src="/3.html"/>'),
        ("d", '<summary>A chart</summary><content type="image/png">aGVsbG8=</content>'),
        ("b", '<link xml:base="https://example.com/x/" href="../2"/>'),
    )
    source.scan()
    home, records = server.home, [source.fetch(id_) for id_ in "abcd"]
    assert [record.uri for record in records] == [f"{home}/posts/1", "https://example.com/2", f"{home}/3.html", None]
    assert [record.text for record in records[2:]] == ["In short", "A chart"]


@pytest.mark.parametrize(("body", "cause"), [(b"<html>Log in</html>", "not an RSS"), (ATOM[:-30], "cut short")])
def test_what_is_no_whole_feed_confirms_nothing(source, server, body, cause):
    server.answer = lambda _: body
    with pytest.raises(SourceError, match=cause):
        source.scan()
