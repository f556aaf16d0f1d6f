"""How the final model responds to its leading features: risk curves and Shapley values."""

from collections.abc import Callable, Sequence

import numpy as np

from prognofuse.cohort import Cohort
from prognofuse.measure.statistic import Codes, Floats
from prognofuse.predictor import Model
from prognofuse.predictor.what_if import WhatIf
from prognofuse.results import schema
from prognofuse.results.explanation.harmonised import harmonised
from prognofuse.results.explanation.importance import derangement, importances, n_features_tried
from prognofuse.results.folds import FoldResult
from prognofuse.results.patients.columns import FEWEST_PATIENTS, column_levels, known

_PATIENTS, _FEWEST_SAMPLED, _CELLS = 200, 30, 200_000
_CURVES, _CURVE_POINTS, _MOST_LEVELS = 6, 15, 12
_SHAP_FEATURES, _SHAP_PARTNERS, _BANDS = 10, 6, 5


def explain(
    cohort: Cohort, folds: Sequence[FoldResult], model: Model | None, seed: int
) -> schema.Explanation | None:
    views, features = importances(cohort, folds)
    if not views:
        return None
    curves, shap = [], {}
    if model is not None and features:
        cohort, model = harmonised(cohort, model)
        rng = np.random.default_rng(seed)
        size = int(np.clip(_CELLS // len(model.columns), _FEWEST_SAMPLED, _PATIENTS))
        X = model.encode(cohort.frame.iloc[rng.permutation(len(cohort.ids))[:size]]).values
        leading = [feature.name for feature in features]
        what_if = WhatIf(model, X)
        curves = [risk_curve(what_if, cohort, key) for key in leading[:_CURVES]]
        shap = _shap(what_if, leading[:_SHAP_FEATURES], rng)
    return schema.Explanation(
        views=views,
        features=features,
        n_features_tried=n_features_tried(cohort, folds),
        risk_curves=[curve for curve in curves if curve is not None],
        shap=shap,
    )


def risk_curve(what_if: WhatIf, cohort: Cohort, key: str) -> schema.RiskCurve | None:
    """Partial dependence (Friedman, 2001), over the central 90% or the commonest levels."""
    values, levels = known(cohort.column_values(key)), column_levels(cohort, key)
    if len(values) < FEWEST_PATIENTS:
        return None
    model, names = what_if.model, []
    if model_levels := model.columns[key].rule.levels:
        codes, counts = np.unique(values, return_counts=True)
        names = [levels[code] for code in np.sort(codes[np.argsort(-counts)[:_MOST_LEVELS]])]
        grid = [float(model_levels.index(name)) for name in names]
    elif levels:
        grid = list(levels)
    else:
        low, high = np.quantile(values, [0.05, 0.95])
        high = high if high > low else low + values.std()
        grid = np.linspace(low, high, _CURVE_POINTS).tolist()
    n_rows, column = len(what_if.X), list(model.columns).index(key)
    rows, set_to = np.tile(np.arange(n_rows), len(grid)), np.repeat(grid, n_rows)[:, None]
    risks = what_if.changed(rows, [column], set_to).reshape(len(grid), n_rows, -1).mean(axis=1)
    return schema.RiskCurve(
        column=key,
        values=[] if names else grid,
        levels=names,
        risks={label: risks[:, j].tolist() for label, j in model.target.reported.items()},
    )


def shapley_values(
    what_if: WhatIf,
    players: Sequence[Sequence[int]],
    rng: np.random.Generator,
    n_partners: int = _SHAP_PARTNERS,
) -> Floats:
    """Contributions to risk (rows x players x outputs) of sets of columns that cover all it reads.

    Every row is a reference. Each is walked to a few partners by changing one player at a time, in
    a random order and its reverse. A walk estimates the difference between the two rows' values,
    and least squares finds the values that fit all such differences (Jiang and others, Math
    Program 2011;127:203). Were every pair walked, that would give the mean over all references.
    A row's values sum to its risk less the mean risk, and are exact for an additive model.
    """
    n_rows, risks = len(what_if.X), what_if.unchanged
    mix = _mixer(what_if, players)
    gains = np.zeros((n_rows, len(players), risks.shape[1]))
    laplacian, rows = np.zeros((n_rows, n_rows)), np.arange(n_rows)
    for _ in range(n_partners):
        partners = derangement(n_rows, rng)  # One cycle, so that it links all the rows.
        order = rng.permuted(np.tile(np.arange(len(players)), (n_rows, 1)), axis=1)
        differences = np.zeros_like(gains)  # The partner's values less the row's.
        for path in (order, order[:, ::-1]):
            has_turned = np.argsort(path, axis=1) <= np.arange(len(players) - 1)[:, None, None]
            sources = np.where(has_turned, partners[:, None], rows[:, None])
            on_the_way = mix(sources.reshape(-1, len(players))).reshape(-1, *risks.shape)
            walk = np.stack([risks, *on_the_way, risks[partners]])
            differences[rows, path.T] += np.diff(walk, axis=0) / 2
        gains[partners] += differences
        gains -= differences
        links = np.eye(n_rows)[partners] - np.eye(n_rows)
        laplacian += links.T @ links
    # Adding a constant to the Laplacian picks, of the solutions, the one whose mean is 0.
    values = np.linalg.solve(laplacian + 1 / n_rows, gains.reshape(n_rows, -1))
    return np.asarray(values, dtype=np.float64).reshape(gains.shape)


def _mixer(what_if: WhatIf, players: Sequence[Sequence[int]]) -> Callable[[Codes], Floats]:
    """A function that predicts mixed rows, given the row that each takes each player from."""
    largest = np.argmax([len(columns) for columns in players])  # It is never the one changed.
    owners = {j: player for player, own in enumerate(players) if player != largest for j in own}
    columns = np.array(list(owners), dtype=np.int64)

    def mix(sources: Codes) -> Floats:
        values = what_if.X[sources[:, list(owners.values())], columns]
        return what_if.changed(sources[:, largest], columns, values)

    return mix


def _shap(what_if: WhatIf, keys: list[str], rng: np.random.Generator) -> dict[str, schema.Shap]:
    model, X = what_if.model, what_if.X
    position = {key: j for j, key in enumerate(model.columns)}
    rest = [position[key] for key in model.predictors if key not in keys]
    players = [[position[key]] for key in keys] + ([rest] if rest else [])
    contributions = shapley_values(what_if, players, rng)
    sizes, base = np.abs(contributions).mean(axis=0), what_if.unchanged.mean(axis=0)
    summaries = {}
    for label, code in model.target.reported.items():
        features = [
            schema.ShapFeature(
                column=key,
                mean_absolute=sizes[i, code],
                bands=_bands(
                    X[:, position[key]], contributions[:, i, code], model.columns[key].rule.levels
                ),
            )
            for i, key in enumerate(keys)
        ]
        summaries[label] = schema.Shap(
            n_patients=len(X),
            base_risk=base[code],
            features=sorted(features, key=lambda feature: -feature.mean_absolute),
            rest_mean_absolute=sizes[-1, code] if rest else None,
        )
    return summaries


def _bands(values: Floats, contributions: Floats, levels: Sequence[str]) -> list[schema.ShapBand]:
    """Contributions by level or by quantile of the values. Bands of few patients are not shown."""
    present = known(values)
    bands, distinct = values, np.unique(present)
    count = int(np.clip(len(present) // FEWEST_PATIENTS, 2, _BANDS))
    if not levels and len(distinct) > count:
        edges = np.quantile(present, np.arange(1, count) / count)
        bands = np.where(np.isnan(values), np.nan, np.searchsorted(edges, values))
        distinct = np.unique(known(bands))
    parts: list[tuple[str | None, float | None, Floats]] = [
        (levels[int(band)], None, contributions[bands == band])
        if levels
        else (None, rank / max(1, len(distinct) - 1), contributions[bands == band])
        for rank, band in enumerate(distinct)
    ]
    parts.append((None, None, contributions[np.isnan(values)]))
    return [
        schema.ShapBand(
            level=level,
            position=position,
            n=len(part),
            mean=part.mean(),
            quantiles=np.quantile(part, [0.1, 0.25, 0.5, 0.75, 0.9]).tolist(),
        )
        for level, position, part in parts
        if len(part) >= FEWEST_PATIENTS
    ]
