"""Runs the scenarios, merges their figures into a JSON file, and prints and plots all that it holds."""

import argparse
import pkgutil
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

from benchmarks.harness.bench import Bench
from benchmarks.harness.plot import draw
from benchmarks.harness.results import Outcome, markdown, merge, read
from benchmarks.scenarios import NAMES
from freshline.errors import FreshlineError


def main() -> int:
    args = _parser().parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="freshline-bench-") as temporary:
        scratch = Path(temporary)
        out = args.out or (scratch / "quick.json" if args.quick else Path("docs/performance.json"))
        keep = (args.keep or scratch).resolve()
        bench = Bench(args.data.resolve(), scratch, keep, args.quick, args.passages, args.database)
        for name in args.only:
            merge(out, name, _run(name, bench))
        results = read(out)
        print(markdown(results))
        draw(results, out.with_suffix(".png"))
    return int(any(results[name].error for name in args.only))


def _run(name: str, bench: Bench) -> Outcome:
    """A scenario that fails keeps the figures that it had, and the rest still run."""
    outcome, started = Outcome(quick=bench.quick), time.perf_counter()
    try:
        for figure in pkgutil.resolve_name(f"benchmarks.scenarios.{name}:run")(bench):
            outcome.figures.append(figure)
            print(f"{name}: {figure.work}: {figure.spelled()}", file=sys.stderr)
    except Exception as error:
        traceback.print_exc(limit=0 if isinstance(error, FreshlineError) else None)
        outcome.error = f"{type(error).__name__}: {error}"
    outcome.seconds = round(time.perf_counter() - started)
    print(f"{name}: took {outcome.seconds} s", file=sys.stderr)
    return outcome


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA", help="a folder of data sets, or one set in BEIR's layout")
    parser.add_argument("--only", type=_names, default=NAMES, metavar="NAME,...", help=f"of {', '.join(NAMES)}")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it runs; saved only with --out")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="default: docs/performance.json; the plot goes beside it"
    )
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep loaded data here, and reuse what is there")
    parser.add_argument(
        "--passages", type=int, metavar="N", help="the size of `scale` and `streams` (default: 1,000,000)"
    )
    parser.add_argument("--database", metavar="URL", help="an empty PostgreSQL database, for `commits` to fill too")
    return parser


def _names(text: str) -> list[str]:
    if unknown := set(text.split(",")) - set(NAMES):
        raise argparse.ArgumentTypeError(f"there is no scenario {min(unknown)!r}; choose from {', '.join(NAMES)}")
    return text.split(",")


if __name__ == "__main__":
    sys.exit(main())
