"""How the files were understood, as plain values: what `prognofuse check` shows."""

from dataclasses import asdict
from typing import Any

import numpy as np

from prognofuse.cohort.model import Cohort


def overview(cohort: Cohort) -> dict[str, Any]:
    """A description that can be written as JSON."""
    return {
        "tables": [asdict(source) for source in cohort.sources],
        "flow": asdict(cohort.flow),
        "outcome": cohort.outcome.overview(),
        "n_groups": cohort.n_groups,
        "n_sites": None if cohort.sites is None else len(set(cohort.sites) - {""}),
        "views": {v: [_column(cohort, key) for key in keys] for v, keys in cohort.views.items()},
        "left_out": [asdict(column) for column in cohort.left_out],
    }


def _column(cohort: Cohort, key: str) -> dict[str, Any]:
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
    return entry
