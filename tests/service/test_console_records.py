"""What the console tells an auditor of earlier answers."""

import re
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.core.world import delete, upsert
from tests.running import Api
from tests.service.browsing import REFUNDS, assert_accessible, become, follow, press, shows, visit

pytest_plugins = ["tests.service.pages"]

FIRST, LAST = "Managers get a bonus of 12 percent of their salary.", "Leavers forfeit it."
PAY = f"{FIRST}\n\nThe bonus is paid in March.\n\n{LAST}"


def marked(page, tag):
    return " ".join(page.locator(tag).all_text_contents())


def test_an_auditor_sees_a_restricted_answer_then_and_now_and_adds_nothing_to_the_log(page, api):
    api.send("kb", upsert("pay", PAY, allow=["group:hr"]))
    ann = Api(api.base_url, api.call("POST", "/v1/tokens", {"name": "Ann", "principals": ["group:hr"]})["token"])
    ann.call("POST", "/v1/answer", {"query": "What bonus do managers get?", "budget_ms": 20_000})
    reworded = PAY.replace(FIRST, "From now on, managers get 15 percent as a bonus.").replace(LAST, "Nobody loses out.")
    api.send("kb", upsert("pay", reworded))
    become(page, api.as_caller(roles=["auditor"]).token)
    visit(page, "outdated")
    shows(page, re.compile("Now.*From now on.*Nobody loses out.*Answer at.*12 percent.*Answer today.*15 percent", re.S))
    assert ("15" in marked(page, "ins"), "12" in marked(page, "del")) == (True, True)
    assert "March" not in marked(page, "ins, del")
    expect(page.get_by_role("main")).not_to_contain_text("deleted")
    assert_accessible(page)
    follow(page, "Open its record")
    shows(page, "It no longer holds")
    press(page, "Replay")
    expect(page.get_by_role("status")).to_contain_text("Identical")
    follow(page, "History")
    expect(page.locator(".diff del").first).to_contain_text("12 percent")
    follow(page, "Answers that cited it")
    expect(page.locator(".answers > li")).to_have_text([re.compile("Answered for Ann .*as group:hr.*corrected")])
    assert len(api.call("GET", "/v1/answers")["answers"]) == 1

    for event, words in (
        ({"op": "access", "id": "pay", "allow": []}, "may no longer read"),
        (delete("pay"), "was deleted"),
    ):
        api.send("kb", event)
        visit(page, "history")
        visit(page, "outdated")
        shows(page, words)


def test_a_record_agrees_with_itself_and_has_the_whole_request(page, api):
    def open_record(response, words):
        visit(page, "record", id=response["answer_id"])
        shows(page, words)
        return page.locator(".fates .badge")

    note, soon = f"# Refunds\n\n{REFUNDS}\n\n# Parking\n\nPark at the annex.", datetime.now(UTC) + timedelta(days=1)
    lamp = {
        "op": "upsert",
        "id": "lamp",
        "text": "A brass lamp.",
        "changed_at": f"{datetime.now(UTC) + timedelta(seconds=12):%FT%TZ}",
    }
    api.send("kb", upsert("note", note), lamp | {"metadata": {"price": 40}}, upsert("offer", "Zebras are on offer."))
    ask = {"query": "When are refunds given?", "filters": {"$id": "note"}, "budget_ms": 20_000}
    quoted, row, offer = api.call("POST", "/v1/answer", ask), api.search("brass lamp"), api.search("zebras")
    nothing = api.search("volcanic eruptions", sources=["kb"], min_relevance=1, filters={"price": {"gte": 30}})
    api.send(
        "kb",
        upsert("note", note.replace("annex", "depot")),
        lamp | {"metadata": {"price": 55}},
        upsert("offer", "Zebras are on offer.", valid_until=(soon - timedelta(days=2)).isoformat()),
    )
    expect(open_record(quoted, "It still holds")).to_have_text(["cited text unchanged"])
    expect(open_record(offer, "outside its period of validity")).to_have_text(["outside its validity"])
    expect(page.get_by_role("main")).not_to_contain_text("withdrawn")
    expect(open_record(row, "It no longer holds")).to_have_text(["corrected"])
    assert (marked(page, "del"), marked(page, "ins")) == ("40", "55")
    open_record(nothing, re.compile("Nothing that you may read is relevant.*Sourceskb.*price is at least 30", re.S))
    expect(page.get_by_role("main")).not_to_contain_text("lower min_relevance")

    back = api.search("brass lamp", as_of=row["generated_at"])
    open_record(back, "says nothing of today")
    expect(page.get_by_role("main")).not_to_contain_text("holds")
    visit(page, "answers")
    expect(page.locator(".answers > li").first).to_contain_text(re.compile("look back.*after that moment", re.S))
    page.get_by_label("Leave out looks back").check()
    press(page, "Show")
    expect(page.locator(".answers > li")).to_have_count(4)
    visit(page, "history", source="kb", id="lamp")
    shows(page, "Seen by a query")
    expect(page.get_by_role("main")).not_to_contain_text(re.compile(r"-[\d.]+ \w+ later"))


def test_only_the_sentences_that_the_service_names_are_marked(bench):
    script = """async (difference) => {
        const { differences } = await import("/console/text/compare.js");
        return differences(difference).map((side) => [...side.querySelectorAll("del, ins")].map((e) => e.textContent));
    }"""
    moved_in = {"before": "It costs 5.", "after": "From next door.\n\nIt costs 6.", "lost": ["It costs 5."]}
    assert bench.evaluate(script, moved_in | {"gained": ["It costs 6."]}) == [["5"], ["6"]]
    table = "| Plan | EUR |\n|---|---|\n| Gold | 20 |"
    assert bench.evaluate(script, {"before": table, "after": table.replace("20", "25")}) == [["20"], ["25"]]
