"""A source with its watcher, whose follower the test steps. The clock is the real one, as the server's is."""

import threading
import time

from freshline_cluster.scheduling.watcher import Watcher
from freshline_core.clock import system_clock
from freshline_core.config import Config
from freshline_core.freshness import scans
from freshline_pipelines.scanning.rules import apply_config
from tests.core.world import TENANT, World


class _RealClock:
    __call__, steady = staticmethod(system_clock), staticmethod(time.monotonic)


def real_world(folder):
    (folder / "data").mkdir(exist_ok=True)
    return World(Config(base=folder, data=folder / "data"), _RealClock())


class Followed:
    def __init__(self, world, rules=None, **settings):
        self.world, self.watcher = world, None
        self.declare(rules, **settings)

    def declare(self, rules=None, **settings):
        self.world.declare("s", rules, **{"interval": "100ms"} | settings)
        apply_config(self.world.ledger, self.world.config)
        self.restart()

    def restart(self):
        self.close()
        self.watcher = Watcher(self.world.config, self.world.ingest, "s", threading.Semaphore())

    def close(self):
        if self.watcher:
            self.watcher.follower.close()

    def until(self, condition):
        give_up = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < give_up, self.status.model_dump(include={"last_error", "watermark_held"})
            time.sleep(min(self.watcher.follower.step(), 0.02))
            if self.watcher.connector.IS_LISTED and self.watcher.connector.LOG == "whole":
                self.watcher.scan_if_due()

    def settled(self, *principals):
        """The texts by id, once the watermark has passed this moment."""
        now_us = system_clock()
        self.until(lambda: (at := self.status.watermark) and at.timestamp() * 1e6 >= now_us)
        return self.texts(*principals)

    def evidence(self, *principals):
        return {each.id: each for each in self.world.search(None, principals, filters={}, k=100).evidence}

    def texts(self, *principals):
        return {id: each.text for id, each in self.evidence(*principals).items()}

    def sync(self, **order):
        """While the follower goes on."""
        done = []
        threading.Thread(target=lambda: done.append(self.watcher.scan(**order))).start()
        self.until(lambda: done)
        return done[0]

    @property
    def status(self):
        return self.world.status("s")

    @property
    def ids(self):
        return {each.id for each in scans.live_documents(self.world.ledger, TENANT, "s")}
