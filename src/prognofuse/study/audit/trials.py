"""The leakage audit: how much each common shortcut would inflate a recipe's score.

Only AUCs leave it, never a model.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from prognofuse.cohort import Cohort
from prognofuse.files import REPORT_FILES
from prognofuse.measure.stability import probe_rows
from prognofuse.outcomes.base import Outcome, Prediction
from prognofuse.recipes.base import Recipe
from prognofuse.report import write_report
from prognofuse.results.folds import FoldResult
from prognofuse.results.performance.scoring import held_out, measures
from prognofuse.results.schema import HOLDOUT
from prognofuse.results.schema.audit import Audit, ProperRun, ShortcutRun
from prognofuse.results.survival.risk_groups import even_cut_offs
from prognofuse.results.versions import library_versions
from prognofuse.settings import Settings
from prognofuse.study.audit import shortcuts
from prognofuse.study.audit.cut_off import best_cut_off
from prognofuse.study.audit.shortcuts import Table
from prognofuse.study.audit.tables import Tables
from prognofuse.study.design.splits import random_folds
from prognofuse.study.events import Listener, ignore
from prognofuse.study.plan import Plan
from prognofuse.study.review import Request, review
from prognofuse.study.running.execute import Workers, execute
from prognofuse.study.running.fitting import Fit, training_risks
from prognofuse.study.running.folder import RESULTS, claim_folder
from prognofuse.study.running.keys import digest
from prognofuse.study.running.store import Store
from prognofuse.study.running.validate import describe_recipe


@dataclass(frozen=True, eq=False, kw_only=True)
class Trial(Fit):
    """One fit of the audit. Shuffle 0 has the real outcomes."""

    shuffle: int
    way: str  # "proper", or a shortcut
    outcome: Outcome  # as it stands at the split
    size: int | None  # keep only so many features, chosen on the training rows

    @property
    def kind(self) -> Hashable:
        return self.way, self.size


def plan_audit(request: Request, *, keep_repeats: bool = False) -> Plan:
    """The study's first recipe alone and, since it is fitted many times over, in one repeat."""
    settings = Settings.parse(request.values, request.name_of)
    values = {**request.values, "models": settings.models[:1]}
    if not (keep_repeats or settings.holdout or settings.split):
        values["repeats"] = 1
    return review(replace(request, values=values)).require_plan()


def audit_into(out: Path, plan: Plan, shuffles: int, workers: Workers, on_event: Listener) -> Audit:
    """Run the audit, or carry it on, and write its results and report."""
    job = plan.job("audit", shuffles)
    with claim_folder(out, job) as folder:
        folder.require_untouched([RESULTS, *REPORT_FILES])
        store = Store(folder.work / "trials")
        found = audit(plan, shuffles, store, workers, on_event)
        with folder.publishing(job) as scratch:
            (scratch / RESULTS).write_text(found.model_dump_json(indent=1), encoding="utf-8")
            write_report(found, scratch, plan.settings.language)
        store.delete_unused()
    return found


def audit(
    plan: Plan, shuffles: int, store: Store | None, workers: Workers, on_event: Listener = ignore
) -> Audit:
    """Score the first named recipe properly and by each shortcut, on real and shuffled outcomes."""
    cohort, settings = _undivided(plan), _random_design(plan)
    blank = plan.recipes[settings.models[0]]
    outcome = cohort.outcome
    real = Table(cohort.frame, cohort.views, outcome, cohort.groups, plan.view_steps)
    stepped = shortcuts.after_steps(real)
    skipped, n_candidates = shortcuts.not_applicable(stepped), stepped.frame.shape[1]
    taken = [way for way in shortcuts.ALL if way not in skipped]
    sizes = shortcuts.tuned_sizes(n_candidates)
    trials = list(_trials(blank, real, shuffles, ["proper", *taken], sizes, settings))
    job = plan.job("audit")
    keys = {trial: digest(job, place) for place, trial in enumerate(trials)}
    results, _ = execute(run_trial, Tables(real, settings.seed), keys, store, workers, on_event)

    aucs = _aucs(trials, results, shuffles)
    proper = [results[t] for t in trials if t.way == "proper" and t.shuffle == 0]
    held, horizons = held_out(outcome, proper, cohort.groups), outcome.target.horizons
    resampled = [t.outcome.strata() for t in trials if t.way == "resample_first"]
    repeats = len({fold.repeat for fold in proper})
    return Audit(
        settings=plan.settings.for_report(),
        seed=settings.seed,
        versions=library_versions(),
        recipe=blank.name,
        info=describe_recipe(blank),
        outcome=outcome.name,
        classes=list(outcome.stratum_labels),
        class_counts=outcome.counts(),
        n_patients=len(cohort.ids),
        n_groups=cohort.n_groups,
        n_features=len(cohort.only_predictors().columns),
        folds=len(proper) // repeats,
        repeats=repeats,
        shuffles=shuffles,
        n_synthetic=len(resampled[0]) - len(cohort.ids) if resampled else 0,
        n_selected=shortcuts.selected_size(n_candidates),
        tuned_sizes=[*sizes, n_candidates],
        proper=ProperRun(
            auc=measures(held, ["auc"])["auc"],
            shuffled_auc=aucs["proper"][1:].mean(),
            shuffled_aucs=aucs["proper"][1:].tolist(),
        ),
        shortcuts={way: _compare(aucs[way], aucs["proper"]) for way in taken},
        skipped=skipped,
        target=outcome.target,
        names=plan.names,
        horizon=horizons[0] if horizons else None,
        best_cut_off=best_cut_off(held, proper, settings.seed) if horizons else None,
    )


