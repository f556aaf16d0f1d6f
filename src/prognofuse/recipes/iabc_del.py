"""`iabc-del`: three neural networks, shaped by an improved bee colony, and stacked."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal, get_args

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from prognofuse.errors import require_extra
from prognofuse.learn.calibrated import Recalibrated
from prognofuse.learn.core.data import Layout, Training
from prognofuse.learn.core.diagnostics import Diagnostics
from prognofuse.learn.core.encoding import Views
from prognofuse.learn.core.folds import Folds, Rows
from prognofuse.learn.core.panel import Panel
from prognofuse.learn.network import Network
from prognofuse.learn.network.ensemble import Ensemble, join_panel
from prognofuse.learn.network.screening import ImportanceSweep, Screening
from prognofuse.learn.resampling import Method, Resampler
from prognofuse.learn.search import Colony, ImprovedColony, Integers, Layers, Tuner
from prognofuse.learn.search.baselines import Kind, baseline_in
from prognofuse.learn.search.fitness import Scoring
from prognofuse.learn.search.space import Bounds
from prognofuse.recipes.base import Recipe, Variant

_TwoOrMore = Annotated[int, Field(ge=2)]
_Rates = PositiveFloat | Annotated[list[PositiveFloat], Field(min_length=1)]
_Counts = PositiveInt | Annotated[list[PositiveInt], Field(min_length=1)]
_Widths = Annotated[tuple[PositiveInt, ...], Field(min_length=1)]

_CELLS = {"Dense network": "dense", "LSTM": "lstm", "GRU": "gru"}
_TRAINING = {"learning_rate": "learning rate", "batch_size": "batch size", "epochs": "epochs"}
_ENSEMBLES = dict(zip(get_args(Ensemble), ("Stack", "Soft vote", "Hard vote"), strict=True))
_CONVENTIONAL: dict[str, Kind] = {"Decision tree": "tree", "SVM": "svm", "Random forest": "forest"}
_BALANCING: dict[str, Method] = {
    "No balancing": "none",
    "Random over-sampling": "random-over",
    "Random under-sampling": "random-under",
    "SMOTE": "smote",
    "ADASYN": "adasyn",
    "Borderline-SMOTE": "borderline-smote",
}


class IabcDel(Recipe):
    """Screen each view, balance, let a bee colony shape three networks, and stack them.

    Parameters
    ----------
    alpha, wide, variance_floor, importance_floor
        See `Screening`.
    resampling : str, default="borderline-smote"
        See `Resampler`.
    learning_rate, batch_size, epochs, anneal, steps
        See `Network`. A list of rates, sizes or epochs is grid-searched before the colony starts.
    depth, width : (int, int), default=(1, 5) and (4, 64)
        Bounds on the number of hidden layers and on their widths.
    colony : {"improved", "plain", "none"}, default="improved"
    layers : three sequences of int, default=None
        The dense, LSTM and GRU networks' widths without the colony; by default two layers of 10.
        Published optima: (34, 34), (24, 24) and (39,).
    n_sources, n_rounds, limit : int, default=5, 3 and 4
        See `Colony`.
    fitness : {"accuracy", "auc", "kappa", "log_loss"}, default="accuracy"
    search_folds : int, default=1
        How many of the inner folds score a candidate.
    ensemble : {"stack", "soft-vote", "hard-vote"}, default="stack"
    n_splits : int, default=5
        Inner folds.

    Attributes
    ----------
    n_trials_ : int
        Candidates proposed for all three networks, repeats included.
    """

    name = "iabc-del"
    title = "Deep ensemble tuned by an improved bee colony"
    summary = (
        "After feature screening in each view and resampling, a bee colony chooses the layers of "
        "a dense, an LSTM and a GRU network. A random forest combines their out-of-fold risks for "
        "real training patients, and the result is recalibrated."
    )
    source = "Ye, Tao, Chen and Wu, Comput Eng Appl 2023;59(5):95"

    def __init__(
        self,
        *,
        views: Views | None = None,
        alpha: Annotated[float, Field(gt=0, le=1)] = 0.05,
        wide: PositiveInt = 50,
        variance_floor: NonNegativeFloat | None = None,
        importance_floor: NonNegativeFloat | None = None,
        resampling: Method = "borderline-smote",
        learning_rate: _Rates = 0.01,
        batch_size: _Counts = 32,
        epochs: _Counts | None = None,
        anneal: bool = True,
        steps: PositiveInt = 4,
        depth: Bounds = (1, 5),
        width: Bounds = (4, 64),
        colony: Literal["improved", "plain", "none"] = "improved",
        layers: tuple[_Widths, _Widths, _Widths] | None = None,
        n_sources: _TwoOrMore = 5,
        n_rounds: PositiveInt = 3,
        limit: PositiveInt = 4,
        fitness: Scoring = "accuracy",
        search_folds: PositiveInt = 1,
        ensemble: Ensemble = "stack",
        n_splits: _TwoOrMore = 5,
        random_state: int | None = None,
    ) -> None:
        super().__init__(views=views, random_state=random_state)
        self.alpha = alpha
        self.wide = wide
        self.variance_floor = variance_floor
        self.importance_floor = importance_floor
        self.resampling = resampling
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.epochs = epochs
        self.anneal = anneal
        self.steps = steps
        self.depth = depth
        self.width = width
        self.colony = colony
        self.layers = layers
        self.n_sources = n_sources
        self.n_rounds = n_rounds
        self.limit = limit
        self.fitness = fitness
        self.search_folds = search_folds
        self.ensemble = ensemble
        self.n_splits = n_splits

    def check_size(self, n_rows: int, n_columns: int, class_counts: Sequence[int]) -> None:
        require_extra("deep")

    def _fit(self, training: Training) -> Recalibrated:
        rows, seed = Rows.of(training), training.seed
        marks = [time.process_time()]
        self.folds_ = self._screen(training.layout, rows, seed)
        marks.append(time.process_time())

        self.n_trials_, self.colonies_ = 0, dict[str, Tuner]()
        self.untuned_ = [(name, self._network(cell, rows, seed)) for name, cell in _CELLS.items()]
        self.tuned_ = [(name, self._shape(name, net, rows, seed)) for name, net in self.untuned_]
        marks.append(time.process_time())

        self.panel_ = Panel.fit(self.tuned_, self.folds_, rows, seed)
        model = join_panel(self.panel_, self.ensemble, self.folds_, rows, seed)
        seconds = np.diff([*marks, time.process_time()]).tolist()
        self.seconds_ = dict(zip(("Screening", "Search", "Final fit"), seconds, strict=True))
        return model

    def _screen(self, layout: Layout, rows: Rows, seed: int) -> Folds:
        screening = Screening(
            layout,
            alpha=self.alpha,
            wide=self.wide,
            variance_floor=self.variance_floor,
            importance_floor=self.importance_floor,
        )
        return Folds.fit([screening, Resampler(self.resampling)], rows, self.n_splits, seed)

    def _network(self, cell: str, rows: Rows, seed: int) -> Network:
        """The starting network; a grid chooses among the training settings that are lists."""
        network = Network(cell, steps=self.steps, anneal=self.anneal, random_state=seed)
        if self.layers is not None:
            network.set_params(layers=tuple(self.layers[list(_CELLS.values()).index(cell)]))
        grid = {name: np.atleast_1d(getattr(self, name)).tolist() for name in _TRAINING}
        if all(len(values) == 1 for values in grid.values()):
            return network.set_params(**{name: values[0] for name, values in grid.items()})
        return self._choose(Tuner(network, grid), rows, seed)

    def _shape(self, name: str, network: Network, rows: Rows, seed: int) -> Network:
        if self.colony == "none":
            return network
        bees = {"improved": ImprovedColony, "plain": Colony}[self.colony]
        space = {"layers": Layers(Integers(*self.depth), Integers(*self.width))}
        self.colonies_[name] = Tuner(
            network, space, bees(self.n_sources, self.n_rounds, self.limit)
        )
        # Each colony starts from its own sources.
        return self._choose(self.colonies_[name], rows, seed + len(self.colonies_))

    def _choose(self, tuner: Tuner, rows: Rows, seed: int) -> Network:
        folds = replace(self.folds_, inner=self.folds_.inner[: self.search_folds])
        best = tuner.set_params(scoring=self.fitness, random_state=seed).choose(folds, rows)
        self.n_trials_ += tuner.n_trials_
        return best

    def _fit_variants(self, training: Training) -> list[Variant]:
        rows, seed, folds = Rows.of(training), training.seed, self.folds_
        variants = [
            Variant("Classifiers", name, baseline_in(folds, kind, rows, seed))
            for name, kind in _CONVENTIONAL.items()
        ]
        variants.append(Variant("Classifiers", "IABC-DEL", self.model_))

        panels = {"Without the colony": Panel.fit(self.untuned_, folds, rows, seed)}
        if self.colonies_:
            panels["With the colony"] = self.panel_
        for column, panel in panels.items():
            models = {name: Recalibrated.member(panel, name) for name in _CELLS}
            for how, name in reversed(_ENSEMBLES.items()):
                models[name] = join_panel(panel, how, folds, rows, seed)
            variants += [Variant("Networks", name, model, column) for name, model in models.items()]

        if len(training.layout.views) > 1:
            for view in training.layout.views:
                alone = self._screen(training.layout.only(view), rows, seed)
                variants.append(Variant("Views", f"{view} alone", self._refit(alone, rows, seed)))
            variants.append(Variant("Views", "All views", self.model_))

        for name, method in _BALANCING.items():
            model = self.model_
            if method != self.resampling:
                balanced = folds.resampled_by(Resampler(method, random_state=seed))
                model = self._refit(balanced, rows, seed)
            variants.append(Variant("Balancing", name, model))
        return variants

    def _refit(self, folds: Folds, rows: Rows, seed: int) -> Recalibrated:
        """The ensemble on other inputs, with the layers that the colony chose."""
        panel = Panel.fit(self.tuned_, folds, rows, seed)
        return join_panel(panel, self.ensemble, folds, rows, seed)

    def diagnostics(self) -> Diagnostics:
        layout, screening = self.encoder_.layout, self.folds_.whole.transformers[0]
        settings: dict[str, Any] = {"Candidates proposed": self.n_trials_}
        for name, network in self.tuned_:
            settings[f"{name}: layers"] = "-".join(map(str, network.layers))
            for setting, label in _TRAINING.items():
                if np.size(getattr(self, setting)) > 1:
                    settings[f"{name}: {label}"] = getattr(network, setting)
        selected, notes = {}, []
        for view, selector in screening.selectors_.items():
            kept = np.intersect1d(screening.source_, layout.views[view])
            selected[view] = [layout.names[column] for column in kept]
            if isinstance(selector, ImportanceSweep):
                settings[f"{view}: variance floor"] = selector.variance_floor_
                settings[f"{view}: importance floor"] = selector.importance_floor_
            if selector.fell_back_:
                notes.append(f"{view}: nothing was selected, so the best few were kept.")
        searches = {name: colony.progress_ for name, colony in self.colonies_.items()}
        return Diagnostics(
            selected=selected,
            searches=searches,
            settings=settings,
            seconds=self.seconds_,
            notes=notes,
        )


RECIPE = IabcDel
