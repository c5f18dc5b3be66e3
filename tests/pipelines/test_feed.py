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


@pytest.mark.parametrize(("body", "cause"), [(b"<html>Log in</html>", "not an RSS"), (ATOM[:-30], "cut short")])
def test_what_is_no_whole_feed_confirms_nothing(source, server, body, cause):
    server.answer = lambda _: body
    with pytest.raises(SourceError, match=cause):
        source.scan()
