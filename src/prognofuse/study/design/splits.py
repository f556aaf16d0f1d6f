"""Which patients train and which are tested, in every fold. A group is never divided."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from prognofuse.cohort import Cohort
from prognofuse.cohort.findings import Finding, finding
from prognofuse.errors import InputError
from prognofuse.messages import Fix, Message, message
from prognofuse.outcomes.base import Outcome
from prognofuse.outcomes.target import time_label
from prognofuse.results.schema import BY_SITE, CROSS_VALIDATION, Scheme
from prognofuse.settings import MAX_REPEATS, Settings
from prognofuse.study.design.dealing import deal_folds, draw_tested
from prognofuse.study.design.follow_up import require_follow_up, uncovered_horizons
from prognofuse.study.design.own_split import read_split
from prognofuse.study.design.sites import MIN_PATIENTS, MIN_PER_CLASS, pool_sites

Rows = NDArray[np.intp]
Groups = NDArray | None

MIN_TRAINING = 2  # Patients with each outcome; fewer leave nothing to tune on.


@dataclass(frozen=True, eq=False)
class Fold:
    """One split, as positions in the cohort. Repeats and folds count from 0."""

    repeat: int
    number: int
    train: Rows
    test: Rows


@dataclass(frozen=True)
class Splits:
    """The folds of one validation."""

    scheme: Scheme | Literal["by_site"]
    folds: list[Fold]


def plan_validations(
    cohort: Cohort, settings: Settings, cross_validate: bool = True
) -> tuple[dict[str, Splits], list[Finding]]:
    """The training cohort's validations by name, and why any is skipped.

    Refuses folds that cannot be filled.
    """
    outcome, groups = cohort.outcome, cohort.groups
    planned = {}
    if cohort.split is not None:
        folds = own_folds(outcome, groups, cohort.split, settings)
        planned[CROSS_VALIDATION] = Splits("user_folds", folds)
    elif cross_validate:
        folds = random_folds(outcome, groups, replace(settings, holdout=None))
        planned[CROSS_VALIDATION] = Splits("cross_validation", folds)
    require_follow_up(outcome, [f.train for each in planned.values() for f in each.folds])
    if cohort.sites is None:
        return planned, []
    folds = site_folds(outcome, groups, cohort.sites)
    if len(folds) < 2:
        return planned, [finding("too_few_sites", n_patients=MIN_PATIENTS, n_each=MIN_PER_CLASS)]
    if any(_lack(outcome, groups, fold) for fold in folds):
        return planned, [finding("groups_across_sites")]
    for fold in folds:
        uncovered = uncovered_horizons(outcome, fold.train)
        if uncovered and uncovered[0] == outcome.target.horizons[0]:  # Sites report no other.
            [(site, _)] = Counter(cohort.sites[fold.test].tolist()).most_common(1)
            when = {"horizon": time_label(uncovered[0]), "time_unit": outcome.target.unit}
            return planned, [finding("short_site_follow_up", (), site=site, **when)]
    return planned | {BY_SITE: Splits(BY_SITE, folds)}, []


def random_folds(outcome: Outcome, groups: Groups, settings: Settings) -> list[Fold]:
    """A stratified hold-out, or repeated stratified cross-validation."""
    if settings.holdout:
        return [_holdout(outcome, groups, settings.holdout, settings.seed)]
    return list(_cross_validation(outcome, groups, settings.for_cohort_of(len(outcome.strata()))))


def own_folds(outcome: Outcome, groups: Groups, labels: NDArray, settings: Settings) -> list[Fold]:
    """The folds that a column of the user's numbers."""
    column = str(settings.split)
    numbers = read_split(labels, settings).numbers
    if groups is not None:
        require_whole_groups(groups, numbers, column)
    folds = []
    for number in np.unique(numbers).tolist():
        fold = _numbered(0, number, numbers)
        if lack := _lack(outcome, groups, fold, message("split.part.fold", n=number)):
            raise InputError("split.unusable", setting="split", column=column, lack=lack)
        folds.append(fold)
    if settings.folds not in (None, len(folds)):
        about = {"column": column, "asked": settings.folds, "n": len(folds)}
        raise InputError("split.other_count", setting="folds", **about)
    if settings.repeats:
        raise InputError("division.repeats_of_folds", setting="repeats", column=column)
    return folds


