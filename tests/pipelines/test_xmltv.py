import gzip

import pytest

from freshline_pipelines.connectors.contract import SourceError
from tests.pipelines.scanning import Source

GUIDE = """<tv><channel id="one"><display-name>One</display-name></channel>
<programme channel="one" start="20260701210000 BST"><title>Film</title><length units="minutes">90</length></programme>
<programme channel="one" start="202607012000"><title>News</title><category>Politics</category></programme>
<programme channel="two" start="20260701190000 +0000" stop="20260701193000 +0000"><title>Quiz</title></programme>
<programme channel="two" start="20260701210000 +0200"><title>Quiz again</title></programme>
<programme channel="two" start="20260701190000 +0000" clumpidx="1/2"><title>Weather</title></programme>
</tv>"""


def scanned(base, payload):
    (base / "guide").write_bytes(payload)
    source = Source(base, kind="xmltv", path="guide", timezone="Europe/Berlin")
    source.scan()
    return source


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_zones_and_stop_times(tmp_path, pack):
    source = scanned(tmp_path, pack(GUIDE.encode()))
    records = {id_: source.fetch(id_) for id_ in source.items}
    assert {id_: (r.title, f"{r.valid_until:%H:%M}", r.metadata["stop_inferred"]) for id_, r in records.items()} == {
        "one/2026-07-01T18:00:00Z": ("News", "20:00", True),
        "one/2026-07-01T20:00:00Z": ("Film", "21:30", True),
        "two/2026-07-01T19:00:00Z": ("Quiz", "19:30", False),
        "two/2026-07-01T19:00:00Z/1": ("Weather", "20:00", True),
    }
    assert source.listing.duplicate_keys == ["two/2026-07-01T19:00:00Z"]
    assert records["one/2026-07-01T18:00:00Z"].metadata["channel_name"] == "One"


@pytest.mark.parametrize(
    ("guide", "cause"),
    [
        (GUIDE[:-6], "cut short"),
        (GUIDE.replace("BST", "IST"), "line 2: start '20260701210000 IST'"),
        ("<a/>", "not an"),
    ],
)
def test_a_damaged_guide_fails_the_scan(tmp_path, guide, cause):
    with pytest.raises(SourceError, match=cause):
        scanned(tmp_path, guide.encode())


def test_a_guide_cannot_read_local_files(tmp_path):
    (tmp_path / "other").write_text("Salaries")
    guide = f'<!DOCTYPE tv [<!ENTITY x SYSTEM "{tmp_path}/other">]>{GUIDE.replace("News", "News &x;")}'
    assert scanned(tmp_path, guide.encode()).fetch("one/2026-07-01T18:00:00Z").title == "News"
