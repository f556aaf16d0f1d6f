"""`etdtb-s`: extra trees and bagged decision trees, stacked."""

from collections.abc import Sequence
from typing import Any, ClassVar, get_args

from pydantic import NonNegativeFloat, PositiveInt
from sklearn.ensemble import BaggingClassifier

from prognofuse.learn.boosting import Boosted
from prognofuse.learn.calibrated import Recalibrated
from prognofuse.learn.core.data import MAX_FOREST_ROWS, Training
from prognofuse.learn.core.diagnostics import Diagnostics
from prognofuse.learn.core.folds import Folds
from prognofuse.learn.core.panel import Panel
from prognofuse.learn.forest import Forest
from prognofuse.learn.preparation import Preparation
from prognofuse.learn.resampling import Method, Resampler
from prognofuse.learn.selection import PearsonFilter
from prognofuse.learn.selection.summary import selected_names
from prognofuse.learn.stacking import Stack, Stacker
from prognofuse.messages import label
from prognofuse.recipes.base import Variant
from prognofuse.recipes.classifier import ClassRecipe, resampled_size
from prognofuse.recipes.parameters import Share, TwoOrMore, with_parameters
from prognofuse.recipes.presentation import Presentation

_ENSEMBLE_SIZE = 10  # Base models in a bagged or boosted comparison.
_ENSEMBLE_SPLITS = 3  # Those are ten times the work, so they are recalibrated in few folds.


@with_parameters
class EtDtbS(ClassRecipe):
    """Filter by correlation, apply SMOTE and Tomek, and stack two kinds of forest."""

    name = "etdtb-s"
    presentation = Presentation(("accuracy", "precision", "sensitivity", "f1"), mean_and_sd=True)
    max_rows = MAX_FOREST_ROWS
    described: ClassVar = {"resampling": set(get_args(Method)) - {"none"}}

    floor: NonNegativeFloat | None = None  # Least correlation with the outcome. Published: 0.6.
    ceiling: Share = 0.9  # Of columns correlated above this, one is kept.
    resampling: Method = "smote-tomek"
    n_trees: PositiveInt = 40  # In each forest.
    min_samples_leaf: PositiveInt = 1
    min_samples_split: TwoOrMore = 2
    n_splits: TwoOrMore = 20  # Inner folds for the stack.
    enough_events: PositiveInt = 300  # Folds stop once this many of every class were held out.

    def check_size(self, n_rows: int, n_columns: int, counts: Sequence[int]) -> None:
        super().check_size(resampled_size(self.resampling, counts), n_columns, counts)

    def _fit(self, training: Training) -> Stacker:
        return Stacker(
            steps=[
                Preparation(training.layout),
                PearsonFilter(floor=self.floor, ceiling=self.ceiling),
                Resampler(self.resampling),
            ],
            estimators=self._forests(),
            n_splits=self.n_splits,
            enough_events=self.enough_events,
            random_state=training.seed,
        ).fit(training.X, training.y, training.groups)

    def _forests(self) -> list[tuple[str, Forest]]:
        sizes: dict[str, Any] = {
            "min_samples_leaf": self.min_samples_leaf,
            "min_samples_split": self.min_samples_split,
        }
        return [
            ("ET", Forest(self.n_trees, mode="extra-trees", **sizes)),
            ("DTB", Forest(self.n_trees, mode="bagging", **sizes)),
        ]

    def _fit_variants(self, training: Training) -> list[Variant]:
        seed = training.seed
        forests, panel = self._forests(), self.model_.panel_
        models: dict[str, Any] = {name: Recalibrated.member(panel, name) for name in panel.models}

        ensembles = [
            *((f"{name}-Bagging", BaggingClassifier(f, _ENSEMBLE_SIZE)) for name, f in forests),
            *((f"{name}-Boosting", Boosted(f, n_rounds=_ENSEMBLE_SIZE)) for name, f in forests),
        ]
        folds = Folds.fit(self.model_.steps, training, _ENSEMBLE_SPLITS, seed, self.enough_events)
        large = Panel.fit(ensembles, folds, training, seed)
        models |= {name: Recalibrated.member(large, name) for name in large.models}

        twins = Panel.fit(forests, self.model_.folds_, training, seed + 1)
        for name in panel.models:
            pair = Panel.join({"first": panel.only(name), "second": twins.only(name)})
            models[f"{name}-Stacking"] = Stack.fit(pair)
        models["EtDtb-S"] = self.model_
        return [Variant(label("label.ensembles"), name, model) for name, model in models.items()]

    def diagnostics(self) -> Diagnostics:
        steps, names = self.model_.panel_.steps, self.view_steps_.layout.names
        selector = steps.transformers[-1]
        return Diagnostics(
            weights={label("label.stacking_coefficients"): self._coefficients()},
            selected={label("label.pearson_filter"): selected_names(steps, names)},
            settings={label("label.correlation_floor"): float(selector.floor_)},
            notes=[label("label.none_selected")] if selector.fell_back_ else [],
        )

    def _coefficients(self) -> dict[str, float]:
        """The rise in a class's log odds as a forest's risk of it goes from 0 to 1."""
        coef, k = self.model_.final_estimator_.coef_, len(self.classes_)
        slopes = {}
        for name, block in zip(("ET", "DTB"), (coef[:, :k], coef[:, k:]), strict=True):
            if k == 2:
                slopes[name] = float(block[0, 1] - block[0, 0])
            else:  # Rows and columns both sum to 0; this is the mean over pairs of classes.
                slopes[name] = float(2 * block.trace() / (k - 1))
        return slopes


RECIPE = EtDtbS
