"""The console in headless Chromium, against the real service."""

import re
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect, sync_playwright

from freshline import Client

REFUNDS = "Refunds are given within 30 days of purchase."
MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="module")
def browser():
    executable = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if executable is None:
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=30_000)
    # Playwright adds the flags that turn off background networking and component updates.
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=OFFLINE)


@pytest.fixture
def client(service, api):
    with Client(service.url, api.token) as client:
        yield client


@pytest.fixture
def visitor(browser, client, api):
    """A page at the sign-in form. It must end with no script error, no breach of policy and no stray request."""
    with client.confirming("kb"):
        client.upsert("kb", "refunds", REFUNDS, title="Refunds", revision=1, uri="https://example.com/refunds")
    page = browser.new_page(timezone_id="Asia/Tokyo")
    messages, requests = [], []
    page.on("pageerror", lambda error: messages.append(str(error)))
    page.on("console", lambda message: messages.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(client.url)
    yield page
    page.close()
    assert [message for message in messages if "the server responded with a status of 4" not in message] == []
    assert all(url.startswith(client.url) and api.token not in url for url in requests)


@pytest.fixture
def page(visitor, api):
    sign_in(visitor, api.token)
    expect(visitor.get_by_label("Query")).to_be_focused()
    return visitor


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


def search(page, query, button="Search"):
    page.get_by_label("Query").fill(query)
    page.get_by_role("button", name=button, exact=True).click()


def follow(page, name):
    page.get_by_role("main").get_by_role("link", name=name).first.click()


def test_the_page_is_served_under_a_strict_policy(service):
    response = service.root.get("/")
    policy = response.headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    assert service.root.get("/", headers={"If-None-Match": response.headers["etag"]}).status_code == 304


def test_a_reader_signs_in_sees_only_search_and_is_signed_out_by_revocation(visitor, client):
    sign_in(visitor, "wrong")
    expect(visitor.get_by_role("alert")).to_contain_text("unknown or revoked")
    reader = client.create_token(["reader"])
    sign_in(visitor, reader.token)
    expect(visitor.get_by_role("navigation").get_by_role("link")).to_have_text(["Search"])
    expect(visitor.get_by_label("As of")).to_have_count(0)
    client.revoke_token(reader.id)
    search(visitor, "refunds")
    expect(visitor.get_by_label("Token")).to_be_focused()
    assert visitor.evaluate("sessionStorage.length + localStorage.length") == 0


def test_from_a_question_to_its_replay_by_keyboard(page):
    page.keyboard.type("When are refunds given?")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".answer")).to_contain_text("30 days")
    expect(page.get_by_role("article")).to_contain_text(re.compile("fresh.*kb/refunds.*Revision1.*Confirmed20"))
    page.get_by_role("button", name="Evidence 1").press("Enter")
    expect(page.get_by_role("article")).to_be_focused()
    page.keyboard.press("/")
    expect(page.get_by_label("Query")).to_be_focused()
    page.get_by_role("link", name="Open its record").press("Enter")
    expect(page.get_by_role("group", name="Candidates")).to_contain_text("kb/refunds")
    page.get_by_role("button", name="Replay").press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Identical")


def test_an_abstention_explains_itself(page):
    search(page, "volcanic eruptions on Jupiter's moons")
    expect(page.get_by_role("heading", name="Nothing relevant was found")).to_be_visible()
    expect(page.get_by_role("article")).to_have_count(0)


def test_the_time_control_is_in_utc_wherever_the_browser_is(page, client):
    # The control counts whole seconds, so the edit has to fall after the next one.
    then = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=1)
    page.wait_for_function("(moment) => Date.now() > new Date(moment)", arg=then.isoformat())
    client.upsert("kb", "refunds", REFUNDS.replace("30", "14"), revision=2)
    page.get_by_label("As of").fill(f"{then:%Y-%m-%dT%H:%M:%S}".removesuffix(":00"))
    search(page, "refunds")
    expect(page.get_by_role("article")).to_contain_text("30 days")
    page.get_by_role("button", name="Now").click()
    expect(page.get_by_role("article")).to_contain_text("14 days")


def test_a_timeline_shows_diffs_and_leads_to_the_answers_that_cited_it(page, client):
    search(page, "refunds")
    expect(page.get_by_role("article")).to_be_visible()
    client.upsert("kb", "refunds", REFUNDS.replace("30", "14"), title="Refunds", revision=2)
    follow(page, "History")
    expect(page.locator("del", has_text="30 days")).to_be_visible()
    expect(page.locator("ins", has_text="14 days")).to_be_visible()
    follow(page, "Answers that cited it")
    expect(page.locator(".fates")).to_contain_text("corrected")


def test_sources_show_delays_and_quarantine(page, client):
    client.upload("kb", "broken.pdf", b"not a PDF")
    page.get_by_role("link", name="Sources").click()
    expect(page.locator(".source")).to_contain_text("late: parse failure")
    expect(page.get_by_role("img", name=re.compile("budget"))).to_have_count(3)
    expect(page.get_by_role("link", name="Ray dashboard")).to_have_attribute("href", client.status().dashboard_url)
    page.get_by_text("1 document in quarantine").click()
    page.get_by_role("button", name="Retry quarantined").click()
    expect(page.get_by_role("status")).to_contain_text("1 still quarantined")
    expect(page.get_by_role("cell", name="broken.pdf")).to_be_visible()


def test_on_every_page_documents_stay_text_and_fit_a_narrow_dark_screen(page, client):
    def check(text=MARKUP):
        expect(page.get_by_role("main")).to_contain_text(text)
        expect(page.locator("main img, main b, a[href^=javascript]")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    for text in ("Ferries", f"Ferries {MARKUP} {'w' * 200}"):
        client.upsert("kb", MARKUP, text, title=MARKUP, uri="javascript:alert(1)")
    search(page, f"ferries {MARKUP}", "Answer")
    check()
    for link, sign in (("History", "Digest"), ("Answers that cited it", "current"), ("ferries", "Fused")):
        follow(page, link)
        check(sign)
        check()
    page.get_by_role("link", name="Sources").click()
    check("Watermark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(14, 20, 19)"
