"""Predictors that give away the status or the time of a study with follow-up.

The year of surgery tells who is censored, and a strong predictor tells who has the event soon.
Neither is a leak, so a tie to the status counts only if follow-up does not explain it.
"""

import datetime as dt
import math
from typing import NamedTuple

import numpy as np
import scipy

from prognofuse.cohort.checks.association import (
    ALMOST_PERFECT,
    FALSE_STOP_CHANCE,
    TIED_IF_NAMED,
    UNUSUAL,
    Floats,
    Verdict,
    expected_events,
    log_chance,
    log_rank_chi2,
    tie_to_classes,
)
from prognofuse.cohort.checks.suspect_names import (
    names_endpoint,
    names_start,
    shares_topic,
    suspicion,
)
from prognofuse.measure.ranks import midranks
from prognofuse.measure.statistic import Flags
from prognofuse.measure.survival import CENSORED, COMPETING, EVENT
from prognofuse.measure.survival.concordance import harrell_c
from prognofuse.outcomes.time_to_event.kind import TimeToEvent
from prognofuse.tables import Column
from prognofuse.tables.values.infer import FEW_VALUES

PERFECT = 0.99
SPARED = 0.4  # A group with under this share of its expected events is not merely followed briefly.
_ENDPOINT_RATIO = 2  # The least hazard ratio of a column that is taken for another endpoint.
FOLLOWS_TIME = 0.6  # The least rank correlation with the time, among the events and the censored.
MARKED_EVENTS = 0.3  # Fewer may be the patients of a site that gave only its closed cases.
ORDERS_EVENTS = 0.2  # The least rank correlation with the events' times of a copy of the time.
COPIES_TIME = 0.9  # The least Kendall's tau of such a copy.
STRAY_SHARE = 0.01  # Of a column's filled cells, those that may belong to patients without event.
SAME_RATIO = 0.04  # The spread, on the log scale, of a time's ratios to itself in another unit.
_TIME_LIKE = 0.8  # The least concordance of a column that grows with the time.
_NAMED_CHANCE = math.log(FALSE_STOP_CHANCE / 10)  # For a column that its name has singled out.


class Division(NamedTuple):
    """Who had some kind of event, and how many such events each patient's follow-up predicts."""

    happened: Flags
    expected: Floats

    def ratio(self, rows: Flags) -> float:
        """Observed over expected events."""
        return float(self.happened[rows].sum() / max(self.expected[rows].sum(), 1e-9))

    def log_chance(self, rows: Flags) -> float:
        """Of so large a difference between these rows and the others."""
        totals = self.happened[rows].sum(), self.expected[rows].sum(), self.happened.sum()
        return _log_chance_of(math.sqrt(log_rank_chi2(*totals)))


