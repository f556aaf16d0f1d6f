"""`pso-rf`: a random forest tuned by particle swarm."""

import time
from typing import Annotated, Any

from pydantic import AfterValidator, Field, PositiveInt
from sklearn.pipeline import Pipeline, make_pipeline

from prognofuse.learn.core.data import Training
from prognofuse.learn.core.diagnostics import Diagnostics
from prognofuse.learn.core.encoding import Views
from prognofuse.learn.core.splits import fit_with_groups
from prognofuse.learn.forest import Forest
from prognofuse.learn.preparation import Preparation
from prognofuse.learn.search import Integers, Swarm, Tuner
from prognofuse.learn.search.baselines import tuned_baseline
from prognofuse.learn.search.fitness import Scoring
from prognofuse.learn.search.space import Bounds, rising
from prognofuse.recipes.base import Recipe, Variant

_TwoOrMore = Annotated[int, Field(ge=2)]
_LABELS = {
    "forest__n_estimators": "Trees",
    "forest__max_depth": "Greatest depth",
    "forest__min_samples_leaf": "Least leaf size",
    "forest__min_samples_split": "Least split size",
}


class PsoRf(Recipe):
    """Search four settings of a random forest with a particle swarm, for Cohen's kappa.

    Parameters
    ----------
    n_particles : int, default=50
    n_rounds : int, default=150
    trees, depth, leaf_size, split_size : (int, int)
        Bounds of the search; by default 10-200, 2-20, 1-60 and 2-60.
    fitness : {"kappa", "auc", "accuracy", "log_loss"}, default="kappa"
    n_splits : int, default=5
        Inner folds.
    max_search_rows : int, default=5000
        A larger cohort is searched on a sample of this size. The final forest sees everyone.

    Attributes
    ----------
    n_trials_ : int
        Candidates proposed, repeats included.
    """

    name = "pso-rf"
    title = "Random forest tuned by particle swarm"
    summary = (
        "A particle swarm chooses the number of trees, the greatest depth and the least leaf and "
        "split sizes of a random forest on all views joined, by inner cross-validation."
    )
    source = "Wang, Li, Ma and Fang, on the success of shock-wave lithotripsy"

    def __init__(
        self,
        *,
        views: Views | None = None,
        n_particles: PositiveInt = 50,
        n_rounds: PositiveInt = 150,
        trees: Bounds = (10, 200),
        depth: Bounds = (2, 20),
        leaf_size: Bounds = (1, 60),
        split_size: Annotated[tuple[_TwoOrMore, _TwoOrMore], AfterValidator(rising)] = (2, 60),
        fitness: Scoring = "kappa",
        n_splits: _TwoOrMore = 5,
        max_search_rows: PositiveInt = 5000,
        random_state: int | None = None,
    ) -> None:
        super().__init__(views=views, random_state=random_state)
        self.n_particles = n_particles
        self.n_rounds = n_rounds
        self.trees = trees
        self.depth = depth
        self.leaf_size = leaf_size
        self.split_size = split_size
        self.fitness = fitness
        self.n_splits = n_splits
        self.max_search_rows = max_search_rows

    def _fit(self, training: Training) -> Tuner:
        largest = Forest(
            self.trees[1], max_depth=self.depth[1], min_samples_split=self.split_size[0]
        )
        bounds = (self.trees, self.depth, self.leaf_size, self.split_size)
        tuner = Tuner(
            Pipeline(
                [("prepare", Preparation(training.layout, scaling="none")), ("forest", largest)]
            ),
            {name: Integers(*pair) for name, pair in zip(_LABELS, bounds, strict=True)},
            Swarm(self.n_particles, self.n_rounds),
            scoring=self.fitness,
            n_splits=self.n_splits,
            max_rows=self.max_search_rows,
            random_state=training.seed,
        ).fit(training.X, training.y, training.groups)
        self.n_trials_ = tuner.n_trials_
        self.sampled_ = tuner.n_search_rows_ < len(training.y)
        return tuner

    def _fit_variants(self, training: Training) -> list[Variant]:
        seed, steps = training.seed, [Preparation(training.layout)]
        models: dict[str, Any] = {
            "Back-propagation network": tuned_baseline("network", seed, steps),
            "SVM": tuned_baseline("svm", seed, steps),
            "Decision tree": tuned_baseline("tree", seed, steps),
            "Untuned forest": make_pipeline(*steps, Forest(random_state=seed)),
        }
        variants = []
        for name, model in models.items():
            start = time.process_time()
            fit_with_groups(model, training.X, training.y, training.groups)
            variants.append(
                Variant("Classifiers", name, model, seconds=time.process_time() - start)
            )
        return [*variants, Variant("Classifiers", "PSO-RF", self.model_, seconds=self.fit_seconds_)]

    def diagnostics(self) -> Diagnostics:
        tuner = self.model_
        return Diagnostics(
            searches={"Particle swarm": tuner.progress_},
            settings={label: tuner.best_params_[name] for name, label in _LABELS.items()}
            | {"Candidates proposed": tuner.n_trials_, "Distinct candidates": len(tuner.scored_)},
            seconds={
                "Search": tuner.search_seconds_,
                "Final fit": self.fit_seconds_ - tuner.search_seconds_,
            },
            notes=["The search used a sample of the training patients."] * self.sampled_,
        )


RECIPE = PsoRf
