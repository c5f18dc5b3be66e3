"""markitdown, in one warm process."""

from collections.abc import Sequence
from contextlib import suppress
from io import BytesIO
from pathlib import PurePath

from markitdown import MarkItDown, MarkItDownException, StreamInfo

from benchmarks.harness.timing import median_ms


def convert_each(files: Sequence[tuple[str, bytes]], rounds: int) -> list[tuple[str | None, float]]:
    """Each file's title and text, or `None` if it is refused, and its median milliseconds after a first pass."""
    converter = MarkItDown()

    def convert(file: tuple[str, bytes]) -> str | None:
        with suppress(MarkItDownException):
            hint = StreamInfo(extension=PurePath(file[0]).suffix)
            result = converter.convert_stream(BytesIO(file[1]), stream_info=hint)
            return f"{result.title or ''}\n{result.markdown}"
        return None

    return [(convert(file), median_ms(convert, [file] * rounds)) for file in files]
