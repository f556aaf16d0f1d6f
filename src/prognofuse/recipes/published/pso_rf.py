"""`pso-rf`: a random forest tuned by particle swarm."""

import time
from typing import Annotated, Any, ClassVar

from pydantic import PositiveInt
from sklearn.pipeline import Pipeline, make_pipeline

from prognofuse.learn.calibrated import Recalibrated
from prognofuse.learn.core.data import MAX_FOREST_ROWS, Training
from prognofuse.learn.core.diagnostics import Diagnostics
from prognofuse.learn.core.splits import fit_with_groups
from prognofuse.learn.forest import Forest
from prognofuse.learn.preparation import Preparation
from prognofuse.learn.search import Integers, Swarm, Tuner
from prognofuse.learn.search.baselines import tuned_baseline
from prognofuse.learn.search.fitness import Scoring
from prognofuse.messages import label
from prognofuse.recipes.base import Variant
from prognofuse.recipes.classifier import ClassRecipe
from prognofuse.recipes.parameters import RISING, Bounds, TwoOrMore, with_parameters
from prognofuse.recipes.presentation import Presentation

_SEARCHED = {
    "forest__n_estimators": "label.trees",
    "forest__max_depth": "label.depth",
    "forest__min_samples_leaf": "label.leaf_size",
    "forest__min_samples_split": "label.split_size",
}


@with_parameters
class PsoRf(ClassRecipe):
    """Search four settings of a random forest with a particle swarm, for Cohen's kappa.

    `n_trials_` counts the candidates proposed, repeats included.
    """

    name = "pso-rf"
    presentation = Presentation(
        ("accuracy", "precision", "sensitivity", "f1", "specificity", "kappa"),
        seconds=True,
        tests=True,
    )
    max_rows = MAX_FOREST_ROWS
    described: ClassVar = {"recalibrate": [True]}

    n_particles: PositiveInt = 50
    n_rounds: PositiveInt = 150
    trees: Bounds = (10, 200)
    depth: Bounds = (2, 20)
    leaf_size: Bounds = (1, 60)
    split_size: Annotated[tuple[TwoOrMore, TwoOrMore], RISING] = (2, 60)
    fitness: Scoring = "kappa"
    n_splits: TwoOrMore = 5  # Inner folds.
    max_search_rows: PositiveInt = 5000  # More are sampled. The final forest sees everyone.
    recalibrate: bool = True  # Published: False, which gives the trees' mean vote.

    def _fit(self, training: Training) -> Any:
        largest = Forest(
            self.trees[1], max_depth=self.depth[1], min_samples_split=self.split_size[0]
        )
        bounds = (self.trees, self.depth, self.leaf_size, self.split_size)
        self.tuner_ = tuner = Tuner(
            Pipeline(
                [("prepare", Preparation(training.layout, scaling="none")), ("forest", largest)]
            ),
            {name: Integers(*pair) for name, pair in zip(_SEARCHED, bounds, strict=True)},
            Swarm(self.n_particles, self.n_rounds),
            scoring=self.fitness,
            n_splits=self.n_splits,
            max_rows=self.max_search_rows,
            random_state=training.seed,
        ).fit(training.X, training.y, training.groups)
        self.n_trials_ = tuner.n_trials_
        self.search_was_sampled_ = tuner.n_search_rows_ < len(training.y)
        return self._as_risk(tuner.best_estimator_, training)

    def _as_risk(self, model: Any, training: Training) -> Any:
        """The folds are new ones, since the search's own favour the settings that it chose."""
        if not self.recalibrate:
            return model
        return Recalibrated.by_refitting(model, training, self.n_splits, training.seed + 1)

    def _fit_variants(self, training: Training) -> list[Variant]:
        seed, steps = training.seed, [Preparation(training.layout)]
        models: dict[str, Any] = {
            label("label.back_propagation"): tuned_baseline("network", seed, steps),
            label("label.svm"): tuned_baseline("svm", seed, steps),
            label("label.tree"): tuned_baseline("tree", seed, steps),
            label("label.untuned_forest"): make_pipeline(*steps, Forest(random_state=seed)),
        }
        table, variants = label("label.classifiers"), []
        for name, model in models.items():
            start = time.process_time()
            fit_with_groups(model, training)
            risks = self._as_risk(getattr(model, "best_estimator_", model), training)
            variants.append(Variant(table, name, risks, seconds=time.process_time() - start))
        return [*variants, Variant(table, "PSO-RF", self.model_, seconds=self.fit_seconds_)]

    def diagnostics(self) -> Diagnostics:
        tuner = self.tuner_
        return Diagnostics(
            searches={label("label.swarm"): tuner.progress_},
            traces={
                label(key): [leader[name] for leader in tuner.leaders_]
                for name, key in _SEARCHED.items()
            },
            settings={
                **{label(key): tuner.best_params_[name] for name, key in _SEARCHED.items()},
                label("label.candidates"): tuner.n_trials_,
                label("label.distinct_candidates"): len(tuner.scored_),
            },
            seconds={
                label("label.search"): tuner.search_seconds_,
                label("label.final_fit"): self.fit_seconds_ - tuner.search_seconds_,
            },
            notes=[label("label.sampled_search")] if self.search_was_sampled_ else [],
        )


RECIPE = PsoRf
