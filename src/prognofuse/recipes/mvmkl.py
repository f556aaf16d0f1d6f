"""`mvmkl`: multi-view multiple-kernel learning."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt

from prognofuse.errors import InputError
from prognofuse.learn.core.data import Training
from prognofuse.learn.core.diagnostics import Diagnostics
from prognofuse.learn.core.encoding import Views
from prognofuse.learn.core.folds import Rows
from prognofuse.learn.kernel import TunedMKL
from prognofuse.learn.kernel.machine import BYTES_PER_PAIR
from prognofuse.learn.preparation import Preparation
from prognofuse.learn.resampling import Method, Resampler
from prognofuse.learn.search.baselines import Kind, baseline_in
from prognofuse.learn.selection import RecursiveElimination
from prognofuse.learn.selection.summary import selected_names
from prognofuse.recipes.base import Recipe, Variant

MAX_PATIENTS = 10_000
MAX_RESAMPLED_ROWS = 2 * MAX_PATIENTS
PUBLISHED_GAMMAS = (1.0, 0.1, 0.01)
BASELINES: dict[Kind, str] = {
    "logistic": "Logistic regression",
    "tree": "Decision tree",
    "network": "Neural network",
}


class MVMKL(Recipe):
    """Eliminate features, apply SMOTE, and fit an SVM to a learnt sum of one kernel per view.

    Parameters
    ----------
    n_features : int, default=None
        Columns to keep. By default the number is chosen by inner cross-validation.
    cautious : bool, default=True
        Drop columns only on evidence; see `RecursiveElimination`. Published: False.
    resampling : str, default="smote"
        See `Resampler`.
    k_neighbors : int, default=5
        SMOTE's neighbours.
    gammas : list of float, default=None
        One for each view, in order. By default they are searched; published: 1, 0.1, 0.01.
    lam : float, default=0.1
        EasyMKL's regularisation.
    C : float, default=None
        The SVM's cost of errors. By default it is searched; published: 10.
    n_splits : int, default=5
        Inner folds.
    """

    name = "mvmkl"
    title = "Multi-view multiple-kernel learning"
    summary = (
        "After recursive feature elimination and resampling, each view gets an RBF kernel. "
        "EasyMKL weighs the kernels, and an SVM on their sum is calibrated on held-out "
        "training patients."
    )
    source = "Yang, Zhang, Luo et al., on the prognosis of diffuse large B-cell lymphoma"

    def __init__(
        self,
        *,
        views: Views | None = None,
        n_features: PositiveInt | None = None,
        cautious: bool = True,
        resampling: Method = "smote",
        k_neighbors: PositiveInt = 5,
        gammas: list[PositiveFloat] | None = None,
        lam: Annotated[float, Field(gt=0, le=1)] = 0.1,
        C: PositiveFloat | None = None,
        n_splits: Annotated[int, Field(ge=2)] = 5,
        random_state: int | None = None,
    ) -> None:
        super().__init__(views=views, random_state=random_state)
        self.n_features = n_features
        self.cautious = cautious
        self.resampling = resampling
        self.k_neighbors = k_neighbors
        self.gammas = gammas
        self.lam = lam
        self.C = C
        self.n_splits = n_splits

    def check_size(self, n_rows: int, n_columns: int, class_counts: Sequence[int]) -> None:
        if n_rows > MAX_PATIENTS:
            resampled = len(class_counts) * max(class_counts)
            size = n_rows if self.resampling in ("none", "random-under") else resampled
            raise InputError(
                f"mvmkl takes at most {MAX_PATIENTS:,} patients, and there are {n_rows:,}.\n"
                "It compares every patient with every other, which would need about "
                f"{BYTES_PER_PAIR * size**2 / 1e9:,.1f} GB of memory for each fit.\n"
                "Leave mvmkl out of --models, or use a random sample of the patients."
            )
        n_views = len(self.views) if self.views else 1
        if self.gammas is not None and len(self.gammas) != n_views:
            raise InputError(
                f"mvmkl needs one gamma for each view: {n_views}, not {len(self.gammas)}.\n"
                "List them in the order of the views, or leave gammas out to have them searched."
            )

    def _fit(self, training: Training) -> TunedMKL:
        return self._machine(training, self.gammas)

    def _machine(self, training: Training, gammas: list[float] | None) -> TunedMKL:
        return TunedMKL(
            steps=[
                Preparation(training.layout, scaling="minmax"),
                RecursiveElimination(
                    self.n_features, cautious=self.cautious, n_splits=self.n_splits
                ),
                Resampler(
                    self.resampling, k_neighbors=self.k_neighbors, max_rows=MAX_RESAMPLED_ROWS
                ),
            ],
            views=list(training.layout.views.values()),
            gammas=gammas,
            lam=self.lam,
            C=self.C,
            n_splits=self.n_splits,
            random_state=training.seed,
        ).fit(training.X, training.y, training.groups)

    def _fit_variants(self, training: Training) -> list[Variant]:
        rows, seed = Rows.of(training), training.seed
        folds = self.model_.folds_
        unbalanced = self.model_.fit_in(folds.resampled_by(), rows, seed)
        single = TunedMKL(C=self.C)
        joined = [training.layout.columns()] * len(PUBLISHED_GAMMAS)
        multiple = TunedMKL(joined, gammas=PUBLISHED_GAMMAS, lam=self.lam, C=self.C)
        return [
            Variant("Resampling", "Without resampling", unbalanced),
            Variant("Resampling", "MVMKL", self.model_),
            *(
                Variant("Classifiers", label, baseline_in(folds, kind, rows, seed))
                for kind, label in BASELINES.items()
            ),
            Variant("Classifiers", "MVMKL", self.model_),
            Variant("Kernels", "Single-kernel SVM", single.fit_in(folds, rows, seed)),
            Variant("Kernels", "Multi-kernel SVM", multiple.fit_in(folds, rows, seed)),
            Variant("Kernels", "MVMKL", self.model_),
            *self._without_each_view(training),
        ]

    def _without_each_view(self, training: Training) -> Iterator[Variant]:
        """Selection is repeated too, since other views may make up for the one left out."""
        views = list(training.layout.views)
        if len(views) == 1:
            return
        for position, view in enumerate(views):
            layout = training.layout.only(*(other for other in views if other != view))
            gammas = self.gammas and [g for r, g in enumerate(self.gammas) if r != position]
            machine = self._machine(replace(training, layout=layout), gammas)
            yield Variant("Each view left out", f"Without {view}", machine)
        yield Variant("Each view left out", "MVMKL", self.model_)

    def diagnostics(self) -> Diagnostics:
        machine, layout = self.model_, self.encoder_.layout
        steps = machine.folds_.whole
        found = Diagnostics(
            weights={"Kernel weights": dict(zip(layout.views, machine.weights_, strict=True))},
            selected={"Recursive elimination": selected_names(steps, layout.names)},
            settings={"SVM cost (C)": machine.C_},
            notes=["A kernel weight is not an importance: even a view of noise can get the most."],
        )
        for view, gamma, weight in zip(
            layout.views, machine.gammas_, machine.weights_, strict=True
        ):
            if weight:
                found.settings[f"Gamma of {view}"] = float(gamma)
        return found


RECIPE = MVMKL