class FollowUpJudge:
    """Judges one column at a time. `allowed` is the log probability of a false stop for each."""

    def __init__(self, outcome: TimeToEvent, allowed: float) -> None:
        self.name, self.time, self.status = outcome.name, outcome.time, outcome.status
        self.allowed, self.event = allowed, outcome.status == EVENT
        kinds = [self.event]
        if (self.status == COMPETING).any():
            kinds += [self.status != CENSORED, self.status == COMPETING]
        self.divisions = [Division(each, expected_events(self.time, each)) for each in kinds]
        self._expected_losses = expected_events(self.time, self.status == CENSORED)
        self.event_ranks = midranks(self.time[self.event])

    def judge(self, column: Column, values: Floats) -> Verdict:
        """For a tie to the time, the verdict's AUC is a share of concordant pairs."""
        is_number, named = column.rule.kind == "number", suspicion(column.name)
        stop = "follow_up_column" if named else "predicts_outcome"
        related = shares_topic(column.name, self.name)
        # A measurement that is named like a time, as the gene OSM is, may be a good predictor.
        measured = is_number and len(np.unique(values)) > FEW_VALUES
        like_status = named == "plain" and not measured
        tied = TIED_IF_NAMED["plain" if like_status else "vague"]
        auc = sure_auc = 0.5
        for division in self.divisions:
            tie = tie_to_classes(values, division.happened.astype(np.intp), is_number, self.allowed)
            if self._filled_only_after(values, division):
                return stop, max(tie.auc, tie.sure_auc)
            if (related or named == "plain") and tie.one_way:
                return "follow_up_column", tie.auc
            suspect = tie.sure_auc >= UNUSUAL or (named and tie.auc >= tied)
            if suspect and (like_status or self._spares(values, is_number, division)):
                auc, sure_auc = max(auc, tie.auc), max(sure_auc, tie.sure_auc)

        order = self._order_of_events(values)
        # What is derived from the status says nothing of when, among those with the event.
        foretells = is_number and abs(order) >= 0.4 and sure_auc < PERFECT
        if sure_auc >= ALMOST_PERFECT and not foretells:
            return stop, sure_auc
        if (abs(order) >= ORDERS_EVENTS or not is_number) and (
            concordance := self._copies_time(values, is_number)
        ):
            return stop, concordance
        if measured and (concordance := self._grows_with_time(values, order)):
            return stop, concordance
        if not measured and self._marks_only_events(values):
            return stop, max(
                auc, tie_to_classes(values, self.event * 1, is_number, self.allowed).auc
            )
        if is_number and (concordance := self._ends_follow_up(column.name, values)):
            return stop, concordance
        if named and (concordance := self._tied_as_named(column, values, tied)):
            return "follow_up_column", max(auc, concordance)
        if named and auc >= tied:
            return "follow_up_column", auc
        if sure_auc >= UNUSUAL:
            return "strong_predictor", sure_auc
        return ("follow_up_name" if named == "plain" else None), auc

    def _filled_only_after(self, values: Floats, division: Division) -> bool:
        """Such as the site of a recurrence, which need not be known for every recurrence."""
        filled, happened = ~np.isnan(values), division.happened
        if happened.all() or filled[~happened].sum() > STRAY_SHARE * filled.sum():
            return False
        events, others = (np.bincount(filled[rows], minlength=2) for rows in (happened, ~happened))
        beyond_chance = log_chance(events.astype(float), others.astype(float)) < self.allowed
        # A test of the early years alone is filled in for patients who had the time to die.
        return beyond_chance and division.log_chance(filled) < _NAMED_CHANCE

    def _marks_only_events(self, values: Floats) -> bool:
        """Such as salvage treatment, which only some patients with a recurrence have.

        A grave predictor may leave nobody censored too, but by bringing the events forward. The
        early years of a study may do so as well, but at the usual hazard.
        """
        with_event = self.divisions[0]
        for level in np.setdiff1d(values[self.event], values[~self.event]):
            rows = values == level
            if (
                rows.sum() >= MARKED_EVENTS * self.event.sum()
                and -self._expected_losses[rows].sum() < self.allowed  # The Poisson chance of none.
                and with_event.ratio(rows) >= _ENDPOINT_RATIO * with_event.ratio(~rows)
                and self._order_of_events(rows * 1.0) >= 0
            ):
                return True
        return False

    def _grows_with_time(self, values: Floats, order: float) -> float | None:
        """Such as the number of visits, which follows the time with the event and without it.

        A predictor follows only the events' times, and the date of entry only the censored ones.
        """
        if abs(order) < FOLLOWS_TIME:
            return None
        rows = ~np.isnan(values) & (self.status == CENSORED)
        tau, _, chance = _rank_agreement(values[rows], self.time[rows])
        if tau < FOLLOWS_TIME or chance >= self.allowed:
            return None
        concordance = self._concordance(values)[0]
        concordance = max(concordance, 1 - concordance)
        return concordance if concordance >= _TIME_LIKE else None

    def follows_time(self, difference: Floats) -> float | None:
        """The concordance of a difference between two ages, if it is the follow-up time."""
        order = self._order_of_events(difference)
        if order <= 0:
            return None
        return self._copies_time(difference, True) or self._grows_with_time(difference, order)

    def _spares(self, values: Floats, is_number: bool, division: Division) -> bool:
        """Whether those whom a column marks as free of the event were followed for long enough."""
        distinct, level = np.unique(values, return_inverse=True)  # Empty cells are the last level.
        share = np.bincount(level, division.happened) / np.bincount(level)
        if not is_number or len(distinct) <= FEW_VALUES:
            return division.ratio(share[level] < division.happened.mean()) < SPARED
        empty, free = np.isnan(values), ~division.happened
        lowest, highest = (_first(sign * values, free) for sign in (1, -1))
        groups = (rows for rows in (lowest, highest, empty, ~empty) if rows[free].mean() >= 0.5)
        return any(division.ratio(rows) < SPARED for rows in groups)

    def _order_of_events(self, values: Floats) -> float:
        """Spearman's correlation with the times of the events, or 0 if chance explains it."""
        own = values[self.event]
        known = ~np.isnan(own)
        if known.sum() < 3 or np.ptp(own[known]) == 0 or np.ptp(self.event_ranks[known]) == 0:
            return 0.0
        rho = float(np.corrcoef(midranks(own[known]), self.event_ranks[known])[0, 1])
        return rho if _log_chance_of(rho * math.sqrt(known.sum() - 1)) < math.log(0.05) else 0.0

    def _copies_time(self, values: Floats, is_number: bool) -> float | None:
        """The time on any scale, even if rounded or in bands, ranks the events without fault."""
        known = ~np.isnan(values)
        for rows in (known, known & self.event):
            if not is_number:  # Bands such as "<1 year" are put in the order of their times.
                level = np.unique(values[rows], return_inverse=True)[1]
                ranked = (np.bincount(level, self.time[rows]) / np.bincount(level))[level]
            else:
                ranked = values[rows]
            tau, gamma, chance = _rank_agreement(ranked, self.time[rows])
            # Within events alone, a few values may well be in order for a strong predictor.
            few = rows is not known and len(np.unique(ranked)) <= 2
            if (
                tau >= COPIES_TIME or gamma >= (1 if few else PERFECT)
            ) and chance < self.allowed * (1 + few):
                return (1 + gamma) / 2
        return None

    def _ends_follow_up(self, header: str, values: Floats) -> float | None:
        """Another endpoint's time or the date of the last contact, under any name."""
        if _may_be_dates(values[~np.isnan(values)]) and not names_start(header):
            least = TIED_IF_NAMED["vague"]
        elif self._often_equals_time(values):
            least = 0.55  # The time that a patient could be followed for has a C of one half.
        else:
            return None
        concordance, chance = self._concordance(-values)
        return concordance if concordance >= least and chance < self.allowed else None

    def _often_equals_time(self, values: Floats) -> bool:
        """In any unit. Two endpoints share the time of everyone who reached neither."""
        rows = (values > 0) & (self.time > 0)
        if rows.sum() < max(2 * FEW_VALUES, len(rows) / 2):
            return False
        ratio, time = np.log(values[rows] / self.time[rows]), self.time[rows]
        rising = np.sort(ratio)
        near = np.searchsorted(rising, rising + SAME_RATIO) - np.arange(len(rising))
        if near.max() < max(2 * FEW_VALUES, len(ratio) / 4):
            return False
        lowest = rising[np.argmax(near)]
        shared = np.unique(time[(ratio >= lowest) & (ratio < lowest + SAME_RATIO)])
        first, last = np.quantile(shared, [0.1, 0.9])
        return len(shared) >= FEW_VALUES and last >= 1.5 * first

    def _tied_as_named(self, column: Column, values: Floats, least: float) -> float | None:
        """Whether a column behaves as its name suggests. `TTR` may well be a mere blood test."""
        concordance, chance = self._concordance(values)
        known, named = ~np.isnan(values), suspicion(column.name)
        # A time is never negative, and a longer one goes with a later event.
        if named == "plain" and concordance < 0.5 and values[known].min() >= 0:
            least = TIED_IF_NAMED["plain"]
        concordance = max(concordance, 1 - concordance)
        if concordance >= least and chance < _NAMED_CHANCE:
            return concordance
        levels = np.unique(values[known])
        if column.rule.kind == "number" and len(levels) > FEW_VALUES:  # Another endpoint's time?
            rows = known & (self.status == CENSORED)
            tau, _, chance = _rank_agreement(values[rows], self.time[rows])
            tied = named == "plain" and tau >= 0.3 and chance < _NAMED_CHANCE
        else:  # Another endpoint's status?
            groups = (values == level for level in levels[:FEW_VALUES])
            tied = (named == "plain" or names_endpoint(column.name)) and any(
                each.ratio(rows) >= _ENDPOINT_RATIO * each.ratio(~rows)
                and each.log_chance(rows) < _NAMED_CHANCE
                for rows in groups
                for each in self.divisions
            )
        return concordance if tied else None

    def _concordance(self, score: Floats) -> tuple[float, float]:
        """Harrell's C over the filled cells, and the log chance of one so far from a half."""
        rows = ~np.isnan(score)
        n, n_events = int(rows.sum()), int(self.event[rows].sum())
        alike = np.ones(n), np.zeros(n, dtype=np.intp)
        value = harrell_c(self.time[rows], self.status[rows], score[rows], *alike).value
        if not n_events or math.isnan(value):
            return 0.5, 0.0
        # By chance, an event's rank among those at risk is uniform, with a variance of 1/12. Early
        # events have more pairs, which adds up to a third.
        return value, _log_chance_of((value - 0.5) * math.sqrt(9 * n_events))


