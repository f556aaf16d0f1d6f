"""The part `harmonisation` of results.json."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from prognofuse.cohort import Cohort
from prognofuse.learn.core.data import Floats, Integers
from prognofuse.learn.core.encoding import Encoder
from prognofuse.learn.core.splits import inner_splits
from prognofuse.learn.forest import Forest
from prognofuse.learn.steps.base import encoder_for, fit_view_steps
from prognofuse.learn.steps.combat import ComBat
from prognofuse.measure.batch_effect import share_between_batches
from prognofuse.measure.risks.discrimination import auc
from prognofuse.predictor.nodes.per_batch import NUMBER, PerBatch
from prognofuse.results import schema
from prognofuse.results.schema.studied.harmonisation import (
    NOTABLE_SHARE,
    Batched,
    BatchEffect,
    Conversion,
    CovariateTerm,
    Harmonisation,
)
from prognofuse.study.harmonisation import fit_combat, read_by
from prognofuse.study.plan import Plan

_FOLDS, _TREES = 5, 50
_MOST_PATIENTS = 2_000  # More would change little but the time.
_PERCENTILES = np.linspace(0, 100, 21)


def with_harmonisation(results: schema.Results, plan: Plan) -> schema.Results:
    """The steps see no outcome and draw nothing, so this one fit is that of every saved model."""
    cohort = plan.cohorts.everyone if plan.refits else plan.cohort
    if not cohort.harmonised:
        return results
    encoder = encoder_for(plan.view_steps, cohort.frame, cohort.views)
    groups = None if cohort.groups is None else pd.factorize(cohort.groups)[0]
    X, names = encoder.training_rows(cohort.frame), encoder.layout.names
    steps = fit_view_steps(plan.view_steps, X, encoder, cohort.frame.index, groups)

    found = {}
    for view, batch in cohort.harmonised.items():
        keys = [steps.layout.names[j] for j in steps.layout.views[view]]
        node = steps.per_batch.get(view)
        batches = [encoder.columns[batch].rule.levels[k] for k in node.levels] if node else []
        tests = plan.cohorts.tests.items()
        step = next(each for each in plan.view_steps[view] if isinstance(each, ComBat))
        found[view] = Harmonisation(
            batch=batch,
            batches=batches,
            covariates=list(fit_combat(step, cohort, keys).covariates),
            reference=step.reference if step.reference in batches else None,
            mean_only=step.mean_only,
            terms=_terms(node, encoder) if node else [],
            development=_count(cohort, batch, keys, batches),
            tests={name: _count(test.cohort, batch, keys, batches) for name, test in tests},
            n_columns=len(keys),
            n_harmonised=len(node.columns) if node else 0,
            n_logged=node.logged.sum() if node else 0,
            conversions=_conversions(node, names, _printed_columns(results)) if node else [],
            **_effects(step, cohort, keys, batches, plan.settings.seed) if node else {},
        )
    return results.model_copy(update={"harmonisation": found})


def _count(cohort: Cohort, batch: str, keys: list[str], batches: list[str]) -> Batched:
    own = cohort.frame[batch][cohort.frame[keys].notna().any(axis=1)]
    counts = [int(np.sum(own == name)) for name in batches]
    return Batched(counts=counts, n_unadjusted=len(own) - sum(counts))


def _printed_columns(results: schema.Results) -> list[str]:
    """A signature's come first, since they are few enough to be read on the page."""
    scores = results.signature.kept if results.signature else []
    columns = [term.column for score in scores for term in score.terms]
    for model in results.logistic, results.cox:
        if model:
            columns += [term.column for equation in model.equations for term in equation.terms]
    return list(dict.fromkeys(columns))


def _terms(node: PerBatch, encoder: Encoder) -> list[CovariateTerm]:
    if not (own := node.covariates):
        return []
    terms = []
    for source, level, fills in zip(own.source, own.level, own.fill.T, strict=True):
        key = encoder.layout.names[source]
        levels = list(encoder.columns[key].rule.levels)
        named = None if level == NUMBER else levels[level]
        terms.append(CovariateTerm(column=key, level=named, levels=levels, fills=fills.tolist()))
    return terms


def _conversions(node: PerBatch, names: Sequence[str], printed: list[str]) -> list[Conversion]:
    position = {names[column]: j for j, column in enumerate(node.columns)}
    return [
        Conversion(
            column=key,
            logged=node.logged[j] == 1,
            shift=node.shift[:, j].tolist(),
            scale=node.scale[:, j].tolist(),
            slopes=node.covariates.slopes[:, j].tolist() if node.covariates else [],
        )
        for key in printed
        if (j := position.get(key)) is not None
    ]


def _effects(
    step: ComBat, cohort: Cohort, keys: list[str], batches: list[str], seed: int
) -> dict[str, Any]:
    """Cross-validated, since in its own training rows ComBat leaves no difference to be found."""
    named = cohort.frame[step.batch].isin(batches)
    rows = np.flatnonzero(named & cohort.frame[keys].notna().any(axis=1))
    sample = cohort.take(np.sort(np.random.default_rng(seed).permutation(rows)[:_MOST_PATIENTS]))
    X = read_by(step, sample, keys)
    codes = np.unique(X[:, -1], return_inverse=True)[1]
    splits = inner_splits(codes, sample.groups, _FOLDS, seed)
    before, after = _Measuring(codes, seed), _Measuring(codes, seed)
    for train, test in splits:
        node = fit_combat(step, sample, keys, train).node
        before.add(X[:, : len(keys)], train, test)
        after.add((node(X) if node else X)[:, : len(keys)], train, test)
    effects = {"before": before.effect(), "after": after.effect()}
    return {"n_folds": len(splits), **effects} if all(effects.values()) else {}


class _Measuring:
    """One view's batch effect, fold by fold."""

    def __init__(self, batches: Integers, seed: int) -> None:
        self.batches, self.seed = batches, seed
        self.shares: list[Floats] = []
        self.chances = np.full((len(batches), batches.max() + 1), np.nan)

    def add(self, X: Floats, train: Integers, test: Integers) -> None:
        # Within the fold: pooled over all folds, the errors of the batches' means would cancel.
        self.shares.append(share_between_batches(X[test], self.batches[test]))
        medians = pd.DataFrame(X[train]).median().fillna(0).to_numpy()
        filled = np.where(np.isnan(X), medians, X)
        forest = Forest(_TREES, random_state=self.seed).fit(filled[train], self.batches[train])
        self.chances[test] = forest.predict_proba(filled[test])

    def effect(self) -> BatchEffect | None:
        shares = pd.DataFrame(self.shares).mean().dropna().clip(lower=0).to_numpy()
        if not len(shares):
            return None
        held_out = ~np.isnan(self.chances[:, 0])
        return BatchEffect(
            shares=np.percentile(shares, _PERCENTILES).tolist(),
            n_notable=int(np.sum(shares > NOTABLE_SHARE)),
            auc=auc(self.batches[held_out], self.chances[held_out]),
        )
