"""A text file as UTF-8, a piece at a time."""

import codecs
from collections.abc import Iterator
from functools import partial

from prognofuse.errors import InputError
from prognofuse.messages import Fix
from prognofuse.tables.formats.upload import File

TRAILING = b"\r\n\x1a"  # What may follow a file's last cell. MS-DOS ended a file with 0x1a.
_UTF16_MARKS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_PROBED = 1000  # Characters.


def as_utf8(path: File, encoding: str | None) -> bytes:
    """The text of a file, or a refusal if it is not in this encoding."""
    return b"".join(utf8_pieces(path, encoding, 2**20)).rstrip(TRAILING)


def utf8_pieces(path: File, encoding: str | None, size: int) -> Iterator[bytes]:
    """The text without its byte-order mark, from `size` bytes of the file at a time."""
    with path.open("rb") as file:
        start = file.read(4 * _PROBED)
        name, codec = _encoding_of(start, encoding)
        wrong = InputError(
            "tables.wrong_encoding", fix=Fix("encoding"), source=path.name, name=name
        )
        decoder = codecs.getincrementaldecoder(codec)()
        recode = _checked if codec == "utf-8" else _recoded
        try:
            probe = decoder.decode(start)[:_PROBED]
            if probe.count("\0") > len(probe) / 4:  # Every other byte of UTF-16 is zero.
                raise wrong
            decoder.reset()
            file.seek(len("\ufeff".encode(codec)) if probe.startswith("\ufeff") else 0)
            for piece in iter(partial(file.read, size), b""):
                yield recode(decoder, piece)
            yield decoder.decode(b"", final=True).encode()
        except UnicodeError:
            raise wrong from None


def _recoded(decoder: codecs.IncrementalDecoder, piece: bytes) -> bytes:
    return decoder.decode(piece).encode()


def _checked(decoder: codecs.IncrementalDecoder, piece: bytes) -> bytes:
    """The same for text that is UTF-8 already: its whole characters, as they stand."""
    pending = decoder.getstate()[0] + piece
    decoder.decode(piece)
    return pending[: len(pending) - len(decoder.getstate()[0])]


def _encoding_of(start: bytes, given: str | None) -> tuple[str, str]:
    """Its name for the user, and Python's. A file that declares its encoding keeps it."""
    if start.startswith(codecs.BOM_UTF8):
        return "UTF-8", "utf-8"
    if start[:2] in _UTF16_MARKS and start[2:4] != b"\0\0":
        return "utf-16", _UTF16_MARKS[start[:2]]
    name = given or "UTF-8"
    try:
        "".encode(name)  # Unlike the look-up, this refuses codecs that are not for text.
    except LookupError:
        raise InputError("tables.no_encoding", fix=Fix("encoding"), name=name) from None
    codec = codecs.lookup(name).name
    return name, "utf-16-le" if codec == "utf-16" else codec
