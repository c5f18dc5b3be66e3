import gzip
import shutil
import time
from types import SimpleNamespace

import pytest

from freshline_pipelines.connectors.common.web import crawl
from freshline_pipelines.connectors.contract import SourceError
from tests.pipelines.scanning import Source
from tests.pipelines.stand_ins import Website

SIGN_IN = '<h1>Welcome back</h1><form><input name="user"><input type="PASSWORD"></form>'


def links(*targets):
    return "".join(f'<a href="{target}">More</a>' for target in targets)


@pytest.fixture
def website(server):
    server.answer = website = Website()
    website.pages = {"/help/": links("a", "b#top"), "/help/a": "<p>Apples", "/help/b": links("/help/deep/c")}
    website.pages["/help/deep/c"] = "<p>Cheese"
    return website


@pytest.fixture
def site(tmp_path, server, website):
    def scanned(start="/help/", **settings):
        source = Source(tmp_path, kind="site", url=server.home + start, **{"delay": 0} | settings)
        source.scan()
        return source

    return scanned


def paths(urls):
    return sorted("/" + url.split("/", 3)[3] for url in urls)


def asked(server):
    return {request.route for request in server.requests}


def test_a_crawl_stays_under_its_prefix_on_its_site_and_within_robots_txt(site, website, server, other_server):
    website.pages |= {
        "/robots.txt": b"User-agent: *\nDisallow: /help/*private",
        "/help": (301, {"Location": "/help/"}, b""),
        "/help/a": links(
            "/helpers", "../blog", "%2e%2e/blog", other_server.url, "mailto:a@b", "away", "x/private", "in"
        ),
        "/help/away": (302, {"Location": other_server.url}, b""),
        "/help/in": (302, {"Location": "/help/private"}, b""),
    }
    source = site("/help")
    assert (paths(source.items), source.listing.incomplete) == (["/help/", "/help/a", "/help/b", "/help/deep/c"], None)
    assert asked(server) == {*paths(source.items), "/robots.txt", "/help", "/help/away", "/help/in"}
    assert paths(dict(source.listing.skipped)) == ["/help/away", "/help/in", "/help/x/private"]
    assert not other_server.requests


def test_an_unchanged_crawl_fetches_no_body_and_still_finds_what_is_new_below(site, website, server):
    website.pages["/help/b"] += links("later")
    source = site()
    server.requests.clear()
    assert source.scan() == (set(), set())
    assert {request.status for request in server.requests} == {304, 404}
    website.pages["/help/later"] = "<p>Now here"
    assert paths(source.scan()[0]) == ["/help/later"]


def test_a_token_that_differs_in_every_reply_is_no_change(site, website):
    source = site()
    website.pages["/help/a"] = '<meta name="csrf" content="91"><script>nonce = 91</script><p>Apples'
    assert source.scan() == (set(), set())


@pytest.mark.parametrize("reply", [(404, {}, b""), (410, {}, b""), '<meta name="ROBOTS" content="noindex">Apples'])
def test_what_is_a_deletion(site, website, reply):
    source = site()
    website.pages["/help/a"] = reply
    assert paths(source.scan()[1]) == ["/help/a"]


@pytest.mark.parametrize(
    "reply",
    [(503, {}, b""), (401, {}, b""), SIGN_IN, (302, {"Location": "login"}, b""), (302, {"Location": "/sso"}, b"")],
)
def test_what_is_neither_a_deletion_nor_an_edit(site, website, reply, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: None)
    source = site()
    website.pages |= {"/help/b": reply, "/help/login": SIGN_IN}
    assert source.scan() == (set(), set())
    assert "/help/b" in source.listing.incomplete


def test_a_page_that_has_lost_its_links_is_not_deleted(site, website):
    source = site()
    website.pages["/help/"] = "<p>Back soon"
    assert [*map(paths, source.scan())] == [["/help/"], []]


def test_a_page_behind_a_redirect_is_kept_when_it_is_barred(site, website, server):
    website.pages["/old"] = (301, {"Location": "/help/a"}, b"")
    website.pages["/sitemap.xml"] = Website.sitemap(server.home, ["/old"])
    source = site("/sitemap.xml")
    website.pages["/help/a"] = SIGN_IN
    assert (source.scan(), paths(source.items)) == ((set(), set()), ["/help/a"])


