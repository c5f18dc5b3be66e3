"""Has a released commit write a small deployment, and keeps it with what that commit said about it.

    python -m tests.formats.make 5daf859 2

In `tests/formats/2` this leaves the data folder, a backup and a PostgreSQL dump, each with the replies to compare with.
"""

import json
import os
import re
import subprocess
import sys
import tarfile
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from tests.cluster.servers import running_postgres
from tests.running import Service, eventually

SOURCES = {"handbook": {"kind": "folder", "path": "handbook", "watch": False, "access": {"pay/**": ["group:hr"]}}}
FILES = {
    "leave.md": "# Leave\n\nEveryone has 28 days of leave.\n\n## Carrying over\n\nUp to five days carry over.\n",
    "pay/bands.md": "# Pay bands\n\nBand three starts at 41,000.\n",
}
PRINCIPALS = ([], ["group:hr"], ["press"], ["studio"])
IDS = {"kb": ["de", "fr", "preview", "hidden", "file", "broken", "secret", "again"], "handbook": list(FILES)}


def upsert(id, text, revision, **more):
    return {"op": "upsert", "id": id, "text": text, "revision": revision, **more}


def upload(api, id, payload, revision):
    fields = {"id": id, "revision": revision}
    api.post("/v1/sources/kb/files", files={"file": (f"{id}.txt", payload)}, data=fields).raise_for_status()


def erase(api, id):
    erasure = api.call("POST", "/v1/erasures", {"source": "kb", "id": id})["erasure_id"]
    eventually(lambda: api.call("GET", f"/v1/erasures/{erasure}")["state"] == "purged")
    return erasure


def seen(api, **fields):
    return [api.search(filters={}, k=100, principals=each, **fields)["evidence"] for each in PRINCIPALS]


def fill_since_2(api):
    """What format 1 could not hold."""
    api.call("PUT", "/v1/sources/closed")
    api.send("closed", upsert("a", "A shop that has closed.", 7))
    api.call("DELETE", "/v1/sources/closed")
    api.call("PUT", "/v1/sources/notes")
    api.send("notes", upsert("a", "A note without a revision.", None), upsert("b", "A slip.", None, colour="red"))
    assert api.get("/v1/sources/notes/document", params={"id": "never-sent"}).status_code == 404


def fill(service, version):
    api, film = service.root, {"title": "Hive", "uri": "https://example.com/hive", "changed_at": "2026-09-01T10:00:00Z"}
    api.call("PUT", "/v1/sources/kb", {"shards": 2})
    api.call("POST", "/v1/sources/handbook/sync", wait="embedded")
    api.send(
        "kb",
        upsert(
            "de", "Bee film, 4 euros.\n\n## Cast\n\nA swarm.", 1, metadata={"territory": "DE", "year": 2020}, **film
        ),
        upsert("fr", "Bee film, 5 euros.", 1, metadata={"territory": "FR"}, valid_until="2100-01-01T00:00:00Z", **film),
        upsert("preview", "Bee film preview.", 1, allow=["press"], offset=1),
        upsert("hidden", "A memo about wasps.", 1),
        upsert("secret", "The zanzibar report.", 1),
        upsert("again", "The zanzibar draft.", 1),
        wait="embedded",
    )
    upload(api, "file", b"Opening hours are nine to five.", 1)
    upload(api, "broken", b"The lift is out of order.", 1)
    api.call("POST", "/v1/sources/kb/heartbeat")
    moment = datetime.now(UTC).isoformat()
    answers = [
        api.search("bee film", principals=["press"]),
        api.search("zanzibar report", k=1),
        api.search("submarine"),
        api.search(filters={"territory": "DE"}),
        api.call("POST", "/v1/answer", {"query": "How many days of leave?", "budget_ms": 20_000}),
    ]
    api.send(
        "kb",
        upsert(
            "de", "Bee film, 3 euros.\n\n## Cast\n\nA swarm.", 2, metadata={"territory": "DE", "year": 2020}, **film
        ),
        {"op": "delete", "id": "fr", "revision": 2},
        {"op": "access", "id": "preview", "revision": 2, "allow": ["studio"]},
        {"op": "access", "id": "hidden", "revision": 2, "allow": "not a list"},
        wait="embedded",
    )
    upload(api, "broken", bytes(range(256)) * 8, 2)
    erasures = [erase(api, "secret"), erase(api, "again")]
    api.call("DELETE", f"/v1/erasures/{erasures[1]}")
    api.send("kb", upsert("again", "A harmless draft.", 1), wait="embedded")
    if version > 1:
        fill_since_2(api)
    other = api.as_caller(tenant="other", roles=["admin"])
    other.call("PUT", "/v1/sources/kb")
    other.send("kb", upsert("a", "Another tenant's note.", 1), wait="embedded")
    eventually(lambda: api.status("kb")["slo"]["unserved"] <= 1)  # The one that failed.
    return {
        "tokens": {"default": api.token, "other": other.token},
        "now": seen(api),
        "moment": moment,
        "then": seen(api, as_of=moment),
        "histories": [
            api.call("GET", f"/v1/sources/{source}/history", id=id) for source, ids in IDS.items() for id in ids
        ],
        "records": [api.call("GET", f"/v1/answers/{each['answer_id']}") for each in answers],
        "erasures": [api.call("GET", f"/v1/erasures/{each}") for each in erasures],
        "status": api.call("GET", "/v1/status"),
    }


def deployment(folder, release, storage):
    for name, text in FILES.items():
        (folder / "handbook" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "handbook" / name).write_text(text)
    packages = os.pathsep.join(str(release / each) for each in ("", "pipelines", "cluster", "serve"))
    config = {"sources": SOURCES, "storage": storage, "monitoring": {"canary_interval": None}}
    return Service(folder, config, environment={"PYTHONPATH": packages})


def pack(target, folder, names, replies):
    (folder / "replies.json").write_text(json.dumps(replies))
    with tarfile.open(target, "w:xz") as archive:
        for name in (*names, "replies.json"):
            if (folder / name).exists():
                archive.add(folder / name, name)


def main(commit, version):
    target = Path(__file__).parent / version
    target.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as temporary, running_postgres() as postgres:
        release, laptop, cluster = (Path(tempfile.mkdtemp(dir=temporary)) for _ in range(3))
        tree = subprocess.run(["git", "archive", commit], check=True, capture_output=True).stdout
        subprocess.run(["tar", "-xC", release], input=tree, check=True)
        os.chdir(release)  # Ray's workers import from the working folder first.

        with deployment(laptop, release, {}) as service:
            replies = fill(service, int(version))
            service.run("backup", laptop / "backup").check_returncode()
            service.run("rebuild").check_returncode()
        kept = ("ledger.db", "ledger.db-wal", "answers.db", "answers.db-wal", "erasures", "segments")
        pack(target / "folder.tar.xz", laptop, ["handbook", "backup", *(f"data/{name}" for name in kept)], replies)

        os.environ.update(postgres.environment)
        url = postgres.new_database()
        with deployment(cluster, release, {"database": url}) as service:
            replies = fill(service, int(version))
        dump = subprocess.run(["pg_dump", "--inserts", "--no-owner", url], check=True, capture_output=True, text=True)
        (cluster / "dump.sql").write_text(re.sub(r"(?m)^\\.*\n", "", dump.stdout))  # Without psql's own commands.
        pack(target / "postgresql.tar.xz", cluster, ["handbook", "dump.sql"], replies)


if __name__ == "__main__":
    main(*sys.argv[1:])
