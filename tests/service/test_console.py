"""The console in headless Chromium, against the real service."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from tests.service.browsing import REFUNDS, ZONE, assert_accessible, follow, press, search, shows, sign_in, visit

pytest_plugins = ["tests.service.pages"]

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
FILLER = " ".join(["The quay 🚢 is swept each morning before the gates open."] * 30)
GUIDE = f"""# Guide

## Quays

{FILLER}

## Fares

| Ticket | Price |
|---|--:|
| Bicycle | 7 euros |

- Children ride free
- Seniors pay half

```
fare --ticket bicycle
```

## Cleaning

{FILLER}
"""


def marked(page):
    return "".join(page.locator("mark.cited").all_text_contents())


def test_the_page_is_served_under_a_strict_policy(service):
    response = service.root.get("/")
    policy = response.headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    assert service.root.get("/", headers={"If-None-Match": response.headers["etag"]}).status_code == 304


def test_each_role_is_offered_only_what_it_may_use(visitor, client):
    sign_in(visitor, "wrong")
    expect(visitor.get_by_label("Token")).to_have_accessible_description(re.compile("unknown or revoked"))
    refused = []
    visitor.on("response", lambda response: response.ok or response.status == 304 or refused.append(response.url))
    for role, sources, tabs in (
        ("auditor", None, ["Changes", "Answers", "Outdated", "Conflicts", "History"]),
        ("auditor", ["kb"], ["Changes", "Conflicts", "History"]),
        ("operator", None, ["Sources"]),
        ("writer", None, ["Manage"]),
        ("reader", None, ["Search", "Browse", "Changes"]),
    ):
        token = client.create_token([role], sources=sources)
        sign_in(visitor, token.token)
        expect(visitor.get_by_role("navigation").get_by_role("link")).to_have_text(tabs)
        visit(visitor, "document", source="kb", id="refunds")
        shows(visitor, "30 days" if role in ("auditor", "reader") else "needs the reader role")
        expect(visitor.get_by_label("As of")).to_have_count(int(role == "auditor"))
        expect(visitor.get_by_text("Erase")).to_have_count(0)
        if role != "reader":
            press(visitor, "Sign out")
    assert refused == []
    client.revoke_token(token.id)
    visit(visitor, "browse")
    expect(visitor.get_by_label("Token")).to_be_focused()
    expect(visitor.get_by_role("alert").first).to_contain_text(re.compile("signed out.*revoked"))
    assert visitor.evaluate("sessionStorage.length + localStorage.length") == 0


def test_a_citation_opens_its_document_at_the_passage_by_keyboard(page, client):
    client.upload("kb", "guide.md", GUIDE.encode())
    page.keyboard.type("What is the price of a bicycle ticket?")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".answer")).to_contain_text(re.compile(r"GMT\+9.*7 euros", re.S))
    expect(page.locator(".answer").get_by_role("cell")).to_have_text(["Bicycle", "7 euros"])
    expect(page.locator(".answer")).not_to_contain_text("|")
    expect(page.get_by_role("article").first.get_by_text("Digest")).to_be_hidden()
    assert_accessible(page)

    page.get_by_role("link", name="Citation 1").press("Enter")
    expect(page.locator("mark.cited").first).to_be_focused()
    passage, cited_at = marked(page), datetime.now(UTC)
    assert "7 euros" in passage
    assert passage.count("swept") < 30
    for selector, text in (("td", "7 euros"), ("li", "Seniors pay half"), ("pre", "fare --ticket bicycle")):
        expect(page.get_by_role("article").locator(selector).last).to_have_text(text)
    assert_accessible(page)
    with page.expect_download() as download:
        press(page, "Download the original")
    assert (download.value.suggested_filename, download.value.path().read_bytes()) == ("guide.md", GUIDE.encode())

    client.upload("kb", "guide.md", GUIDE.replace("# Guide", "# Guide\n\nA new 🚢 preface.").encode())
    page.reload()
    shows(page, "preface")
    assert marked(page) == passage
    follow(page, "as plain text")
    expect(page.locator(".verbatim mark.cited")).to_contain_text("| Bicycle | 7 euros |")
    follow(page, "laid out")
    client.upload("kb", "guide.md", GUIDE.replace("7 euros", "9 euros").encode())
    page.reload()
    shows(page, "The cited text is not here")
    assert marked(page) == ""
    page.goto(f"{page.url}&as_of={cited_at:%Y-%m-%dT%H:%M:%S.%fZ}")
    shows(page, "7 euros")
    assert marked(page) == passage


@pytest.mark.parametrize(
    ("text", "passage", "expected"),
    [
        ("One. Two **bold**. Three.", "Two **bold**.", "Two bold."),
        ("Take 2*3*4 in __init__, *now*", "2*3*4 in __init__, *now*", "2*3*4 in __init__, now"),
        ("a\r\nb\r\nc", "b", "b"),
        ("1. a\n2. b\n3. c", "2. b", "b"),
        ("| h |\n|---|\n| a |\n| b |\n| c |", "| b |", "b"),
        ("```py\na\nb\nc\n```", "b", "b"),
        ("x\n\n# T\n\n[^1]: Ibid.\n\ny", "# T\n\n[^1]: Ibid.", "T[^1]: Ibid."),
    ],
)
def test_exactly_the_passage_is_marked(bench, text, passage, expected):
    script = """async ([text, passage]) => {
        const { layOut } = await import("/console/text/layout.js");
        return [...layOut(text, { passage }).querySelectorAll(".cited")].map((mark) => mark.textContent).join("");
    }"""
    start = text.index(passage)
    assert bench.evaluate(script, [text, [start, start + len(passage)]]).strip() == expected


def test_a_long_table_keeps_its_header_and_every_row_across_parts(bench):
    script = """async () => {
        const { partsOf, leadIn } = await import("/console/text/parts.js");
        const text = "# Sheet\\n\\n| n |\\n|---|\\n" + "| row |\\n".repeat(50_000);
        return partsOf(text).map((part) => [leadIn(text, part[0]), text.slice(...part).match(/row/g).length]);
    }"""
    leads, rows = zip(*bench.evaluate(script), strict=True)
    assert (leads, sum(rows)) == (("", "| n |\n|---|\n", "| n |\n|---|\n"), 50_000)


def test_a_load_says_its_stage_rate_and_time_left(bench):
    script = 'async (progress) => (await import("/console/parts/health.js")).load(progress).textContent'
    progress = {"stage": "reading", "done": 1200, "total": 9000, "per_second": 26, "eta_s": 300}
    assert bench.evaluate(script, progress) == "Reading 1,200 of 9,000 documents · 26 a second · about 5 min left"
    assert bench.evaluate(script, progress | {"per_second": None, "eta_s": None}).endswith("not known yet")
    site = progress | {"stage": "listing"}
    assert bench.evaluate(script, site) == "Listing 1,200 of 9,000 found so far · 26 a second · at least 5 min left"
    assert bench.evaluate(script, site | {"total": None, "eta_s": None}) == "Listing 1,200 found so far · 26 a second"


def test_browsing_by_facets_filters_order_pages_and_title(page, api):
    films = [
        {"title": f"Film {number:02}", "metadata": {"year": 1990 + number, "country": ["France", "Peru"][number % 2]}}
        for number in range(30)
    ]
    api.call("PUT", "/v1/sources/films")
    api.send("films", *({"op": "upsert", "id": f"f{n}", "text": "A film.", **film} for n, film in enumerate(films)))
    titles = page.locator("tbody td:first-child a")
    visit(page, "browse")
    shows(page, "31 documents")
    page.get_by_text("Sources: All").click()
    page.get_by_role("checkbox", name="films").check()
    press(page, "Show")
    shows(page, "30 documents")
    follow(page, "year")
    expect(page.get_by_role("columnheader", name="year")).to_have_attribute("aria-sort", "ascending")
    follow(page, "year")
    expect(titles.first).to_have_text("Film 29")
    follow(page, "Next")
    expect(titles).to_have_text([f"Film 0{number}" for number in (4, 3, 2, 1, 0)])
    page.go_back()
    follow(page, "Peru 15")
    shows(page, "15 documents")
    expect(page.get_by_role("link", name="France 15")).to_be_visible()

    press(page, "Add a filter")
    added = page.get_by_role("group", name="Filter").nth(1)
    added.get_by_label("Field").select_option("year")
    added.get_by_label("Operator").select_option(label="is at least")
    added.get_by_label("Value").fill("soon")
    press(page, "Show")
    expect(page.locator("[data-field=filters] .problem")).to_contain_text("year: A range needs")
    added.get_by_label("Value").fill("2016")
    press(page, "Show")
    page.reload()
    expect(titles).to_have_text(["Film 29", "Film 27"])
    assert_accessible(page)

    visit(page, "browse", title="07 FILM")
    expect(titles).to_have_text(["Film 07"])
    follow(page, "History")
    shows(page, re.compile("Changed at sourceunknown"))


def test_times_are_in_the_viewers_zone_and_an_address_holds_the_moment(page, client):
    # The control counts whole seconds, so the edit has to fall after the next one.
    then = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=1)
    page.wait_for_function("(moment) => Date.now() > new Date(moment)", arg=then.isoformat())
    client.upsert("kb", "refunds", REFUNDS.replace("30", "14"), revision=2, changed_at="2021-06-01T20:00:00Z")
    page.get_by_label("As of").fill(f"{then.astimezone(ZoneInfo(ZONE)):%Y-%m-%dT%H:%M:%S}".removesuffix(":00"))
    search(page, "When are refunds given?", "Answer")
    expect(page.get_by_role("article")).to_contain_text("30 days")
    assert f"as_of={then:%Y-%m-%dT%H}" in page.url
    press(page, "Now")
    expect(page.locator(".answer")).to_contain_text("14 days")
    expect(page.get_by_role("button", name="Now")).to_be_focused()
    page.get_by_label("Query").fill("How long do refunds take?")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("mode=answer.*q=How"))
    follow(page, "History")
    shows(
        page, re.compile(r"source2021-06-02 05:00:00 GMT\+9Observed.*Seen by a query.*source2020-03-01Observed", re.S)
    )
    visit(page, "search", q="refunds", as_of="2999-01-01T00:00:00Z")
    expect(page.get_by_label("As of")).to_have_accessible_description("Is in the future.")


def test_an_operator_finds_the_fault_and_its_remedy(page, client):
    client.upload("kb", "broken.pdf", b"not a PDF")
    visit(page, "sources")
    expect(page.get_by_role("row", name="kb")).to_contain_text("late: parse failure")
    expect(page.get_by_role("img", name=re.compile("peak"))).to_have_count(4)
    dashboard = f"{client.status().dashboard_url}/#/serve"
    expect(page.get_by_role("link", name="Replicas")).to_have_attribute("href", dashboard)
    follow(page, "kb")
    expect(page.get_by_role("row", name="broken.pdf")).to_contain_text("save it again")
    press(page, "Retry them")
    expect(page.get_by_role("status")).to_contain_text("1 still quarantined")
    expect(page.get_by_role("button", name="Retry them")).to_be_focused()
    expect(page.locator(".tiles")).to_contain_text("not served")
    expect(page.locator(".tiles dd:not(.small)").nth(1)).not_to_contain_text("min")
    assert_accessible(page)
    visit(page, "shards")
    expect(page.get_by_role("rowgroup").last).to_contain_text(client.status().shards[0].name)


def test_what_cannot_be_undone_waits_for_a_confirmation(page, api):
    visit(page, "manage")
    expect(page.get_by_role("button", name="Reload")).to_have_count(0)
    page.get_by_label("Name").fill("Help desk")
    page.get_by_label("Expires").fill("2020-01-01T00:00")
    press(page, "Create")
    expect(page.get_by_label("Expires")).to_have_accessible_description("Is in the past.")
    page.get_by_label("Expires").fill("")
    page.get_by_role("button", name="Create").dblclick(delay=100)
    secret = {"Authorization": f"Bearer {page.locator('.secret').text_content()}"}
    assert [each["name"] for each in api.call("GET", "/v1/tokens")["tokens"]] == [None, "Help desk"]
    revoke = f"Revoke {api.get('/v1/tokens/self', headers=secret).json()['id']}"
    press(page, revoke)
    expect(page.get_by_role("button", name="Cancel")).to_be_focused()
    page.keyboard.press("Escape")
    assert api.get("/v1/tokens/self", headers=secret).status_code == 200
    press(page, revoke)
    press(page, "Revoke")
    shows(page, "Revoked Help desk")
    assert api.get("/v1/tokens/self", headers=secret).status_code == 401
    assert_accessible(page)

    api.send("kb", {"op": "upsert", "id": "zebras", "text": "Zebras graze daily."})
    visit(page, "document", source="kb", id="zebras")
    follow(page, "Erase it")
    shows(page, "kb/zebras")
    page.get_by_label("Title, path or id").fill("refunds")
    expect(page.get_by_role("button", name="Erase…")).to_have_count(0)
    page.keyboard.press("Enter")
    press(page, "Erase…")
    assert api.ids("refunds") == ["refunds"]
    press(page, "Erase")
    shows(page, "Erasure receipt")
    assert (api.ids("refunds"), api.ids("zebras")) == ([], ["zebras"])
    expect(page.get_by_role("heading", name="Purged")).to_be_visible()
    follow(page, "All erasures")
    expect(page.get_by_role("group", name="Erasures").get_by_role("row").last).to_contain_text("purged")


def test_on_every_page_documents_stay_text_and_fit_a_narrow_dark_screen(page, client):
    def check(sign):
        shows(page, sign)
        shows(page, MARKUP)
        expect(page.locator("main :is(img, b, iframe, [src], a:not([href^='#/']))")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    loading = f"![a picture]({client.url}/pixel) [a link](javascript:alert(1)) <{client.url}/link> <iframe src=/frame>"
    text = f"Ferries {MARKUP} {'w' * 200} sail daily. {loading}"
    client.upsert("kb", MARKUP, text, title=MARKUP, uri="javascript:alert(1)", metadata={MARKUP: MARKUP})
    search(page, f"ferries {MARKUP}")
    check("Details")
    page.reload()
    expect(page.get_by_role("article").first.get_by_role("heading")).to_be_in_viewport()
    client.upsert("kb", MARKUP, text.replace("daily", "weekly"), title=MARKUP, metadata={MARKUP: MARKUP})
    for link, sign in (
        (MARKUP, "[picture: a picture]"),
        ("History", "Seen by a query"),
        ("Answers that cited it", "corrected"),
        ("ferries", "Fused"),
    ):
        follow(page, link)
        check(sign)
    assert_accessible(page)
    for view, sign in (("outdated", "weekly"), ("changes", "Before"), ("browse", "2 documents")):
        visit(page, view)
        check(sign)
    visit(page, "compare", source="kb", id=MARKUP, other_id="refunds")
    check("30 days")
    visit(page, "sources")
    expect(page.get_by_role("link", name="kb").first).to_be_in_viewport(ratio=1)
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(14, 20, 19)"
