"""Keep `auto` from learning the outcome from which cells are empty.

A fill, be it a median or an expected value, lies where few measured values do, so a tree or a bend
can single the filled rows out. Where that would tell the outcome, as when a test is absent because
the patient died first, the training cells get draws instead, which look like measured values.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy
from scipy.special import ndtri

from prognofuse.learn.bayes.columns import WIDE, Columns, View
from prognofuse.learn.core.data import Floats, Integers, Layout
from prognofuse.learn.imputation import impute
from prognofuse.learn.preparation import Preparation
from prognofuse.predictor.nodes.conditional import patterns
from prognofuse.tables.values.pooling import FEWEST_PATIENTS

_LEVEL = 0.05  # For all patterns of emptiness together.
_CLEAR_Z = 3.0
_ROWS_PER_COVARIATE = 10
_MOST_CLEAR, _MOST_DONORS = 10, 20
_SAME_SCAN = 0.1  # Of the patients who lack either of two views, the most who lack only one.


def learn_columns(
    rows: Floats,
    layout: Layout | None,
    y: np.ndarray,
    outcomes: np.ndarray,
    units: Integers,
    n_patients: float,
    seed: int,
) -> tuple[Preparation, Columns, Integers]:
    """The preparation of any row, the columns to fit, and the units to hold out together.

    `outcomes` are `y` as rows of numbers. The draws serve the fit alone: the preparation never
    sees them. A unit that borrowed another's scan joins it, or a forest would recognise the scan.
    """
    layout = layout or Layout.of_numbers(rows.shape[1])
    prepare = Preparation(layout, fill="as_needed").fit(rows, groups=units)
    views = [np.flatnonzero(np.isin(prepare.source_, view)) for view in layout.views.values()]
    views = [view for view in views if len(view)]
    data = Columns.learn(rows, prepare, outcomes, views, n_patients)
    if data.estimated is None:
        return prepare, data, units

    covariates = data.leading[:WIDE]
    telling = _tells_the_outcome(data.estimated, outcomes, data.values[:, covariates])
    if not telling.any():
        return prepare, data, units

    others = data.values[:, covariates[~telling[covariates]]]
    gaps = _Gaps(data, prepare.source_, y, outcomes, others)
    completed, rng = rows.copy(), np.random.default_rng(seed)
    scans = [v for v in data.views if len(gaps.inputs(v.columns[telling[v.columns]])) > WIDE]
    loans = []
    for views_of_scan in gaps.by_scan(scans):  # Chained equations cannot draw a whole scan.
        columns = np.unique(np.concatenate([v.columns[telling[v.columns]] for v in views_of_scan]))
        loans.append(gaps.borrow(completed, views_of_scan, columns, rng))
    if loans:
        telling[np.concatenate([view.columns for view in scans])] = False
        units = _joined(units, *np.hstack(loans))
    gaps.draw(completed, np.flatnonzero(telling), layout.n_levels, seed)
    disguised = Columns.learn(completed, prepare, outcomes, views, n_patients)
    # A donor's copies would pass for a factor of the view, and its loadings for that patient.
    own_views = data.views if scans else disguised.views
    return prepare, replace(disguised, estimated=data.estimated, views=own_views), units


def _joined(units: Integers, borrowers: Integers, donors: Integers) -> Integers:
    """With borrowers in their donors' units. Chains of loans are cut, lest all become one."""
    sets = scipy.cluster.hierarchy.DisjointSet(range(units.max() + 1))
    largest = 2 * (1 + np.bincount(units[donors], minlength=1).max())
    for borrower, donor in zip(units[borrowers], units[donors], strict=True):
        if sets.subset_size(borrower) + sets.subset_size(donor) <= largest:
            sets.merge(donor, borrower)
    return np.unique([sets[unit] for unit in units], return_inverse=True)[1]


