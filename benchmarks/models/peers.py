"""What a researcher could install instead. Each peer runs in an environment of its own."""

import tempfile
from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

REQUIREMENTS = {
    "ridge": ("scikit-learn>=1.8,<2", "pandas"),
    "forest": ("scikit-learn>=1.8,<2", "pandas"),
    "autogluon": ("autogluon.tabular[lightgbm,catboost]==1.6.3", "xgboost-cpu"),
}


def prepared(
    classifier: BaseEstimator, train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame
) -> np.ndarray:
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    preparation = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")), remainder=categories
    )
    return make_pipeline(preparation, classifier).fit(train, y).predict_proba(test)


def ridge(train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame) -> np.ndarray:
    classifier = LogisticRegressionCV(
        Cs=np.logspace(-4, 2, 13),
        l1_ratios=(0,),
        scoring="neg_log_loss",
        max_iter=1000,
        use_legacy_attributes=False,
    )
    return prepared(classifier, train, y, test)


def forest(train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame) -> np.ndarray:
    return prepared(RandomForestClassifier(500, min_samples_leaf=3, random_state=0), train, y, test)


def autogluon(train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame) -> np.ndarray:
    from autogluon.tabular import TabularPredictor

    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor("_y", eval_metric="log_loss", path=folder, verbosity=0)
        predictor.fit(
            train.assign(_y=y),
            hyperparameters={name: {} for name in ("GBM", "XGB", "CAT", "RF", "XT", "LR")},
            num_bag_folds=5,
            time_limit=30,
            num_cpus=1,
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
        )
        return predictor.predict_proba(test).sort_index(axis=1).to_numpy()


PEERS: dict[str, Callable[..., np.ndarray]] = {
    "ridge": ridge,
    "forest": forest,
    "autogluon": autogluon,
}
