"""`auto`: the default model."""

import time
from dataclasses import replace

from pydantic import PositiveFloat

from prognofuse.learn.bayes import Blend
from prognofuse.learn.core.data import Training
from prognofuse.learn.core.diagnostics import Diagnostics
from prognofuse.learn.core.encoding import Views
from prognofuse.recipes.base import Recipe, Variant


class Auto(Recipe):
    """A Bayesian regression that learns each view's worth, blended with a random forest.

    Parameters
    ----------
    effort : float, default=1.0
        Multiplies the sampler's sweeps and the forest's trees. More only lessens their noise.
    """

    name = "auto"
    title = "Bayesian regression with a forest"
    summary = (
        "A Bayesian logistic regression that learns how much each view, feature, curve and "
        "interaction matters, blended with a random forest. The two are weighted by their "
        "held-out predictions for the training patients."
    )

    def __init__(
        self,
        *,
        views: Views | None = None,
        effort: PositiveFloat = 1.0,
        random_state: int | None = None,
    ) -> None:
        super().__init__(views=views, random_state=random_state)
        self.effort = effort

    def _fit(self, training: Training) -> Blend:
        blend = Blend(training.layout, effort=self.effort, random_state=training.seed)
        return blend.fit(training.X, training.y, training.groups)

    def diagnostics(self) -> Diagnostics:
        weights = dict(zip(("Regression", "Random forest"), self.model_.weights_, strict=True))
        return Diagnostics(weights={"Model weights": weights})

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

        alone = [variant("Each view alone", f"{view} alone", view) for view in views]
        return alone + [
            variant("Each view left out", f"Without {view}", *(v for v in views if v != view))
            for view in views
        ]


RECIPE = Auto
