from freshline_pipelines.parsers.formats import format_of
from freshline_pipelines.parsers.isolation.sandbox import MEMORY_BYTES, TIMEOUT_S, Sandbox, call_in_place
from freshline_pipelines.parsers.parsed import MAX_FILE_BYTES, NeedsOcr, Parsed, ParseError
from freshline_pipelines.parsers.scans import tesseract

_IN_PLACE_BYTES = 128 * 2**10


class Parser:
    """Thread-safe. All but small plain files are read in a child, where a reader may hang, crash or swell."""

    def __init__(self, timeout_s: float = TIMEOUT_S, memory_bytes: int = MEMORY_BYTES, ocr: bool = True) -> None:
        self._sandbox, self._ocr = Sandbox(timeout_s, memory_bytes), ocr

    def parse(self, payload: bytes, filename: str, wait_for_ocr: bool = True) -> Parsed:
        """Raises `ParseError`; and `NeedsOcr`, if OCR is not to be waited for and there is no text without it."""
        from freshline.api.common import MAX_TEXT_CHARS

        format_ = format_of(filename)
        if len(payload) > MAX_FILE_BYTES:
            raise ParseError(f"too large: the limit is {MAX_FILE_BYTES // 2**20} MiB")
        if not (self._ocr and format_.may_be_scanned):
            ocr = "off"
        else:
            ocr = "missing" if not tesseract.installed() else "now" if wait_for_ocr else "later"
        call = call_in_place if format_.is_plain and len(payload) <= _IN_PLACE_BYTES else self._sandbox.call
        fields = call(f"{__package__}.convert:convert", payload, filename, ocr, MAX_TEXT_CHARS)
        if fields is None:
            raise NeedsOcr
        return Parsed(*fields)

    def close(self) -> None:
        self._sandbox.close()
