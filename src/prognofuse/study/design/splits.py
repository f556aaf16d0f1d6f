"""Which patients train and which are tested, in every fold. A group is never divided."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, train_test_split

from prognofuse.cohort import Cohort
from prognofuse.errors import InputError
from prognofuse.results.schema import Scheme
from prognofuse.settings import MAX_REPEATS, Settings
from prognofuse.study.design.own_split import TRAINING, read_split
from prognofuse.study.design.sites import MIN_PATIENTS, MIN_PER_CLASS, pool_sites
from prognofuse.tables.values.text import quoted

Rows = NDArray[np.intp]

MIN_TRAINING = 2  # Patients with each outcome; fewer leave nothing to tune on.

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Fold:
    """One split, as positions in the cohort. Repeats and folds count from 0."""

    repeat: int
    number: int
    train: Rows
    test: Rows


@dataclass(frozen=True, eq=False)
class Outcomes:
    """What splitting needs to know of the patients."""

    y: Rows
    groups: NDArray | None
    labels: tuple[str, ...]  # each class as messages name it

    @classmethod
    def of(cls, cohort: Cohort) -> Self:
        labels = tuple(f'{cohort.outcome} = "{label}"' for label in cohort.classes)
        return cls(cohort.y, cohort.groups, labels)

    def counts(self, rows: Rows | slice = slice(None)) -> Rows:
        """How many patients, or groups of rows, have each outcome."""
        y = self.y[rows]
        if self.groups is None:
            return np.bincount(y, minlength=len(self.labels))
        groups = self.groups[rows]
        return np.array([len(set(groups[y == code])) for code in range(len(self.labels))])

    def scarcest(self, rows: Rows | slice = slice(None)) -> tuple[int, str]:
        """The rarest outcome's count, and a clause that says so."""
        counts = self.counts(rows)
        count, label = int(counts.min()), self.labels[counts.argmin()]
        unit = "patient" if self.groups is None else "group"
        if count == 0:
            return count, f"no {unit} has {label}"
        return count, f"only {count} {f'{unit} has' if count == 1 else f'{unit}s have'} {label}"


@dataclass(frozen=True)
class Plan:
    """The folds that every recipe gets."""

    scheme: Scheme
    folds: list[Fold]
    site_folds: list[Fold] = field(default_factory=list)


def plan_splits(cohort: Cohort, settings: Settings) -> Plan:
    """Make the study's folds, or refuse if the patients cannot fill them."""
    outcomes = Outcomes.of(cohort)
    scheme: Scheme
    if cohort.split is None:
        scheme = "holdout" if settings.holdout else "cross_validation"
        folds = random_folds(outcomes, settings)
    else:
        folds = own_folds(outcomes, cohort.split, str(settings.split))
        scheme = "user_split" if len(folds) == 1 else "user_folds"
    return Plan(scheme, folds, [] if cohort.sites is None else site_folds(outcomes, cohort.sites))


def random_folds(outcomes: Outcomes, settings: Settings) -> list[Fold]:
    """A stratified hold-out, or repeated stratified cross-validation."""
    if settings.holdout:
        return [_holdout(outcomes, settings.holdout, settings.seed)]
    settings = settings.for_cohort_of(len(outcomes.y))
    assert settings.folds is not None
    assert settings.repeats is not None
    return list(_cross_validation(outcomes, settings.folds, settings.repeats, settings.seed))


def own_folds(outcomes: Outcomes, labels: NDArray, column: str) -> list[Fold]:
    """The folds that a column of the user's defines, under the user's numbers."""
    numbers = read_split(labels, column)
    if outcomes.groups is not None:
        _require_whole_groups(outcomes.groups, numbers, column)
    folds = [
        Fold(0, int(number), np.flatnonzero(numbers != number), np.flatnonzero(numbers == number))
        for number in np.unique(numbers[numbers != TRAINING])
    ]
    for fold in folds:
        name = "the test set" if len(folds) == 1 else f"fold {fold.number}"
        if lack := _lack(outcomes, fold, name):
            raise InputError(
                f'Cannot use the split in "{column}": {lack}.\n'
                "Move some patients, or leave out --split to have the folds made for you."
            )
    return folds


