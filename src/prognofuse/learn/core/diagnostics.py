"""What one fit tells the report about itself. Keys are English titles and labels."""

from pydantic import BaseModel, ConfigDict


class LassoPath(BaseModel):
    """Coefficients along falling penalties, for the columns that ever enter."""

    penalties: list[float]
    coefficients: dict[str, list[float]]
    chosen: float


class Diagnostics(BaseModel):
    """Nothing here may describe a single patient."""

    model_config = ConfigDict(extra="forbid")

    weights: dict[str, dict[str, float]] = {}  # title -> label -> weight
    selected: dict[str, list[str]] = {}  # title -> input columns
    searches: dict[str, list[float]] = {}  # title -> best fitness after each round
    settings: dict[str, bool | int | float | str] = {}  # what the fit chose
    seconds: dict[str, float] = {}  # CPU time of each stage
    notes: list[str] = []
    lasso_paths: dict[str, LassoPath] = {}  # by view
