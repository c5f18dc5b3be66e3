"""Kills a PostgreSQL source's follower, the service and the database while rows change, and checks what is served."""

import argparse
import itertools
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path

import httpx
import psutil
import psycopg
import yaml

from tests.cluster.servers import outage, running_postgres
from tests.running import Service, eventually

VICTIMS = {"follower": 2, "database": 2, "service": 1}
SOURCE = {"kind": "postgres", "url_env": "SHOP", "table": "tickets", "key": "id", "class": "quick"}
SOURCE |= {"columns": {"text": "body", "allow": "who"}, "canary": {"row": {"id": -1}, "column": "body"}}
CONFIG = {
    "classes": {"quick": {"objective": "10s", "on_stale": "label"}},
    "reranker": {"model": None},
    "monitoring": {"canary_interval": "20s"},
    "sources": {"tickets": SOURCE},
}


class Traffic:
    """No id comes back once it is deleted or revoked, so a later confirmation of it is a fault."""

    def __init__(self, url, service, seed):
        self._url, self._service, self._rng = url, service, random.Random(seed)
        self._ids, self._live = itertools.count(), []
        self.ended = {}
        """By id, a time after its commit."""
        self.writes, self.reads, self.faults, self.newest = 0, 0, 0, -1
        self.stopped = threading.Event()
        self.threads = [threading.Thread(target=self._repeat, args=[each]) for each in (self._write, self._read)]

    def _repeat(self, step):
        while not self.stopped.wait(0.05):
            with suppress(psycopg.OperationalError, httpx.HTTPError, AssertionError):
                step()

    def _write(self):
        with psycopg.connect(self._url, autocommit=True) as connection:
            while not self.stopped.wait(0.02):
                id = next(self._ids)
                gone = self._live.pop(self._rng.randrange(len(self._live))) if len(self._live) > 60 else -2
                ending = self._rng.choice(["delete from tickets", "update tickets set who = 'board'"])
                with connection.transaction():
                    connection.execute("insert into tickets values (%s, 'Ticket', 'staff')", [id])
                    connection.execute(f"{ending} where id = %s", [gone])
                    edited = self._rng.choice(self._live or [id])
                    connection.execute("update tickets set body = %s where id = %s", [f"Ticket {id}", edited])
                self.ended[str(gone)] = time.time()
                self._live.append(id)
                self.writes += 3

    def _read(self):
        for each in self._service.root.search(filters={}, principals=["staff"], k=100)["evidence"]:
            confirmed = datetime.fromisoformat(each["freshness"]["confirmed_at"]).timestamp()
            self.faults += confirmed > self.ended.get(each["id"], confirmed)
            self.newest = max(self.newest, int(each["id"]))
        self.reads += 1

    def await_following(self):
        wanted = self._live[-1] + 1 if self._live else 0
        eventually(lambda: self.newest > wanted, 300)


def kill(victim, service, postgres):
    """Only ever processes that were started here, by their ids."""
    if victim == "database":
        with outage(postgres):
            return
    whole = [psutil.Process(service.process.pid), *service.processes()] if victim == "service" else []
    for process in whole or service.processes("freshline:Scheduler"):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    if whole:
        service.stop(signal.SIGKILL)
        service.start()


def served(service):
    found = set()
    for who in ("staff", "board"):
        cursor = None
        while True:
            page = service.root.search(filters={}, principals=[who], k=100, cursor=cursor)
            found |= {(int(each["id"]), each["text"], who) for each in page["evidence"]}
            if not (cursor := page["next_cursor"]):
                break
    return found


def is_confirmed(service, since):
    status = service.root.status("tickets")
    canary = status["canary"] or {}
    has_sung = canary.get("ok") and "source delete" in canary["seconds"]
    return has_sung and datetime.fromisoformat(status["watermark"]).timestamp() > since


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.crash.streams", description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    rng = random.Random(args.seed)
    victims = [*VICTIMS, *rng.choices([*VICTIMS], [*VICTIMS.values()], k=args.kills)][: args.kills]

    with ExitStack() as stack:
        folder, postgres = (
            Path(stack.enter_context(tempfile.TemporaryDirectory())),
            stack.enter_context(running_postgres()),
        )
        url = postgres.new_database().replace("@", f":{postgres.environment['PGPASSWORD']}@")

        def rows(statement):
            with psycopg.connect(url) as connection:
                return connection.execute(statement).fetchall()

        with psycopg.connect(url) as connection:
            connection.execute("create table tickets (id int primary key, body text, who text)")
            connection.execute("create publication freshline for table tickets")
        service = stack.enter_context(Service(folder, CONFIG, environment={"SHOP": url}))
        traffic = Traffic(url, service, args.seed)
        stack.callback(traffic.stopped.set)
        for thread in traffic.threads:
            thread.start()
        for number, victim in enumerate(victims, 1):
            traffic.await_following()
            time.sleep(rng.random())
            kill(victim, service, postgres)
            print(f"\r{number} kills, {traffic.writes} writes", end="", file=sys.stderr)
        traffic.await_following()
        traffic.stopped.set()
        for thread in traffic.threads:
            thread.join()
        ended = time.time()
        eventually(lambda: is_confirmed(service, ended), 300, 0.5)
        differing = served(service) ^ set(rows("select * from tickets where id >= 0"))
        verified = service.run("verify")

        service.config_file.write_text(yaml.safe_dump(CONFIG | {"sources": {}}))
        service.root.call("POST", "/v1/reload")
        service.root.call("DELETE", "/v1/sources/tickets")
        slots = rows("select slot_name from pg_replication_slots")

    print(f"\n{len(victims)} kills ({', '.join(f'{count} {name}' for name, count in Counter(victims).most_common())})")
    print(f"{traffic.writes} changes of rows, {traffic.reads} reads, {traffic.faults} confirmed after their end")
    print(f"{len(differing)} rows differ from the table, {len(slots)} slots are left once the source is deleted")
    print("verify:", verified.stdout.splitlines()[0] if verified.stdout else verified.stderr)
    return 1 if traffic.faults or differing or slots or verified.returncode else 0


if __name__ == "__main__":
    sys.exit(main())
