"""The compression in which Outlook keeps rich text, as [MS-OXRTFCP] gives it."""

from freshline_pipelines.parsers.parsed import ParseError

_WINDOW, _HEADER = 4_096, 16
_PRIMER = (
    rb"{\rtf1\ansi\mac\deff0\deftab720{\fonttbl;}{\f0\fnil \froman \fswiss \fmodern \fscript \fdecor MS Sans Serif"
    rb"SymbolArialTimes New RomanCourier{\colortbl\red0\green0\blue0"
    b"\r\n"
    rb"\par \pard\plain\f0\fs20\b\i\u\tab\tx"
)


def decompress(payload: bytes) -> bytes:
    """Each bit of a control byte stands for a plain byte, or for a run that is copied from the window."""
    if payload[8:12] == b"MELA":
        return payload[_HEADER:]
    text, at = bytearray(_PRIMER), _HEADER
    while at < len(payload):
        control, at = payload[at], at + 1
        for bit in range(8):
            if not control >> bit & 1:
                text += payload[at : (at := at + 1)]
                continue
            offset, length = divmod(int.from_bytes(payload[at : (at := at + 2)]), 16)
            if not (back := (len(text) - offset) % _WINDOW):
                return bytes(text[len(_PRIMER) :])
            for _ in range(length + 2):
                text.append(text[-back])
    raise ParseError("corrupt: the file is cut short")
