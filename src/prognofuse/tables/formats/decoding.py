"""A text file as UTF-8, a piece at a time."""

import codecs
import io
from collections.abc import Iterator

from prognofuse.errors import InputError
from prognofuse.messages import Fix
from prognofuse.tables.formats.upload import File

TRAILING = b"\r\n\x1a"  # What may follow a file's last cell. MS-DOS ended a file with 0x1a.
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_PROBED = 1000  # Characters.


def as_utf8(path: File, encoding: str | None) -> bytes:
    """The text of a file, or a refusal if it is not in this encoding."""
    return b"".join(utf8_pieces(path, encoding, 2**20)).rstrip(TRAILING)


def utf8_pieces(path: File, encoding: str | None, size: int) -> Iterator[bytes]:
    """The text without its byte-order mark, `size` characters at a time."""
    with path.open("rb") as file:
        start = file.read(4)
        file.seek(0)
        is_marked_utf16 = start.startswith(_UTF16_MARKS) and start[2:] != b"\0\0"
        if start.startswith(codecs.BOM_UTF8):  # A file that declares its encoding keeps it.
            encoding = None
        elif is_marked_utf16:
            encoding = "utf-16"
        name = encoding or "UTF-8"
        try:
            unmarked = codecs.lookup(name).name == "utf-16" and not is_marked_utf16
            text = io.TextIOWrapper(file, "utf-16-le" if unmarked else name, newline="\n")
        except LookupError:
            raise InputError("tables.no_encoding", fix=Fix("encoding"), name=name) from None
        wrong = InputError(
            "tables.wrong_encoding", fix=Fix("encoding"), source=path.name, name=name
        )
        try:
            with text:
                probe = text.read(_PROBED)
                if probe.count("\0") > len(probe) / 4:  # Every other byte of UTF-16 is zero.
                    raise wrong
                text.seek(0)
                text.read(1 if probe.startswith("\ufeff") else 0)
                while piece := text.read(size):
                    yield piece.encode()
        except UnicodeError:
            raise wrong from None
