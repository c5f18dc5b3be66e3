from contextlib import closing

import pytest

from freshline_pipelines.connectors.contract import SourceError
from freshline_pipelines.parsers import Parser
from freshline_pipelines.scanning import rules
from tests.pipelines.scanning import Source
from tests.pipelines.stand_ins import Wiki


@pytest.fixture
def wiki(server):
    server.answer = wiki = Wiki()
    wiki.groups = {"staff": ["ann", "bo", "cy", "di"], "hr": ["ann", "bo"], "board": ["bo", "ext"]}
    wiki.put("1", "Home")
    wiki.put("2", "Pay", parent="1")
    wiki.put_folder("3", parent="2")
    wiki.put("4", "Bands", parent="3")
    wiki.attach("att5", "bands.txt", "4")
    return wiki


@pytest.fixture
def source(tmp_path, server, wiki):
    return Source(tmp_path, kind="confluence", url=f"{server.home}/wiki", spaces=["ENG"])


def access(source):
    source.scan()
    return {id_: item.allow and " ".join(item.allow) for id_, item in source.items.items()}


@pytest.mark.parametrize(
    ("restrictions", "readers"),
    [
        ({}, "group:staff"),
        ({"2": ["hr"]}, "group:hr"),
        ({"3": ["ann", "bo", "cy", "ext"]}, "user:ann user:bo user:cy"),
        ({"2": ["hr"], "4": ["board"]}, "user:bo"),
        ({"2": ["hr", "cy"], "4": ["staff"]}, "group:hr user:cy"),
        ({"2": ["ann"], "4": ["bo"]}, ()),
    ],
)
def test_a_reader_has_to_pass_the_space_and_every_restriction_above_a_page(source, wiki, restrictions, readers):
    wiki.restrictions = restrictions
    found = access(source)
    assert (found["1"], found["4"], found["att5"], source.listing.incomplete) == ("group:staff", readers, readers, None)


def test_the_source_s_allow_stands_for_the_space(source, wiki):
    source.settings["allow"], wiki.restrictions, wiki.broken = ["everyone"], {"2": ["board"]}, ["permissions"]
    assert access(source) == {"1": None, **dict.fromkeys(["2", "4", "att5"], "group:board")}


def test_a_new_restriction_changes_the_pages_below_even_before_search_knows_them(source, wiki):
    source.scan()
    wiki.restrictions, wiki.unindexed = {"2": ["hr"]}, {"2"}
    assert source.scan() == ({"2", "4", "att5"}, set())


@pytest.mark.parametrize(
    ("broken", "hidden"),
    [
        (["content/3/restriction"], {"4", "att5"}),
        (["folders"], {"4", "att5"}),
        (["search", "content/2/restriction"], {"2", "4", "att5"}),
        (["members"], {"2", "4", "att5"}),
        (["permissions"], {"1", "2", "4", "att5"}),
    ],
)
def test_what_cannot_be_read_lets_no_one_in(source, wiki, broken, hidden):
    wiki.restrictions, wiki.broken = {"2": ["hr"]}, broken
    assert {id_ for id_, readers in access(source).items() if readers == ()} == hidden
    assert "hidden" in source.listing.incomplete


def test_pages_that_the_token_no_longer_sees_are_hidden_while_their_removal_is_held(world, source, wiki):
    wiki.attachments, scanner = {}, world.declare("wiki", **source.settings)
    scanner.scan()
    pages, wiki.pages = wiki.pages, {}
    assert ("held" in scanner.scan().reason, world.ids("text", ["group:staff"], min_relevance=0)) == (True, [])
    wiki.pages = pages
    assert (scanner.scan().complete, len(world.ids("text", ["group:staff"], min_relevance=0))) == (True, 3)


def test_an_unchanged_scan_fetches_no_body(source, server):
    source.scan()
    assert not any("body-format" in request.query or "download" in request.path for request in server.requests)


