"""`/readyz` and `status --check` tell the truth about storage."""

import asyncio
import shutil
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from freshline.errors import Unavailable
from freshline_core.config import Config
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.migrations import upgrade
from freshline_serve.cli import main
from freshline_serve.http.operations import ready
from tests.core.world import Clock

STATUS = {
    "tenant": "default",
    "generated_at": "2026-01-01T00:00:00Z",
    "ledger": {"ledger_id": "l", "position": 1, "hash": "h"},
    "embedding_model": "m",
    "sources": {},
}


@pytest.mark.parametrize("mishap", ["full", "moved"])
def test_readiness_ends_with_the_storage(tmp_path, monkeypatch, mishap):
    (data := tmp_path / "data").mkdir()
    ledger = Ledger.open(Config(data=data), clock := Clock())
    upgrade(ledger)
    service = SimpleNamespace(ledger=ledger, stages=AsyncMock())
    request = SimpleNamespace(app=SimpleNamespace(state=SimpleNamespace(service=service)))
    assert asyncio.run(ready(request)) == {"status": "ready"}
    if mishap == "full":
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    else:
        shutil.copytree(data.rename(tmp_path / "elsewhere"), data)
    clock.advance(2)
    with pytest.raises(Unavailable):
        asyncio.run(ready(request))
    ledger.close()


def test_check_fails_for_what_no_source_shows(server, monkeypatch, capsys):
    monkeypatch.setenv("FRESHLINE_TOKEN", "secret")
    failure = {"task": "compaction", "error": "no room", "since": STATUS["generated_at"]}
    server.script = [STATUS, {}, STATUS, (503, {}), STATUS | {"failures": [failure]}, {}]
    assert [main(["status", "--check", "--url", server.url]) for _ in range(3)] == [0, 1, 1]
    assert "compaction has failed since" in capsys.readouterr().out
