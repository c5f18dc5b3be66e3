"""Editions, changes, conversations and shared addresses in the console."""

import re
import threading
from datetime import UTC, datetime

from playwright.sync_api import expect

from tests.core.test_generator import Model, structured
from tests.core.world import upsert
from tests.provider import Provider
from tests.service.browsing import REFUNDS, assert_accessible, become, follow, press, search, shows, visit

pytest_plugins = ["tests.service.pages", "tests.service.rewriting"]

MEALS = "How much is the meal allowance?"


def policy(id, euros):
    rules = "Claims need a receipt.\n\nTrains are booked in second class.\n\nHotels are booked by the travel desk."
    return upsert(id, f"# Expenses\n\n{rules}\n\nThe meal allowance is {euros} euros a day.")


def test_editions_are_told_apart_compared_and_listed_for_tidying(page, api):
    api.send("kb", policy("Expenses 2021.md", 28), policy("Expenses 2025.md", 32))
    page.get_by_label("Editions not in force too").check()
    search(page, MEALS)
    old = page.get_by_role("article").filter(has_text="28 euros")
    expect(old).to_contain_text(re.compile("edition 2021superseded.*In force: Expenses 2025.md", re.S))
    expect(page.get_by_role("article").filter(has_text="32 euros").locator(".badge").first).to_have_text("in force")
    old.get_by_role("heading").get_by_role("link").click()
    shows(page, "Download the original")
    shows(page, "A later edition has taken its place")
    follow(page, "Compare the two")
    shows(page, "4 paragraphs the same in both")
    assert page.locator("del, ins").all_text_contents() == ["28", "32"]
    assert_accessible(page)

    api.send("kb", {"op": "delete", "id": "Expenses 2021.md"}, {"op": "delete", "id": "Expenses 2025.md"})
    api.send("kb", policy("Expenses.md", 35), policy("Expenses (1).md", 41))
    visit(page, "search", q=MEALS)
    shows(page, "These documents disagree")
    follow(page, "Compare the two")
    shows(page, re.compile("35 euros.*41 euros|41 euros.*35 euros", re.S))
    visit(page, "conflicts")
    shows(page, re.compile(r"1 conflict.*no clear order.*\(cited 1 time\).*\(cited 1 time\)"))
    assert_accessible(page)


def test_a_reader_follows_up_sees_what_changed_and_opens_anothers_address(page, api):
    api.call("PUT", "/v1/sources/kb", {"history": "readers"})
    leave = "Paternity leave lasts six weeks. Paternity leave is paid at 80% of your salary."
    api.send("kb", upsert("leave", leave))
    since = datetime.now(UTC).isoformat()
    api.send("kb", upsert("leave", leave.replace("80", "90")))
    become(page, api.as_caller().token)
    search(page, "How long is paternity leave?", "Answer")
    page.get_by_label("Follow-up").fill("Is it paid?")
    page.keyboard.press("Enter")
    shows(page, "Showing results for Is paternity leave paid?")
    expect(page.locator(".answer")).to_contain_text("90%")
    assert_accessible(page)

    visit(page, "changes", since=since)
    expect(page.get_by_role("article")).to_have_count(1)
    assert page.locator("del, ins").all_text_contents() == ["80", "90"]
    press(page, "1 day")
    expect(page.get_by_role("article")).to_have_count(3)

    visit(page, "document", source="kb", id="leave", as_of=since, principals="group:hr")
    shows(page, re.compile("Shown with your own access.*this is the present.*on behalf of group:hr.*90%", re.S))


def test_a_person_signs_in_through_a_provider_and_reads_a_generated_answer(page, service, tenant, rewrite):
    with Provider() as provider, Model() as model:
        threading.Thread(target=model.serve_forever, args=(0.01,), daemon=True).start()
        model.reply = structured((REFUNDS, 1), ("Refunds cost 7 euros.", 1))
        generator = {"url": f"http://127.0.0.1:{model.server_port}", "model": "tiny", "support_model": None}
        rewrite({}, generator=generator, oidc=[{"issuer": provider.issuer, "audience": "freshline", "tenant": tenant}])
        service.root.call("POST", "/v1/reload")
        become(page, provider.token())
        expect(page.locator(".account")).to_contain_text(f"ada · {tenant} · reader")
        search(page, "When are refunds given?", "Answer")
        expect(page.locator(".answer")).to_contain_text(re.compile("30 days.*written by tiny", re.S))
        model.shutdown()
    expect(page.locator(".answer")).not_to_contain_text("7 euros")
    page.get_by_text("1 sentence dropped").click()
    expect(page.get_by_text("Refunds cost 7 euros.")).to_contain_text("a figure is not in the evidence")
    follow(page, "Citation 1")
    expect(page.locator("mark.cited").first).to_contain_text("30 days")
