from urllib.parse import quote, unquote

import pytest

from freshline_pipelines.connectors.contract import SourceError
from tests.pipelines.scanning import Source

ODD_KEYS = ["a.md", "/a.md", "pay//a.md", "/pay/./a.md", "bell\x07.md", "a+b c.md"]


def test_any_key_is_read_under_the_rules_of_its_plain_path_or_is_reported(tmp_path, server, s3_settings):
    """Against a server that takes a key as S3 does, since moto's web framework tidies paths."""

    def answer(request):
        if "list-type" not in request.query:
            return 200, {"Last-Modified": "Sun, 01 Feb 2026 08:00:00 GMT"}, unquote(request.path).encode()
        entry = '<Contents><Key>{}</Key><LastModified>2026-02-01T08:00:00Z</LastModified><ETag>"1"</ETag><Size>9</Size>'
        keys = [*ODD_KEYS, "x/../pay/a.md", "nul\0.md", "folder/"]
        entries = "".join(f"{entry.format(quote(key))}</Contents>" for key in keys)
        head = "<EncodingType>url</EncodingType><IsTruncated>false</IsTruncated>"
        return f"<ListBucketResult>{head}{entries}</ListBucketResult>".encode()

    server.answer = answer
    settings = s3_settings | {"url": "s3://bucket", "endpoint": server.home}
    source = Source(tmp_path, **settings, access={"pay/a.md": ["hr"]})
    source.scan()
    assert source.listing.incomplete is None
    assert [source.fetch(key).payload.decode() for key in ODD_KEYS] == [f"/bucket/{key}" for key in ODD_KEYS]
    assert {id_ for id_, item in source.items.items() if item.allow} == {"pay//a.md", "/pay/./a.md"}
    assert [uri for uri, _ in source.listing.skipped] == ["nul\ufffd.md", "x/../pay/a.md"]


def test_without_its_keys_it_asks_no_one_else_for_them(tmp_path, s3_settings, monkeypatch):
    monkeypatch.delenv("TEST_KEY")
    with pytest.raises(SourceError, match="TEST_KEY is not set"):
        Source(tmp_path, **s3_settings).scan()


@pytest.mark.parametrize(("first_page", "removed"), [("ac", {"b.md"}), ("ca", set())])
def test_a_listing_that_breaks_off_covers_the_keys_up_to_its_last(tmp_path, server, s3_settings, first_page, removed):
    def page(names, more):
        entry = "<Contents><Key>{}.md</Key><LastModified>2026-02-01T08:00:00Z</LastModified><Size>9</Size></Contents>"
        head = f"<IsTruncated>{more}</IsTruncated><NextContinuationToken>2</NextContinuationToken>"
        return f"<ListBucketResult>{head}{''.join(map(entry.format, names))}</ListBucketResult>".encode()

    server.answer = lambda _: page("abcd", "false")
    source = Source(tmp_path, **s3_settings | {"url": "s3://bucket", "endpoint": server.home})
    source.scan()
    server.answer = lambda r: (403, {}, b"") if "continuation-token" in r.query else page(first_page, "true")
    assert (source.scan()[1], "403" in source.listing.incomplete) == (removed, True)