def test_an_attachment_comes_from_the_media_host_without_our_token(source, wiki, server, other_server, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    source.settings |= {"token_env": "TOKEN", "email": "a@example.com", "media_url": server.home}
    wiki.media = other_server.home
    wiki.attach("att6", "film.mp4", "1")
    wiki.attach("att7", "other-space.txt", "99")
    source.scan()
    assert source.listing.skipped == [(f"{server.home}/wiki/spaces/ENG/pages/att6", "unsupported type")]
    with pytest.raises(SourceError, match="points to"):
        source.fetch("att5")
    source.settings["media_url"] = other_server.home
    record = source.fetch("att5")
    assert (record.filename, record.payload, record.metadata) == ("bands.txt", b"Elsewhere", {"space": "ENG"})
    assert [request.headers["Authorization"] for request in other_server.requests] == [None]
    assert server.requests[0].headers["Authorization"] == "Basic YUBleGFtcGxlLmNvbTpodW50ZXIy"


def test_a_space_that_cannot_be_seen_is_not_an_empty_one(source):
    source.settings["spaces"] = ["ENG", "OPS"]
    source.scan()
    assert "no space OPS" in source.listing.incomplete


def test_macros_read_as_they_are_shown(source, wiki):
    body = """<p>See <ac:link><ri:page ri:content-title="Pay &amp; leave" /></ac:link>
by <time datetime="2026-05-01" />.</p>
<ac:structured-macro ac:name="code"><ac:parameter ac:name="language">java</ac:parameter>
<ac:plain-text-body><![CDATA[List<String> a;]]></ac:plain-text-body></ac:structured-macro>
<ac:task-list><ac:task><ac:task-id>9</ac:task-id><ac:task-status>incomplete</ac:task-status>
<ac:task-body>Café signed</ac:task-body></ac:task></ac:task-list>"""
    wiki.put("1", "Home", body)
    source.scan()
    record, parser = source.fetch("1"), Parser()
    text = parser.parse(record.payload, record.filename).text
    parser.close()
    assert all(
        part in " ".join(text.split())
        for part in ("See Pay & leave by 2026-05-01.", "List<String> a;", "[ ] Café signed")
    )
    assert ("java" in text, "9" in text, record.title, record.revision_label) == (False, False, "Home", "2")


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ('Linux <ac:emoticon ac:name="tick" />, Mac <ac:emoticon ac:name="cross"></ac:emoticon>', "Linux ✅, Mac ❌"),
        ('<ac:emoticon ac:emoji-fallback=":check_mark:" ac:emoji-id="atlassian-check_mark" ac:name="tick"/>', "✅"),
        ('<ac:emoticon ac:name="blue-star" ac:emoji-fallback="\\uD83D\\uDC65" />', "👥"),
        ('<ac:emoticon ac:name="blue-star" ac:emoji-fallback=":flag_on:" />', ":flag_on:"),
        ('Ask <ac:link><ri:user ri:local-id="1" ri:account-id="ann" /></ac:link>.', "Ask @Ann <Pay>."),
        ('Ask <ac:link><ri:user ri:account-id="left"></ri:user></ac:link>.', "Ask @someone."),
        (
            'See <ac:structured-macro ac:schema-version="1" ac:name="jira"><ac:parameter ac:name="server">Jira'
            '</ac:parameter><ac:parameter ac:name="key">ENG-12</ac:parameter></ac:structured-macro>.',
            "See ENG-12.",
        ),
        ('<time datetime="2026-05-01" local-id="a" /> to <time local-id="b" datetime="2026-06-01"></time>', None),
        ('<ac:link><ri:page ri:space-key="ENG" ri:content-title="In/out > $1" /></ac:link>', "In/out > $1"),
    ],
)
def test_what_has_no_text_of_its_own_is_read(source, wiki, body, text):
    wiki.put("1", "Home", f"<p>{body}</p>")
    wiki.accounts["ann"] = {"displayName": "Ann <Pay>"}
    source.scan()
    with closing(Parser()) as parser:
        assert parser.parse(source.fetch("1").payload, "1.html").text == (text or "2026-05-01 to 2026-06-01")


@pytest.fixture
def declare(world, source, wiki):
    def scanned(**settings):
        wiki.attachments, scanner = {}, world.declare("wiki", **source.settings | settings)
        rules.apply_config(world.ledger, world.config)
        assert scanner.scan().complete
        return scanner

    return scanned


def seen(world, *principals):
    return sorted(world.ids("text", principals, min_relevance=0))


def test_a_reader_passes_both_the_source_s_allow_and_a_restriction(world, wiki, declare):
    wiki.restrictions = {"2": ["board"]}
    declare(allow=["group:hr"])
    assert (seen(world, "group:board"), seen(world, "group:hr")) == ([], ["1"])
    assert seen(world, "group:hr", "group:board") == ["1", "2", "4"]


