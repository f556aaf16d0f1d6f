"""From a study's tables to its cohorts. The training cohort is read as if it stood alone."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from prognofuse.cohort import Cohort
from prognofuse.cohort.reading.load import kind_of, read_cohort
from prognofuse.cohort.reading.sources import open_tables
from prognofuse.errors import InputError, noting, refuse_any
from prognofuse.messages import Message
from prognofuse.outcomes.base import Outcome
from prognofuse.results.schema import BY_SITE, CROSS_VALIDATION, HOLDOUT
from prognofuse.settings import Settings
from prognofuse.study.cohorts.division import (
    Division,
    Part,
    by_column,
    with_holdout,
    with_strays_missing,
)
from prognofuse.study.cohorts.own_settings import for_cohort, require_owners, within
from prognofuse.study.cohorts.sheets import by_sheets, or_cohorts
from prognofuse.study.cohorts.statuses import training_statuses
from prognofuse.study.design.own_split import MAX_TEST_COHORTS
from prognofuse.tables import Reader, Table, read_tables

Frames = Mapping[str, pd.DataFrame]


def read_training(
    settings: Settings,
    frames: Frames | None,
    external_frames: Mapping[str, Frames],
    kind: type[Outcome] | None,
    can_split: bool,
    reader: Reader = read_tables,
) -> tuple[Cohort, Division]:
    """The training cohort, and the tables of every cohort."""
    kind = kind or kind_of(settings)
    tables = _open(settings, settings.files, frames, reader)
    if not settings.split:
        division = by_sheets(tables, settings)
    else:
        division = by_column(tables, settings, kind) if can_split else Division(tables)
    division = _with_external(division, settings, external_frames, reader)
    require_owners(settings, division.test_names)

    def read(division: Division, measured: bool = True) -> Cohort:
        try:
            own = _for_training(settings, division, tables)
            return read_cohort(division.tables, own, kind=kind, measured=measured)
        except InputError as error:
            raise or_cohorts(error, division.tables, settings) from None

    if can_split and settings.holdout:
        cohort = read(division, measured=False)
        division, of_whole = with_holdout(division, cohort, settings), cohort.columns
        del cohort  # One copy of the values at a time.
        cohort = read(division)
        division = with_strays_missing(division, of_whole, cohort.columns)
    else:
        cohort = read(division)
    if division.roster:
        cohort = division.roster.relabel(cohort)
        cohort = replace(cohort, findings=[*division.roster.findings, *cohort.findings])
    if cohort.split is not None and any(part.source == "column" for part in division.tests):
        if n_empty := np.count_nonzero(cohort.split == ""):
            raise InputError("split.empty", column=settings.split, n=n_empty)
        cohort = replace(cohort, split=None)
    return cohort, division if division.tests else Division(())  # Its text is no longer needed.


def _for_training(settings: Settings, division: Division, opened: Sequence[Table]) -> Settings:
    """Without what concerns test cohorts alone, such as excluding a column that only they have."""
    own = for_cohort(settings, None, division.test_names)
    if not division.tests:
        return own
    tested = [table for part in division.tests for table in part.tables]
    own, everywhere = training_statuses(own, division.tables, tested), [*opened, *tested]
    elsewhere = set(within(own, everywhere).exclude) - set(within(own, division.tables).exclude)
    views = dict(own.views)
    if division.view:
        views[division.view] = [*views.pop(division.view, []), f"{division.name}:*"]
    return replace(
        own, exclude=[each for each in own.exclude if each not in elsewhere], views=views
    )


def _open(
    settings: Settings, files: Sequence[Path], frames: Frames | None, read: Reader
) -> list[Table]:
    how = settings.encoding, settings.decimal
    return open_tables(files, frames, *how, wanted=[settings.outcome], id=settings.id, read=read)


def _with_external(
    division: Division, settings: Settings, frames: Mapping[str, Frames], read: Reader
) -> Division:
    """With the test cohorts that have files of their own, and every cohort under its own name."""
    tests = list(division.tests)
    problems: list[Message] = []
    for name, files in settings.external.items():
        if name in (division.name, *division.test_names):
            raise InputError("division.name_taken", setting="external", name=name)
        with noting(problems):
            tests.append(Part(name, "file", _open(settings, files, frames.get(name), read)))
    refuse_any(problems)
    if len(tests) > MAX_TEST_COHORTS:
        raise InputError("division.many_cohorts", n=len(tests), most=MAX_TEST_COHORTS)
    taken = (BY_SITE, CROSS_VALIDATION, HOLDOUT if settings.holdout else None)
    tests = [
        replace(part, name=f"{settings.split or part.source}: {part.name}")
        if part.name in taken
        else part
        for part in tests
    ]
    return replace(division, tests=tests)
