"""DOCX, PPTX and XLSX files are zip archives."""

from io import BytesIO
from zipfile import ZipFile

from freshline_pipelines.parsers.parsed import ParseError

MAX_UNPACKED_BYTES = 512 * 2**20

_COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1")


def checked_archive(payload: bytes) -> BytesIO:
    """An archive that understates its sizes gets past this, and meets the sandbox's limits instead."""
    if payload.startswith(_COMPOUND_FILE):
        if "EncryptedPackage".encode("utf-16-le") in payload:
            raise ParseError("encrypted: the file needs a password")
        raise ParseError("corrupt: the file is in the format of Office 2003; save it again in the current one")
    with ZipFile(BytesIO(payload)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise ParseError(f"too large: the file unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MiB")
    return BytesIO(payload)