@pytest.mark.parametrize(("trust_cache", "age_s"), [(False, 60), (True, 0)])
def test_the_age_of_pages_counts_and_that_of_robots_txt_does_not(site, website, trust_cache, age_s):
    website.pages |= {"/robots.txt": (200, {"Age": 999}, b""), "/help/a": (200, {"Age": 60}, b"<p>Apples")}
    assert site(trust_cache=trust_cache).listing.age_s == age_s


def test_a_link_to_a_sign_in_form_holds_nothing_up_and_a_box_in_the_header_is_no_such_form(site, website):
    website.pages |= {"/help/a": f"<header>{SIGN_IN}</header>{links('login')}", "/help/login": SIGN_IN}
    listing = site().listing
    assert (len(listing.items), listing.incomplete, listing.skipped[0][1]) == (4, None, "it is a sign-in form")


def test_a_sitemap_index_with_gzip(site, website, server, other_server):
    website.pages |= {
        "/map": Website.sitemap(server.home, ["/one.xml.gz", "/two.xml"], "sitemapindex"),
        "/one.xml.gz": gzip.compress(Website.sitemap(server.home, ["/help/a", "/help/b"])),
        "/two.xml": Website.sitemap(other_server.home, ["/x"]),
    }
    source = site("/map")
    assert (paths(source.items), other_server.requests) == (["/help/a", "/help/b"], [])
    assert source.listing.skipped == [(f"{other_server.home}/x", "it is off the site")]
    for damaged in (website.pages["/one.xml.gz"][:-9], (404, {}, b""), SIGN_IN):
        website.pages["/one.xml.gz"] = damaged
        assert (source.scan(), "/one.xml.gz" in source.listing.incomplete) == ((set(), set()), True)


def test_lastmod_spares_the_body_where_the_server_offers_no_version(site, website, server):
    website.offers_versions = False
    website.pages["/sitemap.xml"] = Website.sitemap(server.home, ["/help/a", "/help/b"], lastmod="2026-01-01")
    source = site("/sitemap.xml")
    del website.pages["/help/b"]
    server.requests.clear()
    assert paths(source.scan()[1]) == ["/help/b"]
    assert [request.command for request in server.requests if request.route == "/help/a"] == ["HEAD"]


def test_nothing_is_asked_for_while_robots_txt_cannot_be_read(site, website, server):
    website.pages["/robots.txt"] = (501, {}, b"")
    with pytest.raises(SourceError, match=r"robots\.txt"):
        site()
    assert asked(server) == {"/robots.txt"}


@pytest.mark.parametrize(("robots", "delay_s"), [(b"", 50), (b"User-agent: freshline\nCrawl-delay: 70", 70)])
def test_it_paces_itself(site, website, monkeypatch, robots, delay_s):
    monkeypatch.setattr(crawl, "time", SimpleNamespace(sleep=(waits := []).append, monotonic=time.monotonic))
    website.pages["/robots.txt"] = robots
    site(delay="50s")
    assert waits == [pytest.approx(delay_s, abs=9)] * 3


def test_globs_follow_the_path(site, server):
    source = site(exclude="a", access={"help/deep/**": ["hr"]})
    assert {url: item.allow for url, item in source.items.items() if item.allow} == {
        f"{server.home}/help/deep/c": ("hr",)
    }
    assert "/help/a" not in asked(server)


def test_files_encodings_and_aliases(site, website, server):
    website.pages |= {
        "/help/a": links("notes.md", "old", "index.html", "?from=menu", "logo.png"),
        "/help/index.html": website.pages["/help/"],
        "/help/notes.md": (200, {"Content-Type": "text/plain"}, b"# Notes"),
        "/help/old": (200, {"Content-Type": "text/html; charset=koi8-r"}, "<p>Привет".encode("koi8-r")),
    }
    source = site()
    assert paths(source.items) == ["/help/", "/help/a", "/help/b", "/help/deep/c", "/help/notes.md", "/help/old"]
    assert source.fetch(f"{server.home}/help/notes.md").filename == "help/notes.md"
    assert source.fetch(f"{server.home}/help/old").payload.decode("utf-8-sig") == "<p>Привет"


def test_retry_after_while_fetching_ends_the_scan_and_quarantines_nothing(world, website, server, monkeypatch):
    monkeypatch.setattr("freshline_pipelines.connectors.site._MAX_KEPT_BYTES", 0)
    server.answer = lambda r: website(r) if len(server.requests) <= 5 else (503, {"Retry-After": 99}, b"")
    manifest = world.declare("help", kind="site", url=f"{server.home}/help/", delay=0).scan()
    assert ("left alone for 99s" in manifest.reason, manifest.quarantined, len(server.requests)) == (True, 0, 6)


