"""Small studies, run without the study package."""

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedStratifiedKFold

from prognofuse import make_model
from prognofuse.cohort import load_cohort
from prognofuse.results.explanation.importance import fold_importance
from prognofuse.results.folds import FoldResult, RecipeRun
from prognofuse.results.schema import RecipeInfo
from prognofuse.settings import CohortSpec
from tests.support import simulate_patients


def patient_table(n=300, seed=0, n_classes=2):
    frame, y, _ = simulate_patients(n, seed, n_classes)
    ids = [f"case-{seed}-{i:05}" for i in range(n)]
    return pd.concat([pd.Series(ids, name="patient_id"), frame], axis=1).assign(outcome=y)


def cohort_of(table, **spec):
    spec = {"outcome": "outcome", "views": {"dose": ["dose_*"]}, **spec}
    return load_cohort(CohortSpec.parse(spec), {"clinical": table})


def fit(cohort, rows):
    kind = cohort.outcome.target.kind
    recipe = make_model("logistic", kind=kind, views=cohort.views, random_state=0, penalty=3.0)
    recipe.fit(cohort.frame.iloc[rows], **cohort.outcome.take(rows).fit_arguments())
    return recipe.to_model(cohort.columns, cohort.outcome.target)


def fit_fold(cohort, train, test, repeat=0, fold=0, importance=False):
    model = fit(cohort, train)
    shares = cohort.outcome.take(train).reference()
    costs = fold_importance(model, cohort, train, test, 0) if importance else {}
    risks = model.predict_target(cohort.frame.iloc[test])
    return FoldResult(repeat, fold, test, risks, shares, len(train), 0.1, importance=costs)


def cross_validate(cohort, repeats=2):
    splits = RepeatedStratifiedKFold(n_splits=3, n_repeats=repeats, random_state=0)
    strata = cohort.outcome.strata()
    folds = [
        fit_fold(cohort, train, test, *divmod(index, 3), importance=index < 3)
        for index, (train, test) in enumerate(splits.split(strata, strata))
    ]
    model = fit(cohort, np.arange(len(strata)))
    return RecipeRun(
        "logistic",
        RecipeInfo(title="Logistic regression"),
        {"cross_validation": folds},
        model=model,
    )
