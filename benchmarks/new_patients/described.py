"""What a model file would know of a cohort, without the cost of a study."""

import numpy as np
import pandas as pd

from prognofuse.cohort import load_cohort
from prognofuse.outcomes.target import Target
from prognofuse.predictor import Model
from prognofuse.predictor.nodes import Prepare
from prognofuse.results.model_card import ModelCard, sketch_cohort, summarise_columns
from prognofuse.results.withheld import Shareable
from prognofuse.settings import CohortSpec


def described(**views: pd.DataFrame) -> tuple[Model, ModelCard]:
    """The inputs, ranges and card of a model that predicts nothing. Views share their rows."""
    n = len(next(iter(views.values())))
    ids = [f"P{i}" for i in range(n)]
    frames = {name: view.assign(patient_id=ids) for name, view in views.items()}
    frames["outcome"] = pd.DataFrame({"patient_id": ids, "outcome": np.arange(n) % 2})
    cohort = Shareable.of(load_cohort(CohortSpec(outcome="outcome"), frames))
    numbers = cohort.frame.select_dtypes("number")
    model = Model.model_construct(
        columns=cohort.columns,
        root=Prepare.model_construct(
            source=np.flatnonzero(cohort.frame.columns.isin(numbers)),
            level=np.full(numbers.shape[1], -1),
            fill=numbers.median().to_numpy(),
        ),
        target=Target.of_classes("01"),
        ranges=dict(zip(numbers, zip(numbers.min(), numbers.max(), strict=True), strict=True)),
    )
    columns = summarise_columns(cohort, list(cohort.columns))
    sketch = sketch_cohort(cohort, model, columns)
    return model, ModelCard.model_construct(n_patients=n, columns=columns, sketch=sketch)