def site_folds(outcomes: Outcomes, sites: NDArray) -> list[Fold]:
    """Hold out each site, or pool of small sites, in turn."""
    pools = pool_sites(sites, outcomes.y)
    folds = []
    for pool in range(pools.max() + 1):
        held_out = pools == pool
        barred = held_out
        if outcomes.groups is not None:  # Someone seen at two sites must not train on the other.
            group = np.unique(outcomes.groups, return_inverse=True)[1]
            barred = np.isin(group, group[held_out])
        folds.append(Fold(0, pool, np.flatnonzero(~barred), np.flatnonzero(held_out)))
    if len(folds) < 2:
        reason = f"two sets of sites with {MIN_PATIENTS} patients, {MIN_PER_CLASS} of each outcome"
    elif any(_lack(outcomes, fold, "") for fold in folds):
        reason = "more groups that belong to one site only"
    else:
        return folds
    log.warning("Leave-one-site-out validation is skipped: it needs %s.", reason)
    return []


def _cross_validation(outcomes: Outcomes, n_folds: int, repeats: int, seed: int) -> Iterator[Fold]:
    fewest, clause = outcomes.scarcest()
    if fewest < n_folds:
        cure = f"Use --folds {fewest}, or add" if fewest > MIN_TRAINING else "Add"
        raise InputError(
            f"Cannot make {n_folds} folds: {clause}.\n"
            f"Each fold needs at least one patient with each outcome.\n{cure} patients."
        )
    splitter = StratifiedKFold if outcomes.groups is None else StratifiedGroupKFold
    for repeat in range(repeats):
        state = (MAX_REPEATS * seed + repeat) % 2**32  # Neighbouring seeds share no repeat.
        splits = splitter(n_folds, shuffle=True, random_state=state).split(
            outcomes.y, outcomes.y, outcomes.groups
        )
        for number, (train, test) in enumerate(splits):
            fold = Fold(repeat, number, train, test)
            if lack := _lack(outcomes, fold, "one fold"):
                raise InputError(
                    f"Cannot make {n_folds} folds: {lack}.\n"
                    "Try another number of --folds, or add patients."
                )
            yield fold


def _holdout(outcomes: Outcomes, share: float, seed: int) -> Fold:
    y, rows = outcomes.y, np.arange(len(outcomes.y))
    unit = rows if outcomes.groups is None else np.unique(outcomes.groups, return_inverse=True)[1]
    # A group is stratified by the rarest outcome among its rows.
    rarity = np.argsort(np.argsort(-np.bincount(y), kind="stable"))
    strata = np.zeros(unit.max() + 1, dtype=np.intp)
    np.maximum.at(strata, unit, rarity[y])
    if outcomes.groups is None:
        strata = y
    try:
        tested = train_test_split(
            np.arange(len(strata)), test_size=share, stratify=strata, random_state=seed
        )[1]
    except ValueError:  # Too few of some outcome to stand on both sides.
        lack: str | None = "one side would lack an outcome"
    else:
        held_out = np.isin(unit, tested)
        fold = Fold(0, 0, rows[~held_out], rows[held_out])
        if not (lack := _lack(outcomes, fold, "the test set")):
            return fold
    raise InputError(
        f"Cannot hold out {share:.0%} of the patients: {lack}.\n"
        "Change --holdout, or leave it out to use cross-validation."
    )


def _lack(outcomes: Outcomes, fold: Fold, name: str) -> str | None:
    """What keeps a fold from being scored or trained, if anything."""
    count, clause = outcomes.scarcest(fold.test)
    if count < 1:
        return f"in {name}, {clause}"
    count, clause = outcomes.scarcest(fold.train)
    return f"outside {name}, {clause} to learn from" if count < MIN_TRAINING else None


def _require_whole_groups(groups: NDArray, numbers: Rows, column: str) -> None:
    names, first, group = np.unique(groups, return_index=True, return_inverse=True)
    divided = names[np.unique(group[numbers != numbers[first][group]])]
    if len(divided):
        raise InputError(
            f'The split in "{column}" divides {len(divided)} of the groups: {quoted(divided)}.\n'
            "A model would be tested on patients that it has already seen.\n"
            "Give all rows of a group the same value, or leave out --split."
        )
