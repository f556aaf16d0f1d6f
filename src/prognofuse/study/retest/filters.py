"""Each view's agreement filter, tried on the rows of every fit before any model is fitted."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from prognofuse.cohort import Cohort, Finding
from prognofuse.cohort.findings import finding
from prognofuse.cohort.reading.sources import label, match_views
from prognofuse.errors import InputError, noting
from prognofuse.learn.steps.base import ViewStep
from prognofuse.learn.steps.retest import AgreementFilter
from prognofuse.messages import Fix, Message, message
from prognofuse.results.cohorts import Cohorts
from prognofuse.results.schema import BY_SITE
from prognofuse.results.schema.studied.agreement import Agreement
from prognofuse.settings import DEFAULT_MIN_ICC, Settings
from prognofuse.study.cohorts.reading import Frames
from prognofuse.study.design.splits import Splits
from prognofuse.study.retest.patients import Matcher
from prognofuse.study.retest.reading import read_readings
from prognofuse.study.retest.sheets import open_sheets
from prognofuse.study.retest.summary import describe_agreement
from prognofuse.tables import Reader
from prognofuse.tables.values.pooling import FEWEST_PATIENTS

_ENOUGH_PATIENTS = 20  # With fewer, the interval of an ICC of 0.75 reaches down to below 0.5.
_LOWEST_OFFERED = 0.5  # Below it, agreement is called poor.
_PERFECT = 0.999999  # If every feature reaches it, the readings differ by rounding alone.


@dataclass
class Retest:
    """The steps and what they keep, both by view."""

    steps: dict[str, list[ViewStep]] = field(default_factory=dict)
    agreement: dict[str, Agreement] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)


def plan_retest(
    settings: Settings,
    frames: Mapping[str, Frames],
    cohorts: Cohorts,
    validations: Mapping[str, Splits],
    read: Reader,
    problems: list[Message],
) -> Retest:
    """Refusals add to `problems`. A test cohort's readings are read only to refit the model."""
    found = Retest()
    if not settings.retest:
        return found
    cohort = cohorts.everyone if settings.refit else cohorts.training
    threshold = DEFAULT_MIN_ICC if settings.min_icc is None else settings.min_icc
    for view, names in _by_view(settings, frames, cohort, problems).items():
        files = [file for name in names for file in settings.retest[name]]
        in_memory = {key: each for name in names for key, each in frames.get(name, {}).items()}
        with noting(problems):
            sheets = open_sheets(view, files, in_memory, cohort, settings, read)
            held = {key for sheet in sheets for key in sheet.headers}
            features = [key for key in cohort.views[view] if key in held]
            others = [key for key in cohort.views[view] if key not in held]
            matcher = Matcher(cohorts, settings, features)
            readings, findings = read_readings(view, sheets, matcher, cohort)
            step = AgreementFilter(features, readings, threshold)
            about = {"setting": "retest", "view": view, "source": label(sheets[0].table)}
            kept = _kept_in_validation(step, cohorts, validations, bool(others), about)
            first = cohort.frame[features].to_numpy(np.float64)
            summary = describe_agreement(step, first, len(others), kept)
            if not (summary.n_kept or others):  # The model that is refitted on everyone.
                raise _emptied(step, step.lowest_icc(np.arange(len(cohort.ids))), "all", about)
            found.steps[view], found.agreement[view] = [step], summary
            found.findings += [*findings, *_remarks(view, step, summary, others)]
    return found


def _by_view(
    settings: Settings, frames: Mapping[str, Frames], cohort: Cohort, problems: list[Message]
) -> dict[str, list[str]]:
    """The names under which the user gave each view's readings. One table serves one view."""
    found = dict[str, list[str]]()
    for name, files in settings.retest.items():
        views = match_views(cohort.views, name)
        if not views or (len(views) > 1 and (files or frames.get(name))):
            about: dict[str, Any] = {"setting": "retest", "name": name, "views": list(cohort.views)}
            problems.append(message("retest.no_view", **about))
            continue
        for view in views:
            found.setdefault(view, []).append(name)
    return found


def _kept_in_validation(
    step: AgreementFilter,
    cohorts: Cohorts,
    validations: Mapping[str, Splits],
    has_others: bool,
    about: Mapping[str, Any],
) -> list[int]:
    """The number of features that each tested fit keeps. Refuses if any fit would fail."""
    whole = np.arange(len(cohorts.training.ids))
    fits = [("training" if cohorts.tests else "all", whole)]
    for name, splits in validations.items():
        fits += [("site" if name == BY_SITE else "fold", fold.train) for fold in splits.folds]
    for where, rows in fits:
        if not step.usable(rows):
            raise InputError(
                "retest.too_few",
                n=max((each.among(rows).n_people for each in step.readings), default=0),
                where=message(f"retest.where.{where}"),
                least=FEWEST_PATIENTS,
                **about,
            )
    iccs = [step.lowest_icc(rows) for _, rows in fits]
    if np.fmin.reduce(iccs[0]) > _PERFECT:
        raise InputError("retest.copy", **about)
    best = np.nan_to_num(np.fmax.reduce(iccs, axis=1))
    if best.min() <= step.threshold and not has_others:
        where = fits[0 if best[0] <= step.threshold else best.argmin()][0]
        raise _emptied(step, best.min(), where, about)
    counts = [int(np.count_nonzero(icc > step.threshold)) for icc in iccs]
    return counts if cohorts.tests else counts[1:]


def _emptied(
    step: AgreementFilter, iccs: ArrayLike, where: str, about: Mapping[str, Any]
) -> InputError:
    """With a threshold that leaves every fit a feature, if there is a reasonable one."""
    lower = (math.ceil(20 * np.max(np.nan_to_num(iccs))) - 1) / 20
    fix = Fix("min_icc", lower) if lower >= _LOWEST_OFFERED else Fix("min_icc")
    place = message(f"retest.where.{where}")
    return InputError("retest.emptied", fix=fix, threshold=step.threshold, where=place, **about)


def _remarks(
    view: str, step: AgreementFilter, summary: Agreement, others: Sequence[str]
) -> Iterator[Finding]:
    if others:
        yield finding("retest_unassessed", view=view, columns=others)
    if not summary.n_kept:
        yield finding("retest_none_kept", view=view, threshold=summary.threshold)
    if unused := [each.n_people for each in step.readings if each.n_people < FEWEST_PATIENTS]:
        yield finding("retest_few", wording="unused", view=view, n_patients=sum(unused))
    if (fewest := min(each.n_patients for each in summary.comparisons)) < _ENOUGH_PATIENTS:
        yield finding("retest_few", view=view, n_patients=fewest)
