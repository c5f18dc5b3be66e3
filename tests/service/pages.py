"""Fixtures for the console's tests, which name this module in `pytest_plugins`."""

import re

import pytest
from playwright.sync_api import expect

from freshline import Client
from tests.service.browsing import REFUNDS, ZONE, chromium, sign_in


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def client(service, api):
    with Client(service.url, api.token) as client:
        yield client


@pytest.fixture
def visitor(browser, client, api):
    """A page at the sign-in form. It must end with no script error, no breach of policy and no stray request."""
    with client.confirming("kb"):
        client.upsert("kb", "refunds", REFUNDS, title="Refunds", revision=1, changed_at="2020-03-01")
    page = browser.new_page(timezone_id=ZONE)
    messages, requests = [], []
    page.on("pageerror", lambda error: messages.append(str(error)))
    page.on("console", lambda message: messages.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(client.url)
    yield page
    page.close()
    assert [message for message in messages if "the server responded with a status of 4" not in message] == []
    ours = re.compile(rf"{re.escape(client.url)}/($|console/|v1/)")
    assert [url for url in requests if not ours.match(url) or api.token in url] == []


@pytest.fixture
def page(visitor, api):
    sign_in(visitor, api.token)
    expect(visitor.get_by_label("Query")).to_be_focused()
    return visitor


@pytest.fixture(scope="module")
def bench(browser, service):
    """A page in which to call the console's modules."""
    page = browser.new_page()
    page.goto(service.url)
    yield page
    page.close()
