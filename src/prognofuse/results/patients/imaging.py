"""What the files beside a study's tables say of its images."""

from collections import Counter

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from prognofuse.cohort import Cohort
from prognofuse.results.cohorts import Cohorts
from prognofuse.results.patients.columns import describe
from prognofuse.results.schema import Description
from prognofuse.results.schema.studied.imaging import AcquisitionRow, FeatureTable
from prognofuse.tables.extraction.record import Extraction
from prognofuse.tables.provenance import CATEGORIES, NUMBERS, Provenance
from prognofuse.tables.values.feature_headers import has_pyradiomics_name
from prognofuse.tables.values.missing import is_missing
from prognofuse.tables.values.pooling import FEWEST_PATIENTS
from prognofuse.tables.values.rules import POOLED
from prognofuse.tables.values.text import level_key, level_label

_FEWEST_FEATURES = 3  # Of a table without settings. Fewer are a clinician's own measurements.
_MOST_LEVELS = 20


def feature_tables(cohorts: Cohorts) -> list[FeatureTable]:
    """Those with extraction settings, and those whose columns are named as PyRadiomics's."""
    cohort, found = cohorts.training, []
    for name in dict.fromkeys(cohort.read_from.values()):
        provenance = cohort.provenance.get(name, Provenance())
        extraction = provenance.extraction
        is_feature = extraction.is_feature if extraction else has_pyradiomics_name
        own = (key for key in cohort.columns if cohort.read_from.get(key) == name)
        keys = [key for key in own if is_feature(cohort.columns[key].name)]
        if len(keys) < (1 if extraction else _FEWEST_FEATURES):
            continue
        rows = [] if provenance.stale else _acquisition(cohorts, keys[0])
        found.append(
            FeatureTable(
                name=name,
                view=cohort.columns[keys[0]].view,
                kind=extraction.kind if extraction else "radiomics",
                extraction=extraction,
                n_in_table=provenance.n_features or len(keys),
                n_predictors=len(keys),
                modalities=_modalities(extraction, rows),
                acquisition=rows,
                cohorts=list(cohorts.tests) if rows else [],
            )
        )
    n_tables = Counter(table.view for table in found)
    return [t.model_copy(update={"name": t.view}) if n_tables[t.view] == 1 else t for t in found]


def _modalities(extraction: Extraction | None, rows: list[AcquisitionRow]) -> list[str]:
    if extraction and extraction.modality:
        return [extraction.modality]
    listed = (level for row in rows if row.fact == "modality" for level in row.levels)
    return [level for level in listed if level != POOLED]


def _acquisition(cohorts: Cohorts, key: str) -> list[AcquisitionRow]:
    """Of the table from which each cohort read this feature, for the patients who are in it.

    A column that is not one of the known facts may hold anything, and is not told.
    """
    parts = [_scans(cohort, key) for cohort in cohorts.each]
    facts = pd.concat([scans for scans, _ in parts], ignore_index=True).fillna("")
    scanned = np.concatenate([has_row for _, has_row in parts])
    which = np.repeat(np.arange(len(parts)), [len(scans) for scans, _ in parts])
    members = [scanned, *(scanned & (which == k) for k in range(len(parts)) if cohorts.tests)]
    groups = cohorts.everyone.groups
    patients = np.arange(len(facts)) if groups is None else groups
    rows = []
    for fact in (name for name in (*CATEGORIES, *NUMBERS) if name in facts):
        texts = _in_one_spelling(facts[fact])
        values, levels = _numbers(texts) if fact in NUMBERS else _categories(texts, patients)
        described = [_described(values[own], patients[own], levels) for own in members]
        if described[0].counts or described[0].median is not None:
            rows.append(AcquisitionRow(fact=fact, levels=levels, groups=described))
    return rows


def _scans(cohort: Cohort, key: str) -> tuple[pd.DataFrame, NDArray[np.bool_]]:
    table = cohort.read_from[key]
    facts, provenance = cohort.acquisition(table), cohort.provenance.get(table)
    return facts[[]] if provenance and provenance.stale else facts, cohort.table_rows[table] >= 0


def _in_one_spelling(texts: pd.Series) -> NDArray:
    """Each cohort's file may be typed in its own way: `B30f` and `b30f`, `NA` and ""."""
    spellings: dict[str, str] = {}
    shown = {}
    for text in texts.value_counts().index:
        key = level_key(text)
        shown[text] = "" if is_missing(key) else spellings.setdefault(key, level_label(text))
    return texts.map(shown).to_numpy()


def _numbers(texts: NDArray) -> tuple[NDArray[np.float64], list[str]]:
    return pd.to_numeric(texts, errors="coerce").astype(float), []


def _categories(texts: NDArray, patients: NDArray) -> tuple[NDArray[np.float64], list[str]]:
    """The commonest first, and those of few patients as one."""
    sizes = pd.Series(patients).groupby(texts).nunique().drop("", errors="ignore")
    common = sizes[sizes >= FEWEST_PATIENTS].sort_values(ascending=False, kind="stable")
    levels = common.index[:_MOST_LEVELS].tolist()
    codes = {"": np.nan} | {level: code for code, level in enumerate(levels)}
    values = np.array([codes.get(text, len(levels)) for text in texts], dtype=float)
    return values, [*levels, POOLED] if len(levels) < len(sizes) else levels


def _described(values: NDArray[np.float64], patients: NDArray, levels: list[str]) -> Description:
    known = ~np.isnan(values)
    if len(set(patients[known])) < FEWEST_PATIENTS:
        return Description(n=int(known.sum()), missing=int((~known).sum()))
    return describe(values, dict(enumerate(levels)), numeric=not levels)
