from importlib import import_module

from freshline_pipelines.parsers.formats import format_of
from freshline_pipelines.parsers.parsed import Parsed, check_size
from freshline_pipelines.parsers.sandbox import MEMORY_BYTES, TIMEOUT_S, Sandbox


class Parser:
    """Thread-safe. Plain formats are parsed in place; the others, whose libraries may hang or crash, in a child."""

    def __init__(self, timeout_s: float = TIMEOUT_S, memory_bytes: int = MEMORY_BYTES) -> None:
        self._sandbox = Sandbox(timeout_s, memory_bytes)

    def parse(self, payload: bytes, filename: str) -> Parsed:
        format_ = format_of(filename)
        check_size(len(payload))
        module = f"{__package__}.{format_.module}"
        if format_.sandboxed:
            return Parsed(*self._sandbox.call(f"{module}:parse", payload))
        return Parsed(*import_module(module).parse(payload))

    def close(self) -> None:
        self._sandbox.close()
