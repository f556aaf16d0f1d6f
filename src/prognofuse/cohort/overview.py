"""How the files were understood, as plain values: what `prognofuse check` shows."""

from dataclasses import asdict
from typing import Any

import numpy as np

from prognofuse.cohort.findings import Finding
from prognofuse.cohort.model import Cohort
from prognofuse.measure.survival import kaplan_meier

FORMAT_VERSION = 1


def overview(cohort: Cohort, findings: list[Finding]) -> dict[str, Any]:
    """A description that can be written as JSON."""
    return {
        "format_version": FORMAT_VERSION,
        "sound": all(found.severity != "stop" for found in findings),
        "tables": [asdict(source) for source in cohort.sources],
        "flow": asdict(cohort.flow),
        "outcome": _outcome(cohort),
        "n_groups": None if cohort.groups is None else len(set(cohort.groups)),
        "n_sites": None if cohort.sites is None else len(set(cohort.sites) - {""}),
        "views": {view: _columns(cohort, keys) for view, keys in cohort.views.items()},
        "left_out": [asdict(column) for column in cohort.left_out],
        "findings": [found.as_json() for found in findings],
    }


def _outcome(cohort: Cohort) -> dict[str, Any]:
    outcome: dict[str, Any] = {
        "column": cohort.outcome,
        "counts": dict(zip(cohort.classes, cohort.class_counts, strict=True)),
        "event": cohort.classes[1] if len(cohort.classes) == 2 else None,
    }
    if follow_up := cohort.follow_up:
        survival = kaplan_meier(follow_up.time, follow_up.status, follow_up.horizon).survival
        outcome["time"], outcome["horizon"] = follow_up.column, follow_up.horizon
        outcome["kaplan_meier_rate"] = 1 - float(survival[0])
    return outcome


def _columns(cohort: Cohort, keys: list[str]) -> list[dict[str, Any]]:
    described = []
    for key in keys:
        column, series = cohort.columns[key], cohort.frame[key]
        entry: dict[str, Any] = {"name": column.name, "kind": column.rule.kind}
        if column.rule.kind == "number":
            values = series.to_numpy()
            values = values[~np.isnan(values)]
            entry["n_missing"] = len(series) - len(values)
            entry["min"], entry["max"] = float(values.min()), float(values.max())
            entry["mean"] = float(f"{values.mean():.6g}")
        else:
            counts = np.bincount(series.array.codes + 1, minlength=len(column.rule.levels) + 1)
            entry["n_missing"] = int(counts[0])
            entry["counts"] = dict(zip(column.rule.levels, counts[1:].tolist(), strict=True))
        described.append(entry)
    return described
