"""One recipe's measures, curves, cut-offs and comparisons."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from prognofuse.cohort import Cohort
from prognofuse.measure.intervals import Sampling, holm
from prognofuse.measure.metric import QUESTION_METRICS
from prognofuse.measure.risks import decisions
from prognofuse.measure.risks.question import Question
from prognofuse.outcomes.classes import Classes, predicted_classes
from prognofuse.outcomes.held_out import HeldOut
from prognofuse.results import schema
from prognofuse.results.folds import RecipeRun
from prognofuse.results.performance import scoring
from prognofuse.results.performance.curves import curves, roc

_OF_VARIANTS = (
    "c_index",
    "auc",
    "brier",
    "accuracy",
    "sensitivity",
    "specificity",
    "precision",
    "f1",
    "kappa",
)
_OF_CUT_OFFS = ("sensitivity", "specificity", "precision", "npv", "net_benefit")
_THRESHOLDS = np.array([0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95])
_ODDS_RANGE = 10  # Fixed cut-offs are listed within this factor of the training odds.


def performance(held: HeldOut) -> schema.Performance:
    """What can be said of one recipe alone."""
    questions, main = held.questions, held.outcome.main_metric
    apart = questions if len(questions) > 1 and isinstance(held.outcome, Classes) else {}
    timed = questions if held.outcome.target.horizons else {}
    return schema.Performance(
        per_class={label: scoring.measures(held, QUESTION_METRICS, label) for label in apart},
        by_horizon={label: scoring.measures(held, held.metrics(label), label) for label in timed},
        curves={label: curves(asked, held.sampling) for label, asked in questions.items()},
        cut_offs={label: _cut_offs(asked, held.sampling) for label, asked in questions.items()},
        confusion=_confusion(held) if isinstance(held.outcome, Classes) else None,
        fold_aucs=[*scoring.by_fold(held, [main])[main]],
    )


def difference_by_horizon(held: HeldOut, primary: HeldOut) -> dict[str, schema.Measures]:
    """This recipe minus the primary one, at each horizon of a time to event."""
    found: dict[str, schema.Measures] = {}
    for label in held.questions if held.outcome.target.horizons else ():
        found[label] = {}
        for name in held.metrics(label):
            own, other = held.statistics(name, label), primary.statistics(name, label)
            found[label][name] = scoring.estimate(held.difference(name, own, other, label))
    return found


def delong(held: HeldOut, primary: HeldOut) -> dict[str, schema.DeLong]:
    """DeLong's test, which is valid only for two fixed models on one test set."""
    if held.n_folds > 1:
        return {}
    tests = {}
    for label in held.questions:
        own, other = held.statistics("auc", label), primary.statistics("auc", label)
        z, p = held.sampling_of("auc", label).z_test(own[0] - other[0])
        difference = held.difference("auc", own, other, label)
        tests[label] = schema.DeLong(difference=scoring.estimate(difference), z=z, p=p)
    return tests


def comparison_tables(cohort: Cohort, run: RecipeRun) -> list[schema.ComparisonTable]:
    """The recipe's published variants. One that is absent from any fold is not scored."""
    by_key = [{(v.table, v.row, v.column): v for v in fold.comparisons} for fold in run.folds]
    keys = [key for key in by_key[0] if all(key in variants for variants in by_key)]
    if not keys:
        return []
    metrics = [name for name in _OF_VARIANTS if name in cohort.outcome.metrics]
    held = scoring.held_out(cohort.outcome, run.folds, cohort.groups)
    reference = scoring.statistics(held, metrics)
    shown = run.info.presentation
    tested = [k for k in ("c_index", "auc", *shown.measures) if shown.tests and k in metrics]
    tables: dict[str, list[schema.Variant]] = {}
    for title, row, column in keys:
        variants = [of_fold[title, row, column] for of_fold in by_key]
        folds = [f.of_variant(v.values) for f, v in zip(run.folds, variants, strict=True)]
        other = scoring.held_out(cohort.outcome, folds, cohort.groups)
        own, per_fold = scoring.statistics(other, metrics), scoring.by_fold(other, metrics)
        is_rival = row.lower() != run.name  # Papers list their own method among its rivals.
        p_values = (
            scoring.p_values(other, {k: own[k] for k in tested}, reference) if is_rival else {}
        )
        tables.setdefault(title, []).append(
            schema.Variant(
                row=row,
                column=column,
                measures=scoring.estimates(other, own),
                difference=scoring.differences(held, own, reference),
                p_values=p_values,
                over_folds={name: scoring.spread(values) for name, values in per_fold.items()},
                roc=roc(chain.from_iterable(other.questions.values())),
                seconds=scoring.spread([variant.seconds for variant in variants]),
            )
        )
    return [
        schema.ComparisonTable(
            recipe=run.name,
            title=title,
            rows=list(dict.fromkeys(cell.row for cell in cells)),
            columns=list(dict.fromkeys(cell.column for cell in cells)),
            variants=_with_holm(cells),
        )
        for title, cells in tables.items()
    ]


def _with_holm(variants: list[schema.Variant]) -> list[schema.Variant]:
    tests = np.array([p for variant in variants for p in variant.p_values.values()], dtype=float)
    adjusted = iter(holm(tests))
    return [
        schema.Variant.model_validate(
            dict(variant) | {"holm": {k: next(adjusted) for k in variant.p_values}}
        )
        for variant in variants
    ]


def _cut_offs(repeats: Sequence[Question], sampling: Sampling) -> list[schema.CutOff]:
    if not repeats[0].weights.any():
        return []
    share = np.mean([question.cut_off for question in repeats])
    odds_ratio = _THRESHOLDS / (1 - _THRESHOLDS) * (1 - share) / max(share, 1e-9)
    fixed = _THRESHOLDS[(odds_ratio >= 1 / _ODDS_RANGE) & (odds_ratio <= _ODDS_RANGE)]
    rows = [_cut_off(repeats, sampling, threshold) for threshold in [*fixed, None]]
    return sorted(rows, key=lambda row: row.threshold)


def _cut_off(repeats: Sequence[Question], sampling: Sampling, fixed: float | None) -> schema.CutOff:
    """Calls at a fixed threshold, or else at each row's training rate."""
    if fixed is not None:
        repeats = [replace(q, cut_off=np.full(len(q.risk), fixed)) for q in repeats]
    repeats = [replace(q, called=q.risk >= q.cut_off) for q in repeats]
    metrics = (QUESTION_METRICS[name] for name in _OF_CUT_OFFS)
    found = {m.name: sampling.interval(m, list(map(m.statistic, repeats))) for m in metrics}
    return schema.CutOff(
        threshold=round(float(np.mean([q.cut_off for q in repeats])), 10),
        from_training=fixed is None,
        flagged=float(np.mean([np.average(q.called, weights=q.everyone) for q in repeats])),
        **{name: scoring.estimate(interval) for name, interval in found.items()},
    )


def _confusion(held: HeldOut) -> schema.Confusion:
    outcome, weights = held.outcome, held.repeats[0].weights
    calls = [predicted_classes(each) for each in held.repeats]
    truth, size = outcome.strata(), len(outcome.stratum_labels)
    counts, weighted = (
        np.mean([decisions.confusion(truth, called, size, each) for called in calls], axis=0)
        for each in (np.ones(len(truth)), weights)
    )
    with np.errstate(invalid="ignore"):
        shares = weighted / weighted.sum(axis=1, keepdims=True)
    return schema.Confusion(counts=counts.tolist(), shares=shares.tolist())
