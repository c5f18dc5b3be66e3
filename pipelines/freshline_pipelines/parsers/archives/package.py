"""Office files and EPUB books are zip archives of XML."""

import posixpath
from collections.abc import Iterator
from io import BytesIO
from typing import TypeAlias
from urllib.parse import unquote
from zipfile import ZipFile

from lxml import etree

from freshline_pipelines.parsers.parsed import ParseError

Element: TypeAlias = etree._Element

MAX_UNPACKED_BYTES = 512 * 2**20
COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1")

_MEDIA = (
    ".png",
    ".jpg",
    ".jpeg",
    ".gif",
    ".bmp",
    ".tif",
    ".tiff",
    ".emf",
    ".wmf",
    ".mp4",
    ".mov",
    ".odttf",
    ".fntdata",
)


def checked_archive(payload: bytes) -> BytesIO:
    """An archive that understates its sizes gets past this, and meets the sandbox's limits instead."""
    if payload.startswith(COMPOUND_FILE):
        if "EncryptedPackage".encode("utf-16-le") in payload:
            raise ParseError("encrypted: the file needs a password")
        raise ParseError("corrupt: the file is in the format of Office 2003; save it again in the current one")
    with ZipFile(BytesIO(payload)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise ParseError(f"too large: the file unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MiB")
    return BytesIO(payload)


class Package:
    """An archive whose XML parts can be read, edited and packed again."""

    def __init__(self, payload: bytes) -> None:
        self.archive = ZipFile(checked_archive(payload))
        self.edited: dict[str, Element] = {}
        self._names = set(self.archive.namelist())

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def xml(self, name: str) -> Element:
        return self.edited[name] if name in self.edited else parse_xml(self.archive.read(name))

    def edit(self, name: str) -> Element:
        return self.edited.setdefault(name, self.xml(name))

    def related(self, name: str, kind: str) -> dict[str, str]:
        """The parts of one kind, such as `slide`, that a part refers to, by id. The package itself is named ""."""
        if (listing := relationships_of(name)) not in self:
            return {}
        links = (link for link in self.xml(listing) if link.get("Type", "").endswith(f"/{kind}"))
        parts = {link.get("Id", ""): resolve(name, link.get("Target", "")) for link in links}
        return {id_: part for id_, part in parts.items() if part in self}

    @property
    def main(self) -> str:
        return next(iter(self.related("", "officeDocument").values()))

    def packed(self) -> bytes:
        """With the edits, uncompressed, and with pictures left empty."""
        with ZipFile(buffer := BytesIO(), "w") as copy:
            for name in dict.fromkeys([*self.archive.namelist(), *self.edited]):
                if name in self.edited:
                    copy.writestr(name, etree.tostring(self.edited[name], encoding="utf-8"))
                else:
                    copy.writestr(name, b"" if name.lower().endswith(_MEDIA) else self.archive.read(name))
        return buffer.getvalue()


def parse_xml(source: bytes | str) -> Element:
    return etree.fromstring(source, etree.XMLParser(resolve_entities=False, huge_tree=True, remove_comments=True))


def relationships_of(name: str) -> str:
    folder, base = posixpath.split(name)
    return posixpath.join(folder, "_rels", f"{base}.rels")


def resolve(base: str, target: str) -> str:
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(base), unquote(target))).lstrip("/")


def local(element: Element) -> str:
    """A tag without its namespace, which differs between editions of one format."""
    return str(element.tag).rpartition("}")[2]


def attribute(element: Element | None, name: str, default: str = "") -> str:
    """By its name in any namespace."""
    pairs = () if element is None else element.items()
    return next((str(value) for key, value in pairs if str(key).rpartition("}")[2] == name), default)


def related_id(element: Element) -> str:
    return next((str(value) for key, value in element.items() if str(key).endswith("}id")), "")


def is_on(element: Element | None) -> bool:
    """For a switch that is on by being there, unless its value says otherwise."""
    return element is not None and attribute(element, "val") not in ("0", "false", "off")


def each(root: Element, *names: str) -> Iterator[Element]:
    """The elements with these names. The tree may be changed meanwhile."""
    return iter(list(root.iter(*(f"{{*}}{name}" for name in names))))


def replace_by_text(element: Element, text: str = "") -> None:
    parent, before, text = element.getparent(), element.getprevious(), text + (element.tail or "")
    if before is not None:
        before.tail = (before.tail or "") + text
    elif parent is not None:
        parent.text = (parent.text or "") + text
    if parent is not None:
        parent.remove(element)
