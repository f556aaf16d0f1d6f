"""`h-mcf`: hierarchical multi-criteria fusion."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal, get_args

import numpy as np
from pydantic import AfterValidator, Field, NonNegativeFloat, PositiveFloat, PositiveInt
from xgboost import XGBClassifier

from prognofuse.errors import InputError
from prognofuse.learn.calibrated import Recalibrated
from prognofuse.learn.core.data import MAX_FOREST_ROWS, Training
from prognofuse.learn.core.diagnostics import Diagnostics
from prognofuse.learn.core.folds import Folds
from prognofuse.learn.core.panel import Panel
from prognofuse.learn.forest import Forest
from prognofuse.learn.fusion import HierarchicalFusion, Rule, fuse, fuse_views
from prognofuse.learn.kernel import KernelSVM
from prognofuse.learn.neighbours import NearestNeighbours
from prognofuse.learn.preparation import Preparation
from prognofuse.learn.selection import FCBF, LassoSelector, ReliefF, Selector, TraceRatio
from prognofuse.learn.selection.summary import lasso_summary, selected_names
from prognofuse.learn.stacking import Stack
from prognofuse.learn.voting import Average, Plurality
from prognofuse.messages import label
from prognofuse.recipes.base import Variant
from prognofuse.recipes.classifier import ClassRecipe
from prognofuse.recipes.parameters import TwoOrMore, with_parameters
from prognofuse.recipes.presentation import Presentation

SelectorKind = Literal["lasso", "fcbf", "trace-ratio", "relieff"]
ACCURACY_RULES: tuple[Rule, ...] = ("wf1", "wf2", "wf3")
_FourWeights = Annotated[list[NonNegativeFloat], Field(min_length=4, max_length=4)]


def selector_names() -> dict[str, str]:
    """Each kind of selector's row in the comparison."""
    names = ("LASSO", "FCBF", label("label.trace_ratio"), "ReliefF")
    return dict(zip(get_args(SelectorKind), names, strict=True))


def _not_all_zero(weights: list[float]) -> list[float]:
    if not any(weights):
        raise InputError("recipe.h-mcf.zero_weights")
    return weights


