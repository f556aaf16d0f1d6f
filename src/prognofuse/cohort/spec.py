"""What the user says about the tables."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from prognofuse.tables.values.rules import Kind, Mark


class CohortSpec(BaseModel):
    """Which files to read, and the role of their columns.

    `exclude`, `keep`, the keys of `types` and the patterns of `views` are headers, in which `*`
    stands for any text; `view:header` picks one table's. `missing` holds codes for every column
    (``"999"``) or for some (``"age=999"``).
    """

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    files: list[Path] = Field(default_factory=list)
    outcome: str
    positive: str | None = None
    time: str | None = None
    horizon: float | None = Field(None, gt=0, allow_inf_nan=False)
    id: str | None = None
    group: str | None = None
    site: str | None = None
    split: str | None = None
    exclude: list[str] = Field(default_factory=list)
    keep: list[str] = Field(default_factory=list)
    views: dict[str, list[str]] = Field(default_factory=dict)
    types: dict[str, Kind] = Field(default_factory=dict)
    missing: list[str] = Field(default_factory=list)
    encoding: str | None = None
    decimal: Mark | None = None

    @field_validator("positive", mode="before")
    @classmethod
    def _truth_as_text(cls, value: object) -> object:
        return str(value) if isinstance(value, bool) else value

    @model_validator(mode="after")
    def _time_with_horizon(self) -> Self:
        if self.time is not None and self.horizon is None:
            raise ValueError(
                "--time needs a horizon: the time by which the event is predicted.\n"
                "Add it in the column's units, as in --horizon 24 for 24 months."
            )
        if self.horizon is not None and self.time is None:
            raise ValueError("--horizon needs the column of follow-up times.\nName it with --time.")
        return self
