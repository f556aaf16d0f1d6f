"""`iabc-del`: three neural networks, shaped by an improved bee colony, and stacked."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, ClassVar, Literal, get_args

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from prognofuse.learn.calibrated import Recalibrated
from prognofuse.learn.core.data import MAX_FOREST_ROWS, Training
from prognofuse.learn.core.diagnostics import Diagnostics, ViewScreening
from prognofuse.learn.core.folds import Folds
from prognofuse.learn.core.panel import Panel
from prognofuse.learn.network import Network
from prognofuse.learn.network.ensemble import Ensemble, join_panel
from prognofuse.learn.network.screening import ImportanceSweep, Screening
from prognofuse.learn.resampling import Method, Resampler
from prognofuse.learn.search import Colony, ImprovedColony, Integers, Layers, Tuner
from prognofuse.learn.search.baselines import Kind, baseline_in
from prognofuse.learn.search.fitness import Scoring
from prognofuse.messages import label
from prognofuse.recipes.base import Variant
from prognofuse.recipes.classifier import ClassRecipe, resampled_size
from prognofuse.recipes.parameters import Bounds, Share, TwoOrMore, with_parameters
from prognofuse.recipes.presentation import Presentation

_Rates = PositiveFloat | Annotated[list[PositiveFloat], Field(min_length=1)]
_Counts = PositiveInt | Annotated[list[PositiveInt], Field(min_length=1)]
_Widths = Annotated[tuple[PositiveInt, ...], Field(min_length=1)]

_MOST_RANKED = 32
_CELLS = ("dense", "lstm", "gru")
_TRAINING = ("learning_rate", "batch_size", "epochs")
_ENSEMBLES: tuple[Ensemble, ...] = ("hard-vote", "soft-vote", "stack")
_CONVENTIONAL: tuple[Kind, ...] = ("tree", "svm", "forest")


def _balancing_names() -> dict[Method, str]:
    return {
        "none": label("label.no_balancing"),
        "random-over": label("label.random_over"),
        "random-under": label("label.random_under"),
        "smote": "SMOTE",
        "adasyn": "ADASYN",
        "borderline-smote": "Borderline-SMOTE",
    }


@with_parameters
class IabcDel(ClassRecipe):
    """Screen each view, balance, let a bee colony shape three networks, and stack them.

    `n_trials_` counts the candidates proposed for all three networks, repeats included.
    """

    name = "iabc-del"
    presentation = Presentation(
        ("accuracy", "precision", "sensitivity", "f1"),
        roc=(
            "label.classifiers",
            "label.single_networks",
            "label.network_ensembles",
            "label.views",
            "label.balancing",
        ),
    )
    max_rows = MAX_FOREST_ROWS
    extra = "deep"
    described: ClassVar = {
        "resampling": set(get_args(Method)) - {"none"},
        "colony": ["improved"],
        "ensemble": ["stack"],
    }

    # See `Screening`.
    alpha: Share = 0.05
    wide: PositiveInt = 50
    variance_floor: NonNegativeFloat | None = None
    importance_floor: NonNegativeFloat | None = None
    resampling: Method = "borderline-smote"
    # See `Network`. A list of rates, sizes or epochs is grid-searched before the colony starts.
    learning_rate: _Rates = 0.01
    batch_size: _Counts = 32
    epochs: _Counts | None = None
    anneal: bool = True
    steps: PositiveInt = 4
    depth: Bounds = (1, 5)  # Hidden layers.
    width: Bounds = (4, 64)
    colony: Literal["improved", "plain", "none"] = "improved"
    # The dense, LSTM and GRU networks' widths without the colony; by default two layers of 10.
    layers: tuple[_Widths, _Widths, _Widths] | None = None
    # See `Colony`.
    n_sources: TwoOrMore = 5
    n_rounds: PositiveInt = 3
    limit: PositiveInt = 4
    fitness: Scoring = "accuracy"
    search_folds: PositiveInt = 1  # How many of the inner folds score a candidate.
    ensemble: Ensemble = "stack"
    n_splits: TwoOrMore = 5  # Inner folds.

    def check_size(self, n_rows: int, n_columns: int, counts: Sequence[int]) -> None:
        super().check_size(max(n_rows, resampled_size(self.resampling, counts)), n_columns, counts)

    def _fit(self, training: Training) -> Recalibrated:
        marks = [time.process_time()]
        self.folds_ = self._screen(training)
        marks.append(time.process_time())

        self.n_trials_, self.colonies_ = 0, dict[str, Tuner]()
        cells = zip((label("label.dense_network"), "LSTM", "GRU"), _CELLS, strict=True)
        self.untuned_ = [(name, self._network(cell, training)) for name, cell in cells]
        self.tuned_ = [(name, self._shape(name, net, training)) for name, net in self.untuned_]
        marks.append(time.process_time())

        self.panel_ = Panel.fit(self.tuned_, self.folds_, training, training.seed)
        model = join_panel(self.panel_, self.ensemble, self.folds_, training)
        seconds = np.diff([*marks, time.process_time()]).tolist()
        stages = map(label, ("label.screening", "label.search", "label.final_fit"))
        self.seconds_: dict[str, float] = dict(zip(stages, seconds, strict=True))
        return model

    def _screen(self, training: Training) -> Folds:
        screening = Screening(
            training.layout,
            alpha=self.alpha,
            wide=self.wide,
            variance_floor=self.variance_floor,
            importance_floor=self.importance_floor,
        )
        steps = [screening, Resampler(self.resampling)]
        return Folds.fit(steps, training, self.n_splits, training.seed)

    def _network(self, cell: str, training: Training) -> Network:
        """The starting network; a grid chooses among the training settings that are lists."""
        network = Network(cell, steps=self.steps, anneal=self.anneal, random_state=training.seed)
        if self.layers is not None:
            network.set_params(layers=tuple(self.layers[_CELLS.index(cell)]))
        grid = {name: np.atleast_1d(getattr(self, name)).tolist() for name in _TRAINING}
        if all(len(values) == 1 for values in grid.values()):
            return network.set_params(**{name: values[0] for name, values in grid.items()})
        return self._choose(Tuner(network, grid), training, training.seed)

    def _shape(self, name: str, network: Network, training: Training) -> Network:
        if self.colony == "none":
            return network
        bees = {"improved": ImprovedColony, "plain": Colony}[self.colony]
        space = {"layers": Layers(Integers(*self.depth), Integers(*self.width))}
        self.colonies_[name] = Tuner(
            network, space, bees(self.n_sources, self.n_rounds, self.limit)
        )
        # Each colony starts from its own sources.
        return self._choose(self.colonies_[name], training, training.seed + len(self.colonies_))

    def _choose(self, tuner: Tuner, training: Training, seed: int) -> Network:
        folds = self.folds_.inner[: self.search_folds]
        best = tuner.set_params(scoring=self.fitness, random_state=seed).choose(folds, training)
        self.n_trials_ += tuner.n_trials_
        return best

    def _fit_variants(self, training: Training) -> list[Variant]:
        seed, folds = training.seed, self.folds_
        table = label("label.classifiers")
        variants = [
            Variant(table, label(f"label.{kind}"), baseline_in(folds, kind, training))
            for kind in _CONVENTIONAL
        ]
        variants.append(Variant(table, "IABC-DEL", self.model_))

        networks, ensembles = label("label.single_networks"), label("label.network_ensembles")
        panels = {label("label.without_colony"): Panel.fit(self.untuned_, folds, training, seed)}
        if self.colonies_:
            panels[label("label.with_colony")] = self.panel_
        for column, panel in panels.items():
            for name in panel.models:
                variants.append(Variant(networks, name, Recalibrated.member(panel, name), column))
            for how in _ENSEMBLES:
                joined = join_panel(panel, how, folds, training)
                variants.append(Variant(ensembles, label(f"label.{how}"), joined, column))

        table = label("label.views")
        if len(training.layout.views) > 1:
            for view in training.layout.views:
                alone = self._screen(replace(training, layout=training.layout.only(view)))
                model = self._refit(alone, training)
                variants.append(Variant(table, label("label.view_alone", view=view), model))
            variants.append(Variant(table, label("label.all_views"), self.model_))

        for method, name in _balancing_names().items():
            model = self.model_
            if method != self.resampling:
                balanced = folds.resampled_by(Resampler(method, random_state=seed))
                model = self._refit(balanced, training)
            variants.append(Variant(label("label.balancing"), name, model))
        return variants

    def _refit(self, folds: Folds, training: Training) -> Recalibrated:
        """The ensemble on other inputs, with the layers that the colony chose."""
        panel = Panel.fit(self.tuned_, folds, training, training.seed)
        return join_panel(panel, self.ensemble, folds, training)

    def diagnostics(self) -> Diagnostics:
        layout, screening = self.view_steps_.layout, self.folds_.whole.transformers[0]
        searches = {name: colony.progress_ for name, colony in self.colonies_.items()}
        found = Diagnostics(searches=searches, seconds=self.seconds_)
        settings = found.settings
        settings[label("label.candidates")] = self.n_trials_
        for _, network in self.tuned_:
            settings[label(f"label.{network.cell}.layers")] = "-".join(map(str, network.layers))
            for name in _TRAINING:
                if np.size(getattr(self, name)) > 1:
                    settings[label(f"label.{network.cell}.{name}")] = getattr(network, name)
        for view, selector in screening.selectors_.items():
            kept = np.intersect1d(screening.source_, layout.views[view])
            found.selected[view] = [layout.names[column] for column in kept]
            if isinstance(selector, ImportanceSweep):
                variance, importance = selector.variance_floor_, selector.importance_floor_
                settings[label("label.variance_floor", view=view)] = float(variance)
                settings[label("label.importance_floor", view=view)] = float(importance)
                names = [layout.names[column] for column in screening.inputs_[view]]
                found.screenings[view] = _described(selector, names)
            if selector.fell_back_:
                found.notes.append(label("label.none_screened", view=view))
        return found


def _described(selector: ImportanceSweep, names: Sequence[str]) -> ViewScreening:
    """A category's importance is the sum of its levels'."""
    totals: Counter[str] = Counter()
    for column, importance in selector.importance_.items():
        totals.update({names[column]: importance})
    return ViewScreening(sweep=selector.sweep_, importance=dict(totals.most_common(_MOST_RANKED)))


RECIPE = IabcDel
