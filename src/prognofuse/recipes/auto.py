"""`auto`: the default model."""

import time
from dataclasses import replace
from typing import Any

from pydantic import PositiveFloat

from prognofuse.learn.core.data import MAX_FOREST_ROWS, Training
from prognofuse.learn.core.diagnostics import Diagnostics
from prognofuse.messages import label
from prognofuse.recipes.base import Recipe, Variant
from prognofuse.recipes.classifier import ClassRecipe
from prognofuse.recipes.parameters import with_parameters


@with_parameters
class BlendRecipe(Recipe):
    """What `auto` is for every kind of outcome."""

    name = "auto"
    max_rows = MAX_FOREST_ROWS

    effort: PositiveFloat = 1.0  # Multiplies sweeps and trees. More only lessens their noise.

    def _blend_class(self) -> type:
        """The kind's estimator. It is imported late, since checking a study needs no numba."""
        raise NotImplementedError

    def _fit(self, training: Training) -> Any:
        blend = self._blend_class()(training.layout, effort=self.effort, random_state=training.seed)
        return blend.fit(training.X, training.y, training.groups)

    def diagnostics(self) -> Diagnostics:
        parts: list[str] = [label("label.regression"), label("label.forest")]
        if len(self.model_.weights_) > len(parts):
            parts += [label("label.wide_ridge"), label("label.random_trees")]
        weights = dict(zip(parts, self.model_.weights_.tolist(), strict=True))
        return Diagnostics(weights={label("label.model_weights"): weights})

    def _fit_variants(self, training: Training) -> list[Variant]:
        views = list(training.layout.views)
        if len(views) == 1:
            return []
        fitted = {tuple(views): (self.model_, self.fit_seconds_)}

        def variant(table: str, row: str, *kept: str) -> Variant:
            if kept not in fitted:
                start = time.process_time()
                model = self._fit(replace(training, layout=training.layout.only(*kept)))
                fitted[kept] = model, time.process_time() - start
            model, seconds = fitted[kept]
            return Variant(table, row, model, seconds=seconds)

        alone, without = [], []
        for view in views:
            row = label("label.view_alone", view=view)
            alone.append(variant(label("label.each_view_alone"), row, view))
            row, others = label("label.without_view", view=view), [v for v in views if v != view]
            without.append(variant(label("label.each_view_left_out"), row, *others))
        return alone + without


class Auto(BlendRecipe, ClassRecipe):
    """A Bayesian regression that learns each view's worth, blended with a random forest."""

    def _blend_class(self) -> type:
        from prognofuse.learn.bayes import Blend

        return Blend


RECIPE = Auto
