"""Driving the console in headless Chromium."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlencode

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

ZONE = "Asia/Tokyo"
REFUNDS = "Refunds are given within 30 days of purchase."
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium():
    executable = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if executable is None:
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=OFFLINE)


def become(page, token):
    press(page, "Sign out")
    sign_in(page, token)
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


def visit(page, view, **fields):
    page.goto(f"{page.url.partition('#')[0]}#/{view}?{urlencode(fields)}")


def search(page, query, button="Search"):
    page.get_by_label("Query").fill(query)
    press(page, button)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def follow(page, name):
    page.get_by_role("main").get_by_role("link", name=name).first.click()


def shows(page, text):
    expect(page.get_by_role("main")).to_contain_text(text)
    expect(page.locator("[aria-busy]")).to_have_count(0)


def assert_accessible(page):
    # The library would fetch the style sheets for itself, which the page's policy rightly refuses.
    results = Axe().run(page, options={"resultTypes": ["violations"], "preload": False})
    assert results.violations_count == 0, results.generate_report()
