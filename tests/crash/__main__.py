import argparse
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from tests.crash.history import FAULTS, check
from tests.crash.workload import Workload
from tests.running import Service

VICTIMS = {"Owner": 52, "Retriever": 16, "Gateway": 8, "Reranker": 6, "Scheduler": 6, "LiveEmbedder": 6, "service": 6}
GUARDS = Path(__file__).parent / "without_guard"


def kill(service, victim, rng):
    """Only ever this service's own processes, by their ids."""
    if victim == "service":
        for process in [psutil.Process(service.process.pid), *service.processes()]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        service.stop(signal.SIGKILL)
        service.start()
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


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.crash", description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--minutes", type=float, default=20, help="give up after this long")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--without", choices=["catch-up", "revision-order", "access"], help="remove a guard")
    args = parser.parse_args()
    rng, deadline, kills = random.Random(args.seed), time.monotonic() + args.minutes * 60, Counter()
    broken = {"PYTHONPATH": str(GUARDS), "WITHOUT_GUARD": args.without} if args.without else {}
    config = {"serving": {"retrievers": {"min": 2}}, "monitoring": {"canary_interval": None}}

    with tempfile.TemporaryDirectory() as folder, Service(Path(folder), config, environment=broken) as service:
        with Workload([service.root], seed=args.seed) as workload:
            while kills.total() < args.kills and time.monotonic() < deadline:
                wait_for_progress(workload.history, deadline)
                victim = rng.choices(list(VICTIMS), list(VICTIMS.values()))[0]
                kills[victim] += kill(service, victim, rng)
                print(f"\r{kills.total()} kills, {workload.history.writes} writes", end="", file=sys.stderr)
            wait_for_progress(workload.history, deadline + 120)
        history = workload.audit()
        verified = service.run("verify")

    faults = check(history)
    print(f"\n{kills.total()} kills ({', '.join(f'{count} {name}' for name, count in kills.most_common())})")
    print(f"{history.writes} acknowledged events, {len(history.reads)} reads")
    print(", ".join(f"{faults[name]} {name}" for name in FAULTS))
    print("verify:", verified.stdout.splitlines()[0] if verified.stdout else verified.stderr)
    return 1 if faults or verified.returncode or kills.total() < args.kills else 0


sys.exit(main())
