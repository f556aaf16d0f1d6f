"""`h-mcf`: hierarchical multi-criteria fusion."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, NonNegativeFloat, PositiveFloat, PositiveInt
from xgboost import XGBClassifier

from prognofuse.learn.core.data import Training
from prognofuse.learn.core.diagnostics import Diagnostics
from prognofuse.learn.core.encoding import Views
from prognofuse.learn.core.folds import Rows, Steps
from prognofuse.learn.core.panel import Member, Panel
from prognofuse.learn.core.splits import fit_with_groups
from prognofuse.learn.forest import Forest
from prognofuse.learn.fusion import HierarchicalFusion, Rule, fuse, fuse_views
from prognofuse.learn.kernel import KernelSVM
from prognofuse.learn.neighbours import NearestNeighbours
from prognofuse.learn.preparation import Preparation
from prognofuse.learn.selection import FCBF, LassoSelector, ReliefF, Selector, TraceRatio
from prognofuse.learn.selection.summary import lasso_summary, selected_names
from prognofuse.learn.stacking import Stack
from prognofuse.learn.voting import Average, Plurality
from prognofuse.recipes.base import Recipe, Variant

SELECTORS = {"lasso": "LASSO", "fcbf": "FCBF", "trace-ratio": "Trace ratio", "relieff": "ReliefF"}
ACCURACY_RULES: tuple[Rule, ...] = ("wf1", "wf2", "wf3")
_FourWeights = Annotated[list[NonNegativeFloat], Field(min_length=4, max_length=4)]


def _not_all_zero(weights: list[float]) -> list[float]:
    if not any(weights):
        raise ValueError("at least one weight must be above 0")
    return weights


class HMCF(Recipe):
    """In each view, select features and fuse five classifiers; then fuse the views.

    Parameters
    ----------
    selector : {"lasso", "fcbf", "trace-ratio", "relieff"}, default="lasso"
    penalty : float, default=None
        The LASSO's penalty. By default it is chosen by inner cross-validation.
    n_features : int, default=10
        How many columns of a view the trace ratio and ReliefF keep.
    weighting : {"topsis", "strict-topsis", "additive", "wf1", "wf2", "wf3"}, default="topsis"
        See `WeightedFusion`.
    criterion_weights : four floats, default=None
        How much accuracy, AUC, specificity and sensitivity count; equally by default.
    n_trees : int, default=100
        Trees of the random forest. XGBoost gets half as many rounds.
    n_splits : int, default=5
        Inner folds.
    """

    name = "h-mcf"
    title = "Hierarchical multi-criteria fusion"
    summary = (
        "In each view, features are selected and five classifiers (SVM, decision tree, nearest "
        "neighbours, random forest, XGBoost) are averaged; then the views are averaged. The "
        "weights come from scores in inner cross-validation."
    )
    source = "He, Wang, Li and Zhen, J South Med Univ 2019;39:972"

    def __init__(
        self,
        *,
        views: Views | None = None,
        selector: Literal["lasso", "fcbf", "trace-ratio", "relieff"] = "lasso",
        penalty: PositiveFloat | None = None,
        n_features: PositiveInt = 10,
        weighting: Rule = "topsis",
        criterion_weights: Annotated[_FourWeights, AfterValidator(_not_all_zero)] | None = None,
        n_trees: PositiveInt = 100,
        n_splits: Annotated[int, Field(ge=2)] = 5,
        random_state: int | None = None,
    ) -> None:
        super().__init__(views=views, random_state=random_state)
        self.selector = selector
        self.penalty = penalty
        self.n_features = n_features
        self.weighting = weighting
        self.criterion_weights = criterion_weights
        self.n_trees = n_trees
        self.n_splits = n_splits

    def _fit(self, training: Training) -> HierarchicalFusion:
        self._other_selections: dict[str, Average] = {}
        layout = training.layout
        return HierarchicalFusion(
            list(self.classifiers(training).items()),
            views={view: Preparation(layout, view) for view in layout.views},
            steps=[self.make_selector(self.selector)],
            rule=self.weighting,
            criterion_weights=self.criterion_weights,
            n_splits=self.n_splits,
            random_state=training.seed,
        ).fit(training.X, training.y, training.groups)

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
            "SVM": KernelSVM(random_state=seed),
            "Decision tree": Forest(
                mode="tree", max_depth=5, min_samples_leaf=2 * leaf, random_state=seed
            ),
            "Nearest neighbours": NearestNeighbours(),
            "Random forest": Forest(self.n_trees, min_samples_leaf=leaf, random_state=seed),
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
        others = {label: kind for kind, label in SELECTORS.items() if kind != self.selector}
        selectors = [self.make_selector(kind) for kind in others.values()]
        fusions = self.model_.reselected(selectors, Rows.of(training))
        self._other_selections = dict(zip(others, fusions, strict=True))
        for label in SELECTORS.values():
            model = self._other_selections.get(label, self.model_)
            yield Variant("Feature selectors", label, model)

    def _by_weighting(self) -> Iterator[Variant]:
        yield Variant("Weighting rules", "H-MCF", self.model_)
        for rule in ACCURACY_RULES:
            yield Variant("Weighting rules", rule.upper(), fuse_views(self.model_.panels_, rule))

    def _by_single_view(self) -> Iterator[Variant]:
        table = "Single views and classifiers"
        for view, panel in self.model_.panels_.items():
            for name in panel.models:
                yield Variant(table, name, panel.member(name), view)
            fused = fuse(panel, self.weighting, self.criterion_weights)
            yield Variant(table, "Decision fusion", fused, view)
        yield Variant(table, "H-MCF", self.model_, "All views")

    def _by_strategy(self, training: Training) -> Iterator[Variant]:
        table = "Fusion strategies"
        rows = Rows.of(training)
        selection = [Preparation(training.layout), self.make_selector(self.selector)]
        joined = Steps.fit(selection, rows, training.seed)
        for name in ("Random forest", "XGBoost"):
            model = fit_with_groups(self.classifiers(training)[name], *joined.training(rows))
            yield Variant(table, f"S1: {name}", Member(joined, model))
        pairs = Panel.join(self.model_.panels_)
        yield Variant(table, "S2: Plurality vote", Plurality(pairs, pairs.shares))
        yield Variant(table, "S2: Weighted average", fuse(pairs, "wf1"))
        yield Variant(table, "S2: Stacking", Stack.fit(pairs))
        yield Variant(table, "H-MCF", self.model_)

    def diagnostics(self) -> Diagnostics:
        found, names = Diagnostics(), self.encoder_.layout.names
        found.weights["View weights"] = self.model_.view_weights_
        for view, panel in self.model_.panels_.items():
            found.weights[f"Classifier weights in {view}"] = self.model_.classifier_weights_[view]
            found.selected[view] = selected_names(panel.steps, names)
            if panel.steps.transformers[-1].fell_back_:
                found.notes.append(f"Nothing was selected in {view}, so the best few were kept.")
            if self.selector == "lasso" and self.penalty is None:
                found.lasso_paths[view] = lasso_summary(panel.steps, names)
        for label, fusion in self._other_selections.items():
            for view, average in fusion.panel.models.items():
                found.selected[f"{view} ({label})"] = selected_names(average.panel.steps, names)
        return found


RECIPE = HMCF
