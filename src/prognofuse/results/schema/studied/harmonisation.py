"""What ComBat did to one view, and the batch effect before and after it."""

from prognofuse.results.schema.base import Number, Part

NOTABLE_SHARE = 0.1


class BatchEffect(Part):
    """In held-out patients, whose values were harmonised by a fit to the others."""

    # Over the features, the percentiles 0, 5, ..., 100 of the share of variance between batches.
    shares: list[float]
    n_notable: int  # features in which that share is above `NOTABLE_SHARE`
    auc: Number  # of a forest that names the batch from the view; each batch against the rest

    @property
    def median(self) -> float:
        return self.shares[len(self.shares) // 2]


class CovariateTerm(Part):
    """A number that enters the conversions, or the indicator of one `level` of a category."""

    column: str
    level: str | None = None
    levels: list[str] = []  # all of the category's
    fills: list[float]  # what an empty cell counts as, in each batch


class Conversion(Part):
    """A value x of the i-th batch becomes `shift[i] + scale[i] * x`; if `logged`, as logarithms.

    With `slopes`, add `1 - scale[i]` times their sum of products with `Harmonisation.terms`.
    """

    column: str
    logged: bool
    shift: list[float]
    scale: list[float]
    slopes: list[float] = []


class Batched(Part):
    """One cohort's patients who have the view."""

    counts: list[int]  # in the order of `Harmonisation.batches`
    n_unadjusted: int  # Their batch is empty, too small or unseen.


class Harmonisation(Part):
    """It describes the saved models. No batch of fewer than five patients is named."""

    batch: str  # its column
    batches: list[str]  # Empty if too few had values, so that nothing was changed.
    covariates: list[str] = []  # whose effects on the features were preserved
    terms: list[CovariateTerm] = []  # Empty unless a patient's own values enter the conversions.
    reference: str | None = None
    mean_only: bool = False
    development: Batched
    tests: dict[str, Batched] = {}  # by test cohort, as the tested model met them
    n_columns: int  # that reached this step
    n_harmonised: int
    n_logged: int
    n_folds: int = 0
    before: BatchEffect | None = None
    after: BatchEffect | None = None
    conversions: list[Conversion] = []  # of the features that a printed equation or score reads