def test_a_site_without_end_is_cut_off(site, server):
    server.answer = lambda request: (200, {"Content-Type": "text/html"}, links(f"{request.route}x").encode())
    assert "raise max_pages" in site(max_pages=5).listing.incomplete


def refresh(content, more=""):
    return f'<title>Redirecting</title><meta HTTP-EQUIV="Refresh" content="{content}">{more}'


@pytest.mark.parametrize(
    "stub",
    [
        refresh("0; url=/help/new", '<meta name="robots" content="noindex">'),
        refresh("5;URL='new'", "<p>This page has moved."),
        f"<noscript>{refresh('0,new')}</noscript>",
        (200, {"Refresh": "0; url=new"}, b"<p>Moved"),
    ],
)
def test_a_refresh_is_a_redirect(site, website, stub):
    source = site()
    website.pages |= {"/help/a": stub, "/help/new": "<p>Apples"}
    assert [*map(paths, source.scan())] == [["/help/new"], ["/help/a"]]
    assert source.scan() == (set(), set())
    website.pages["/help/"] = stub
    assert paths(site().items) == ["/help/new"]


@pytest.mark.parametrize(
    "page",
    [
        refresh("5"),
        refresh("5; url=a#top"),
        refresh("900; url=out"),
        f"<noscript>{refresh('0; url=out')}</noscript><p>{'Apples. ' * 50}",
        f"<title>404 Not Found</title><p>{'This status means that there is no such page. ' * 20}",
        "<h1>Printer not found</h1><p>Plug it in.",
        "<title>Room 404</title><h1>What to do about a page not found</h1>",
    ],
)
def test_what_is_neither_a_redirect_nor_an_error_page(site, website, server, page):
    source = site()
    website.pages["/help/a"] = page
    assert ([*map(paths, source.scan())], "/help/out" in asked(server)) == ([["/help/a"], []], False)


@pytest.mark.parametrize(
    "page",
    [
        "<title>Page not found | Acme</title><p>Try the search.",
        "<title>Acme</title><h1>Error <b>404</b></h1>",
        "<nav>Home</nav><p>Sorry, the page you are looking for could not be found.",
        "<h1>404: Seite nicht gefunden</h1>",
    ],
)
def test_a_page_that_says_it_is_not_found_is_deleted(site, website, page):
    source = site()
    website.pages["/help/a"] = page
    assert [*map(paths, source.scan())] == [[], ["/help/a"]]


@pytest.mark.parametrize("page", ["<h1>Hoppla</h1><p>Nothing lives at {}.", "<h1>Welcome</h1>" + links("a", "b")])
def test_a_page_that_says_what_any_made_up_address_does_is_deleted(site, website, server, page):
    def answer(request):
        is_there = request.route in (*website.pages, "/robots.txt")
        return website(request) if is_there else (200, {}, page.format(request.route).encode())

    server.answer, source = answer, site()
    del website.pages["/help/a"]
    website.pages |= {"/help/": "<h1>Welcome</h1>" + links("a", "b"), "/help/deep/c": "<p>Chutney"}
    assert [*map(paths, source.scan())] == [["/help/", "/help/deep/c"], ["/help/a"]]
    assert (source.scan(), source.scan()) == ((set(), set()),) * 2


def test_a_link_that_says_nofollow_is_not_followed(site, website, server):
    website.pages["/help/a"] = '<a rel="noopener NoFollow" href="sign-out">Out</a><a rel="next" href="more">On</a>'
    site()
    assert {"/help/sign-out", "/help/more"} & asked(server) == {"/help/more"}


@pytest.mark.parametrize(
    ("tag", "header", "is_indexed", "is_followed"),
    [
        ('name="Freshline" content="noindex"', "", False, True),
        ('name="googlebot" content="none"', "", True, True),
        ('name="robots" content="max-image-preview: none, nofollow"', "", True, False),
        ("", "googlebot: noindex, nofollow", True, True),
        ("", "freshline: noindex", False, True),
        ("", "otherbot: noindex, FreshLine: noarchive, nofollow", True, False),
        ("", "googlebot: nofollow\r\nX-Robots-Tag: noindex", False, True),
        ("", "unavailable_after: Friday, 25 Jun 2100 15:00:00 GMT, nofollow", True, False),
    ],
)
def test_only_the_tags_for_our_agent_count(site, website, tag, header, is_indexed, is_followed):
    website.pages["/help/b"] = (200, {"X-Robots-Tag": header}, f"<meta {tag}>{links('deep/c')}".encode())
    found = paths(site().items)
    assert ("/help/b" in found, "/help/deep/c" in found) == (is_indexed, is_followed)


