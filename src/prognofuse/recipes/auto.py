"""`auto`: the default model."""

import time
from dataclasses import replace
from typing import Any

from sklearn.pipeline import make_pipeline

from prognofuse.learn.blend import Blend
from prognofuse.learn.data import Training
from prognofuse.learn.preparation import Preparation
from prognofuse.learn.splits import fit_with_groups
from prognofuse.recipes.base import Recipe, Variant


class Auto(Recipe):
    """Penalised regressions and trees, averaged."""

    name = "auto"
    title = "Automatic ensemble"
    summary = "A weighted average of penalised regressions and tree ensembles."

    def _fit(self, training: Training) -> Any:
        model = make_pipeline(Preparation(training.layout), Blend(random_state=training.seed))
        return fit_with_groups(model, training.X, training.y, training.groups)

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