def site_folds(outcome: Outcome, groups: Groups, sites: NDArray) -> list[Fold]:
    """Hold out each site, or pool of small sites, in turn."""
    pools = pool_sites(sites, outcome.strata(), outcome.needed_strata())
    folds = []
    for pool in range(pools.max() + 1):
        held_out = pools == pool
        barred = held_out
        if groups is not None:  # Someone seen at two sites must not train on the other.
            group = np.unique(groups, return_inverse=True)[1]
            barred = np.isin(group, group[held_out])
        folds.append(Fold(0, pool, np.flatnonzero(~barred), np.flatnonzero(held_out)))
    return folds


def _cross_validation(outcome: Outcome, groups: Groups, settings: Settings) -> Iterator[Fold]:
    n_folds = settings.folds or 0
    strata = _strata(outcome, n_folds)
    if lack := outcome.shortfall(n_folds, groups):
        fewest = min(outcome.counts(groups)[stratum] for stratum in outcome.needed_strata())
        code = "split.use_fewer_folds" if fewest > MIN_TRAINING else "split.too_few_patients"
        fixes = [Fix("folds", fewest)] if fewest > MIN_TRAINING else []
        raise InputError(code, setting="folds", fix=fixes, n=n_folds, lack=lack)
    for repeat in range(settings.repeats or 0):
        state = (MAX_REPEATS * settings.seed + repeat) % 2**32  # Near seeds share no repeat.
        numbers = deal_folds(strata, groups, n_folds, state)
        for number in range(n_folds):
            fold = _numbered(repeat, number, numbers)
            if lack := _lack(outcome, groups, fold):
                raise InputError("split.uneven", setting="folds", n=n_folds, lack=lack)
            yield fold


def _numbered(repeat: int, number: int, numbers: Rows) -> Fold:
    tested = numbers == number
    return Fold(repeat, number, np.flatnonzero(~tested), np.flatnonzero(tested))


def _holdout(outcome: Outcome, groups: Groups, share: float, seed: int) -> Fold:
    strata = _strata(outcome, MIN_TRAINING, groups)
    units = rows = np.arange(len(strata))
    if groups is not None:  # A group is stratified by the rarest outcome among its rows.
        units = np.unique(groups, return_inverse=True)[1]
        rarity = np.argsort(np.argsort(-np.bincount(strata), kind="stable"))[strata]
        strata = np.zeros(units.max() + 1, dtype=np.intp)
        np.maximum.at(strata, units, rarity)
    try:
        tested = draw_tested(strata, share, seed)
    except ValueError:  # Too few of some outcome to stand on both sides.
        lack: Message | None = message("split.one_sided")
    else:
        held_out = np.isin(units, tested)
        fold = Fold(0, 0, rows[~held_out], rows[held_out])
        if not (lack := _lack(outcome, groups, fold, message("split.part.test"))):
            return fold
    raise InputError("split.no_holdout", setting="holdout", share=share, lack=lack)


def _strata(outcome: Outcome, least: int, groups: Groups = None) -> Rows:
    """The strata to split by. One that is not needed, and too small to share out, joins another."""
    strata, needed = outcome.strata(), outcome.needed_strata()
    small = [k for k, n in enumerate(outcome.counts(groups)) if n < least and k not in needed]
    return np.where(np.isin(strata, small), needed[0], strata)


def _lack(
    outcome: Outcome, groups: Groups, fold: Fold, part: Message | None = None
) -> Message | None:
    """What keeps a fold from being scored or trained, if anything. `part` names its test rows."""
    for code, rows, least in (("inside", fold.test, 1), ("outside", fold.train, MIN_TRAINING)):
        if lack := outcome.take(rows).shortfall(least, None if groups is None else groups[rows]):
            return message(f"split.{code}", part=part or message("split.part.some"), lack=lack)
    return None


def require_whole_groups(groups: NDArray, numbers: Rows, column: str) -> None:
    names, first, group = np.unique(groups, return_index=True, return_inverse=True)
    divided = names[np.unique(group[numbers != numbers[first][group]])]
    if len(divided):
        raise InputError(
            "split.divides_groups", setting="split", column=column, n=len(divided), groups=divided
        )
