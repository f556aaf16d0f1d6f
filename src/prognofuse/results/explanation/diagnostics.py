"""What a recipe's fits said of themselves, gathered over folds."""

from collections import Counter
from typing import Any

import numpy as np

from prognofuse.results import schema
from prognofuse.results.folds import RecipeRun
from prognofuse.results.performance.scoring import spread

_MOST_SELECTED, _MOST_PATHS = 30, 100


def diagnostics(run: RecipeRun) -> schema.Diagnostics:
    def gathered(kind: str) -> dict[str, list[Any]]:
        by_title: dict[str, list[Any]] = {}
        for fold in run.resamples:
            for title, value in fold.diagnostics.get(kind, {}).items():
                by_title.setdefault(title, []).append(value)
        return by_title

    notes = (dict.fromkeys(fold.diagnostics.get("notes", [])) for fold in run.resamples)
    final = run.diagnostics or run.resamples[0].diagnostics
    return schema.Diagnostics(
        n_folds=len(run.resamples),
        weights={title: _weights(sets) for title, sets in gathered("weights").items()},
        selected={title: _selection(sets) for title, sets in gathered("selected").items()},
        searches={
            title: _search(runs) for title, runs in gathered("searches").items() if all(runs)
        },
        settings=[
            schema.FoldSettings(repeat=fold.repeat, fold=fold.fold, values=values)
            for fold in run.resamples
            if (values := fold.diagnostics.get("settings"))
        ],
        seconds={stage: spread(times) for stage, times in gathered("seconds").items()},
        notes=Counter(note for of_fold in notes for note in of_fold),
        lasso_paths={view: _path(path) for view, path in final.get("lasso_paths", {}).items()},
        traces={setting: _search(runs) for setting, runs in gathered("traces").items()},
        screenings=final.get("screenings", {}),
        weighted_parts=[part for parts in final.get("weights", {}).values() for part in parts],
    )


def _weights(folds: list[dict[str, float]]) -> dict[str, schema.Spread]:
    labels = dict.fromkeys(label for weights in folds for label in weights)
    return {label: spread([weights.get(label, 0) for weights in folds]) for label in labels}


def _selection(folds: list[list[str]]) -> schema.Selection:
    counts = Counter(name for names in folds for name in dict.fromkeys(names))
    return schema.Selection(
        n_folds=len(folds),
        n_selected=spread([len(set(names)) for names in folds]),
        n_ever_selected=len(counts),
        shares={name: count / len(folds) for name, count in counts.most_common(_MOST_SELECTED)},
    )


def _search(folds: list[list[float]]) -> schema.Search:
    """A search that ended early keeps its last score."""
    rounds = max(map(len, folds))
    scores = np.array([np.pad(best, (0, rounds - len(best)), mode="edge") for best in folds])
    return schema.Search(
        mean=scores.mean(axis=0).tolist(),
        minimum=scores.min(axis=0).tolist(),
        maximum=scores.max(axis=0).tolist(),
    )


def _path(path: dict[str, Any]) -> schema.LassoPath:
    """The paths that are largest at the chosen penalty, and then those that enter first."""
    paths = path["coefficients"]
    chosen = int(np.argmin(np.abs(np.subtract(path["penalties"], path["chosen"]))))
    order = sorted(paths, key=lambda name: (-abs(paths[name][chosen]), paths[name].count(0)))
    kept = {name: paths[name] for name in order[:_MOST_PATHS]}
    return schema.LassoPath(penalties=path["penalties"], chosen=path["chosen"], coefficients=kept)
