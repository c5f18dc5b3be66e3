import argparse
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import yaml

from tests.crash.history import FAULTS, check
from tests.crash.hooks.sitecustomize import GUARDS
from tests.crash.trials import CLASSES, SOURCES, Trials, set_clock
from tests.crash.workload import Workload
from tests.running import Service

VICTIMS = {"Owner": 48, "Retriever": 16, "Gateway": 8, "Reranker": 6, "Scheduler": 8, "LiveEmbedder": 6, "service": 8}
LAYOUTS = {
    "one-gateway": {"gateways": {"min": 1}},
    "two-gateways": {"gateways": {"min": 2}},
    "retrievers": {"gateways": {"min": 1}, "retrievers": {"min": 2}},
}
"""The first two are what a machine gets by default: each Gateway holds the index."""
_REBUILD_SHARE, _JUMP_SHARE = 0.1, 0.04


def prepare(folder, without):
    path = os.pathsep.join(filter(None, [str(Path(__file__).parent / "hooks"), os.environ.get("PYTHONPATH")]))
    hooks = {"PYTHONPATH": path, "CLOCK_FILE": str(folder / "clock"), "TRAPS": str(folder / "traps")}
    hooks |= {"WITHOUT_GUARD": without} if without else {}
    set_clock(folder, 0)
    for name in ("memos", "shelf", "traps"):
        (folder / name).mkdir()
    for number in range(300):
        (folder / "memos" / f"{number}.md").write_text(f"Memo {number}.")
    return Service(folder, {}, environment=hooks)


def configure(service, reader, layout):
    """Only `reader` may see the memos. There are enough that a scan would take a while to find that out."""
    memos = {"kind": "folder", "path": "memos", "access": {"**": [reader]}}
    config = {"serving": LAYOUTS[layout], "monitoring": {"canary_interval": None}, "classes": CLASSES}
    service.config_file.write_text(yaml.safe_dump(config | {"sources": {"memos": memos, **SOURCES}}))


def restart(service, layout, history, rng):
    """With other access to the memos, and half of the time from a backup of what the kill left."""
    for process in [psutil.Process(service.process.pid), *service.processes()]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    service.stop(signal.SIGKILL)
    before = yaml.safe_load(service.config_file.read_text())["sources"]["memos"]["access"]["**"]
    configure(service, f"reader-{rng.getrandbits(32)}", layout)
    if rng.random() < 0.5:
        saved = service.folder / f"backup-{rng.getrandbits(32)}"
        for command in (["backup", saved], ["restore", "--replace", saved]):
            done = service.run(*command)
            assert done.returncode == 0, done.stdout + done.stderr
    service.start()
    history.found["leaked"] += bool(service.root.ids(filters={}, sources=["memos"], principals=before))


def kill(service, victim, layout, history, rng):
    """Only ever this service's own processes, by their ids."""
    if victim == "service":
        restart(service, layout, history, rng)
        return True
    if running := service.processes(victim if victim in ("Owner", "LiveEmbedder") else f"freshline:{victim}"):
        with suppress(psutil.NoSuchProcess):
            rng.choice(running).kill()
            return True
    return False


def wait_for_progress(history, deadline):
    """So that each kill meets a service that is at work, and not one still recovering from the last."""
    writes, reads = history.writes, len(history.reads)
    while (history.writes < writes + 8 or len(history.reads) < reads + 8) and time.monotonic() < deadline:
        time.sleep(0.05)


def wait_for_trials(history, deadline):
    """So that even a short run has a few of them on each layout."""
    wanted = history.trials.total() + 8
    while history.trials.total() < wanted and time.monotonic() < deadline:
        time.sleep(0.05)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.crash", description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--minutes", type=float, default=40, help="give up after this long")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--without", choices=GUARDS, help="remove a guard")
    parser.add_argument("--layout", choices=LAYOUTS, action="append", help="by default, each in turn")
    args = parser.parse_args()
    rng, deadline, kills = random.Random(args.seed), time.monotonic() + args.minutes * 60, Counter()
    layouts = args.layout or list(LAYOUTS)

    with ExitStack() as stack:
        service = prepare(Path(stack.enter_context(tempfile.TemporaryDirectory())), args.without)
        configure(service, "reader", layouts[0])
        stack.enter_context(service)
        workload = Workload([service.root], seed=args.seed, edges=True)
        trials = Trials(workload, service.folder)
        workload.add(trials.race, pause_s=1)
        workload.add(trials.hold, pause_s=2)
        with workload:
            for turn, layout in enumerate(layouts, 1):
                if turn > 1:
                    kills["service"] += kill(service, "service", layout, workload.history, rng)
                wait_for_trials(workload.history, deadline)
                trials.jump(rng)
                trials.die_before_commit(rng)
                trials.pause(rng, service)
                while kills.total() < args.kills * turn // len(layouts) and time.monotonic() < deadline:
                    wait_for_progress(workload.history, deadline)
                    victim = rng.choices(list(VICTIMS), list(VICTIMS.values()))[0]
                    kills[victim] += kill(service, victim, layout, workload.history, rng)
                    if rng.random() < _REBUILD_SHARE:  # So that answers are replayed on another index than gave them.
                        service.run("rebuild")
                    if rng.random() < _JUMP_SHARE:
                        trials.jump(rng)
                    print(f"\r{kills.total()} kills, {workload.history.writes} writes", end="", file=sys.stderr)
            wait_for_progress(workload.history, deadline + 120)
        history = workload.audit(replays=500)
        verified = service.run("verify")

    faults = check(history)
    print(f"\n{kills.total()} kills ({', '.join(f'{count} {name}' for name, count in kills.most_common())})")
    print(f"{history.writes} acknowledged events, {len(history.reads)} reads")
    print(", ".join(f"{count} {name}" for name, count in sorted(history.trials.items())))
    print(", ".join(f"{faults[name]} {name}" for name in FAULTS))
    print("verify:", verified.stdout.splitlines()[0] if verified.stdout else verified.stderr)
    return 1 if faults or verified.returncode or kills.total() < args.kills else 0


sys.exit(main())