@dataclass(frozen=True)
class _Gaps:
    """Puts values like measured ones in the empty cells of some prepared columns.

    Drawn without the outcome, a column's effect shrinks. Drawn with it, a chance tie among a few
    measured patients would pass for that of the whole cohort. So only a clear effect is carried.
    """

    data: Columns
    source: Integers  # The input behind each prepared column.
    y: np.ndarray
    outcomes: np.ndarray
    others: Floats  # Leading columns whose emptiness tells nothing.

    @property
    def empty(self) -> np.ndarray:
        assert self.data.estimated is not None
        return self.data.estimated

    def inputs(self, columns: Integers) -> Integers:
        return np.unique(self.source[columns])

    def by_scan(self, views: list[View]) -> list[list[View]]:
        """Views that nearly the same patients lack, as a tumour's and its ring's, are one scan."""
        scans: list[tuple[np.ndarray, list[View]]] = []
        for view in views:
            absent = self.empty[:, view.columns].mean(axis=1) > 0.5
            for known, members in scans:
                if np.sum(absent != known) <= _SAME_SCAN * np.sum(absent | known):
                    members.append(view)
                    break
            else:
                scans.append((absent, [view]))
        return [members for _, members in scans]

    def draw(self, rows: Floats, columns: Integers, n_levels: Integers, seed: int) -> None:
        """Each cell on its own, by chained equations."""
        values = self.data.values
        clear = [self._effects(values[:, [j]], ~self.empty[:, j])[0] > _CLEAR_Z for j in columns]
        for chosen, outcome in ((columns[np.flatnonzero(clear)], self.y), (columns, None)):
            if len(drawn := self.inputs(chosen)):
                rows[:, drawn] = self._imputed(rows[:, drawn], n_levels[drawn], outcome, seed)
                seed += 1

    def borrow(
        self, rows: Floats, views: list[View], columns: Integers, rng: np.random.Generator
    ) -> tuple[Integers, Integers]:
        """A row's cells together, from a patient who has them: a hot deck.

        See Andridge and Little, Int Stat Rev 2010;78:40. Donors are matched on one score, which is
        drawn as a column would be. Returns the rows that lacked most cells, and their donors.
        """
        n_known = np.count_nonzero(~self.empty[:, columns], axis=1)
        measured = 2 * n_known >= n_known.max()
        score = self._clear_score(views, columns, measured)
        if score is None:
            score = rng.random(len(rows))
        else:
            known = np.where(measured, score, np.nan)[:, None]
            seed = int(rng.integers(2**30))
            score = self._imputed(known, np.zeros(1, np.int64), self.y, seed)[:, 0]

        inputs, donors = self.inputs(columns), np.flatnonzero(n_known > 0)
        donors = donors[np.lexsort((rng.random(len(donors)), score[donors]))]
        ranks, offered = np.searchsorted(score[donors], score), rows[:, inputs]
        block, lenders = offered.copy(), np.arange(len(rows))
        for reach in range(1, _MOST_DONORS + 1):  # A donor may have gaps too.
            waiting = np.flatnonzero(np.isnan(block).any(axis=1))
            near = ranks[waiting] + rng.integers(-2 * reach, 2 * reach + 1, len(waiting))
            chosen = donors[near.clip(0, len(donors) - 1)]
            block[waiting] = np.where(np.isnan(block[waiting]), offered[chosen], block[waiting])
            if reach == 1:
                lenders[waiting] = chosen
        rows[:, inputs] = block
        return np.flatnonzero(~measured), lenders[~measured]

    def _clear_score(
        self, views: list[View], columns: Integers, measured: np.ndarray
    ) -> Floats | None:
        """What the views' clearest factors and columns say of the outcome, if any is clear."""
        values = self.data.values
        factors = [values[:, v.columns] @ v.axes[:, : min(v.n_factors, _MOST_CLEAR)] for v in views]
        terms = np.hstack([*factors, values[:, columns]])
        limits = np.full(terms.shape[1], -ndtri(_LEVEL / (2 * len(columns))))
        limits[: -len(columns)] = _CLEAR_Z
        margins = self._effects(terms, measured) - limits
        best = np.argsort(-margins, kind="stable")[:_MOST_CLEAR]
        if not len(best := best[margins[best] > 0]):
            return None
        clear = terms[:, best] - terms[measured][:, best].mean(axis=0)
        fitted = clear @ np.linalg.lstsq(clear[measured], self.outcomes[:, measured].T)[0]
        return fitted[:, fitted[measured].std(axis=0).argmax()]

    def _effects(self, columns: Floats, known: np.ndarray) -> Floats:
        return _z_scores(columns[known], self.outcomes[:, known], self.others[known])

    def _imputed(self, X: Floats, n_levels: Integers, y: np.ndarray | None, seed: int) -> Floats:
        n_levels = np.pad(n_levels, (0, self.others.shape[1]))
        (copy,) = impute(np.hstack([X, self.others]), n_levels, y, 1, seed)
        return copy[:, : X.shape[1]]


def _tells_the_outcome(empty: np.ndarray, outcomes: np.ndarray, covariates: Floats) -> np.ndarray:
    """Which columns' emptiness is tied to an outcome, beyond what the covariates explain."""
    n_empty = empty.sum(axis=0)
    tested = np.flatnonzero(np.minimum(n_empty, len(empty) - n_empty) >= FEWEST_PATIENTS)
    telling = np.zeros(empty.shape[1], dtype=bool)
    if len(tested):
        first, pattern = patterns(empty[:, tested].T)
        z_scores = _z_scores(empty[:, tested[first]], outcomes, covariates)
        telling[tested] = z_scores[pattern] > -ndtri(_LEVEL / (2 * len(first)))
    return telling


def _z_scores(columns: np.ndarray, outcomes: np.ndarray, covariates: Floats) -> Floats:
    """Each column's strongest tie to an outcome, given as many covariates as the rows can bear.

    It is the sum of the products of their residuals, over its standard error.
    """
    n_rows = len(columns)
    design = np.column_stack([np.ones(n_rows), covariates[:, : n_rows // _ROWS_PER_COVARIATE]])
    inverse = np.linalg.pinv(design.T @ design, hermitian=True)
    own, rest = (each - design @ (inverse @ (design.T @ each)) for each in (columns, outcomes.T))
    return (np.abs(rest.T @ own) / np.sqrt((rest**2).T @ own**2 + 1e-12)).max(axis=0)
