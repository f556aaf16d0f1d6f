"""How the files were understood, as plain values: what `prognofuse check` shows."""

from dataclasses import asdict
from typing import Any

import numpy as np

from prognofuse.cohort.model import Cohort
from prognofuse.tables.blocks import Floats, by_blocks, column_ranges


def overview(cohort: Cohort, everyone: Cohort | None = None) -> dict[str, Any]:
    """A description that can be written as JSON. `everyone` includes any test cohorts."""
    everyone = everyone or cohort
    return {
        "tables": _tables(everyone),
        "flow": asdict(everyone.flow),
        "outcome": everyone.outcome.overview(),
        "n_groups": everyone.n_groups,
        "n_sites": None if everyone.sites is None else len(set(everyone.sites) - {""}),
        "views": {view: _columns(cohort, keys) for view, keys in cohort.views.items()},
        "left_out": [asdict(column) for column in cohort.left_out],
    }


def _tables(cohort: Cohort) -> list[dict[str, Any]]:
    """A table that several cohorts share is listed once."""
    tables: dict[tuple[str, str], dict[str, Any]] = {}
    for each in cohort.sources:
        entry = tables.setdefault(
            (each.name, each.source), asdict(each) | {"n_rows": 0, "n_matched": 0}
        )
        entry["n_rows"] += each.n_rows
        entry["n_matched"] += each.n_matched
    return list(tables.values())


def _columns(cohort: Cohort, keys: list[str]) -> list[dict[str, Any]]:
    X, entries = cohort.values(keys), []
    statistics = zip(keys, *by_blocks(_statistics, X).tolist(), strict=True)
    for j, (key, n_missing, low, high, mean) in enumerate(statistics):
        column = cohort.columns[key]
        entry = {"name": column.name, "kind": column.rule.kind, "n_missing": int(n_missing)}
        if column.rule.kind == "number":
            entry |= {"min": low, "max": high, "mean": float(f"{mean:.6g}")}
        else:
            codes = X[~np.isnan(X[:, j]), j].astype(np.intp)
            counts = np.bincount(codes, minlength=len(column.rule.levels))
            entry["counts"] = dict(zip(column.rule.levels, counts.tolist(), strict=True))
        entries.append(entry)
    return entries


def _statistics(X: Floats) -> Floats:
    is_filled = ~np.isnan(X)
    n_filled = np.count_nonzero(is_filled, axis=0)
    means = X.sum(axis=0, where=is_filled) / np.maximum(n_filled, 1)
    return np.array([len(X) - n_filled, *column_ranges(X), means])
