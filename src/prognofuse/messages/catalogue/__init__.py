"""The catalogue: the TOML files in this folder, whose entries are [English, Chinese]."""

import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

Entry = list[str]

_FILES = sorted(Path(__file__).parent.rglob("*.toml"))


@cache
def find_entry(code: str) -> Entry | None:
    """An entry by its dotted key. A topic that has a file of its name lies wholly in it."""
    topic = code.partition(".")[0]
    files = [path for path in _FILES if path.stem == topic] or _FILES
    return next((entries[code] for entries in map(_read, files) if code in entries), None)


def all_entries() -> list[tuple[str, Entry]]:
    """Every key with its entry."""
    return [pair for path in _FILES for pair in _read(path).items()]


@cache
def _read(path: Path) -> dict[str, Entry]:
    return dict(_flatten(tomllib.loads(path.read_text(encoding="utf-8"))))


def _flatten(tree: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Entry]]:
    for name, branch in tree.items():
        if isinstance(branch, list):
            yield prefix + name, branch
        else:
            yield from _flatten(branch, f"{prefix}{name}.")
