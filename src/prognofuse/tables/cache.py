"""Files that were read once, for a front end that asks about the same tables again and again."""

from collections import OrderedDict
from pathlib import Path
from threading import Lock

from prognofuse.errors import InputError
from prognofuse.messages import Message
from prognofuse.tables.formats.upload import File, Upload
from prognofuse.tables.read import is_text_file, read_tables
from prognofuse.tables.table import Table

Stamp = tuple[int, int, int] | None

_BYTES_A_CELL = 16  # Besides its text: its place there, and its number.


def stamp_of(path: Path) -> Stamp:
    """What changes when a file is edited or replaced. None if there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


class TableCache:
    """`read` is `read_tables`, but reads a file again only if it or the encoding has changed.

    Past `most_bytes` of cells, the files that were used longest ago are forgotten.
    """

    def __init__(self, most_bytes: int = 2_000_000_000) -> None:
        self._most_bytes = most_bytes
        self._files: OrderedDict[Path, tuple[object, list[Table], list[Message]]] = OrderedDict()
        self._sizes: dict[Path, int] = {}
        self._lock = Lock()

    def read(self, path: File, /, *, encoding: str | None = None) -> list[Table]:
        if isinstance(path, Upload) or (stamp := stamp_of(path)) is None:
            return read_tables(path, encoding=encoding)
        key, version = path.absolute(), (stamp, encoding)
        with self._lock:
            if key not in self._files or self._files[key][0] != version:
                self._load(key, stamp, encoding)
            self._files.move_to_end(key)
            _, tables, problems = self._files[key]
        if problems:
            raise InputError(problems)
        return tables

    def _load(self, path: Path, stamp: tuple[int, int, int], encoding: str | None) -> None:
        tables: list[Table] = []
        problems: list[Message] = []
        try:
            tables = read_tables(path, encoding=encoding)
        except InputError as error:
            problems = error.messages
            if problems[0].code == "tables.unreadable":  # Another program may soon let go of it.
                raise
        self._files[path] = (stamp, encoding), tables, problems
        self._files.move_to_end(path)
        n_cells = sum(len(each.rows) * len(each.arrays) for each in tables)
        if tables and is_text_file(path):  # To measure its columns would gather them all.
            n_bytes = stamp[1]
        else:
            n_bytes = sum(array.nbytes for each in tables for array in each.arrays.values())
        self._sizes[path] = _BYTES_A_CELL * n_cells + n_bytes
        while len(self._files) > 1 and sum(self._sizes.values()) > self._most_bytes:
            del self._sizes[self._files.popitem(last=False)[0]]
