"""An estimator behind its `Preparation`."""

from dataclasses import replace
from typing import Any, NamedTuple

from prognofuse.learn.core.data import Floats, Rows
from prognofuse.learn.preparation import Preparation
from prognofuse.predictor.nodes import Node, chain


class Prepared(NamedTuple):
    """Every study fits one, and a pipeline of scikit-learn's would take long to import."""

    preparation: Preparation
    estimator: Any

    def predict_proba(self, X: Floats) -> Floats:
        return self.estimator.predict_proba(self.preparation.transform(X))

    def to_node(self) -> Node:
        return chain(self.preparation.to_node(), self.estimator.to_node())


def prepared_rows(preparation: Preparation, rows: Rows) -> Rows:
    """Fit the preparation to the rows, and return them as it prepares them."""
    return replace(rows, X=preparation.fit_transform(rows.X, groups=rows.groups))
