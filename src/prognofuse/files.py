"""The names of a report's files, and writing a file so that it is either whole or unchanged."""

import hashlib
import os
import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")

MAX_BYTES = 4_000_000_000  # A table's file, and a workbook once unpacked.
PARTIAL_PREFIX = ".partial-"
PAGE, WORKBOOK, FIGURES = "report.html", "tables.xlsx", "figures"
MANUSCRIPT, SUPPLEMENT = "manuscript.docx", "supplement.docx"
CALCULATOR = "calculator.html"
REPORT_FILES = (PAGE, MANUSCRIPT, SUPPLEMENT, WORKBOOK, FIGURES, CALCULATOR)
_TRIES, _PAUSE = 40, 0.025


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def atomic_path(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` if the block succeeds.

    Unless it is `durable`, the disk is not waited for, so a power cut may leave the file empty.
    """
    scratch = path.with_name(f"{PARTIAL_PREFIX}{secrets.token_hex(4)}{''.join(path.suffixes[-2:])}")
    try:
        yield scratch
        if durable:
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
        patiently(partial(scratch.replace, path))
    finally:
        scratch.unlink(missing_ok=True)


def patiently(act: Callable[[], Result]) -> Result:
    """On Windows, a file that someone is reading cannot be replaced or moved, for that moment."""
    for _ in range(_TRIES):
        try:
            return act()
        except PermissionError:
            time.sleep(_PAUSE)
    return act()


def require_closed(paths: Iterable[Path]) -> None:
    """Before several files change together: raise PermissionError if Excel has one of them open.

    Renaming a file to itself does nothing, but Windows refuses it as it would refuse the change.
    """
    for path in paths:
        if path.is_file() and not is_sidecar(path.name):
            patiently(partial(path.rename, path))


def is_sidecar(name: str) -> bool:
    """Whether this is Office's lock file for an open document, or macOS's file of attributes."""
    return name.startswith(("~$", "._"))
