"""`signature`: a LASSO score for each wide view, in a classical model with the clinical columns."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Annotated

import pandas as pd
from pydantic import Field, NonNegativeInt, PositiveInt

from prognofuse.errors import InputError
from prognofuse.learn.classical.names import columns_meant
from prognofuse.learn.core.data import Floats, Layout, Training
from prognofuse.learn.core.diagnostics import Diagnostics
from prognofuse.learn.core.encoding import layout_by_name
from prognofuse.learn.lasso.nested import Rule
from prognofuse.learn.signature.estimator import SignatureRegression
from prognofuse.learn.signature.summary import kept_columns, score_summary
from prognofuse.learn.signature.views import clinical_within, narrow_columns, set_apart, wide_views
from prognofuse.messages import Fix, Message, label, message
from prognofuse.messages.validation import suggest_choice
from prognofuse.recipes.base import Variant
from prognofuse.recipes.classical import MOST_PARAMETERS, ClassicalSettings, Names
from prognofuse.recipes.classifier import ClassRecipe
from prognofuse.recipes.parameters import with_parameters


@with_parameters
class Signature(ClassicalSettings):
    """Two stages, for either kind of outcome."""

    name = "signature"
    always_compares = True

    wide: Names | None = None  # The views that become scores; by default, by their headers.
    wide_above: PositiveInt | None = None
    clinical: Names | None = None  # Columns of wide views that stay out of the scores.
    rule: Rule = "min"
    min_features: NonNegativeInt = 0
    n_splits: Annotated[int, Field(ge=3, le=20)] | None = None

    def check_study(self, frame: pd.DataFrame, counts: Sequence[int]) -> None:
        table = self.read(frame)
        narrow, n_scores = self._second_stage(table.encoder.layout, len(counts))
        if why := self._overload(narrow, table, counts, n_scores):
            self._refuse(why)

    def count_parameters(self, frame: pd.DataFrame, n_classes: int) -> int:
        """Names decide which columns become scores, so only the others are read."""
        narrow, n_scores = self._second_stage(layout_by_name(frame, self.views), n_classes)
        if not narrow.views:
            return n_scores
        second = copy(self).set_params(views=None, reference=None)
        table = second.read(frame[[narrow.names[j] for j in narrow.columns()]])
        return second._width(table.encoder.layout, table) + n_scores

    def _second_stage(self, layout: Layout, n_classes: int) -> tuple[Layout, int]:
        """The columns that enter the regression as they are, and how many scores may join them."""
        layout, wide = self._arrange(layout)
        narrow = layout.only(*(view for view in layout.views if view not in wide))
        return narrow, len(wide) * (n_classes if n_classes > 2 else 1)

    def _refuse(self, why: Message) -> None:
        raise InputError("signature.too_many", why=why, setting="models", fix=Fix("exclude"))

    def _arrange(self, layout: Layout, after: Layout | None = None) -> tuple[Layout, list[str]]:
        """The layout in which the clinical columns have left the wide views, and those views.

        The table's own `layout` decides, whatever a step leaves of it in the layout `after`.
        """
        named = {"forced": self.forced, "splines": self.splines, "clinical": self.clinical}
        apart = [name for each in named.items() for name in columns_meant(layout, *each)]
        for view in self.wide or ():
            if view not in layout.views:
                hint = suggest_choice(view, layout.views)
                raise InputError("signature.unknown_view", view=view, hint=hint)
        wide = wide_views(layout, self.wide_above) if self.wide is None else self.wide
        if self.clinical is None:
            apart += clinical_within(layout, wide)
        layout = set_apart(after or layout, apart)
        return layout, [view for view in layout.views if view in wide]

    def _fit(self, training: Training) -> SignatureRegression:
        layout, wide = self._arrange(self.encoder_.layout, training.layout)
        if (n := len(narrow_columns(layout, wide))) > MOST_PARAMETERS:
            self._refuse(message("classical.too_wide", n=n, most=MOST_PARAMETERS))
        model = SignatureRegression(
            layout=layout,
            wide=wide,
            regression=self._regression(layout, self.encoder_, training.seed),
            rule=self.rule,
            min_features=self.min_features,
            n_splits=self.n_splits,
            random_state=training.seed,
        )
        return model.fit(training.X, training.y, training.groups)

    def _fit_variants(self, training: Training) -> list[Variant]:
        """The clinical columns alone, and the scores alone, where there are both."""
        model: SignatureRegression = self.model_
        if not (model.wide and len(model.clinical_)):
            return []
        alone = {
            label("label.clinical_model"): model.clinical_alone(),
            label("label.signature_model"): model.scores_alone(),
        }
        return [Variant(label("label.signature_models"), row, each) for row, each in alone.items()]

    def out_of_fold_scores(self) -> dict[str, Floats]:
        return {score.name: score.out_of_fold for score in self.model_.kept_}

    def diagnostics(self) -> Diagnostics:
        model: SignatureRegression = self.model_
        found = self._describe(model.combined_.regression)
        for view in model.wide:
            scores = [score for score in model.scores_ if score.features.view == view]
            kept = [name for score in scores for name in kept_columns(score, model.layout.names)]
            found.selected[label("label.selected_by.lasso", view=view)] = list(dict.fromkeys(kept))
            if all(score.lack for score in scores):
                found.notes.append(label("label.no_score", view=view))
        return found

    def saved_diagnostics(self) -> Diagnostics:
        model: SignatureRegression = self.model_
        names, regression = model.layout.names, model.combined_.regression
        levels = {name: column.rule.levels for name, column in self.encoder_.columns.items()}
        scores, allowances = [], {}
        for score in model.scores_:
            summary = score_summary(score, names, levels)
            summary["n_columns"] = len(model.layout.columns(score.features.view))
            if score.lack is None:
                alone, adjusted = (model.allowance(score, adjusted=each) for each in (False, True))
                allowances[score.name] = {"univariable": alone, "multivariable": adjusted}
                summary |= {"widening": adjusted.widening, "permutation_p": adjusted.least_p}
            scores.append(summary)
        signature = {
            "rule": model.rule,
            "min_features": model.min_features,
            "n_inner_folds": model.n_splits_,
            "clinical": [names[column] for column in model.clinical_],
            "scores": scores,
        }
        tables = regression.tables(allowances) if regression.candidates_ else {}
        return replace(self.diagnostics(), regression=tables, signature=signature)


@with_parameters
class SignatureLogistic(Signature, ClassRecipe):
    """Logistic LASSO, then logistic regression; multinomial for more than two classes."""


RECIPE = SignatureLogistic