@with_parameters
class HMCF(ClassRecipe):
    """In each view, select features and fuse five classifiers; then fuse the views."""

    name = "h-mcf"
    presentation = Presentation(
        ("accuracy", "specificity", "sensitivity"), roc=("label.fusion_strategies",)
    )
    max_rows = MAX_FOREST_ROWS
    described: ClassVar = {"recalibrate": [True]}

    selector: SelectorKind = "lasso"
    penalty: PositiveFloat | None = None  # The LASSO's; by default chosen in inner folds.
    n_features: PositiveInt = 10  # Columns of a view that the trace ratio and ReliefF keep.
    weighting: Rule = "topsis"
    # How much accuracy, AUC, specificity and sensitivity count; equally by default.
    criterion_weights: Annotated[_FourWeights, AfterValidator(_not_all_zero)] | None = None
    n_trees: PositiveInt = 100  # Of the random forest. XGBoost gets half as many rounds.
    n_splits: TwoOrMore = 5  # Inner folds.
    recalibrate: bool = True  # Published: False, which gives the fused score itself.

    def _fit(self, training: Training) -> Any:
        self._other_selections: dict[str, Average] = {}
        layout = training.layout
        self.fusion_ = HierarchicalFusion(
            list(self.classifiers(training).items()),
            views={view: Preparation(layout, view) for view in layout.views},
            steps=[self.make_selector(self.selector)],
            rule=self.weighting,
            criterion_weights=self.criterion_weights,
            n_splits=self.n_splits,
            random_state=training.seed,
        ).fit(training.X, training.y, training.groups)
        return self._as_risk(self.fusion_.model_)

    def _as_risk(self, fused: Average | Plurality) -> Any:
        if not self.recalibrate:
            return fused
        return Recalibrated.votes(fused, fused.held_out, fused.panel.y)

    def _alone(self, panel: Panel, name: str) -> Any:
        return self._as_risk(Average(panel.only(name), np.ones(1)))

    def make_selector(self, kind: str) -> Selector:
        """One of the four selectors, unfitted."""
        return {
            "lasso": LassoSelector(self.penalty, n_splits=self.n_splits),
            "fcbf": FCBF(),
            "trace-ratio": TraceRatio(self.n_features),
            "relieff": ReliefF(self.n_features),
        }[kind]

    def classifiers(self, training: Training) -> dict[str, Any]:
        """The five classifiers, unfitted. Leaves grow with the cohort, to keep risks smooth."""
        leaf, seed = max(2, round(len(training.y) ** 0.5 / 2)), training.seed
        return {
            label("label.svm"): KernelSVM(random_state=seed),
            label("label.tree"): Forest(
                mode="tree", max_depth=5, min_samples_leaf=2 * leaf, random_state=seed
            ),
            label("label.neighbours"): NearestNeighbours(),
            label("label.forest"): Forest(self.n_trees, min_samples_leaf=leaf, random_state=seed),
            "XGBoost": XGBClassifier(
                n_estimators=max(1, self.n_trees // 2),
                max_depth=2,
                learning_rate=0.1,
                max_bin=64,
                n_jobs=1,
                random_state=seed,
            ),
        }

    def _fit_variants(self, training: Training) -> list[Variant]:
        return [
            *self._by_selector(training),
            *self._by_weighting(),
            *self._by_single_view(),
            *self._by_strategy(training),
        ]

    def _by_selector(self, training: Training) -> Iterator[Variant]:
        others = [kind for kind in selector_names() if kind != self.selector]
        fusions = self.fusion_.reselected(list(map(self.make_selector, others)), training)
        self._other_selections = dict(zip(others, fusions, strict=True))
        for kind, name in selector_names().items():
            other = self._other_selections.get(kind)
            model = self.model_ if other is None else self._as_risk(other)
            yield Variant(label("label.selectors"), name, model)

    def _by_weighting(self) -> Iterator[Variant]:
        table = label("label.weighting_rules")
        yield Variant(table, "H-MCF", self.model_)
        for rule in ACCURACY_RULES:
            views = {view: fuse(panel, rule) for view, panel in self.fusion_.panels_.items()}
            yield Variant(table, rule.upper(), self._as_risk(fuse_views(views, rule)))

    def _by_single_view(self) -> Iterator[Variant]:
        table = label("label.single_views")
        for view, panel in self.fusion_.panels_.items():
            for name in panel.models:
                yield Variant(table, name, self._alone(panel, name), view)
            fused = fuse(panel, self.weighting, self.criterion_weights)
            yield Variant(table, label("label.decision_fusion"), self._as_risk(fused), view)
        yield Variant(table, "H-MCF", self.model_, label("label.all_views"))

    def _by_strategy(self, training: Training) -> Iterator[Variant]:
        table = label("label.fusion_strategies")
        keys = {label("label.forest"): "label.s1_forest", "XGBoost": "label.s1_xgboost"}
        members = [(name, self.classifiers(training)[name]) for name in keys]
        steps, seed = (
            [Preparation(training.layout), self.make_selector(self.selector)],
            training.seed,
        )
        if self.recalibrate:
            folds = Folds.fit(steps, training, self.n_splits, seed)
        else:
            folds = Folds.none(steps, training, seed)
        on_joined_views = Panel.fit(members, folds, training, seed)
        for name, key in keys.items():
            yield Variant(table, label(key), self._alone(on_joined_views, name))
        pairs = Panel.join(self.fusion_.panels_)
        yield Variant(table, label("label.s2_vote"), self._as_risk(Plurality(pairs, pairs.shares)))
        yield Variant(table, label("label.s2_average"), self._as_risk(fuse(pairs, "wf1")))
        yield Variant(table, label("label.s2_stacking"), Stack.fit(pairs))
        yield Variant(table, "H-MCF", self.model_)

    def diagnostics(self) -> Diagnostics:
        found, names = Diagnostics(), self.view_steps_.layout.names
        found.weights[label("label.view_weights")] = self.fusion_.view_weights_
        for view, panel in self.fusion_.panels_.items():
            title = label("label.classifier_weights", view=view)
            found.weights[title] = self.fusion_.classifier_weights_[view]
            found.selected[view] = selected_names(panel.steps, names)
            if panel.steps.transformers[-1].fell_back_:
                found.notes.append(label("label.none_selected_in", view=view))
            if self.selector == "lasso" and self.penalty is None:
                found.lasso_paths[view] = lasso_summary(panel.steps, names)
        for kind, fusion in self._other_selections.items():
            for view, average in fusion.panel.models.items():
                title = label(f"label.selected_by.{kind}", view=view)
                found.selected[title] = selected_names(average.panel.steps, names)
        return found


RECIPE = HMCF