@pytest.mark.parametrize(("agent", "is_ours"), [("fresh", False), ("freshline-news", False), ("FreshLine/1.0", True)])
def test_only_the_group_for_our_agent_counts(site, website, agent, is_ours):
    website.pages["/robots.txt"] = f"User-agent: {agent}\nDisallow: /help/a".encode()
    assert ("/help/a" in paths(site().items)) != is_ours


def test_robots_txt_is_followed_to_another_host_without_our_secrets(site, website, other_server, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    website.pages["/robots.txt"] = (301, {"Location": f"{other_server.home}/robots.txt"}, b"")
    other_server.answer = lambda _: b"User-agent: *\nDisallow: /help/b"
    assert paths(site(token_env="TOKEN", headers_env={"X-Key": "TOKEN"}).items) == ["/help/", "/help/a"]
    assert ["hunter2" in str(request.headers) for request in other_server.requests] == [False]
    website.pages["/robots.txt"] = (302, {"Location": "/robots.txt"}, b"")
    assert len(site().items) == 4


def test_a_public_site_s_robots_txt_does_not_lead_into_our_network(site, website, other_server, monkeypatch):
    monkeypatch.setattr(
        "freshline_pipelines.connectors.common.web.robots._is_internal", lambda host: host == "localhost"
    )
    website.pages["/robots.txt"] = (301, {"Location": f"http://localhost:{other_server.server_port}/"}, b"")
    with pytest.raises(SourceError, match="not a public address"):
        site()
    assert not other_server.requests


@pytest.mark.parametrize(
    ("failing", "removed", "unreached"),
    [
        ("/help/b", ["/help/a", "/help/d"], ["/help/b"]),
        ("/old", ["/help/a", "/help/d"], ["/help/deep/c"]),
        ("/two.xml", ["/help/a"], ["/help/d", "/help/deep/c"]),
    ],
)
def test_a_failure_in_one_part_holds_only_that_part(site, website, server, failing, removed, unreached):
    website.pages |= {
        "/map": Website.sitemap(server.home, ["/one.xml", "/two.xml"], "sitemapindex"),
        "/one.xml": Website.sitemap(server.home, ["/help/a", "/help/b", "/help/d"]),
        "/two.xml": Website.sitemap(server.home, ["/old"]),
        "/old": (301, {"Location": "/help/deep/c"}, b""),
        "/help/d": "<p>Dates",
    }
    source = site("/map")
    del website.pages["/help/a"]
    website.pages |= {"/one.xml": Website.sitemap(server.home, ["/help/a", "/help/b"]), failing: (501, {}, b"")}
    assert (paths(source.scan()[1]), paths(source.listing.unreached)) == (removed, unreached)
    assert (source.scan()[1], failing in source.listing.incomplete) == (set(), True)


def test_a_page_about_an_error_is_none_unless_another_address_leads_there(site, website):
    about = "<title>404 Not Found | Acme API</title><p>We send this when the id is wrong."
    website.pages |= {"/help/": links("a", "errors/404", "errors/not-found"), "/help/404.html": about}
    website.pages |= {"/help/errors/404": about, "/help/errors/not-found": about}
    source = site()
    website.pages["/help/a"] = (302, {"Location": "/help/404.html"}, b"")
    source.scan()
    assert paths(source.items) == ["/help/", "/help/errors/404", "/help/errors/not-found"]


def test_an_error_page_replaces_no_page_when_the_last_crawl_is_forgotten(site, website, server):
    source = site()
    shutil.rmtree(source.connector.scratch)
    del website.pages["/help/a"]
    known = (*website.pages, "/robots.txt")
    server.answer = lambda request: website(request) if request.route in known else (200, {}, b"<h1>Hoppla</h1>")
    assert [*map(paths, source.scan())] == [[], ["/help/a"]]
    assert source.scan() == (set(), set())


def test_a_site_has_no_recycle_bin(site, website):
    website.pages |= {"/help/": links("lost+found", "trashbox/"), "/help/lost+found": "<p>Umbrellas"}
    website.pages["/help/trashbox/"] = "<p>Our bin"
    assert paths(site().items) == ["/help/", "/help/lost+found", "/help/trashbox/"]
