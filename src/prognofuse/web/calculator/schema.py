"""What the API takes and gives. The descriptions here become its documentation."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, StrictBool, StrictStr

from prognofuse.results.schema import Estimate, Scheme
from prognofuse.tables.values.rules import Kind, Mark

Value = StrictBool | FiniteFloat | Annotated[StrictStr, Field(max_length=1000)] | None
ByClass = dict[str, float]


class Documented(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, extra="forbid")


class Wording(Documented):
    """A text in English and in Chinese."""

    en: str
    zh: str


class Message(Wording):
    """A note or a refusal, under a code that programs can test."""

    code: str
    places: list[dict[str, Any]]
    """What it is about: each has a `source` table, a `column`, `rows` and a `setting`."""
    fixes: list[dict[str, Any]]
    """What would cure it: each has a `setting`, and a `value` unless that is yours to choose."""


class Input(Documented):
    """One input of the model."""

    key: str
    """Its name in requests: the column's, or view:column if two views share that."""
    view: str
    name: str
    """The header under which a table holds it."""
    kind: Kind
    choices: list[str]
    """A category's levels."""
    range: tuple[float, float] | None
    """A number's least and greatest value in training."""
    codes: list[str]
    """A number's values in training, if they were a few whole ones."""
    unit: str


class Development(Documented):
    """What the study recorded of the model."""

    outcome: str
    time: str | None
    """The follow-up column, if the outcome is the event by `horizon`."""
    horizon: float | None
    n_patients: int
    rates: ByClass
    """Each class's share of the patients. These are the cut-offs."""
    validation: Scheme
    performance: dict[str, Estimate]
    """Validated measures, such as auc and brier, with 95% intervals."""
    n_recalibration: int | None
    """If set, `rates` and `performance` come from so many patients of another cohort."""


class ModelDescription(Documented):
    """Everything that a form needs."""

    method: Wording
    made_by: str
    """The version of Prognofuse that saved the model."""
    classes: list[str]
    event: str | None
    """Of two classes, the one that is the event."""
    development: Development | None
    """Null for a model that was saved outside a study, and so was not validated by one."""
    inputs: list[Input]
    max_upload_bytes: int


class Patient(Documented):
    """One patient."""

    model_config = ConfigDict(strict=True)

    values: dict[str, Value]
    """Every input by its key, null if not known. Text is read like a table's cell. Other keys
    are ignored."""
    each_input: bool = False
    """Explain wide views input by input, and not each as a whole. This is slower."""


class Contribution(Documented):
    """How far an input, or a wide view, moved the risks from the typical patient's."""

    input: str | None
    """Null for a view as a whole."""
    view: str
    n_inputs: int
    change: ByClass


class Prediction(Documented):
    """One patient's risks, and what to know about them."""

    risks: ByClass
    event: str | None
    """Of two classes, the one that is the event."""
    typical_risks: ByClass
    """For a patient with the training median or commonest category in every input."""
    contributions: list[Contribution]
    """Shapley values, largest first. They sum to `risks` less `typical_risks`."""
    exact: bool
    """Whether the contributions are exact, or estimated from a fixed sample of orders."""
    empty: list[str]
    """Inputs without a value, for which the typical patient's was used."""
    unseen: dict[str, list[str]]
    """Categories that training did not hold. They count as empty."""
    out_of_range: list[str]
    """Inputs outside the training range."""


class Reading(Documented):
    """How to read the tables, as in `prognofuse predict`."""

    id: str | None = None
    """The column of patient ids, if it is not evident."""
    encoding: str | None = None
    """The encoding of text files that are not UTF-8, such as gbk."""
    decimal: Mark | None = None
    """The decimal mark, if 1,234 could mean either."""


class TableQuery(Reading):
    format: Literal["json", "csv", "xlsx"] = "json"
    """With csv or xlsx, the answer is the file that `prognofuse predict` writes."""


class ValuesQuery(Reading):
    view: str | None = None
    """Read only this view's inputs."""
    row: int = Field(default=0, ge=0)
    """Which patient, counting from 0."""


class Tables(Documented):
    """What was read from uploaded tables."""

    ids: list[str]
    """Everyone in the tables."""
    unseen: dict[str, list[str]]
    """Categories, of any patient, that training did not hold. They count as empty."""
    notes: list[Message]
    """What was assumed in reading the tables."""


class TableRisks(Tables):
    """Every patient of the tables. Lists have one item a patient, in the order of `ids`."""

    risks: dict[str, list[float | None]]
    """By class. Null for a patient with no values, or with an impossible one."""
    n_empty: list[int]
    """Each patient's empty inputs."""
    n_out_of_range: list[int]
    """Each patient's inputs outside the training range."""
    empty: dict[str, int]
    """By input, the patients without a value."""
    out_of_range: dict[str, int]
    """By input, the patients outside the training range."""


class TableValues(Tables):
    """One patient of the tables, ready for /api/predict."""

    values: dict[str, float | str | None]


class Problem(Documented):
    """Why a request was refused: for its Host header (400), its token (401), the web site that
    sent it (403), its size (413), or values or tables that cannot be read (422)."""

    detail: str
    """What is wrong, and what to do, in English."""
    inputs: list[str]
    """The inputs whose values cannot be read."""
    messages: list[Message]