def test_a_restriction_holds_while_bodies_get_429(world, wiki, server, declare):
    scanner = declare()
    wiki.restrictions = {"2": ["hr"]}
    for id_, title, parent in [("1", "Home", None), ("2", "Pay", "1")]:
        wiki.put(id_, title, "<p>New text</p>", parent)
    server.answer = lambda r: (429, {"Retry-After": 600}, b"") if "body-format" in r.query else wiki(r)
    assert "left alone" in scanner.scan().reason
    assert seen(world, "group:staff") == ["1"]
    assert "4" in seen(world, "group:hr")


def test_a_page_under_someone_s_draft_is_hidden_and_holds_up_no_other(world, wiki, server, declare):
    for number in range(20, 40):
        wiki.put(str(number), "Under a draft", parent="9")
    declare()
    assert seen(world, "group:staff") == ["1", "2", "4"]
    assert "under a draft" in world.status("wiki").warnings[0]
    assert sum(request.route.endswith("/pages/9") for request in server.requests) == 1


def test_an_access_class_is_resolved_or_the_status_says_why_not(source, wiki):
    wiki.viewers, wiki.licensed = ["ALL_LICENSED_USERS"], ["staff", "hr", "confluence-guests-acme"]
    wiki.restrictions = {"2": ["board"]}
    assert access(source) == {"1": "group:hr group:staff", **dict.fromkeys(["2", "4", "att5"], "user:bo")}
    assert (source.listing.incomplete, source.listing.warnings) == (None, [])
    wiki.broken = ["accessType"]
    assert {*access(source).values()} == {()}
    assert "ENG is open to access-class ALL_LICENSED_USERS" in source.listing.incomplete
    wiki.viewers = ["hr", "ANONYMOUS_USERS"]
    assert (access(source)["1"], source.listing.incomplete) == ("group:hr", None)
    assert "ANONYMOUS_USERS" in source.listing.warnings[0]


def test_people_are_named_by_address_or_by_a_mapping(source, wiki):
    wiki.restrictions = {"2": ["hr"], "4": ["bo"]}
    wiki.accounts = {"ann": {"email": "Ann@Example.org"}, "bo": {"email": ""}}
    source.settings["principals"] = {"group:staff": ["group:1f", "group:2e"]}
    assert [access(source)[id_] for id_ in "124"] == ["group:1f group:2e", "group:hr", "user:bo"]
    source.settings["by_email"] = True
    assert [access(source)[id_] for id_ in "124"] == ["group:1f group:2e", "user:ann@example.org user:bo", "user:bo"]
    assert source.listing.warnings[0].endswith("need an entry in principals (1): user:bo")
    source.settings["principals"]["user:bo"] = "user:bo@example.org"
    assert (access(source)["4"], source.listing.warnings) == ("user:bo@example.org", [])


@pytest.mark.parametrize(
    ("broken", "unreached"), [("OPS/pages", {"8"}), ("attachments", {"att6"}), ("content/8/restriction", set())]
)
def test_a_failure_in_one_part_holds_only_that_part(source, wiki, broken, unreached):
    source.settings["spaces"], wiki.other_spaces = ["ENG", "OPS"], {"OPS": ["8"]}
    wiki.attach("att6", "map.txt", "1")
    source.scan()
    del wiki.pages["4"]
    wiki.broken = [broken]
    assert (source.scan()[1], source.listing.unreached) == ({"4", "att5"}, unreached)
    assert source.listing.incomplete


@pytest.mark.parametrize(
    ("around", "is_read"),
    [
        ('<table><tr><td data-highlight-colour="#0747a6">{}</td><td>Due</td></tr></table>', True),
        (
            '<ac:structured-macro ac:name="panel"><ac:parameter ac:name="bgColor">#003366</ac:parameter>'
            "<ac:rich-text-body>{}</ac:rich-text-body></ac:structured-macro>",
            True,
        ),
        ("<p>Due {}</p>", False),
    ],
)
def test_white_text_is_read_where_it_may_have_a_colour_behind_it(source, wiki, around, is_read):
    wiki.put("1", "Home", around.format('<span style="color: rgb(255,255,255);">Fees</span>'))
    source.scan()
    with closing(Parser()) as parser:
        assert ("Fees" in parser.parse(source.fetch("1").payload, "1.html").text) == is_read
