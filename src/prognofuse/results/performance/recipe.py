"""One recipe's measures, curves, cut-offs and comparisons."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prognofuse.measure import decisions
from prognofuse.measure.held_out import HeldOut
from prognofuse.measure.statistic import Codes, Floats, scored_classes
from prognofuse.results import schema
from prognofuse.results.folds import RecipeRun
from prognofuse.results.performance import scoring
from prognofuse.results.performance.curves import curves, roc
from prognofuse.results.schema import METRICS

_VARIANT_METRICS = (
    *("auc", "brier", "accuracy", "sensitivity", "specificity", "precision", "f1", "kappa"),
)
_THRESHOLDS = np.array([0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95])
_ODDS_RANGE = 10  # Fixed cut-offs are listed within this factor of the training odds.


def performance(held: HeldOut, classes: Sequence[str]) -> schema.Performance:
    """What can be said of one recipe alone."""
    scored = {classes[code]: code for code in scored_classes(len(classes))}
    apart = scored if len(classes) > 2 else {}
    return schema.Performance(
        per_class={name: scoring.measures(held, METRICS, code) for name, code in apart.items()},
        difference={},
        delong={},
        curves={name: curves(held, code) for name, code in scored.items()},
        cut_offs={name: _cut_offs(held, code) for name, code in scored.items()},
        confusion=_confusion(held),
        fold_aucs=[*scoring.by_fold(held, ["auc"])["auc"]],
        seconds=None,
    )


def delong(held: HeldOut, primary: HeldOut, classes: Sequence[str]) -> dict[str, schema.DeLong]:
    """DeLong's test, which is valid only for two fixed models on one test set."""
    if held.n_folds > 1:
        return {}
    tests = {}
    for code in scored_classes(len(classes)):
        own, other = held.statistics("auc", code), primary.statistics("auc", code)
        z, p = held.sampling.z_test(own[0] - other[0])
        difference = scoring.estimate(held.sampling.difference("auc", own, other))
        tests[classes[code]] = schema.DeLong(difference=difference, z=z, p=p)
    return tests


def comparison_tables(run: RecipeRun, y: Codes, held: HeldOut) -> list[schema.ComparisonTable]:
    """The recipe's published variants. One that is absent from any fold is not scored."""
    by_key = [{(v.table, v.row, v.column): v for v in fold.comparisons} for fold in run.folds]
    keys = [key for key in by_key[0] if all(key in variants for variants in by_key)]
    reference = scoring.statistics(held, _VARIANT_METRICS) if keys else {}
    tables: dict[str, list[schema.Variant]] = {}
    for key in keys:
        variants = [of_fold[key] for of_fold in by_key]
        folds = [
            replace(fold, risks=variant.risks)
            for fold, variant in zip(run.folds, variants, strict=True)
        ]
        other = replace(held, risks=scoring.held_out(y, folds).risks)
        own = scoring.statistics(other, _VARIANT_METRICS)
        per_fold = scoring.by_fold(other, _VARIANT_METRICS)
        tables.setdefault(key[0], []).append(
            schema.Variant(
                row=key[1],
                column=key[2],
                measures=scoring.estimates(held, own),
                difference=scoring.differences(held, own, reference),
                over_folds={name: scoring.spread(values) for name, values in per_fold.items()},
                roc=roc(other, scored_classes(held.n_classes)),
                seconds=scoring.spread([variant.seconds for variant in variants]),
            )
        )
    return [
        schema.ComparisonTable(
            recipe=run.name,
            title=title,
            rows=list(dict.fromkeys(cell.row for cell in cells)),
            columns=list(dict.fromkeys(cell.column for cell in cells)),
            variants=cells,
        )
        for title, cells in tables.items()
    ]


def _cut_offs(held: HeldOut, code: int) -> list[schema.CutOff]:
    own = held.shares[:, :, code]
    share = own.mean()
    odds_ratio = _THRESHOLDS / (1 - _THRESHOLDS) * (1 - share) / max(share, 1e-9)
    fixed = _THRESHOLDS[(odds_ratio >= 1 / _ODDS_RANGE) & (odds_ratio <= _ODDS_RANGE)]
    rows = [_cut_off(held, code, np.broadcast_to(value, own.shape), False) for value in fixed]
    return sorted([*rows, _cut_off(held, code, own, True)], key=lambda row: row.threshold)


def _cut_off(held: HeldOut, code: int, thresholds: Floats, from_training: bool) -> schema.CutOff:
    event, weights, calls = held.y == code, held.weights, held.risks[:, :, code] >= thresholds
    found = {
        name: [decisions.four_fold(name, event, called, weights) for called in calls]
        for name in ("sensitivity", "specificity", "precision", "npv")
    }
    found["net_benefit"] = [
        decisions.net_benefit(event, called, threshold, weights)
        for called, threshold in zip(calls, thresholds, strict=True)
    ]
    return schema.CutOff(
        threshold=round(float(thresholds.mean()), 10),
        from_training=from_training,
        flagged=float(np.average(calls.mean(axis=0), weights=weights)),
        **scoring.estimates(held, found),
    )


def _confusion(held: HeldOut) -> schema.Confusion:
    counts, weighted = (
        np.mean([decisions.confusion(held.y, p, held.n_classes, w) for p in held.predicted], axis=0)
        for w in (np.ones(len(held.y)), held.weights)
    )
    with np.errstate(invalid="ignore"):
        shares = weighted / weighted.sum(axis=1, keepdims=True)
    return schema.Confusion(counts=counts.tolist(), shares=shares.tolist())
