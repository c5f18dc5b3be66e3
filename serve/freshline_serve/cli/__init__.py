"""The `freshline` command. Each module adds its commands to the parser, and sets `run` to the function behind them."""

import errno
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence

from freshline.errors import FreshlineError

_OF_THE_DISK = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOSPC, errno.EDQUOT)


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Documents hold characters that the terminal's encoding may lack.
    try:
        return _run(argv)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # Python flushes standard output once more as it exits, and would report the closed pipe then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE


def _run(argv: Sequence[str] | None) -> int:
    # Imported here, so that Ctrl-C is as quiet while they load as it is later. What they create lives until the exit,
    # and searching it for garbage would take a sixth of a client command's time.
    gc.disable()
    # httpx does without its own command line, for which it would load Click and Pygments.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    from freshline_serve.cli.parser import build_parser
    from freshline_serve.cli.terminal.output import one_line

    argv = sys.argv[1:] if argv is None else argv
    parser = build_parser(argv[0] if argv else None)
    gc.freeze()
    gc.enable()
    args = parser.parse_args(argv)
    try:
        code: int = args.run(args)
    except FreshlineError as error:
        print(f"freshline: {one_line(error)}", file=sys.stderr)
        return 1
    except OSError as error:
        if error.errno not in _OF_THE_DISK:
            raise
        print(f"freshline: {one_line(error.filename or 'cannot write')}: {error.strerror}", file=sys.stderr)
        return 1
    sys.stdout.flush()
    return code