def run_trial(tables: Tables, trial: Trial) -> FoldResult:
    fold, train, test = trial.fold, trial.fold.train, trial.fold.test
    table = tables.at_split(trial.shuffle, trial.way)
    if trial.size is not None:
        table = shortcuts.strongest_features(shortcuts.after_steps(table, train), trial.size, train)
    known, groups = table.outcome.take(train), table.groups
    cut_offs: list[float] = []
    probe = None
    if trial.way == "resample_first_trees":
        risks = shortcuts.deep_tree_risks(table, train, test, trial.seed)
    else:
        recipe = clone(trial.blank).set_params(
            views=table.views, view_steps=table.steps or None, random_state=trial.seed
        )
        arguments = {"groups": None if groups is None else groups[train], **known.fit_arguments()}
        recipe.fit(table.frame.iloc[train], **arguments)
        risks = recipe.predict_target(table.frame.iloc[test])
        if known.target.horizons and (trial.way, trial.shuffle) == ("proper", 0):
            cut_offs = even_cut_offs(training_risks(recipe, table.frame.iloc[train]), n_groups=2)
        if (trial.way, trial.shuffle, fold.repeat) == ("proper", 0, 0):  # For its interval.
            probe = recipe.predict_target(table.frame.iloc[probe_rows(train, test)])
    place = fold.repeat, fold.number, test
    found = FoldResult(*place, risks, known.reference(), len(train), group_cut_offs=cut_offs)
    return found if probe is None else replace(found, probe=probe)


def _aucs(
    trials: list[Trial], results: dict[Trial, FoldResult], shuffles: int
) -> dict[str, np.ndarray]:
    """Each way's AUC in each shuffle. Of several trials on one fold, the best there counts."""
    tried: dict[tuple[str, int], dict[tuple[int, int], list[Trial]]] = {}
    for trial in trials:
        # Keeping every feature is among the settings that a test fold may choose.
        for way in (trial.way, "tune_on_test") if trial.way == "proper" else (trial.way,):
            by_fold = tried.setdefault((way, trial.shuffle), {})
            by_fold.setdefault((trial.fold.repeat, trial.fold.number), []).append(trial)

    def auc_in_its_fold(trial: Trial) -> float:
        found, weights = results[trial], np.ones(len(trial.fold.test))
        tested = trial.outcome.take(found.test)
        prediction = Prediction.of_one_model(tested, found.values, found.reference, weights)
        return tested.metrics["auc"].statistic(prediction).value

    aucs = {way: np.empty(shuffles + 1) for way, _ in tried}
    for (way, shuffle), by_fold in tried.items():
        chosen = [max(rivals, key=auc_in_its_fold) for rivals in by_fold.values()]
        held = held_out(chosen[0].outcome, [results[trial] for trial in chosen], None)
        aucs[way][shuffle] = held.measure(["auc"])["auc"].estimate
    return aucs


def _undivided(plan: Plan) -> Cohort:
    """Everyone. After a hold-out they regain their order, so that it is drawn again the same."""
    cohorts, lead = plan.cohorts, plan.cohort.sources[0].name
    if list(cohorts.tests) != [HOLDOUT]:
        return cohorts.everyone
    rows = np.concatenate([cohort.table_rows[lead] for cohort in cohorts.each])
    order = np.argsort(rows, kind="stable")
    cohort = cohorts.everyone.take(order)
    return replace(cohort, frame=cohort.frame.set_axis(order))  # View steps know rows by these.


def _random_design(plan: Plan) -> Settings:
    """The settings, with a user's own split replaced by random ones of the same shape.

    Synthetic rows and shuffled outcomes have no place in a split that was made by hand.
    """
    settings, tests = plan.settings, plan.cohorts.each[1:]
    if settings.split is None and (not tests or settings.holdout):
        return settings
    shape: dict[str, Any] = {"folds": settings.folds, "repeats": 1}
    if tests:
        shape = {"holdout": len(tests[0].ids) / len(plan.cohorts.everyone.ids)}
    return replace(settings, split=None, train=None, **shape)


def _trials(
    blank: Recipe, real: Table, shuffles: int, ways: list[str], sizes: list[int], settings: Settings
) -> Iterator[Trial]:
    """`sizes` are the numbers of features among which a test fold chooses."""
    tables = Tables(real, settings.seed)
    for shuffle, way in product(range(shuffles + 1), ways):
        table = tables.at_split(shuffle, way)
        folds = random_folds(table.outcome, table.groups, settings)
        counts = table.outcome.take(folds[0].train).counts()
        blank.check_size(sum(counts), table.frame.shape[1], counts)
        case: dict[str, Any] = {"shuffle": shuffle, "way": way, "outcome": table.outcome}
        for fold, size in product(folds, sizes if way == "tune_on_test" else [None]):
            yield Trial(blank, "audit", fold, settings.seed, size=size, **case)


def _compare(aucs: np.ndarray, proper: np.ndarray) -> ShortcutRun:
    return ShortcutRun(
        auc=aucs[0],
        inflation=aucs[0] - proper[0],
        shuffled_auc=aucs[1:].mean(),
        shuffled_aucs=aucs[1:].tolist(),
        shuffled_inflation=(aucs - proper)[1:].mean(),
    )
