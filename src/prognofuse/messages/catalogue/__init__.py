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
    """An entry by its dotted key."""
    files = _files_of(code.partition(".")[0])
    return next((entries[code] for entries in map(_read, files) if code in entries), None)


def all_entries() -> list[tuple[str, Entry]]:
    """Every key with its entry."""
    return [pair for path in _FILES for pair in _read(path).items()]


@cache
def _files_of(topic: str) -> list[Path]:
    """The file of its name, or else those in which a line begins with it. Parsing is slow."""
    if own := [path for path in _FILES if path.stem == topic]:
        return own
    return [path for path in _FILES if f"\n[{topic}" in _text(path) or f"\n{topic}" in _text(path)]


@cache
def _text(path: Path) -> str:
    return "\n" + path.read_text(encoding="utf-8")


@cache
def _read(path: Path) -> dict[str, Entry]:
    return dict(_flatten(tomllib.loads(_text(path))))


def _flatten(tree: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Entry]]:
    for name, branch in tree.items():
        if isinstance(branch, list):
            yield prefix + name, branch
        else:
            yield from _flatten(branch, f"{prefix}{name}.")
