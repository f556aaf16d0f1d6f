"""Opening the user's files, and finding the columns that their options name."""

import glob
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from prognofuse.cohort.findings import Finding, finding
from prognofuse.errors import InputError
from prognofuse.tables import Table, Upload, read_tables
from prognofuse.tables.values.rules import Mark
from prognofuse.tables.values.text import clean, normalise, quoted, suggest

Place = tuple[str, str]  # A table's name, and a header in it.


def open_tables(
    files: Sequence[str | Path | Upload],
    frames: Mapping[str, pd.DataFrame] | None,
    encoding: str | None,
    decimal: Mark | None,
) -> list[Table]:
    """Every table, each under a name of its own."""
    paths = expand_files(file for file in files if not isinstance(file, Upload))
    found = [(table, path) for path in paths for table in read_tables(path, encoding=encoding)]
    for upload in (file for file in files if isinstance(file, Upload)):
        found += [(table, Path(upload.name)) for table in read_tables(upload, encoding=encoding)]
    found += [(Table.from_frame(str(name), f), Path()) for name, f in (frames or {}).items()]
    if not found:
        raise InputError("No table is named.\nGive one or more files, such as patients.xlsx.")
    names = Counter(table.name for table, _ in found)
    tables: dict[str, Table] = {}
    for table, path in found:
        name, origin = table.name, table.origin
        if names[name] > 1:
            name = clean(f"{path.parent.name if path.stem == name else path.stem} {name}")
            origin = replace(origin, source=str(path.parent / origin.source))
        if name in tables:
            raise InputError(
                f'{tables[name].source} and {origin.source} would both be the view "{name}".\n'
                "Give only one of them, or rename one."
            )
        if decimal:
            origin = origin.using(decimal)
        tables[name] = replace(table, name=name, origin=origin)
    return list(tables.values())


def expand_files(files: Iterable[str | Path]) -> list[Path]:
    """Each file once, with `*.csv` expanded, and without the lock files that Office leaves."""
    paths: dict[Path, Path] = {}
    for path in map(Path, files):
        matches = [] if path.exists() else sorted(glob.glob(str(path)))
        for match in map(Path, matches) if matches else [path]:
            if not match.name.startswith(("~$", "._")):
                paths.setdefault(match.resolve(), match)
    return list(paths.values())


def layout_findings(tables: Sequence[Table]) -> list[Finding]:
    """What was passed over or assumed in finding each table."""
    found = []
    for table in tables:
        source = label(table)
        if table.skipped_rows:
            found.append(finding("skipped_rows", source=source, rows=list(table.skipped_rows)))
        if table.short_rows:
            found.append(finding("short_rows", source=source, n_rows=table.short_rows))
        if table.repeated:
            found.append(finding("repeated_header", source=source, columns=list(table.repeated)))
    return found


def label(table: Table) -> str:
    """A table as a report names it: without folders, which may name people."""
    return Path(table.source).name


def select(tables: Sequence[Table], pattern: str, option: str) -> list[Place]:
    """The columns that a header, a `view:header` or a pattern with `*` means; at least one."""
    places = match(tables, pattern)
    if not places and len(parts := re.split("[,，、]", pattern)) > 1:
        return [place for part in parts if part.strip() for place in select(tables, part, option)]
    if not places:
        where = tables[0].source if len(tables) == 1 else "any of the tables"
        headers = (header for table in tables for header in table.columns)
        raise InputError(
            f"There is no column {quoted([pattern])} ({option}) in {where}.\n"
            f"{suggest(pattern, headers)}"
        )
    return places


def match(tables: Sequence[Table], pattern: str) -> list[Place]:
    """Like `select`, but may find nothing."""
    if places := [(table.name, header) for table in tables if (header := table.find(pattern))]:
        return places
    view, colon, rest = clean(pattern).partition(":")
    if colon and (own := [table for table in tables if normalise(table.name) == normalise(view)]):
        return match(own, rest)
    if "*" not in normalise(pattern):
        return []
    # Brackets and question marks are common in headers, so only * is special.
    wanted = re.compile(".*".join(map(re.escape, normalise(pattern).split("*"))))
    return [
        (t.name, header)
        for t in tables
        for header in t.columns
        if wanted.fullmatch(normalise(header))
    ]
