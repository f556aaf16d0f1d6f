"""`logistic`: the plain model that every other recipe has to beat."""

from pydantic import PositiveFloat
from sklearn.pipeline import Pipeline, make_pipeline

from prognofuse.learn.core.data import Training
from prognofuse.learn.core.diagnostics import Diagnostics
from prognofuse.learn.core.encoding import Views
from prognofuse.learn.core.splits import fit_with_groups
from prognofuse.learn.preparation import Preparation
from prognofuse.learn.ridge import RidgeLogistic
from prognofuse.recipes.base import Recipe


class Logistic(Recipe):
    """Ridge logistic regression on the joined views.

    Parameters
    ----------
    penalty : float, default=None
        A fixed ridge penalty. By default it is chosen by inner log loss.
    """

    name = "logistic"
    title = "Ridge logistic regression"
    summary = (
        "Logistic regression on all views joined, with a ridge penalty chosen by inner "
        "cross-validation."
    )

    def __init__(
        self,
        *,
        views: Views | None = None,
        penalty: PositiveFloat | None = None,
        random_state: int | None = None,
    ) -> None:
        super().__init__(views=views, random_state=random_state)
        self.penalty = penalty

    def _fit(self, training: Training) -> Pipeline:
        model = make_pipeline(
            Preparation(training.layout),
            RidgeLogistic(penalty=self.penalty, random_state=training.seed),
        )
        return fit_with_groups(model, training.X, training.y, training.groups)

    def diagnostics(self) -> Diagnostics:
        return Diagnostics(settings={"Ridge penalty": self.model_[-1].penalty_})


RECIPE = Logistic
