"""Keep one patient's own text out of the results and the model file.

A column of remarks that is mostly "none" is read as a category, and each remark becomes a level.
"""

import re
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd

from prognofuse.cohort import Cohort
from prognofuse.predictor import Model
from prognofuse.results import schema

MARK = "•••"
_CODE = re.compile(r"[\x20-\x7e]{1,4}")  # Such as T4b, which names nobody.


def stand_ins(levels: Sequence[str], counts: Sequence[int], fewest: int = 2) -> dict[str, str]:
    """A numbered mark for each level whose count is below `fewest`."""
    pairs = zip(levels, counts, strict=True)
    lone = [level for level, n in pairs if n < fewest and not _CODE.fullmatch(level)]
    return {level: f"{MARK}{number}" for number, level in enumerate(lone, 1)}


def _cohort_stand_ins(cohort: Cohort) -> dict[str, dict[str, str]]:
    owners = np.arange(len(cohort.y)) if cohort.groups is None else cohort.groups
    found = {}
    for key, column in cohort.columns.items():
        if levels := column.rule.levels:
            patients = pd.Series(owners).groupby(cohort.frame[key].to_numpy()).nunique()
            found[key] = stand_ins(levels, [patients.get(level, 0) for level in levels])
    return {key: marks for key, marks in found.items() if marks}


def withhold_from_model(model: Model, cohort: Cohort) -> Model:
    """The model, with the same marks. A new patient with such a level then counts as empty."""
    columns = dict(model.columns)
    info: dict[str, Any] = deepcopy(model.info)
    for key, marks in _cohort_stand_ins(cohort).items():
        rule, summary = columns[key].rule, info["columns"][key]
        rule = rule.model_copy(update={"levels": tuple(marks.get(x, x) for x in rule.levels)})
        columns[key] = columns[key].model_copy(update={"rule": rule})
        summary["levels"] = [marks.get(x, x) for x in summary["levels"]]
    return model.model_copy(update={"columns": columns, "info": info})


def withhold_lone_levels(results: schema.Results, cohort: Cohort) -> schema.Results:
    """The results, with every level of a single patient replaced by its mark."""
    marks = _cohort_stand_ins(cohort)
    if not marks:
        return results

    def shown(key: str, level: str) -> str:
        return marks.get(key, {}).get(level, level)

    raw = results.model_dump()
    keys = {(column.view, column.name): key for key, column in cohort.columns.items()}
    for row in (row for table in raw["baseline"] for row in table["rows"]):
        row["levels"] = [shown(keys[row["view"], row["column"]], x) for x in row["levels"]]
    for subgroups in raw["subgroups"]:
        for stratum in subgroups["strata"]:
            stratum["label"] = shown(subgroups["column"], stratum["label"])
    if explanation := raw["explanation"]:
        for curve in explanation["risk_curves"]:
            curve["levels"] = [shown(curve["column"], level) for level in curve["levels"]]
        for feature in (f for shap in explanation["shap"].values() for f in shap["features"]):
            for band in feature["bands"]:
                band["level"] = shown(feature["column"], band["level"])
    if logistic := raw["logistic"]:
        logistic["fill"] = {key: shown(key, value) for key, value in logistic["fill"].items()}
        for equation in logistic["equations"]:
            for term in equation["terms"]:
                term |= {part: shown(term["column"], term[part]) for part in ("level", "reference")}
            for axis in equation["nomogram"]["axes"] if equation["nomogram"] else ():
                for tick in axis["ticks"]:
                    tick["label"] = shown(axis["name"], tick["label"])
    return schema.Results.model_validate(raw)
