"""External validation: a saved model scored on new patients, without refitting."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from prognofuse import report
from prognofuse.cohort import load_cohort
from prognofuse.cohort.findings import stops
from prognofuse.cohort.reading.sources import open_tables
from prognofuse.errors import InputError, refuse_any
from prognofuse.measure.statistic import Floats
from prognofuse.messages import Fix, flag
from prognofuse.predictor import Model, load_model
from prognofuse.results import schema
from prognofuse.results.folds import FoldResult, RecipeRun
from prognofuse.results.model_card import ModelCard, read_card
from prognofuse.results.patients import shift
from prognofuse.results.patients.ignored import ignored_shifts
from prognofuse.results.performance.strata import subgroup_keys
from prognofuse.results.summary import summarise
from prognofuse.results.withheld import Shareable
from prognofuse.scoring.recalibrate import FILE, Method, recalibrate
from prognofuse.settings import Settings
from prognofuse.study.running.folder import PREDICTIONS, RESULTS, Job, claim_folder
from prognofuse.study.running.keys import cohort_digest, digest, software_digest
from prognofuse.study.running.validate import predictions
from prognofuse.tables import write_csv
from prognofuse.tables.values.text import normalise

_MOST_SHIFTS = 100


def evaluate(
    model_path: Path, data: Mapping[str, Any], out: Path, recalibration: Method | None = None
) -> schema.Results:
    """Write a report on the model's performance in a new cohort.

    `data` holds the fields of `Settings`. If the time column has the name that it had in
    development, the horizon defaults to the model's.
    """
    model = load_model(model_path)
    card = read_card(model, model_path)
    spec = Settings.parse(_with_horizon(data, card), flag)
    language, seed = spec.language, spec.seed
    cohort = load_cohort(spec, columns=model.columns, target=model.target)
    refuse_any(stops(cohort.findings))
    subgroups = subgroup_keys(cohort, spec.subgroups)
    risks = model.predict_proba(cohort.frame)

    settings = {name: value for name, value in spec.for_report().items() if name in data}
    settings |= {"subgroups": subgroups} | ({"horizon": spec.horizon} if spec.horizon else {})
    # Recalibrating adds to a plain evaluation, but never replaces another recalibrated copy.
    plain = Job(
        "evaluate", software_digest(), digest(subgroups), digest(cohort_digest(cohort), risks)
    )
    job = (
        plain._replace(settings=digest(subgroups, recalibration, seed)) if recalibration else plain
    )
    with claim_folder(out, job, extends=plain) as folder:
        copy, gain = None, None
        if recalibration:
            copy, gain = recalibrate(model, card, cohort, risks, recalibration, seed)
        run = _as_run(model, card, risks)
        shareable = Shareable.of(cohort, shift.development_counts(card))
        results = summarise(
            shareable,
            [run],
            schemes={schema.EXTERNAL: "external"},
            settings=settings,
            seed=seed,
            subgroups=subgroups,
        )
        results = _against_development(
            results, spec, replace(shareable, unseen=cohort.unseen), card, model_path.name, gain
        )
        with folder.publishing(job) as scratch:
            results.save(scratch / RESULTS)
            write_csv(predictions(cohort, [run]), scratch / PREDICTIONS)
            report.write_report(results, scratch, language)
            if copy is not None:
                copy.save(scratch / FILE)
    return results


def _with_horizon(data: Mapping[str, Any], card: ModelCard | None) -> Mapping[str, Any]:
    """Hold the new outcome to the period that the model predicts."""
    if card is None or card.horizon is None:
        return data
    period = {"known": card.time, "horizon": card.horizon}
    if (time := data.get("time")) is not None:
        if data.get("horizon") is None and normalise(time) != normalise(card.time or ""):
            fix = Fix("horizon", card.horizon)
            raise InputError("evaluate.other_units", fix=fix, column=time, **period)
        return {**data, "horizon": data.get("horizon", card.horizon)}
    if normalise(data.get("outcome") or "") == normalise(card.outcome):
        raise InputError(
            "evaluate.no_time", fix=Fix("time", card.time), column=card.outcome, **period
        )
    return data


def _as_run(model: Model, card: ModelCard | None, risks: Floats) -> RecipeRun:
    """Without a card, the mean risks stand in for the cut-offs; they need no outcome either."""
    shares = np.array(card.class_shares) if card else risks.mean(axis=0)
    test = FoldResult(0, 0, np.arange(len(risks)), risks, shares, card.n_patients if card else 0)
    info = card.recipe if card else schema.RecipeInfo(title=model.recipe)
    return RecipeRun(model.recipe, info, {schema.EXTERNAL: [test]})


def _against_development(
    results: schema.Results,
    spec: Settings,
    cohort: Shareable,
    card: ModelCard | None,
    model_file: str,
    gain: schema.Recalibration | None,
) -> schema.Results:
    pairs = shift.pair_columns(cohort, card) if card else {}
    ignored: list[schema.Shift] = []
    if card and card.constant_columns:
        ignored += ignored_shifts(card, open_tables(spec.files, None, spec.encoding, spec.decimal))
    shifts = shift.shifts(cohort, pairs, ignored)
    tables = [shift.cohort_table(cohort, card, pairs)] if card else []
    evaluation = schema.Evaluation(
        model_file=model_file,
        development_patients=card.n_patients if card else None,
        development_class_counts=card.class_counts if card else [],
        development_measures=card.performance if card else {},
        development_horizon=card.horizon if card else None,
        shifts=shifts[:_MOST_SHIFTS],
        n_shifted=len(shifts),
        recalibration=gain,
        same_patients=bool(pairs) and all(pair.is_identical for pair in pairs.values()),
    )
    baseline = tables + results.baseline
    return results.model_copy(update={"evaluation": evaluation, "baseline": baseline})
