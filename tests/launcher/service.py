"""A program that serves a trivial app through the launcher until it is signalled: `service.py DATA PORT`."""

import json
import os
import signal
import sys
from pathlib import Path

from freshline_cluster.launcher import local_ray


def deploy():
    from ray import serve

    @serve.deployment(ray_actor_options={"num_cpus": 0})
    class Worker:
        async def __call__(self):
            return {"pid": os.getpid(), "home": str(Path.home()), "nice": os.nice(0)}

    serve.run(Worker.bind())


if __name__ == "__main__":
    with local_ray(Path(sys.argv[1]), int(sys.argv[2])) as runtime:
        deploy()
        print(json.dumps(vars(runtime), default=str), flush=True)
        signal.pause()
