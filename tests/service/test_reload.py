"""Changing the configuration of the running service, and signing in through a provider that was added so."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import yaml

from tests.core.world import upsert
from tests.provider import Provider
from tests.running import Api, eventually

pytest_plugins = ["tests.service.rewriting"]

EXAMPLE = Path(__file__).parents[2] / "examples" / "chat"


def test_a_folder_is_added_tightened_removed_and_deleted(service, api, rewrite, tmp_path):
    (tmp_path / "a.md").write_text("The ferry leaves at noon.")
    notes = {"kind": "folder", "path": str(tmp_path)}
    rewrite({"notes": notes}, reranker={"model": None})
    assert api.post("/v1/reload").status_code == 403
    reloaded = service.root.call("POST", "/v1/reload")
    assert reloaded == {"added": ["notes"], "changed": [], "removed": [], "needs_restart": ["reranker"]}
    assert eventually(lambda: api.ids("ferry")) == ["a.md"]
    assert api.delete("/v1/sources/notes").status_code == 409

    for mistake in ({"other": notes | {"pth": "x"}}, {"other": {"class": "nope"}}, {"kb": notes}):  # kb is pushed to.
        rewrite({"notes": notes | {"allow": []}, **mistake})
        assert service.root.post("/v1/reload").status_code == 422
    assert api.ids("ferry") == ["a.md"]

    rewrite({"notes": notes | {"access": {"*.md": ["crew"]}}})
    assert "changed: notes" in service.run("reload").stdout
    assert api.ids("ferry") == []
    assert eventually(lambda: api.ids("ferry", principals=["crew"])) == ["a.md"]

    rewrite({})
    service.process.send_signal(signal.SIGHUP)
    eventually(lambda: "removed: notes" in service.log.read_text())
    assert api.ids("ferry", principals=["crew"]) == []
    assert api.call("DELETE", "/v1/sources/notes") == {"source": "notes", "documents": 1}


def test_a_push_source_is_deleted_and_its_history_stays(api):
    api.send("kb", upsert("a", "The ferry leaves at noon."))
    before = api.search("ferry")["generated_at"]
    assert api.as_caller(roles=["writer"]).delete("/v1/sources/kb").status_code == 403
    assert api.call("DELETE", "/v1/sources/kb")["documents"] == 1
    assert (api.ids("ferry"), api.ids("ferry", as_of=before)) == ([], ["a"])
    assert api.post("/v1/sources/kb/events", json={"events": [upsert("b", "More.")]}).status_code == 404
    api.call("PUT", "/v1/sources/kb")
    assert api.ids("ferry") == []


def test_the_chat_example_answers_each_person_from_what_they_may_read(service, api, tenant, rewrite):
    def chat(token):
        questions = "How long can I borrow the travel laptop?\nWhat is the yearly bonus for managers?\n"
        environment = os.environ | {"FRESHLINE_URL": service.url, "FRESHLINE_TOKEN": token}
        return subprocess.check_output(
            [sys.executable, EXAMPLE / "chat.py"], input=questions, text=True, env=environment
        )

    example = yaml.safe_load((EXAMPLE / "freshline.yaml").read_text())
    sources = {
        f"chat-{name}": each | {"path": str(EXAMPLE / each["path"])} for name, each in example["sources"].items()
    }
    with Provider() as provider:
        rewrite(sources, oidc=[example["oidc"][0] | {"issuer": provider.issuer, "tenant": tenant}])
        service.root.call("POST", "/v1/reload")
        for name in sources:
            api.call("POST", f"/v1/sources/{name}/sync", wait="embedded")
        of_hr, of_staff = chat(provider.token(groups=["hr"])), chat(provider.token(sub="bo", groups=["staff"]))
        assert all(each in of_hr for each in ("three weeks", "equipment/L-14", "12 percent", "handbook/pay/bonuses.md"))
        assert ("three weeks" in of_staff, "cannot answer" in of_staff, "12 percent" in of_staff) == (True, True, False)

        ada = Api(service.url, provider.token())
        record = api.call("GET", f"/v1/answers/{ada.search('leave')['answer_id']}")
        assert record["token_id"] == f"{provider.issuer}#ada"
        assert ada.get("/v1/status").status_code == 403
        rewrite({})
        service.root.call("POST", "/v1/reload")
        assert ada.get("/v1/tokens/self").status_code == 401
