"""`etdtb-s`: extra trees and bagged decision trees, stacked."""

from typing import Annotated, Any

from pydantic import Field, NonNegativeFloat, PositiveInt
from sklearn.ensemble import BaggingClassifier

from prognofuse.learn.boosting import Boosted
from prognofuse.learn.calibrated import Recalibrated
from prognofuse.learn.core.data import Training
from prognofuse.learn.core.diagnostics import Diagnostics
from prognofuse.learn.core.encoding import Views
from prognofuse.learn.core.folds import Folds, Rows
from prognofuse.learn.core.panel import Panel
from prognofuse.learn.forest import Forest
from prognofuse.learn.preparation import Preparation
from prognofuse.learn.resampling import Method, Resampler
from prognofuse.learn.selection import PearsonFilter
from prognofuse.learn.selection.summary import selected_names
from prognofuse.learn.stacking import Stack, Stacker
from prognofuse.recipes.base import Recipe, Variant

_ENSEMBLE_SIZE = 10  # Base models in a bagged or boosted comparison.
_ENSEMBLE_SPLITS = 3  # Those are ten times the work, so they are recalibrated in few folds.


class EtDtbS(Recipe):
    """Filter by correlation, apply SMOTE and Tomek, and stack two kinds of forest.

    Parameters
    ----------
    floor : float, default=None
        Least absolute correlation with the outcome; see `PearsonFilter`. Published: 0.6.
    ceiling : float, default=0.9
        Of columns correlated above this, one is kept.
    resampling : str, default="smote-tomek"
        See `Resampler`.
    n_trees : int, default=40
        Trees in each forest.
    min_samples_leaf : int, default=1
    min_samples_split : int, default=2
    n_splits : int, default=20
        Inner folds for the stack.
    enough_events : int, default=300
        Skip the remaining folds once this many rows of every class have been held out.
    """

    name = "etdtb-s"
    title = "Stacked extra trees and bagged trees"
    summary = (
        "After a correlation filter and resampling, extra trees and bagged decision trees are "
        "combined by a logistic regression, which is fitted to their out-of-fold risks for real "
        "training patients."
    )
    source = "Chen and Lin, on the prediction of osteoporotic fracture in men"

    def __init__(
        self,
        *,
        views: Views | None = None,
        floor: NonNegativeFloat | None = None,
        ceiling: Annotated[float, Field(gt=0, le=1)] = 0.9,
        resampling: Method = "smote-tomek",
        n_trees: PositiveInt = 40,
        min_samples_leaf: PositiveInt = 1,
        min_samples_split: Annotated[int, Field(ge=2)] = 2,
        n_splits: Annotated[int, Field(ge=2)] = 20,
        enough_events: PositiveInt = 300,
        random_state: int | None = None,
    ) -> None:
        super().__init__(views=views, random_state=random_state)
        self.floor = floor
        self.ceiling = ceiling
        self.resampling = resampling
        self.n_trees = n_trees
        self.min_samples_leaf = min_samples_leaf
        self.min_samples_split = min_samples_split
        self.n_splits = n_splits
        self.enough_events = enough_events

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
        rows, seed = Rows.of(training), training.seed
        forests, panel = self._forests(), self.model_.panel_
        models: dict[str, Any] = {name: Recalibrated.member(panel, name) for name in panel.models}

        ensembles = [
            *((f"{name}-Bagging", BaggingClassifier(f, _ENSEMBLE_SIZE)) for name, f in forests),
            *((f"{name}-Boosting", Boosted(f, n_rounds=_ENSEMBLE_SIZE)) for name, f in forests),
        ]
        folds = Folds.fit(self.model_.steps, rows, _ENSEMBLE_SPLITS, seed, self.enough_events)
        large = Panel.fit(ensembles, folds, rows, seed)
        models |= {name: Recalibrated.member(large, name) for name in large.models}

        twins = Panel.fit(forests, self.model_.folds_, rows, seed + 1)
        for name in panel.models:
            pair = Panel.join({"first": panel.only(name), "second": twins.only(name)})
            models[f"{name}-Stacking"] = Stack.fit(pair)
        models["EtDtb-S"] = self.model_
        return [Variant("Ensembles", name, model) for name, model in models.items()]

    def diagnostics(self) -> Diagnostics:
        steps, names = self.model_.panel_.steps, self.encoder_.layout.names
        selector = steps.transformers[-1]
        return Diagnostics(
            weights={"Stacking coefficients": self._coefficients()},
            selected={"Pearson filter": selected_names(steps, names)},
            settings={"Correlation floor": selector.floor_},
            notes=["Nothing was selected, so the best few were kept."] * selector.fell_back_,
        )

    def _coefficients(self) -> dict[str, float]:
        """The rise in a class's log odds as a forest's risk of it goes from 0 to 1."""
        coef, k = self.model_.final_estimator_.coef_, len(self.classes_)
        slopes = {}
        for name, block in zip(("ET", "DTB"), (coef[:, :k], coef[:, k:]), strict=True):
            if k == 2:
                slopes[name] = block[0, 1] - block[0, 0]
            else:  # Rows and columns both sum to 0; this is the mean over pairs of classes.
                slopes[name] = 2 * block.trace() / (k - 1)
        return slopes


RECIPE = EtDtbS
