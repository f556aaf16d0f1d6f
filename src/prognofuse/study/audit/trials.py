"""The leakage audit: how much each common shortcut would inflate a recipe's score.

This is the only place where a model is fitted invalidly. Only AUCs leave it, never a model.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.base import clone

from prognofuse.measure import auc, class_shares
from prognofuse.recipes.base import Recipe
from prognofuse.report import OUTPUTS, write_report
from prognofuse.results.folds import FoldResult
from prognofuse.results.performance.scoring import held_out, measures
from prognofuse.results.schema.audit import Audit, ProperRun, ShortcutRun
from prognofuse.results.summary import library_versions
from prognofuse.settings import Settings
from prognofuse.study.audit import shortcuts
from prognofuse.study.audit.shortcuts import Table
from prognofuse.study.design.splits import Fold, Outcomes, random_folds
from prognofuse.study.prepare import Prepared
from prognofuse.study.running.execute import Workers, execute
from prognofuse.study.running.fitting import derive_seed, fit_seed
from prognofuse.study.running.folder import RESULTS, claim_folder
from prognofuse.study.running.keys import digest
from prognofuse.study.running.store import Store
from prognofuse.study.running.validate import describe_recipe
from prognofuse.study.wording import align, interval, number

TITLES = {
    "resample_first": "Resampling before the split",
    "resample_first_trees": "Resampling before the split, with deep trees",
    "select_first": "Selecting features before the split",
    "tune_on_test": "Tuning on the test fold",
    "ignore_groups": "Ignoring groups",
}


@dataclass(frozen=True, eq=False)
class Trial:
    """One fit of the audit. Shuffle 0 has the real outcomes."""

    blank: Recipe
    shuffle: int
    way: str  # "proper", or a shortcut
    outcomes: Outcomes  # as they stand at the split
    fold: Fold
    study_seed: int
    size: int | None = None  # keep only so many features, chosen on the training rows

    @property
    def recipe(self) -> str:
        return self.blank.name

    @property
    def kind(self) -> str:
        return f"{self.way} {self.size}"


def audit_into(out: Path, prepared: Prepared, shuffles: int, workers: Workers) -> Audit:
    """Run the audit, or carry it on, and write its results and report."""
    job = prepared.job("audit", shuffles)
    with claim_folder(out, job) as folder:
        folder.require_untouched([RESULTS, *OUTPUTS])
        store = Store(folder.work / "trials")
        found = audit(prepared, shuffles, store, workers)
        with folder.publishing(job) as scratch:
            (scratch / RESULTS).write_text(found.model_dump_json(indent=1), encoding="utf-8")
            write_report(found, scratch, prepared.settings.language)
        store.delete_unused()
    return found


def audit(prepared: Prepared, shuffles: int, store: Store | None, workers: Workers) -> Audit:
    """Score the first named recipe properly and by each shortcut, on real and shuffled outcomes."""
    cohort, settings = prepared.cohort, _random_design(prepared)
    blank = prepared.recipes[settings.models[0]]
    real = Table(cohort.frame, cohort.views, Outcomes.of(cohort))
    skipped = shortcuts.not_applicable(real)
    trials = [t for shuffle in range(shuffles + 1) for t in _trials(blank, real, shuffle, settings)]
    job = prepared.job("audit")
    keys = {trial: digest(job, place) for place, trial in enumerate(trials)}
    results = execute(run_trial, real, keys, store, workers).results

    # way -> shuffle -> fold -> the best AUC among that fold's trials
    scores: dict[str, list[dict[tuple[int, int], float]]] = {}
    for trial in trials:
        result, place = results[trial], (trial.fold.repeat, trial.fold.number)
        score = auc(trial.outcomes.y[result.test], result.risks)
        # Keeping every feature is among the settings that a test fold may choose.
        for way in (trial.way, "tune_on_test") if trial.way == "proper" else (trial.way,):
            best = scores.setdefault(way, [{} for _ in range(shuffles + 1)])[trial.shuffle]
            best[place] = max(score, best.get(place, 0))
    aucs = {way: np.array([np.mean([*f.values()]) for f in each]) for way, each in scores.items()}

    proper = [results[t] for t in trials if t.way == "proper" and t.shuffle == 0]
    resampled = [t.outcomes for t in trials if t.way == "resample_first"]
    repeats = len({fold.repeat for fold in proper})
    return Audit(
        settings=prepared.settings.for_report(),
        seed=settings.seed,
        versions=library_versions(),
        recipe=blank.name,
        info=describe_recipe(blank),
        outcome=cohort.outcome,
        classes=list(cohort.classes),
        class_counts=cohort.class_counts,
        n_patients=len(cohort.y),
        n_groups=None if cohort.groups is None else len(set(cohort.groups)),
        n_features=len(cohort.columns),
        folds=len(proper) // repeats,
        repeats=repeats,
        shuffles=shuffles,
        n_synthetic=len(resampled[0].y) - len(cohort.y) if resampled else 0,
        n_selected=shortcuts.selected_size(len(cohort.columns)),
        tuned_sizes=[*shortcuts.tuned_sizes(len(cohort.columns)), len(cohort.columns)],
        proper=ProperRun(
            auc=measures(held_out(cohort.y, proper, cohort.groups), ["auc"])["auc"],
            shuffled_auc=aucs["proper"][1:].mean(),
            shuffled_aucs=aucs["proper"][1:].tolist(),
        ),
        shortcuts={
            way: _compare(aucs[way], aucs["proper"]) for way in shortcuts.ALL if way not in skipped
        },
        skipped=skipped,
    )


def run_trial(real: Table, trial: Trial) -> FoldResult:
    """Each trial makes its table afresh, so that more shuffles take no more memory."""
    fold, train, test = trial.fold, trial.fold.train, trial.fold.test
    table = _table(real, trial.shuffle, trial.way, trial.study_seed)
    if trial.size is not None:
        table = shortcuts.strongest_features(table, trial.size, train)
    y, groups = table.outcomes.y, table.outcomes.groups
    seed = fit_seed(trial.study_seed, "validation", fold)
    if trial.way == "resample_first_trees":
        risks = shortcuts.deep_tree_risks(table, train, test, seed)
    else:
        recipe = clone(trial.blank).set_params(views=table.views, random_state=seed)
        recipe.fit(table.frame.iloc[train], y[train], None if groups is None else groups[train])
        risks = recipe.predict_proba(table.frame.iloc[test])
    shares = class_shares(y[train], risks.shape[1], None)
    return FoldResult(fold.repeat, fold.number, test, risks, shares, len(train))


def describe_audit(found: Audit) -> str:
    """The audit as a table for the terminal."""
    proper = found.proper
    rows = [
        [found.recipe, "AUC", "Shuffled outcomes", ""],
        ["Proper validation", interval(proper.auc), number(proper.shuffled_auc), ""],
    ]
    for way, run in found.shortcuts.items():
        real = f"{number(run.auc)} ({number(run.inflation, '+.3f')})"
        shuffled = f"{number(run.shuffled_auc)} ({number(run.shuffled_inflation, '+.3f')})"
        rows.append([TITLES[way], real, shuffled, "INVALID"])
    reasons = {
        "balanced_classes": "the classes are equally large",
        "one_feature": "there is only one feature",
        "no_groups": "no --group was given",
    }
    notes = [f"{TITLES[way]} was not tried: {reasons[why]}." for way, why in found.skipped.items()]
    advice = "With shuffled outcomes, an honest AUC is near 0.5. Report only the proper validation."
    return "\n".join([align(rows), "", *notes, advice])


def _random_design(prepared: Prepared) -> Settings:
    """The settings, with a user's own split replaced by random ones of the same shape.

    Synthetic rows and shuffled outcomes have no place in a split that was made by hand.
    """
    settings, folds = prepared.settings, prepared.plan.folds
    if settings.split is None:
        return settings
    share = len(folds[0].test) / len(prepared.cohort.y)
    shape = {"holdout": share} if len(folds) == 1 else {"folds": len(folds), "repeats": 1}
    return replace(settings, split=None, **shape)


def _table(real: Table, shuffle: int, way: str, study_seed: int) -> Table:
    seed = derive_seed(study_seed, "audit", shuffle)
    honest = shortcuts.shuffle_outcomes(real, seed) if shuffle else real
    return shortcuts.before_the_split(way, honest, seed)


def _trials(blank: Recipe, real: Table, shuffle: int, settings: Settings) -> Iterator[Trial]:
    skipped = shortcuts.not_applicable(real)
    for way in ("proper", *(way for way in shortcuts.ALL if way not in skipped)):
        table = _table(real, shuffle, way, settings.seed)
        y = table.outcomes.y
        folds = random_folds(table.outcomes, settings)
        blank.check_size(
            len(folds[0].train), table.frame.shape[1], np.bincount(y[folds[0].train]).tolist()
        )
        sizes = shortcuts.tuned_sizes(real.frame.shape[1]) if way == "tune_on_test" else [None]
        for fold in folds:
            for size in sizes:
                yield Trial(blank, shuffle, way, table.outcomes, fold, settings.seed, size)


def _compare(aucs: np.ndarray, proper: np.ndarray) -> ShortcutRun:
    return ShortcutRun(
        auc=aucs[0],
        inflation=aucs[0] - proper[0],
        shuffled_auc=aucs[1:].mean(),
        shuffled_aucs=aucs[1:].tolist(),
        shuffled_inflation=(aucs - proper)[1:].mean(),
    )