def _may_be_dates(values: Floats) -> bool:
    """Whether numbers could be the years, or Excel's day numbers, of a recent study."""
    years = values if values.max() < 3000 else 1900 + values / 365.25
    recent = np.median(years) >= 1990 and years.max() <= dt.date.today().year + 1
    return bool(recent and np.ptp(years) <= 40)


def _first(values: Floats, free: Flags) -> Flags:
    """The rows with the lowest values, up to three quarters of those that are free of the event."""
    own = values[free & ~np.isnan(values)]
    return values <= (np.quantile(own, 0.75) if len(own) else -np.inf)


def _rank_agreement(a: Floats, b: Floats) -> tuple[float, float, float]:
    """Kendall's tau-b and Goodman and Kruskal's gamma, without their sign, and a log chance."""

    def untied(values: np.ndarray) -> float:
        counts = np.unique(values, return_counts=True)[1].astype(np.float64)
        return float(len(values) ** 2 - counts @ counts) / 2

    in_a, in_b = untied(a), untied(b)
    if len(a) < 3 or not (in_a and in_b):
        return 0.0, 0.0, 0.0
    tau, p = scipy.stats.kendalltau(a, b)
    in_both = in_a + in_b - untied(a + 1j * b)
    gamma = round(abs(tau) * math.sqrt(in_a * in_b) / in_both, 9)
    return abs(tau), gamma, math.log(max(p, 1e-300))


def _log_chance_of(z: float) -> float:
    return math.log(2) + float(scipy.special.log_ndtr(-abs(z)))
